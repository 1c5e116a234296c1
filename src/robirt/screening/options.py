"""The settings of a screen. They are the same on the command line and in Python."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class ScreenOptions:
    """What to screen for.

    Parameters
    ----------
    statistics
        The statistics to compute and to flag by, such as abias,cusum or default,duplicate. all
        computes every one, and flags by the default ones. The default is the mixture's verdict,
        with a few tests for what it cannot see; lz_star, abias and longstring flag only if named.
        Careless-response indices such as longstring,irv,mahalanobis need no items, and fit none.
    alpha
        The most honest respondents that may be flagged, as a share, by all the statistics
        together, if the model holds. The default flag usually takes far fewer.
    seed
        The seed of the simulated honest respondents. The default flag does not use them.
    bounds
        The lowest and highest trait estimate.
    exact_model
        Take the items to describe honest respondents exactly. By default the cut-offs widen
        when the well-fitting respondents show that they do not. The mixture is unaffected.
    abias_rule
        Flag by a rule of the |ABIAS| paper alone, in place of alpha: 68, mean-68, recommended-68,
        95, mean-95 or recommended-95.
    min_failed
        Flag everyone who failed at least so many checks, whatever alpha is.
    min_duration
        Flag every duration below this, in the unit of the column --duration.
    compromised
        Items that may have been known beforehand, such as q3,q10..q20, to test for preknowledge.
    pair_correlation
        The correlation beyond which two items are psychometric synonyms or antonyms.
    """

    statistics: Any = "default"
    alpha: float = 0.05
    seed: int = 0
    bounds: tuple[float, float] = (-6.0, 6.0)
    exact_model: bool = False
    abias_rule: str | None = None
    min_failed: int | None = None
    min_duration: float | None = None
    compromised: Any = None
    pair_correlation: float = 0.5
