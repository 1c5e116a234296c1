"""Mark the answers to attention checks as failed or passed."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from robirt.arrays import Ints
from robirt.data.categories import TRUTH
from robirt.data.checks import FAILED, NOT_ANSWERED, PASSED
from robirt.data.codes import USUAL_MISSING, as_code, folded
from robirt.data.tokens import distinct
from robirt.errors import InputError, listing, warn
from robirt.io.codebook.roles import Check
from robirt.io.tables.table import Cells
from robirt.model.items import Code

_MANY = 20  # so many respondents do not all fail a check
_MOST_COUNTED = 1_000  # different answers; a check may take free text


def _plain(code: Code) -> Code:
    """As it is compared. A closing full stop does not make an answer wrong."""
    plain = (folded(code).rstrip(".") or code) if isinstance(code, str) else code
    return TRUTH.get(plain, plain)


class CheckReader:
    """Marks one check's column chunk by chunk, and remembers what was answered."""

    def __init__(
        self, column: str, check: Check, missing: frozenset[Code], labels: Mapping[Code, str]
    ) -> None:
        self.column, self.check, self.labels = column, check, labels
        self._accepted = set(map(_plain, check.answers))
        self._missing = set(map(_plain, missing | USUAL_MISSING))
        if not any(isinstance(answer, str) and answer for answer in self._accepted):
            self._missing |= {"none"}
        self._given: Counter[Code] = Counter()
        self._matched: set[Code] = set()

    def __call__(self, cells: Cells) -> Ints:
        values, index = distinct(cells(self.column).frame.get_column(self.column))
        codes = [as_code(value) for value in values]
        outcomes = np.array([self._outcome(code) for code in codes], np.int8)
        for code, outcome, count in zip(codes, outcomes, np.bincount(index), strict=True):
            if outcome != NOT_ANSWERED and len(self._given) < _MOST_COUNTED:
                self._given[code] += int(count)
        return outcomes[index]

    def _outcome(self, code: Code) -> int:
        spellings = {_plain(code), _plain(self.labels.get(code, code))}
        if not spellings & self._accepted and spellings & self._missing:
            if "" not in self._accepted:
                return NOT_ANSWERED
            spellings = {""}
        self._matched |= spellings & self._accepted
        return PASSED if spellings & self._accepted else FAILED

    def review(self, origin: str) -> None:
        """Speak up about acceptable answers that nobody gave."""
        unseen = [answer for answer in self.check.answers if _plain(answer) not in self._matched]
        many = self._given.total() >= _MANY
        if self._matched:  # a rare number is ordinary, but a label may be misspelt
            unseen = [answer for answer in unseen if many and isinstance(answer, str) and answer]
        if not unseen or not self._given:
            return
        given = [code for code, _ in self._given.most_common()]
        worded = {isinstance(code, str) for code in given}
        cause = "Check the spelling, and the codes of the export"
        if worded.isdisjoint(isinstance(answer, str) for answer in unseen):
            cause = f"The file holds {'labels' if True in worded else 'numbers'}, so use those"
        message = (
            f"{origin}, column {self.column[:80]!r}: nobody gave the expected answer "
            f"{' or '.join(map(repr, unseen))}. The answers are "
            f"{listing(repr(str(code)[:40]) for code in given)}. {cause}, in --instructed or in "
            "the 'key' of --scales."
        )
        if many and not self._matched:
            raise InputError(message)
        warn(message)
