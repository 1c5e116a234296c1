"""One item's answers, and what has been settled about them."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from robirt.data.categories import Bands, places_of
from robirt.data.codes import USUAL_MISSING, comparable
from robirt.model.items import Code, Keying


@dataclass(eq=False)
class ItemColumn:
    """Settling fills in ``keying``. Codes for no answer are held as they are compared."""

    name: str
    keying: Keying = field(default_factory=Keying)
    n_categories: int | None = None  # from the item's parameters
    scale: str | None = None
    block: str | None = None  # the items that were shown in one format, within a scale
    labels: Mapping[Code, str] = field(default_factory=dict)  # the file's labels for its codes
    levels: tuple[Code, ...] = ()  # the file's own list of categories
    missing: frozenset[Code] = frozenset()  # its own codes for no answer
    common_missing: frozenset[Code] = frozenset()  # those of --missing that hold for it
    declared: Keying = field(default_factory=Keying)  # --categories, which may not fit this item
    answers: dict[Code, int] = field(default_factory=dict)  # counts, without the missing codes
    spellings: dict[Code, Code] = field(default_factory=dict)  # found for the codes in answers
    strays: dict[Code, str] = field(default_factory=dict)  # codes in doubt, and what is wrong
    among_labels: bool = False  # most answers on its scale are labels
    is_ordered: bool = True  # False if its categories are in no known order

    def settle(self, categories: Iterable[Code]) -> None:
        categories = tuple(categories)
        known = dict.fromkeys((*self.spellings.items(), *self.declared.spellings))
        spellings = tuple(pair for pair in known if pair[1] in categories)
        self.keying = replace(self.keying, categories=categories, spellings=spellings)

    @property
    def is_in_words(self) -> bool:
        """Whether its categories are labels or bands, or have labels."""
        categories = self.keying.categories or ()
        return bool(self.keying.spellings) or any(isinstance(code, str) for code in categories)

    def respell(self, meant: Mapping[Code, Code], *, keep: bool = True) -> None:
        """Count some answers as others. With ``keep`` they become spellings of those."""
        answers: Counter[Code] = Counter()
        for code, count in self.answers.items():
            answers[meant.get(code, code)] += count
        self.answers = dict(answers)
        if keep:
            self.spellings |= meant

    def set_aside(self, code: Code, problem: str) -> None:
        """Go on without a code, which becomes a doubt."""
        if self.answers.pop(code, None) is not None:
            as_typed = [other for other, meant in self.spellings.items() if meant == code]
            self.strays |= dict.fromkeys([code, *as_typed], problem)

    def is_missing(self, code: Code) -> bool:
        plain = comparable(code)
        for spelling in (plain, comparable(self.labels.get(code, code))):
            if spelling in self.missing or spelling in self.common_missing:
                return True
        if not isinstance(plain, str) or (plain != "none" and plain not in USUAL_MISSING):
            return False
        known = self.keying if self.keying.categories else self.declared
        listed = (*(known.categories or self.levels), *(other for other, _ in known.spellings))
        if plain == "none":  # Python's word for missing, but only where answers are numbers
            numbered = listed or (
                self.n_categories and self.keying.key is None and not self.among_labels
            )
            worded = any(isinstance(code, str) for code in listed)
            return bool(numbered) and (not worded or Bands.of(known.categories) is not None)
        return not (plain and plain in map(comparable, (*listed, self.keying.key or "")))

    def place(self, code: Code, keying: Keying | None = None) -> int | None:
        """Where a code, or the file's label for it, stands among the categories."""
        places = places_of(keying or self.keying)
        found = places.find(code)
        return places.find(self.labels[code]) if found is None and code in self.labels else found


def pooled(columns: Iterable[ItemColumn]) -> Counter[Code]:
    counts: Counter[Code] = Counter()
    for column in columns:
        counts.update(column.answers)
    return counts


def whole_numbers(columns: Iterable[ItemColumn]) -> Counter[int]:
    """The pooled answers of columns whose codes must carry their own order."""
    counts: Counter[int] = Counter()
    for column in columns:
        for code, count in list(column.answers.items()):
            if isinstance(code, int):
                counts[code] += count
            else:
                column.set_aside(code, "is not a whole-number code")
    return counts
