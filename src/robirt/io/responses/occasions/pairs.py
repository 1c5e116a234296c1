"""Pair each respondent's two occasions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from robirt.arrays import Ints
from robirt.data.codes import as_code, as_list, comparable
from robirt.drafting.occasions import in_time
from robirt.errors import InputError, listing, log, warn
from robirt.io.responses.rows.ids import id_keys, places_in
from robirt.io.responses.rows.repeats import warn_of_similar_ids
from robirt.io.tables.table import as_text


class Pairing(NamedTuple):
    """For each respondent: their rows on the two occasions, or -1."""

    first_row: Ints  # in the data, of any occasion
    before: Ints
    after: Ints
    status: pl.Series  # why a respondent has no pair; null if they have


def pair_rows(
    ids: pl.Series, occasions: pl.Series, between: Any, order: Sequence[str] = ()
) -> Pairing:
    """Each respondent's first and last occasion, in order of first appearance.

    ``between`` names the two occasions to compare. ``order`` is that of all, where it is known.
    """
    rank = _ranks(as_text(occasions).str.strip_suffix(".0"), between, order)
    keys = id_keys(ids)
    warn_of_similar_ids(keys.filter(keys != ""), "The occasions")
    person = places_in(keys.unique(maintain_order=True), keys)
    nameless = np.flatnonzero((keys == "").to_numpy())
    person[nameless] = -1 - nameless
    first_row = np.sort(np.unique(person, return_index=True)[1])
    person = places_in(pl.Series(person[first_row]), pl.Series(person))

    rows = np.flatnonzero(rank >= 0)
    rows = rows[np.lexsort((rank[rows], person[rows]))]
    before, after = np.full((2, len(first_row)), -1)
    before[person[rows[::-1]]], after[person[rows]] = rows[::-1], rows
    status = pl.repeat(None, len(first_row), dtype=pl.String, eager=True)
    once = np.flatnonzero(rank[before] == rank[after])  # also those with no row to compare
    is_late = rank[before[once]] > 0
    before[once[is_late]], after[once[~is_late]] = -1, -1
    status = status.scatter(once, "one_occasion")
    is_copy = (np.diff(person[rows]) == 0) & (np.diff(rank[rows]) == 0)
    copies = rows[1:][is_copy]
    is_end = (rank[copies] == rank[before[person[copies]]]) | (
        rank[copies] == rank[after[person[copies]]]
    )
    repeated = np.unique(person[copies[is_end]])
    status = status.scatter(repeated, "repeated_id")
    before[repeated] = after[repeated] = -1

    people = ids.gather(first_row)
    if status.null_count() == 0:
        raise InputError(
            f"No respondent has exactly one row on each of two occasions. The ids are "
            f"{listing(people, 4)}. Use the same ids on both, and name their column with --id."
        )
    for name, problem in (
        ("one_occasion", "lack one of the occasions"),
        ("repeated_id", "have several rows for one occasion"),
    ):
        if len(found := people.filter(status == name)):
            warn(f"{len(found):,} respondent(s) {problem}, and get a blank: {listing(found, 4)}.")
    return Pairing(first_row, before, after, status)


def _ranks(occasions: pl.Series, between: Any, order: Sequence[str]) -> Ints:
    """Each row's place in time, or -1 if it is not compared."""
    labels = [label for label in occasions.unique(maintain_order=True) if label]
    plain = {label: comparable(as_code(label)) for label in labels}
    if between is not None:
        order = [str(label) for label in as_list(between)]
        wanted = {comparable(as_code(label)) for label in order}
        if len(order) != 2 or len(wanted & set(plain.values())) != 2:
            raise InputError(
                f"--between names two occasions, the earlier first, out of {listing(labels)}."
            )
    elif len(set(plain.values())) < 2:
        raise InputError(f"A change needs two occasions, but there is only {listing(labels)!r}.")
    if not (order := order or in_time(labels) or ()):
        raise InputError(
            f"The order of the occasions {listing(labels)} is unclear. Name the earlier and the "
            "later with --between, or number them, or write dates as 2025-03-31."
        )
    place = {code: k for k, code in enumerate(dict.fromkeys(comparable(as_code(x)) for x in order))}
    log.info(
        f"Change runs from {order[0]} to {order[-1]}."
        if len(place) == 2
        else f"Change runs from each respondent's first occasion to their last, in the order "
        f"{listing(order)}; --between names two."
    )
    ranks = {label: place.get(code, -1) for label, code in plain.items()}
    return occasions.replace_strict(ranks, default=-1, return_dtype=pl.Int64).to_numpy()
