"""What kind of answers a column holds."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, Self

from robirt.data.codes import USUAL_MISSING, WORD_PAIRS, as_code, comparable
from robirt.drafting.categories import labels
from robirt.drafting.categories.sliders import even_steps, is_sentinel
from robirt.model.items import Code

_SMALL_CODES = range(-5, 21)
_MOST_LABELS = 12
_TICKED = {"checked", "unchecked", "selected", "not selected", "quoted", "not quoted"}


class Kind(Enum):
    """The values say why such a column is left out."""

    NUMBERS = "numbered answers"  # also with labels at the ends
    LABELS = "labels"
    YES_NO = "yes or no"
    SLIDER = "many different numbers"
    CHECKBOX = "checkbox"
    OPEN = "free text, dates or measurements"
    EMPTY = "empty"


ANSWERED = (Kind.NUMBERS, Kind.LABELS, Kind.YES_NO, Kind.SLIDER)  # as an item may be


@dataclass(eq=False)
class Profile:
    """``counts`` leave out no-answers, and rare strays such as -99, which are refused later."""

    name: str
    text: str
    kind: Kind
    counts: Counter[Code] = field(default_factory=Counter)
    commonest: Code = ""  # as typed
    first_rows: Sequence[Any] = ()

    @classmethod
    def of(
        cls,
        name: str,
        text: str,
        cells: Iterable[tuple[Any, int]],
        listed: Collection[Code],
        missing: Collection[Code],
        labelled: Mapping[Code, str],
    ) -> Self:
        """From a column's values and their counts. The codes ``listed`` are declared categories."""
        counts: Counter[Code] = Counter()
        typed: dict[Code, Code] = {}
        for value, count in cells:
            code = comparable(as_typed := as_code(value))
            is_blank = (
                code in USUAL_MISSING
                or code in missing
                or labels.means_no_answer(labelled.get(as_typed, code))
            )
            if code in listed or not is_blank:
                counts[code] += count
                typed.setdefault(code, as_typed)
        commonest = typed[counts.most_common(1)[0][0]] if counts else ""
        return cls(name, text, *_kind(counts, listed), commonest)

    @property
    def codes(self) -> set[Code]:
        return set(self.counts)

    @property
    def format(self) -> object:
        """The top of numbered answers. Labels match only if two columns used all the same."""
        return self.numbers[-1] if self.kind is Kind.NUMBERS else frozenset(self.counts)

    @property
    def numbers(self) -> list[float]:
        return sorted(code for code in self.counts if not isinstance(code, str))


def _kind(counts: Counter[Code], listed: Collection[Code]) -> tuple[Kind, Counter[Code]]:
    answers = Counter({c: n for c, n in counts.items() if c in listed or not is_sentinel(c)})
    if not answers:
        return Kind.EMPTY, answers

    def among(codes: Iterable[Code]) -> Counter[Code]:
        return Counter({code: answers[code] for code in codes})

    def is_most(part: Mapping[Code, int]) -> bool:
        return 2 * sum(part.values()) > answers.total()

    words = among(code for code in answers if isinstance(code, str))
    numbers = among(code for code in answers if not isinstance(code, str))
    small = among(code for code in numbers if code in listed or code in _SMALL_CODES)
    n_other = len(numbers) - len(small)
    is_all_or_none = len(numbers) == 2 and 0 in numbers and 0 < max(map(float, numbers)) <= 20
    if is_most(numbers) and n_other and (is_all_or_none or even_steps(numbers)):
        return Kind.NUMBERS, numbers
    if is_most(numbers) and len(numbers) > _MOST_LABELS and n_other > 3:
        return Kind.SLIDER, Counter({c: n for c, n in counts.items() if not isinstance(c, str)})
    carried = labels.carried_numbers([*words, *small]) if len(words) <= _MOST_LABELS else None
    if carried and small:
        return Kind.NUMBERS, small + Counter({carried[word]: n for word, n in words.items()})
    if is_most(small) or (len(small) > 1 and len(words) <= 3 and not n_other):
        return Kind.NUMBERS, small
    usual = among(code for code, _ in words.most_common(_MOST_LABELS))
    repeats = len(words) < words.total() or not words.keys().isdisjoint(listed)
    if not repeats or usual.total() < 0.95 * answers.total():
        return Kind.OPEN, Counter()
    if usual.keys() <= _TICKED:
        return Kind.CHECKBOX, usual
    is_pair = any(usual.keys() <= set(pair) for pair in WORD_PAIRS)
    return Kind.YES_NO if is_pair and usual.keys().isdisjoint(listed) else Kind.LABELS, usual
