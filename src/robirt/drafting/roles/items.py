"""Tell item columns from the others, when nothing says which they are.

Items come in blocks: columns whose names share a stem, and whose answers share a format. In a file
without any such names, the format alone decides.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from robirt.data.codes import as_code
from robirt.drafting import names
from robirt.drafting.categories import labels
from robirt.drafting.categories.sliders import is_whole, slider_line
from robirt.drafting.categories.wording import sharing_labels
from robirt.drafting.doubts import Doubt
from robirt.drafting.names import BLOCK
from robirt.drafting.roles.profiles import ANSWERED, Kind, Profile
from robirt.drafting.roles.purposes import purposes_of
from robirt.errors import listing
from robirt.model.items import Code

_ENOUGH = 20  # answers, to say that a code is absent by design

Block = list[Profile]


@dataclass
class DraftedRoles:
    """``left_out`` has the reason for each other column, and ``checks`` their usual answers."""

    items: list[str] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    checks: dict[str, Code] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)


def draft_roles(
    profiles: Sequence[Profile], certain: Collection[str], keyed: bool, origin: str
) -> DraftedRoles:
    """The ``certain`` columns are known to be items: with ``keyed``, because they have a key."""
    purposes = {n: why for n, why in purposes_of(profiles, certain).items() if n not in certain}
    plain = [p for p in profiles if not purposes.get(p.name)]
    draft = DraftedRoles(left_out={p.name: purposes.get(p.name) or p.kind.value for p in profiles})
    blocks = _blocks(plain, draft.left_out)
    if not blocks and not certain:
        blocks = list(filter(None, [_last_resort(profiles, purposes, draft, origin)]))
    taken = {p.name for block in blocks for p in block} | set(certain)
    plain = [p for p in plain if p.name in taken or draft.left_out[p.name] != "ranking"]
    for suspects, are_items, why in _suspects(plain, blocks, taken, certain if keyed else ()):
        if unsure := [p.name for p in suspects if p.name not in certain]:
            (taken.update if are_items else taken.difference_update)(unsure)
            draft.doubts.append(_unclear(unsure, are_items, why, origin))
    draft.items = [p.name for p in profiles if p.name in taken]
    if checks := [p for p in profiles if purposes.get(p.name) == "check"]:
        draft.checks = {p.name: p.commonest for p in checks}
        draft.doubts.append(_about_checks(draft.checks, origin))
    for p in profiles:
        if p.name in taken or p.name in draft.checks:
            del draft.left_out[p.name]
    return draft


def _blocks(profiles: Sequence[Profile], reasons: dict[str, str]) -> list[Block]:
    """Of three columns or more. Only if there are none do two suffice."""
    answered = [p for p in profiles if p.kind in (*ANSWERED, Kind.EMPTY)]
    texts = {p.name: p.text for p in answered}
    for least in (BLOCK, 2):
        stems = names.blocks(list(texts), texts, least)
        by_stem: dict[str, Block] = defaultdict(list)
        for profile in (p for p in answered if p.name in stems):
            by_stem[stems[profile.name]].append(profile)
        found = [block for group in by_stem.values() for block in _formats(group, least, reasons)]
        # Beside those, columns that are headed by their wording make blocks too.
        others = [p for p in answered if p.counts and reasons[p.name] == p.kind.value]
        if found:
            others = [p for p in others if p.name not in stems and not names.is_bare(p.name)]
        if found := [*found, *_formats(others, least, reasons)]:
            return found
    return []


def _formats(group: Block, least: int, reasons: dict[str, str]) -> Iterator[Block]:
    """The columns of a group that share a format, where they are enough."""
    by_kind = {kind: [p for p in group if p.kind is kind] for kind in Kind}
    worded = by_kind[Kind.LABELS]
    numbered = [p for p in worded if len(p.counts) > 1 and labels.carried_numbers(p.counts)]
    numbers = by_kind[Kind.NUMBERS]
    if len(numbered) >= least or (len(numbered) > len(numbers) > 0):
        numbers, worded = numbers + numbered, [p for p in worded if p not in numbered]
    if all(p.codes <= {0, 1} for p in numbers):
        numbers = numbers + by_kind.pop(Kind.YES_NO)
    formats = [numbers, by_kind.get(Kind.YES_NO, []), _sliders(by_kind[Kind.SLIDER])]
    formats += [[worded[j] for j in js] for js in sharing_labels([p.codes for p in worded])]
    for members in formats:
        if len(members) < least:
            continue
        if reason := _is_no_scale(members):
            reasons |= {p.name: reason for p in members}
        else:
            own = {*members, *(by_kind[Kind.EMPTY] if 2 * len(members) > len(group) else ())}
            yield [p for p in group if p in own]


def _pooled(profiles: Sequence[Profile]) -> Counter[Code]:
    counts: Counter[Code] = Counter()
    for profile in profiles:
        counts.update(profile.counts)
    return counts


def _sliders(profiles: Block) -> Block:
    """Those that lie on the line of most, if together they come near one of its ends."""
    lines = {p.name: slider_line(p.counts) for p in profiles}
    on_a_line = [p for p in profiles if lines[p.name]]
    members = profiles if slider_line(_pooled(profiles)) else on_a_line
    if not (line := slider_line(counts := _pooled(members))):
        return []
    margin = (line[1] - line[0]) / 10
    near = (
        abs(code - end) <= margin for code in counts if not isinstance(code, str) for end in line
    )
    return members if any(near) else []


def _is_no_scale(members: Block) -> str | None:
    counts = _pooled(members)
    if counts.total() < _ENOUGH:
        return None
    if 2 * sum(len(p.counts) == 1 for p in members) > len(members):
        return Kind.CHECKBOX.value  # a tick or a blank
    if len(members) < BLOCK or not counts.keys() <= set(range(1, len(members) + 1)):
        return None
    rows = zip(*(map(as_code, p.first_rows) for p in members), strict=True)
    ranks = [own for row in rows if len(own := [code for code in row if code in counts]) > 2]
    is_ranking = len(ranks) >= _ENOUGH and all(len(set(own)) == len(own) for own in ranks)
    return "ranking" if is_ranking else None


def _last_resort(
    profiles: Sequence[Profile], purposes: dict[str, str], draft: DraftedRoles, origin: str
) -> Block:
    """A checklist, a ranking, or questions with options of their own, if there is no more."""
    for kind in ("checkbox", "ranking"):
        found = [p for p in profiles if draft.left_out[p.name] == kind and len(p.counts) > 1]
        if len(found) >= BLOCK:
            why = f"They look like a {kind} question, but nothing else looks like an item."
            draft.doubts.append(_unclear([p.name for p in found], True, why, origin))
            return found
    worded = [p for p in profiles if p.name not in purposes and p.kind is Kind.LABELS]
    if stems := names.blocks([p.name for p in worded], {}):
        return [p for p in worded if p.name in stems]
    ordered = [p for p in worded if labels.ordered_labels([list(map(str, p.counts))])]
    if len(ordered) < BLOCK:
        return []
    why = "Each has ordered answers of its own, and other such questions may have been missed."
    draft.doubts.append(_unclear([p.name for p in ordered], True, why, origin))
    return ordered


def _suspects(
    profiles: Sequence[Profile], blocks: Sequence[Block], taken: set[str], keyed: Collection[str]
) -> Iterator[tuple[Block, bool, str]]:
    """Columns that could as well be items as not, whether the draft takes them, and why."""
    largest = max(blocks, key=len, default=[])
    for block in blocks:
        if block[0].kind is Kind.SLIDER and any(b[0].kind is not Kind.SLIDER for b in blocks):
            yield block, is_whole(_pooled(block)), "They may be sliders, or measurements."
        elif block is not largest and _is_motley(block):
            yield block, False, "Their ranges differ, as those of background questions do."
        else:
            yield _odd_members(block), False, "The range of answers is unlike that of the others."
    members = [p for p in profiles if p.name in taken]
    formats = {p.format for p in members if p.counts}
    alike = [p for p in profiles if p.name not in taken and p.counts and p.format in formats]
    shapes = {names.shape(p.name) for p in members}
    if len({*_pooled(members)}) > 2:  # beside ratings, a lone dichotomy is no item
        alike = [p for p in alike if len(p.counts) > 2 or names.shape(p.name) in shapes]
    alike = [p for p in alike if p.kind is not Kind.SLIDER and len(p.counts) > 1]
    are_items = len(alike) >= BLOCK or all(names.shape(p.name) in shapes for p in alike)
    yield alike, are_items, "The answers are like those of the items, but not the names."
    stems = names.blocks([p.name for p in profiles], {})
    loose = [p for p in profiles if p.name not in taken and p.name not in stems and p not in alike]
    loose = [p for p in loose if p.kind in (Kind.NUMBERS, Kind.LABELS) and len(p.counts) > 2]
    sizes = Counter(p.format for p in loose)
    yield [p for p in loose if sizes[p.format] > BLOCK], True, "They may be a scale of their own."
    amid = [
        p
        for before, p, after in zip(profiles, profiles[1:], profiles[2:], strict=False)
        if p.name not in taken and p not in alike and {before.name, after.name} <= taken
        if p.counts or (p.kind is Kind.OPEN and not p.text)
        if names.is_bare(p.name) and p.name in stems and stems[p.name] == stems.get(before.name)
    ]
    yield amid, False, "It stands among the items, but has other answers."
    options = {*_pooled([p for p in members if p.name in keyed])}
    unkeyed = [p for p in members if p.counts and p.codes <= options and p.codes != {0, 1}]
    yield unkeyed, False, "It has the options of the keyed items, but no key."


def _is_motley(block: Block) -> bool:
    """Questions of which at most half have one range. Marks, from 0, may well differ so."""
    rated = [p for p in block if p.numbers and p.counts.total() >= _ENOUGH]
    tops = Counter(p.numbers[-1] for p in rated)
    are_marks = all(0 in p.counts for p in rated)
    return len(tops) > 1 and max(tops.values()) < max(BLOCK, len(rated) / 4) and not are_marks


def _odd_members(block: Block) -> Block:
    """Dichotomies among ratings, and questions with a range of their own.

    Among numbered names, only those at the ends are in doubt for their range.
    """
    members = [p for p in block if p.kind is Kind.NUMBERS and p.numbers]
    stems = names.blocks([p.name for p in block], {}, 2)
    if len(_pooled(members)) <= 3:
        return []
    pairs = [p for p in members if p.codes in ({1, 2}, {0, 1}) and p.counts.total() >= _ENOUGH]
    odd = []
    if len(pairs) < min(BLOCK, len(members) / 2):
        odd = [p for p in pairs if 2 in p.codes or p.name not in stems]
        odd = [p for p in odd if min(p.counts.values()) >= 0.1 * p.counts.total()]
    tops = [top for top, n in Counter(p.numbers[-1] for p in members).items() if n >= BLOCK]
    if not tops or 2 * sum(0 in p.codes for p in members) > len(members):
        return odd

    def has_own_range(p: Profile) -> bool:
        if (top := p.numbers[-1]) <= max(tops):
            return top not in (1, *tops) and p.counts[top] >= max(_ENOUGH, 0.2 * p.counts.total())
        beyond = {code for code in p.numbers if code > max(tops)} - {8, 9}
        return max(tops) + 1 in p.counts and (len(beyond) > 1 or 10 in beyond)

    suspects = [p for p in members if p.name not in stems and has_own_range(p)]
    suspects += [p for end in (members, members[::-1]) for p in takewhile(has_own_range, end)]
    return list(dict.fromkeys([*odd, *suspects]))


def _unclear(columns: list[str], are_items: bool, why: str, origin: str) -> Doubt:
    otherwise = "no item, give it the role ignore" if are_items else "an item, give it that role"
    return Doubt(
        f"{origin}: it is unclear whether {listing(name[:60] for name in columns)} should count "
        f"among the items. {why} Name the items with --columns or --scales.",
        columns,
        f"{why} If it is {otherwise}.",
    )


def _about_checks(checks: dict[str, Code], origin: str) -> Doubt:
    usual = listing(f"{name[:60]}={answer}" for name, answer in checks.items())
    return Doubt(
        f"{origin}: {listing(name[:60] for name in checks)} may be attention checks. Confirm their "
        f"right answers with --instructed or in the codebook. The commonest are {usual}.",
        list(checks),
        "The key is the commonest answer. Check it, and add any other that passes.",
    )
