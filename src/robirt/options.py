"""The options that commands and functions share, each declared and described once.

A group's fields are a command's options and a function's keywords, and its docstring is their help.
"""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How to read the responses and the item table.

    In Python a list is a sequence or one comma-separated string, and a file may be a frame.

    Parameters
    ----------
    scales
        The codebook, which inspect drafts: a file with the column item, and any of scale, reverse,
        categories, missing, key, page and role.
    id
        The column that identifies respondents, or several such as school,pupil. By default one with
        a name such as id.
    columns
        The item columns: names, or ranges such as q1..q20 or 10..15. Columns that do not carry the
        names of the item table are paired with its items in order.
    categories
        The answer codes or labels from low to high, such as 1,2,3,4,5. Put a label that contains a
        comma in double quotes, and join spellings of one category by =.
    missing
        Codes or labels that mean no answer, such as -99.
    reverse
        The items that are worded in reverse, such as q2,q5, or none.
    key
        A file with the columns item and key: the right option of each multiple-choice item, or
        several as in A|C.
    one_scale
        Calibrate the items as one scale, even if their names or answers suggest several.
    omitted
        What a blank counts as: wrong, or ignore. By default a saved model's rule holds. Otherwise
        it is ignored, with a warning if the item has a key.
    not_reached
        The same for the blanks after a respondent's last answer. By default they follow --omitted.
    pretest
        Items that count in no score or flag: names, or ranges such as q41..q50.
    instructed
        Attention checks with their acceptable answers, such as check1=Agree,bogus=1|2.
    times
        Response times per item or per page: a file, the responses' own file, or a list or range of
        its columns. For long data: a column (by default rt). none uses no times.
    duration
        The column with each respondent's total time.
    time_unit
        The unit of the times: s, ms or min. By default their names or their size decide.
    randomized
        The items were shown in a random order that was not recorded.
    shuffled_pages
        The pages were shown in a random order that was not recorded, each with its items in order.
    positions
        The order of presentation: a list of items or pages, a column of long data, a file with the
        columns item and position, or a file of each respondent's positions with a column per item
        or per page.
    occasion
        For repeated measures: the column that holds the occasion, or the parts of the items' names
        that do, such as pre,post.
    people
        A file with an id and a row per respondent, for the columns that the responses lack: groups,
        covariates, weights.
    weights
        The column of sampling weights. They apply to everything that is estimated from the sample.
    model
        The item model: rasch, 1pl, 2pl, 3pl, 4pl, grm, pcm or gpcm. To calibrate mixed formats,
        give one for each kind, such as 3pl,gpcm.
    scaling
        The constant D of the item table: 1.7 or 1.702 for slopes in the normal metric.
    covariance
        A file with the covariance matrix of the traits.
    rename
        A file with the columns column and item, which gives question texts their item names.
    long
        The id, item and response columns of long data, when they have unusual names.
    header
        The rows of the header, such as 2 or 1..3, or none. By default they are found.
    transposed
        The responses have a row per item and a column per respondent.
    answer_span
        In fixed-width text: the first and last character of the answers, such as 12..51.
    sheet
        The worksheet of the responses, by name or by number from 1.
    encoding
        The text encoding of the responses, such as cp1252. By default it is detected.
    """

    scales: Any = None
    id: Any = None
    columns: Any = None
    categories: Any = None
    missing: Any = None
    reverse: Any = None
    key: Any = None
    one_scale: bool = False
    omitted: str | None = None
    not_reached: str | None = None
    pretest: Any = None
    instructed: Any = None
    times: Any = None
    duration: str | None = None
    time_unit: str | None = None
    randomized: bool = False
    shuffled_pages: bool = False
    positions: Any = None
    occasion: Any = None
    people: Any = None
    weights: str | None = None
    model: Any = None
    scaling: float | None = None
    covariance: Any = None
    rename: Any = None
    long: Any = None
    header: Any = None
    transposed: bool = False
    answer_span: Any = None
    sheet: str | None = None
    encoding: str | None = None

    @property
    def sources(self) -> list[Any]:
        """The options that may name a file to read."""
        of_items = [self.scales, self.key, self.covariance, self.rename]
        return [*of_items, self.times, self.positions, self.people]


@dataclass(frozen=True, kw_only=True)
class TimeFileOptions:
    """How to read response times that come without answers.

    Parameters
    ----------
    id
        The column that identifies respondents. By default one with a name such as id.
    columns
        The columns of times: names, or ranges such as q1..q20. By default all but the id.
    missing
        Codes that mean no time, such as -99.
    time_unit
        The unit of the times: s, ms or min. By default their names or their size decide.
    long
        The id, item and time columns of long data, when they have unusual names.
    sheet
        The worksheet, by name or by number from 1.
    encoding
        The text encoding, such as cp1252. By default it is detected.
    """

    id: str | None = None
    columns: Any = None
    missing: Any = None
    time_unit: str | None = None
    long: Any = None
    sheet: str | None = None
    encoding: str | None = None


@dataclass(frozen=True, kw_only=True)
class CalibrationOptions:
    """How to calibrate the items.

    Parameters
    ----------
    robust
        Whether to allow for careless respondents when calibrating the items. --no-robust gives the
        plain fit of other programs. It is the default only for score with a method other than the
        mixture.
    correlated
        Calibrate the scales together with their correlations.
    """

    robust: bool | None = None
    correlated: bool = False

    def is_robust(self, by_default: bool = True) -> bool:
        return by_default if self.robust is None else self.robust


@dataclass(frozen=True, kw_only=True)
class FitOptions(CalibrationOptions):
    """How to get from the data to the model that scores them.

    Parameters
    ----------
    prior
        The mean and SD of the trait in the population, for map, eap and the mixture. By default
        those of the item table.
    """

    prior: tuple[float, float] | None = None


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """The settings of a scoring method. None leaves one as the method has it.

    Parameters
    ----------
    tuning
        The constant of the weights: by default 1 for huber and 4 for bisquare.
    residual
        What the weights depend on: standardized, or distance (the default for right/wrong items).
    se
        The form of standard error. For the weights: default, sandwich, model or paper. For ml and
        map: observed or expected.
    p_star
        4pl-robust: the chance of success below which people guess (0.10).
    p_star_star
        4pl-robust: the chance of a slip (0.02).
    options
        4pl-robust: the number of options of an item (5).
    """

    tuning: float | None = None
    residual: str | None = None
    se: str | None = None
    p_star: float | None = None
    p_star_star: float | None = None
    options: int | None = None


@dataclass(frozen=True, kw_only=True)
class ScoreOptions:
    """What scores by any method share.

    Parameters
    ----------
    bounds
        The lowest and highest score.
    level
        The coverage of the intervals.
    """

    bounds: tuple[float, float] = (-6.0, 6.0)
    level: float = 0.95


@dataclass(frozen=True, kw_only=True)
class CutOptions:
    """A decision to be made from the scores.

    Parameters
    ----------
    cut
        A cut score, in theta. It adds each respondent's chance of truly lying above it, and gives
        the decision's accuracy and consistency.
    """

    cut: float | None = None


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How scores are laid out as a table.

    Parameters
    ----------
    wide
        One row per respondent, with a column per scale.
    t_scores
        Add T-scores, 50 + 10 theta, with their standard errors and intervals.
    """

    wide: bool = False
    t_scores: bool = False


@dataclass(frozen=True, kw_only=True)
class PredictorOptions:
    """What the traits may depend on.

    Parameters
    ----------
    by
        The column with each respondent's group.
    on
        The covariates, such as age,income or x1..x20. A column of words counts as categories.
    categorical
        Those of the covariates whose numbers stand for categories.
    """

    by: str | None = None
    on: Any = None
    categorical: Any = None

    @property
    def columns(self) -> dict[str, Any]:
        return {"--by": [self.by] if isinstance(self.by, str) else self.by, "--on": self.on}


@dataclass(frozen=True, kw_only=True)
class PlausibleOptions(PredictorOptions):
    """Plausible values, which are drawn given the groups and covariates.

    Parameters
    ----------
    plausible
        Add this many plausible values, such as 10, for analyses in other programs. Give --by and
        --on every variable that those analyses will use.
    seed
        The same seed gives the same plausible values.
    """

    plausible: int | None = None
    seed: int = 0


@dataclass(frozen=True, kw_only=True)
class SumOptions:
    """Scores in the points of the answers.

    Parameters
    ----------
    sums
        Add each scale's sum and mean, with reversed items counted backwards and skipped ones
        prorated. robust_sum and robust_mean are the same with careless answers discounted.
    """

    sums: bool = False


@dataclass(frozen=True, kw_only=True)
class EstimateOptions:
    """What to estimate of a population.

    Parameters
    ----------
    correlations
        Add the correlations between the scales, and of each scale with each covariate.
    robust
        Whether to allow for carelessness. --no-robust gives the plain model of other programs.
    level
        The coverage of the intervals.
    """

    correlations: bool = False
    robust: bool | None = None
    level: float = 0.95


@dataclass(frozen=True, kw_only=True)
class EstimateTableOptions:
    """How estimates are laid out as a table.

    Parameters
    ----------
    usable_only
        Add columns with each figure when those who gave no usable answers are left out.
    """

    usable_only: bool = False


@dataclass(frozen=True, kw_only=True)
class SurveyOptions:
    """How the sample was drawn, for the standard errors.

    Parameters
    ----------
    strata
        The column with each respondent's stratum.
    clusters
        The column with their primary sampling unit, such as the school.
    replicates
        The columns of replicate weights, such as w1..w80, in place of strata and clusters.
    replicate_scale
        The factor on the replicates' summed squared deviations. By default the weights tell it.
    """

    strata: str | None = None
    clusters: str | None = None
    replicates: Any = None
    replicate_scale: float | None = None

    @property
    def columns(self) -> dict[str, Any]:
        named = {"--strata": self.strata, "--clusters": self.clusters}
        return {o: [n] if isinstance(n, str) else n for o, n in named.items()} | {
            "--replicates": self.replicates
        }


@dataclass(frozen=True, kw_only=True)
class CarryOptions:
    """What a result keeps of its input.

    Parameters
    ----------
    carry
        Columns of the input to copy to the result, such as age,group.
    """

    carry: Any = None


@dataclass(frozen=True, kw_only=True)
class ThreadOptions:
    """How to run on this machine.

    Parameters
    ----------
    threads
        How many threads to use. By default, one per core.
    """

    threads: int | None = None


@dataclass(frozen=True, kw_only=True)
class WorkerOptions(ThreadOptions):
    """How to run, on this machine or on a cluster.

    Parameters
    ----------
    scheduler
        The address of a Dask scheduler to run on or, in Python, a Dask client. Scores and flags
        that go to a .parquet output are then a folder of parts.
    """

    scheduler: Any = None
