"""A report, and the results behind it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from robirt.io import atomic_path, check_output
from robirt.io.output import FilePath
from robirt.reporting.overview import Overview
from robirt.reporting.page.render import render
from robirt.reporting.paragraph import Paragraph
from robirt.scoring.results import Scores
from robirt.screening.results import Screening
from robirt.tabular import Summary, Tabular

if TYPE_CHECKING:
    import polars as pl

    from robirt.analysis.dif.results import DIF
    from robirt.analysis.estimates.results import Estimates

EXTENSIONS = (".html", ".htm")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Tabular):
    """The result of `report`. ``to_polars`` gives the page's table of scales."""

    overview: Overview
    title: str

    @property
    def scores(self) -> Scores:
        """By the method asked for."""
        return self.overview.analysis.scores

    @property
    def classical(self) -> Scores:
        return self.overview.analysis.classical

    @property
    def robust(self) -> Scores:
        return self.overview.analysis.robust

    @property
    def screening(self) -> Screening:
        """Its ``flag`` is what the page calls suspect."""
        return self.overview.analysis.screening

    @property
    def estimates(self) -> "Estimates | None":
        """What `estimate` gives, with groups, covariates or several scales."""
        conclusions = self.overview.analysis.conclusions
        return conclusions.estimates if conclusions else None

    @property
    def dif(self) -> "DIF | None":
        """What `dif` gives, with groups."""
        conclusions = self.overview.analysis.conclusions
        return conclusions.dif if conclusions else None

    @property
    def methods(self) -> str:
        """The methods paragraph and its references, as plain text."""
        return str(Paragraph(self.overview))

    @cached_property
    def html(self) -> str:
        return render(self.overview, Paragraph(self.overview), self.title)

    def save(self, path: FilePath) -> None:
        """Write the page. The file appears whole or not at all."""
        check_output(path, extensions=EXTENSIONS)
        page = self.html.encode()
        with atomic_path(path) as temporary:
            temporary.write_bytes(page)

    def to_polars(self) -> "pl.DataFrame":
        import polars as pl

        return pl.DataFrame([row._asdict() for row in self.overview.scales]).fill_nan(None)

    def summary(self) -> Summary:
        overview, terms = self.overview, self.overview.analysis.terms
        conclusions = overview.analysis.conclusions
        blanks = [f"Left blank as uninformative: {overview.blanks(self.scores)}."]
        return Summary(
            f"{overview.n_suspect:,} of {overview.n:,} {terms.person}s are {terms.suspect} "
            f"({overview.n_suspect / overview.n:.1%})",
            ("ground", f"{terms.person}s"),
            [(name, f"{count:,}") for name, count in overview.by_ground],
            self.screening.caveats.sentences
            + (blanks if overview.n_blank(self.scores) else [])
            + (conclusions.verdict if conclusions else []),
        )
