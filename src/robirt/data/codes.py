"""What a typed cell means: a number, a label or no answer."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from numbers import Real
from typing import Any

from robirt.errors import InputError
from robirt.limits import MAX_CATEGORIES
from robirt.model.items import Code

# "None" is not among them: it is a common answer.
USUAL_MISSING = frozenset(
    {"", ".", "-", "--", "?", "na", "n/a", "n.a.", "<na>", "nan", "null", "missing", "\\n"}
    | {"#n/a", "#null!"}
)
WORD_PAIRS = (
    ("false", "true"),
    ("no", "yes"),
    ("n", "y"),
    ("incorrect", "correct"),
    ("wrong", "right"),
    *(("fail", "pass"), ("absent", "present")),
    *(("nein", "ja"), ("nee", "ja"), ("non", "oui"), ("no", "sí"), ("no", "si"), ("não", "sim")),
    *(("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero")),  # as spreadsheets write them
)
_NUMBER = re.compile(r"[+-]?(\d{1,30}(\.\d*|,\d*)?|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII)
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<mark>[,. '])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},000")
_RANGE = re.compile(r"(-?\d{1,9}) ?(?:\.\.|:|-) ?(-?\d{1,9})")
_PLAIN_MARKS = str.maketrans(
    "\u2018\u2019\u201c\u201d\u2212\u2013\u2014", "''\"\"---", "\ufeff\u200b\u200e\u200f"
)


def folded(text: object) -> str:
    """Text as it is compared: letter case, padding and typographic marks do not count."""
    plain = unicodedata.normalize("NFKC", str(text)).translate(_PLAIN_MARKS)
    return " ".join(plain.split()).casefold()


@lru_cache(maxsize=1 << 12)  # the same few answers fill every row that might be a header
def word(name: str) -> str:
    """A heading reduced to letters and digits: ``Response ID`` becomes ``responseid``."""
    return re.sub(r"[\W_]", "", folded(name))


def as_number(text: str) -> float | None:
    """The number in a cell, with a decimal point or comma."""
    plain = folded(text).removeprefix("'")
    if grouped := _GROUPED.fullmatch(plain):
        plain = plain.replace(grouped["mark"], "")
    return float(plain.replace(",", ".")) if _NUMBER.fullmatch(plain) else None


def as_code(value: Any) -> Code:
    """A cell as a code, so that ``3``, ``3.0`` and ``" 3 "`` are the same. No answer is ``""``."""
    if value is None:
        return ""
    if isinstance(value, Real):
        number = float(value)
    elif (parsed := as_number(str(value))) is None or _THOUSANDS.fullmatch(str(value)):
        return str(value).strip()
    else:
        number = parsed
    if math.isnan(number):
        return ""
    if math.isinf(number):
        return str(number)
    return int(number) if number.is_integer() else number


def comparable(code: Code) -> Code:
    return folded(code) if isinstance(code, str) else code


def options_of_key(key: Code, known: Iterable[Code]) -> list[Code]:
    """The right options that a key lists, as in ``A|C``, unless the whole is a ``known`` option."""
    if not isinstance(key, str) or "|" not in key or comparable(key) in map(comparable, known):
        return [key]
    return [as_code(option) for option in key.split("|") if option.strip()] or [key]


def as_list(option: Any, separator: str = ",") -> list[Any]:
    """The entries of a list option: a sequence, one value, or a string split like a CSV record."""
    if option is None:
        return []
    if not isinstance(option, str):
        return list(option) if isinstance(option, Iterable) else [option]
    try:
        records = list(
            csv.reader(option.splitlines(True), delimiter=separator, skipinitialspace=True)
        )
    except csv.Error as error:
        raise InputError(f"The list {option[:40]!r} cannot be read: {error}.") from None
    return [entry.strip() for record in records for entry in record if entry.strip()]


def as_categories(option: Any, origin: str, separator: str = ",") -> tuple[Code, ...]:
    """A list of categories, or a range such as ``1..5``. ``origin`` names it in an error."""
    entries = as_list(option, separator)
    if len(entries) == 1 and (ends := _RANGE.fullmatch(str(entries[0]))):
        first, last = map(int, ends.groups())
        step = 1 if last >= first else -1
        entries = list(range(first, last + step, step)[: MAX_CATEGORIES + 1])
    codes = tuple(map(as_code, entries))
    if not 2 <= len(codes) <= MAX_CATEGORIES or "" in codes:
        raise InputError(
            f"{origin} must list 2 to {MAX_CATEGORIES} codes or labels from low to high, "
            "such as 1,2,3,4,5."
        )
    if len(set(map(comparable, codes))) < len(codes):
        raise InputError(f"{origin} lists a category twice. Name each once, from low to high.")
    return codes
