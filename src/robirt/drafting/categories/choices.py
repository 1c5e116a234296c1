"""Settle the options of multiple-choice items."""

from collections.abc import Iterator, Sequence

from robirt.data.codes import comparable, options_of_key
from robirt.drafting.categories.column import ItemColumn, pooled
from robirt.drafting.doubts import Doubt
from robirt.errors import listing
from robirt.model.items import Code

_MANY = 30  # so many candidates do not all miss the key


def settle_options(
    columns: Sequence[ItemColumn], declared: tuple[Code, ...] | None
) -> Iterator[Doubt]:
    """Numbered or lettered options are shared by the items, and worded ones are not."""
    right = [_right_options(column, declared) for column in columns]
    keys = [comparable(option) for own in right for option in own]
    shared = declared
    if not shared and columns and all(isinstance(key, int) for key in keys):
        shared = _run_of_options(columns, keys, range(0 if 0 in keys else 1, 100))
    elif not shared and columns and all(str(key) in "abcdefghij" for key in keys):
        letters = _run_of_options(columns, keys, "abcdefghij")
        shared = tuple(str(letter).upper() for letter in letters or ())
    for column, own in zip(columns, right, strict=True):
        options = {comparable(code): code for code in shared or sorted(column.answers, key=str)}
        for key in (key for key in own if comparable(key) not in options):
            if shared or sum(column.answers.values()) >= _MANY:
                yield Doubt(
                    f"The key of item {column.name!r} is {key!r}, which is not "
                    f"among its options, {listing(options.values())}. Correct the key, or "
                    "list the options with --categories. Write several right options as A|C.",
                    [column.name],
                    "Nobody chose this key. Correct it.",
                )
            options[comparable(key)] = key
        column.keying = column.keying.accepting([options[comparable(key)] for key in own])
        column.settle(options.values())


def _right_options(column: ItemColumn, declared: tuple[Code, ...] | None) -> list[Code]:
    key, *others = column.keying.right_options
    return [*options_of_key(key, declared or column.answers), *others]


def _run_of_options(
    columns: Sequence[ItemColumn], keys: list[Code], alphabet: Sequence[Code]
) -> tuple[Code, ...] | None:
    """The start of ``alphabet``, past the last key for as long as options are chosen."""
    alphabet = list(alphabet)
    if not set(keys) <= set(alphabet):
        return None
    chosen = set(map(comparable, pooled(columns)))
    size = max(2, 1 + max(map(alphabet.index, keys)))
    while size < len(alphabet) and alphabet[size] in chosen:
        size += 1
    return tuple(alphabet[:size])
