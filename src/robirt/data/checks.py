"""The outcome of each respondent's attention checks."""

from typing import NamedTuple

from robirt.arrays import Ints

FAILED, PASSED, NOT_ANSWERED = 1, 0, -1
NO_PLACE = -1


class Checks(NamedTuple):
    """Both arrays are (respondents, checks).

    ``failed`` (int8) is ``FAILED``, ``PASSED`` or ``NOT_ANSWERED``. ``places`` (int32) counts the
    respondent's answers to items that were shown before the check; blanks do not count. It is
    ``NO_PLACE`` if the order is unknown, or the question is about the whole, as "use my data" is.
    """

    names: tuple[str, ...]
    failed: Ints
    places: Ints

    def take(self, rows: slice | Ints) -> "Checks":
        return Checks(self.names, self.failed[rows], self.places[rows])
