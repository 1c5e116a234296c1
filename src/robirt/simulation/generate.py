"""Generate a sample, block by block. Each block and purpose has its own random stream."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from robirt.arrays import Bools, Floats, Ints
from robirt.data import MISSING
from robirt.engine.blocks import gather_blocks, row_blocks
from robirt.errors import InputError
from robirt.model.items import ItemTable
from robirt.simulation.behaviour import Behaviour
from robirt.simulation.differences import HonestDifferences, draw_styled_categories
from robirt.simulation.draw import draw_categories, draw_columns, draw_traits
from robirt.simulation.exam import Copying
from robirt.simulation.form import Form, Respondents, with_categories
from robirt.simulation.results import Simulation
from robirt.simulation.timing import Timing

Seed = int | Sequence[int]
Arrays = dict[str, NDArray[Any]]

_BY_ANSWER = ("ticked", "undisturbed", "disturbed", "times", "undisturbed_times")


class _Stream(IntEnum):
    """Separate streams keep the honest answers the same, whatever else is asked for."""

    TRAITS, ANSWERS, MISSING, TIMES, ITEM_TIMES, MEMBERS, FIRST_BEHAVIOUR = range(7)
    STYLES = 1 << 31  # beyond those of any number of behaviours


def _rng(seed: Seed, stream: int, first_row: int = 0) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, first_row)))


def generate(
    items: ItemTable,
    n: int,
    theta: Floats | None = None,
    behaviours: Sequence[Behaviour] = (),
    *,
    seed: Seed = 0,
    exclusive: bool = False,
    missing: float = 0.0,
    answered: int | None = None,
    randomized: bool = False,
    timing: Timing | None = None,
    differences: HonestDifferences | None = None,
) -> Simulation:
    """`robirt.simulate` for checked arguments; ``theta`` is (n, traits)."""
    form = Form(with_categories(items))
    if any(isinstance(b, Copying) for b in behaviours) and (answered or randomized or n < 2):
        raise InputError("Copying needs two or more respondents with the same items in one order.")
    design = _SampleDesign(
        form,
        theta,
        tuple(behaviours),
        tuple(behaviour.reach(form) for behaviour in behaviours),
        _members(n, behaviours, exclusive, _rng(seed, _Stream.MEMBERS)),
        seed,
        missing,
        answered,
        randomized,
        timing and timing.for_items(len(items), _rng(seed, _Stream.ITEM_TIMES)),
        differences or HonestDifferences(),
    )
    # Blocks of even size, so that no respondent is left without a neighbour.
    edges = np.linspace(0, n, len(row_blocks(n, answered or len(items))) + 1).astype(int).tolist()
    drawn = gather_blocks(design.block, [slice(*ends) for ends in pairwise(edges)])
    return Simulation.from_arrays(
        form.items, design.behaviours, design.members, drawn, design.timing, ordered=not randomized
    )


def _members(
    n: int, behaviours: Sequence[Behaviour], exclusive: bool, rng: np.random.Generator
) -> Bools:
    """(n, behaviours): who shows which. Each gets its share exactly, to the nearest respondent."""
    members = np.zeros((n, len(behaviours)), bool)
    shares = np.array([behaviour.prevalence for behaviour in behaviours], float)
    if not exclusive:
        for column, share in zip(members.T, shares, strict=True):
            column[rng.choice(n, round(share * n), replace=False, shuffle=False)] = True
        return members
    if shares.sum() > 1 + 1e-9:
        raise InputError(
            f"Exclusive behaviours need prevalences that add up to 1 at most, not {shares.sum():g}."
        )
    groups = np.split(rng.permutation(n), np.rint(shares.cumsum() * n).astype(int))
    for column, group in zip(members.T, groups, strict=False):
        column[group] = True
    return members


@dataclass(frozen=True, eq=False)
class _SampleDesign:
    form: Form
    theta: Floats | None
    behaviours: tuple[Behaviour, ...]
    reaches: tuple[Bools, ...]
    members: Bools
    seed: Seed
    missing: float
    answered: int | None
    randomized: bool
    timing: Timing | None
    differences: HonestDifferences

    def block(self, rows: slice) -> Arrays:
        block, columns = self._honest(rows)
        if self.behaviours:
            self._disturb(block, np.broadcast_to(columns, block["ticked"].shape), rows)
        by_answer = [name for name in _BY_ANSWER if name in block]
        if self.missing:
            blank = _rng(self.seed, _Stream.MISSING, rows.start).random(block["ticked"].shape)
            for name in by_answer:
                nothing = {"i": MISSING, "b": False, "f": np.nan}[block[name].dtype.kind]
                np.putmask(block[name], blank < self.missing, nothing)
        if self.answered:
            block["columns"] = columns
        elif self.randomized:
            order = columns.argsort(axis=1)
            block |= {name: np.take_along_axis(block[name], order, axis=1) for name in by_answer}
        return block

    def _honest(self, rows: slice) -> tuple[Arrays, Ints]:
        items, n = self.form.items, rows.stop - rows.start
        if self.theta is None:
            theta = draw_traits(items, n, _rng(self.seed, _Stream.TRAITS, rows.start))
            theta = self.differences.skewed(theta, items)
        else:
            theta = self.theta[rows]
        rng = _rng(self.seed, _Stream.ANSWERS, rows.start)
        columns: Ints = np.arange(len(items))[None]
        if self.answered or self.randomized:
            columns = draw_columns(n, self.answered or len(items), len(items), rng)
        block: Arrays = {"theta": theta}
        if self.differences.has_styles:
            styles = self.differences.draw_styles(n, _rng(self.seed, _Stream.STYLES, rows.start))
            block["consistency"], block["extremity"] = styles
            categories = draw_styled_categories(items, theta, *styles, rng, columns)
        else:
            categories = draw_categories(items, theta, rng, columns)
        block["ticked"] = ticked = self.form.tick(categories, columns, rng)
        if self.timing:
            rng = _rng(self.seed, _Stream.TIMES, rows.start)
            block["speed"] = self.timing.draw_speed(items, theta, rng)
            noise = np.array(self.timing.noise)[columns] * rng.standard_normal(ticked.shape)
            seconds = np.array(self.timing.seconds)[columns]
            block["times"] = seconds * np.exp(noise - block["speed"][:, None])
        return block, columns

    def _disturb(self, block: Arrays, columns: Ints, rows: slice) -> None:
        """Apply the behaviours in turn; a later one overwrites an earlier one."""
        ticked, times = block["ticked"], block.get("times")
        block |= {"undisturbed": ticked.copy(), "disturbed": np.zeros(ticked.shape, bool)}
        if times is not None:
            block["undisturbed_times"] = times.copy()
        for b, (behaviour, reach) in enumerate(zip(self.behaviours, self.reaches, strict=True)):
            rng = _rng(self.seed, _Stream.FIRST_BEHAVIOUR + b, rows.start)
            who, neighbour = np.flatnonzero(self.members[rows, b]), None
            if isinstance(behaviour, Copying):
                sources = _sources(self.members[rows, b], rng)
                block.setdefault("source", np.full(len(ticked), -1))[who] = rows.start + sources
                neighbour = ticked[sources]
            people = Respondents(
                self.form, block["theta"][who], columns[who], ticked[who], rng, neighbour
            )
            chosen = behaviour.choose(people, reach[people.columns])
            ticked[who] = np.where(chosen, behaviour.answer(people, chosen), people.ticked)
            block["disturbed"][who] |= chosen
            if times is not None:
                times[who] = np.where(chosen, behaviour.time(times[who], rng), times[who])


def _sources(copies: Bools, rng: np.random.Generator) -> Ints:
    """For each copier, another row of the block."""
    if copies.all():
        return np.roll(np.arange(len(copies)), 1)
    return rng.choice(np.flatnonzero(~copies), copies.sum())
