"""A respondent's pace, and how it changes, from times per item, per page or in total."""

from typing import NamedTuple

import numpy as np

from robirt.arrays import Bools, Floats, Ints
from robirt.data import Answers, Responses
from robirt.data.times import is_recorded, places
from robirt.model import priors
from robirt.model.model import Model
from robirt.scoring.mixture.stretches import sums_from_start


class Pace(NamedTuple):
    """In SDs of the log times, from each item's usual one. All is 0 for a row without times."""

    timed: Bools  # by row
    slowness: Floats  # by row
    late_speeding: Floats  # by answer: how much quicker it and the later ones are than the earlier
    early_speeding: Floats  # the same for it and the earlier ones

    @classmethod
    def of(cls, model: Model, block: Responses, answers: Answers) -> "Pace":
        assert model.times is not None
        times, row = model.times, answers.row_of_answer
        item = places(model.names, times.names)[model.item_of_cell][answers.cells]
        seconds = block.answer_times(block.cell_lookup(model))
        known = is_recorded(item, seconds)
        sd = np.sqrt(times.speed_sd**2 + np.median(times.alpha) ** -2)
        z = np.zeros(len(row))
        z[known] = (np.log(seconds[known]) - times.beta[item[known]]) / sd
        known &= z < priors.BREAK

        # A pause, or a slip of the finger, counts as only a little beyond the person's median.
        n = np.bincount(row[known], minlength=answers.n_rows)
        median = _row_medians(z[known], row[known], n)[row]
        z = np.where(known, np.clip(z, median - priors.PACE_CLIP, median + priors.PACE_CLIP), 0.0)
        total = np.bincount(row, z, answers.n_rows)

        def speeding(count: Floats, summed: Floats) -> Floats:
            """The mean of the rest less that of a part, weighted by how evenly they divide."""
            rest = n[row] - count
            gap = (total[row] - summed) / rest.clip(1) - summed / count.clip(1)
            return gap * 2 * np.sqrt((count * rest).clip(0)) / n[row].clip(1)

        count, summed = sums_from_start(known.astype(float), answers), sums_from_start(z, answers)
        slowness = np.clip(total / n.clip(1), -priors.MOST_SLOWNESS, priors.MOST_SLOWNESS)
        return cls(n > 0, slowness, -speeding(count - known, summed - z), speeding(count, summed))


def _row_medians(values: Floats, row: Ints, counts: Ints) -> Floats:
    """``row`` rises, and ``counts`` says how many values each has. Without any, it is arbitrary."""
    ordered, first = np.append(values[np.lexsort((values, row))], 0.0), counts.cumsum() - counts
    return (ordered[first + (counts - 1).clip(0) // 2] + ordered[first + counts // 2]) / 2
