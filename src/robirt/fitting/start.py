"""From raw responses to a starting item table and a spec, refusing what cannot be calibrated."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from robirt.arrays import Floats
from robirt.data import Responses
from robirt.errors import InputError, listing, warn
from robirt.fitting.em import Specification
from robirt.fitting.structure import MOST_ITEMS, Structure
from robirt.model.items import MODELS, Item, ItemTable, Keying, logistic
from robirt.scoring.blocks import answers_per_trait

FEWEST_RESPONDENTS = 20
UNIT_SLOPE_MODELS = ("rasch", "pcm")
# The model that stands in where the one named does not suit an item's number of categories.
_FOR_RIGHT_WRONG = {"grm": "2pl", "gpcm": "2pl", "pcm": "rasch"}
_FOR_MORE = {"rasch": "pcm", "1pl": "gpcm", "2pl": "grm", "3pl": "grm", "4pl": "grm"}


@dataclass(frozen=True)
class Assumptions:
    """What the user said about the calibration."""

    model: str | Mapping[str, str] | None = None
    scales: Mapping[str, str] | None = None
    fixed: ItemTable | None = None
    declared: bool = False  # the items of each scale belong together, on the user's word
    keyed: bool = False
    order_given: bool = False  # of the categories
    robust: bool = False
    correlated: bool = False

    def model_for(self, name: str, n_categories: int) -> tuple[str, bool]:
        """The item's model, and whether it shares its slope with others."""
        given = self.model.get(name) if isinstance(self.model, Mapping) else self.model
        names = [word.strip().lower() for word in (given or "grm").split(",")]
        if unknown := [word for word in names if word not in MODELS]:
            raise InputError(f"Unknown model {unknown[0]!r}. Use one of {listing(MODELS)}.")
        right_wrong = n_categories == 2
        asked = next((m for m in names if (MODELS[m] is logistic) == right_wrong), names[0])
        model = (_FOR_RIGHT_WRONG if right_wrong else _FOR_MORE).get(asked, asked)
        return model, asked in (*UNIT_SLOPE_MODELS, "1pl")


@dataclass
class Start:
    items: ItemTable
    spec: Specification
    set_aside: list[str]
    better_keys: dict[str, object] = field(default_factory=dict)


def unchosen_cells(
    items: ItemTable, counts: Mapping[str, Floats], spec: Specification
) -> tuple[int, ...]:
    return tuple(
        int(first + category)
        for name, first in zip(items.names, items.first_cell, strict=True)
        if name not in spec.fixed
        for category in np.flatnonzero(counts[name] == 0)
    )


def prepare(responses: Responses, assumed: Assumptions) -> Start:
    counts = responses.category_counts()
    if (most := int(max(c.sum() for c in counts.values()))) < FEWEST_RESPONDENTS:
        raise InputError(
            f"{most} respondents cannot identify item parameters: calibration needs at least "
            f"{FEWEST_RESPONDENTS}, and some hundreds to be accurate. Give --items instead."
        )
    fixed = _fixed_items(assumed.fixed)
    constant = [n for n, c in counts.items() if np.count_nonzero(c) < 2 and n not in fixed]
    if constant:
        warn(f"Set aside, because everyone gave the same answer or none: {listing(constant, 20)}.")
    members: dict[str | None, list[int]] = defaultdict(list)
    scale_of = {name: _scale_of(name, assumed, fixed) for name in responses.names}
    for j, name in enumerate(responses.names):
        members[scale_of[name]].extend([] if name in constant else [j])

    items: dict[str, Item] = {}
    tied: set[str] = set()
    fixed_slopes: set[str] = set()
    better_keys: dict[str, object] = {}
    for scale, columns in members.items():
        names = [responses.names[j] for j in columns]
        anchors = [fixed[name] for name in names if name in fixed]
        label = f"scale {scale}" if scale else "the scale"
        if anchors and sum(counts[anchor.name].sum() for anchor in anchors) < FEWEST_RESPONDENTS:
            raise InputError(
                f"The model of {label} is not identified: hardly anyone answered its fixed items "
                f"({listing(a.name for a in anchors)}), so nothing links the others to their scale."
            )
        if len(columns) < 2 and not anchors:
            raise InputError(
                f"The model of {label} is not identified: it has {len(columns)} item(s) whose "
                "answers vary, and needs at least two. Leave it out, or give --items."
            )
        loadings = np.full(len(columns), 0.5)
        if 1 < len(columns) <= MOST_ITEMS:
            structure = Structure(responses, columns)
            if not assumed.declared:
                _refuse_strangers(structure, counts)
            _check_and_orient(structure, assumed, label, anchors)
            loadings = np.where(structure.clear, structure.loadings, np.abs(structure.loadings))
            better_keys |= structure.better_keys()
        for j, name, loading in zip(columns, names, loadings.tolist(), strict=True):
            if name in fixed:
                items[name] = replace(fixed[name], scale=scale)
                continue
            model, shares_slope = assumed.model_for(name, len(counts[name]))
            slope = 1.9 * loading / (1 - loading**2) ** 0.5
            slope = float(np.copysign(max(abs(slope), 0.3), slope))
            # Two items tell only the product of their slopes.
            if shares_slope or (len(columns) == 2 and not anchors):
                slope = float(np.sign(slope))
                (fixed_slopes if anchors and model in UNIT_SLOPE_MODELS else tied).add(name)
            items[name] = _starting_item(
                name, model, slope, counts[name], scale, responses.keyings[j]
            )

    table = ItemTable(tuple(items[name] for name in responses.names if name in items))
    if assumed.correlated:
        _check_overlap(responses, table)
    held = frozenset(fixed.keys() & items.keys())
    spec = Specification(held, frozenset(fixed_slopes), frozenset(tied))
    spec = replace(spec, unchosen=unchosen_cells(table, counts, spec))
    return Start(table, spec, constant, better_keys)


def _fixed_items(table: ItemTable | None) -> dict[str, Item]:
    if table is None:
        return {}
    if table.has_cross_loadings:
        raise InputError("New items cannot be placed among items with cross-loadings.")
    return {item.name: item for scale in table.scales.values() for item in scale}


def _scale_of(name: str, assumed: Assumptions, fixed: Mapping[str, Item]) -> str | None:
    if assumed.scales and name in assumed.scales:
        return assumed.scales[name]
    if name in fixed:
        return fixed[name].scale
    if len(scales := {item.scale for item in fixed.values()}) > 1:
        raise InputError(f"The fixed items have several scales. Give {name}'s with --scales.")
    return next(iter(scales), None)


def _refuse_strangers(structure: Structure, counts: Mapping[str, Floats]) -> None:
    """Long data and arrays have no headings to tell a sex or a group from the items."""
    if strangers := [
        name
        for name, related in zip(structure.names, structure.clear, strict=True)
        if np.count_nonzero(counts[name]) == 2 < len(counts[name]) - 1
        and np.sort(counts[name])[-2] >= 15
        and not related
    ]:
        raise InputError(
            f"{listing(strangers)}: only two of the scale's codes occur, and they are unrelated to "
            "the other items, so this may be no item. Name the items with --columns or --scales."
        )


def _check_overlap(responses: Responses, items: ItemTable) -> None:
    together, lookup = np.zeros((len(items.traits),) * 2), responses.cell_lookup(items)
    for rows in responses.blocks():
        answered = (answers_per_trait(items, responses.answers(lookup, rows)) > 0).astype(float)
        together += answered.T @ answered
    if together.min() < FEWEST_RESPONDENTS:
        first, second = (items.traits[t] for t in divmod(int(together.argmin()), len(together)))
        raise InputError(
            f"The correlation of {first} and {second} is not identified: hardly anyone answered "
            "both. Leave out --correlated."
        )


def _check_and_orient(
    structure: Structure, assumed: Assumptions, label: str, anchors: list[Item]
) -> None:
    if found := structure.unordered_end():
        code, where = found
        message = (
            f"The code {code} is not ordered along the trait in {label} (items {where}): it does "
            "not behave as the step beyond the code beside it. If it means no answer, such as "
            f'"don\'t know" or "not shown", declare it with --missing {code}.'
        )
        if not assumed.order_given:
            raise InputError(f"{message} If it is a true category, list it in --categories.")
        warn(message)
    if structure.several_traits and structure.without_runs.several_traits:
        message = f"The {len(structure.names)} items of {label} plainly measure several traits"
        if not assumed.declared:
            raise InputError(
                f"{message}, so one score would mislead. Give each item's scale with --scales FILE "
                "(columns item, scale, reverse), or choose one scale's items with --columns. To "
                "score them as one scale all the same, add --one-scale."
            )
        warn(f"{message}. They are scored as one, as declared.")
    if anchors:
        agreement = sum(
            structure.loadings[structure.names.index(a.name)] * a.slope for a in anchors
        )
        structure.loadings *= -1 if agreement < 0 else 1
    elif structure.unrelated:
        raise InputError(
            f"The model of {label} is not identified: its items ({listing(structure.names)}) are "
            "no more related than chance makes them. Check the columns, the key and the codes."
        )
    elif structure.evenly_split:
        split = f"In {label}, {listing(structure.against, 20)} run against the other items"
        if not assumed.keyed:
            raise InputError(
                f"{split}. With about half each way, the direction of the trait is unknown. Name "
                "the reversed items with --reverse, or in the reverse column of --scales. If the "
                "codes are the options of multiple-choice items, give --key."
            )
        forward = np.array([not keying.reverse for keying in structure.keyings])
        structure.loadings *= -1 if np.sign(structure.loadings[forward]).sum() < 0 else 1
        warn(
            f"About half the items of {label} run each way, even with the keying given. Were the "
            "reversed items already recoded? The trait follows the items that are not reversed."
        )


def _starting_item(
    name: str, model: str, slope: float, counts: Floats, scale: str | None, keying: Keying
) -> Item:
    lower, upper = 0.18 * (model in ("3pl", "4pl")), 0.95 if model == "4pl" else 1.0
    shares = (counts + 0.5) / (counts + 0.5).sum()
    if lower:
        right = np.clip((shares[1] - lower) / (upper - lower), 0.08, 0.98)
        shares, slope = np.array([1 - right, right]), slope * 1.3
    if model in ("gpcm", "pcm") and abs(slope) != 1:
        slope /= (len(counts) - 1) ** 0.5
    intercepts = MODELS[model].starting_intercepts(shares[None])[0] * np.hypot(1, slope / 1.7)
    return Item(name, model, (slope,), tuple(intercepts.tolist()), lower, upper, scale, keying)
