"""An `Attention` as arrays for one item table, and back."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.model import priors
from robirt.model.attention import Attention, TraitByStyle
from robirt.model.items import ItemTable


class Parameters(NamedTuple):
    """What a sample teaches. `Attention` describes the fields."""

    shares: Floats
    styles: Floats  # their shares
    habits: Floats
    late_onsets: Floats
    early_ends: Floats
    carry_over: Floats
    level_change: Floats  # one value
    chance: Floats  # one value
    rapid: Floats
    missed: Floats  # by item
    wording: Floats  # by trait
    means: Floats  # (traits, styles)
    sds: Floats

    @classmethod
    def of(cls, attention: Attention, items: ItemTable) -> "Parameters":
        """Items and traits that ``attention`` does not know get the priors' values."""
        level, extreme = style_levels(attention)
        means = items.trait_mean[:, None] + np.outer(items.trait_sd, level)
        sds = np.outer(items.trait_sd, np.where(extreme, priors.EXTREME_SD, 1.0))
        wording = np.full(len(items.traits), priors.WORDING)
        known = {trait.name: trait for trait in attention.traits}
        if len(known) == len(items.traits) and known.keys().isdisjoint(items.traits):  # renamed
            known = dict(zip(items.traits, attention.traits, strict=True))
        for t, name in enumerate(items.traits):
            if name in known:
                means[t], sds[t] = known[name].means, known[name].sds
                wording[t] = known[name].wording
        missed = dict(attention.missed)
        return cls(
            np.array(attention.shares),
            np.array([style.share for style in attention.styles]),
            np.array([habit.share for habit in attention.habits]),
            np.array(attention.late_onsets),
            np.array(attention.early_ends),
            np.array(attention.carry_over),
            np.array([attention.level_change]),
            np.array([attention.chance]),
            np.array(attention.rapid),
            np.array([missed.get(name, priors.MISSED_REVERSAL) for name in items.names]),
            wording,
            means,
            sds,
        )

    def put_into(self, attention: Attention, items: ItemTable, reversible: Bools) -> Attention:
        styles = zip(attention.styles, self.styles.tolist(), strict=True)
        habits = zip(attention.habits, self.habits.tolist(), strict=True)
        by_trait = (values.tolist() for values in (self.means, self.sds, self.wording))
        traits = zip(items.traits, *by_trait, strict=True)
        return replace(
            attention,
            shares=tuple(self.shares.tolist()),
            styles=tuple(replace(style, share=share) for style, share in styles),
            habits=tuple(replace(habit, share=share) for habit, share in habits),
            late_onsets=tuple(self.late_onsets.tolist()),
            early_ends=tuple(self.early_ends.tolist()),
            carry_over=tuple(self.carry_over.tolist()),
            level_change=float(self.level_change[0]),
            chance=float(self.chance[0]),
            rapid=(float(self.rapid[0]), float(self.rapid[1])),
            missed=tuple((items.names[j], float(self.missed[j])) for j in reversible.nonzero()[0]),
            traits=tuple(TraitByStyle(name, tuple(m), tuple(s), w) for name, m, s, w in traits),
        )


def style_levels(attention: Attention) -> tuple[Floats, Bools]:
    """Each style's level, and whether it is one of the extremes, whose traits are not learned."""
    styles = attention.styles
    return np.array([s.level for s in styles]), np.array([s.reserved > 0 for s in styles])
