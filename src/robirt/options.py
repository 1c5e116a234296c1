"""The options that describe the data. They are the same for every command and function."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, kw_only=True)
class DataOptions:
    """How to read the responses and the item table.

    In Python a list is a sequence or one comma-separated string, and a file may be a frame.

    Parameters
    ----------
    id
        The column that identifies respondents. By default one with a name such as id.
    columns
        The item columns: names, or ranges such as q1..q20 or 10..15. Columns that do not carry the
        names of the item table are paired with its items in order.
    categories
        The answer codes or labels from low to high, such as 1,2,3,4,5. Put a label that contains a
        comma in double quotes.
    missing
        Codes or labels that mean no answer, such as -99.
    reverse
        The items to reverse, or none.
    scales
        A file with the columns item, scale and optionally reverse.
    key
        A file with the columns item and key: the right option of each multiple-choice item.
    scaling
        The constant D of the item table: 1.7 or 1.702 for slopes in the normal metric.
    model
        The item model: rasch, 1pl, 2pl, 3pl, 4pl, grm, pcm or gpcm. To calibrate mixed formats,
        give one for each kind, such as 3pl,gpcm.
    one_scale
        Calibrate the items as one scale, even if they seem to measure several traits.
    covariance
        A file with the covariance matrix of the traits.
    times
        A file of response times in seconds, laid out like the responses. For long data: a column
        (by default rt), or none.
    randomized
        The items were shown in a random order that was not recorded.
    positions
        The order of presentation: a column of long data, a file with the columns item and
        position, or a file of positions laid out like the responses.
    rename
        A file with the columns column and item, which gives question texts their item names.
    long
        The id, item and response columns of long data, when they have unusual names.
    sheet
        The worksheet of the responses, by name or by number from 1.
    encoding
        The text encoding of the responses, such as cp1252. By default it is detected.
    """

    id: str | None = None
    columns: Any = None
    categories: Any = None
    missing: Any = None
    reverse: Any = None
    scales: Any = None
    key: Any = None
    scaling: float | None = None
    model: Any = None
    one_scale: bool = False
    covariance: Any = None
    times: Any = None
    randomized: bool = False
    positions: Any = None
    rename: Any = None
    long: Any = None
    sheet: str | None = None
    encoding: str | None = None

    @property
    def sources(self) -> list[Any]:
        """The options that may name a file to read."""
        return [self.scales, self.key, self.covariance, self.times, self.positions, self.rename]
