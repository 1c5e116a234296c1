"""The codebook's rows with the role ``layout``: options without which its file cannot be read."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from robirt.data.codes import as_list, word
from robirt.options import DataOptions

_NAMES = ("header", "sheet", "encoding", "transposed", "answer_span", "long", "occasion", "id")
_LISTS = ("long", "occasion", "id")
OPTION_OF_ROW = {word(name): name for name in _NAMES}


def _is_given(options: DataOptions, name: str) -> bool:
    value = getattr(options, name)
    return value is not None and (name != "transposed" or bool(value))


def with_layout(options: DataOptions, layout: Mapping[str, Any]) -> DataOptions:
    """An option that was given overrules the codebook's."""
    return replace(options, **{n: v for n, v in layout.items() if not _is_given(options, n)})


def layout_rows(options: DataOptions) -> Iterator[tuple[str, str]]:
    """Each row's ``item`` and ``key``. An id of one column has its own role instead."""
    for name in _NAMES:
        value = getattr(options, name)
        if not _is_given(options, name) or (name == "id" and len(as_list(value)) < 2):
            continue
        if name == "transposed":
            value = "yes"
        elif not isinstance(value, str) or name in _LISTS:
            value = "|".join(map(str, as_list(value)))
        yield f"({name.replace('_', '-')})", value


def option_value(name: str, key: str) -> Any:
    if name == "transposed":
        return word(key) not in ("no", "false", "0")
    if name == "header":
        return key.removesuffix(".0")  # as a frame of numbers and blanks writes it
    return as_list(key, "|") if "|" in key and name != "sheet" else key
