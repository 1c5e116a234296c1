"""An exam's rules for blanks. One is *not reached* if no answer follows it, and else *omitted*.

A blank that counts as wrong gets a tick in its item's lowest category, and a mark in
``Responses.filled``. So it enters every score and fit. Whatever judges how a person answered reads
``Responses.as_ticked``, where it is blank again.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np

from robirt.arrays import Bools, Ints
from robirt.data.codes import folded
from robirt.data.matrix import MISSING, Responses
from robirt.errors import InputError, listing, log, warn
from robirt.model.provenance import Provenance
from robirt.options import DataOptions

_RULES = {"wrong": True, "ignore": False, "ignored": False}
_MANY = 20  # of so many candidates with one form, someone answers nearly all of it
_NEARLY_ALL = 0.8


class BlankRules(NamedTuple):
    """For each kind of blank: whether it is wrong, or None if nothing was said."""

    omitted: bool | None = None
    not_reached: bool | None = None

    @classmethod
    def of(cls, omitted: str | None, not_reached: str | None) -> Self:
        """Without a rule of their own, the answers not reached follow that of the omitted."""

        def rule(option: str, given: str | None) -> bool | None:
            if given is not None and folded(given) not in _RULES:
                raise InputError(f"{option} is wrong or ignore, not {given!r}.")
            return None if given is None else _RULES[folded(given)]

        first, second = rule("--omitted", omitted), rule("--not-reached", not_reached)
        return cls(first, first if second is None else second)


def rules_in_force(options: DataOptions, provenance: Provenance) -> dict[str, Any]:
    """``omitted`` and ``not_reached``, as options. A model's rules hold unless others are given."""
    omitted, not_reached = options.omitted, options.not_reached
    if omitted is None:
        omitted, not_reached = provenance.omitted, not_reached or provenance.not_reached
    words = {True: "wrong", False: "ignore", None: None}
    rules = BlankRules.of(omitted, not_reached)
    return {name: words[rule] for name, rule in rules._asdict().items()}


class Blanks(NamedTuple):
    """Each respondent's numbers of blanks, and of answers."""

    rules: BlankRules
    omitted: Ints
    not_reached: Ints
    answered: Ints


def apply_rules(
    responses: Responses, rules: BlankRules, unscored: Collection[str]
) -> tuple[Responses, Blanks | None]:
    """Here alone, sparse ``responses`` may hold ``MISSING``: for an item shown and left blank.

    Without a rule, only keyed items are counted. Who answered nothing was absent, and stays blank.
    """
    blank = responses.ticked == MISSING
    if not blank.any():
        return responses, None
    person, column = responses.as_grid()
    grid = blank if responses.is_fixed_form else blank[:, None]
    keyings = responses.keyings
    applies = np.array([any(rules) or keying.key is not None for keying in keyings])
    applies &= [name not in unscored for name in responses.names]
    answered = responses.count_by_row(~blank)
    counted = (grid & applies[column] & (answered[person] > 0)[:, None]).reshape(blank.shape)
    not_reached = counted & _trailing(responses, blank)
    omitted = counted & ~not_reached
    blanks = Blanks(
        rules, responses.count_by_row(omitted), responses.count_by_row(not_reached), answered
    )
    filled = (omitted & bool(rules.omitted)) | (not_reached & bool(rules.not_reached))
    if filled.any():
        lowest = np.array([np.argmin(keying.scored() or [0]) for keying in keyings], np.int8)
        ticked = np.where(
            filled.reshape(grid.shape), lowest[column], responses.ticked.reshape(grid.shape)
        )
        responses = replace(responses, ticked=ticked.reshape(blank.shape), filled=filled)
    if not responses.is_fixed_form:
        responses = replace(responses.without(blank & ~filled), checks=responses.checks)
    return responses, blanks


def _trailing(responses: Responses, blank: Bools) -> Bools:
    """The blanks after each respondent's last answer. In an unknown order, none is known to be."""
    if not responses.ordered:
        return np.zeros_like(blank)
    if responses.starts is None:
        return np.logical_and.accumulate(blank[:, ::-1], axis=1)[:, ::-1]
    so_far = np.append(0, np.cumsum(~blank))
    return blank & (so_far[1:] == so_far[responses.starts[1:]].repeat(np.diff(responses.starts)))


def tell_of(blanks: Blanks | None, responses: Responses, is_part: bool = False) -> None:
    """Say what became of the blanks. Those left out without a rule get a warning."""
    if blanks is None:
        return
    kinds = {"omitted": blanks.omitted, "not reached": blanks.not_reached}
    among = f" among the first {len(responses):,} rows" if is_part else ""
    unruled = {}
    for (kind, counts), rule in zip(kinds.items(), blanks.rules, strict=True):
        if counts.any() and rule is None:
            unruled[kind] = counts
        elif counts.any():
            fate = "count as wrong" if rule else "are left out"
            log.info(f"{counts.sum():,} blank(s){among} were {kind}, and {fate}.")
    if unruled:
        left_out = np.sum(list(unruled.values()), axis=0)
        most = np.argsort(-left_out, kind="stable")[: min(3, np.count_nonzero(left_out))]
        ids = responses.take(most).id_column()
        warn(
            f"{left_out.sum():,} blank(s) of {np.count_nonzero(left_out):,} respondent(s){among} "
            f"are left out ({listing(f'{n.sum():,} {kind}' for kind, n in unruled.items())}), so a "
            "few right answers can give a high score. Most are those of "
            f"{listing(f'id {id_} ({n})' for id_, n in zip(ids, left_out[most], strict=True))}. "
            "To count them as wrong give --omitted wrong, and to leave them out --omitted ignore. "
            "--not-reached gives those after the last answer a rule of their own."
        )
    present = blanks.answered > 0
    share = blanks.answered[present] / (blanks.answered + sum(kinds.values()))[present]
    if any(blanks.rules) and len(share) >= _MANY and share.max() < _NEARLY_ALL:
        warn(
            f"Nobody answered more than {share.max():.0%} of the items. If they had different "
            "forms, the items that they were never shown now count as wrong: say who saw what "
            "with --positions, or score each form by itself."
        )
