"""Which items make a scale, by their names and formats, when nothing says so."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from robirt.drafting import names
from robirt.drafting.categories.column import ItemColumn
from robirt.drafting.doubts import Doubt
from robirt.drafting.names import BLOCK
from robirt.drafting.occasions import repeated_items
from robirt.errors import listing, log, warn

_COMPARE = (
    "To put the occasions on one scale, name them with --occasion, such as pre,post. "
    "'robirt change' then gives each respondent's change."
)


def draft_blocks(items: Sequence[str], texts: Mapping[str, str]) -> dict[str, str]:
    """Each item's block, named by its stem and any occasion. Nothing, if there is only one."""
    repeated = {n: pair for n, pair in repeated_items(items, texts).items() if pair[0]}
    stems = names.blocks(items, texts) or names.word_blocks(items)
    if any(stems.get(name) != occasion for name, (occasion, _) in repeated.items()):
        rests = {name: repeated[name][1] if name in repeated else name for name in items}
        shared = names.blocks(list(dict.fromkeys(rests.values())), {})
        for name, rest in rests.items():
            parts = (shared.get(rest, ""), repeated[name][0] if name in repeated else "")
            stems[name] = "_".join(filter(None, parts))
    blocks = {name: stems.get(name, "") for name in items}
    return blocks if len(set(blocks.values())) > 1 else {}


def draft_scales(columns: Sequence[ItemColumn], texts: Mapping[str, str]) -> dict[str, str] | None:
    """Blocks are separate scales if they name different instruments, or differ in format.

    Others, such as Q1 and Q2, are one scale until their correlation says otherwise. So are the
    parts of a test with right answers, whatever their names.
    """
    repeated = repeated_items([column.name for column in columns], texts)
    is_test = 2 * sum(map(_is_right_wrong, columns)) >= len(columns)
    groups: dict[object, list[ItemColumn]] = defaultdict(list)
    formats = _formats(columns)
    for column in columns:
        occasion = repeated.get(column.name, ("",))[0]
        kind = () if is_test else (names.instrument(column.block or ""), formats[column.name])
        groups[occasion, kind].append(column)
    large = [members for members in groups.values() if len(members) >= BLOCK]
    if len(large) < 2:
        return None
    scales = scale_names([[(c.name, c.block or "") for c in members] for members in large])
    previous = next(iter(scales.values()))
    for column in columns:  # one or two odd items go with their block, or else their neighbour
        same = (scales[c.name] for c in columns if c.block == column.block and c.name in scales)
        previous = scales.get(column.name) or scales.setdefault(column.name, next(same, previous))
    scales = {column.name: scales[column.name] for column in columns}
    log.info(
        f"Took {listing(dict.fromkeys(scales.values()), 12)} as separate scales, by their names "
        "and formats. --scales groups the items otherwise, and --one-scale joins them."
    )
    return scales


def _is_right_wrong(column: ItemColumn) -> bool:
    own = column.keying.categories or ()
    is_marked = len(own) == 2 and own[0] in (0, "incorrect", "wrong")
    return is_marked or column.keying.key is not None


def _formats(columns: Sequence[ItemColumn]) -> dict[str, object]:
    """An item's categories. If they are numbers and it has a block, the block's highest code."""
    tops: dict[str | None, int] = {}
    for column in columns:
        if isinstance(top := (column.keying.categories or (0,))[-1], int):
            tops[column.block] = max(top, tops.get(column.block, top))
    bare = {column.name for column in columns if names.is_bare(column.name)}
    if 2 * len(bare) < len(columns):  # a short question is worded like the long ones
        bare = {column.name for column in columns if column.block and column.name in bare}
    return {
        column.name: tops[column.block] if isinstance(own[-1], int) and column.name in bare else own
        for column in columns
        for own in [column.keying.categories or (0,)]
    }


def scale_names(groups: Sequence[Sequence[tuple[str, str]]]) -> dict[str, str]:
    """From groups of items with their blocks: the block's name where that tells them apart."""
    stems = [{block for _, block in members} for members in groups]
    scales: dict[str, str] = {}
    for k, (members, own) in enumerate(zip(groups, stems, strict=True), 1):
        first, last = members[0][0], members[-1][0]
        name = "+".join(sorted(own))
        is_own = all(own) and sum(bool(own & other) for other in stems) == 1
        if not is_own or len(name) > 30:
            name = f"{first}..{last}" if len(first + last) <= 30 else f"scale{k}"
        scales |= {item: name for item, _ in members}
    return scales


def occasion_doubts(
    items: Sequence[str], texts: Mapping[str, str], declared: Mapping[str, str] | None, origin: str
) -> Iterator[Doubt]:
    """The same items on several occasions are no single scale, and no two standardized ones.

    What was ``declared`` stands, with a warning.
    """
    if not (repeated := repeated_items(items, texts)):
        return
    first = next(iter(repeated.values()))[1]
    twins = [name for name, (_, rest) in repeated.items() if rest == first]
    shown = listing(name[:40] for name in twins)
    fact = f"{shown} and so on look like the same items on several occasions."
    pooled = "As one scale they would be averaged."
    apart = "As separate scales each gets the mean 0, which hides any change."
    if declared is None:
        yield Doubt(
            f"{origin}: {fact} {pooled} {apart} {_COMPARE} --columns chooses one.",
            list(repeated),
            "One of several occasions. Separately calibrated scales do not show change.",
        )
    else:
        is_pooled = len({declared.get(name) for name in twins}) == 1
        warn(f"{fact} {pooled if is_pooled else apart} {_COMPARE}")
