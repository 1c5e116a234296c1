"""What the Matplotlib plots share: colours, lines, axes, legends and files."""

from collections.abc import Iterator, Sequence
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

from robirt.errors import InputError, listing
from robirt.io import atomic_path
from robirt.reporting import words

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

IMAGE_FORMATS = (".png", ".svg", ".pdf")
# Okabe and Ito's colours, which stay apart under the common deficiencies of colour vision.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
BLUE, ORANGE, GREY = *COLOURS[:2], "#6b7280"
_LINES = ("-", "--", "-.", ":", (0, (7, 2, 1, 2, 1, 2)), (0, (9, 3)))
MARKERS = "osD^vPX*"


def new_axes(ax: "Axes | None") -> "Axes":
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def line_styles() -> Iterator[dict[str, Any]]:
    for colour, line in zip(cycle(COLOURS), cycle(_LINES)):
        yield {"color": colour, "linestyle": line}


def legend(ax: "Axes", handles: Sequence[Any], labels: Sequence[str], **layout: Any) -> None:
    drawn = ax.legend(handles, [" "] * len(labels), frameon=False, fontsize="small", **layout)
    for text, label in zip(drawn.get_texts(), labels, strict=True):
        text.set(text=words.shortened(label, 40), parse_math=False)


def place_of(name: str, names: Sequence[str], noun: str) -> int:
    if name not in names:
        raise InputError(f"There is no {noun} {name!r}. Use one of {listing(names)}.")
    return list(names).index(name)


def save_figure(figure: "Figure", path: Path) -> None:
    """In one of the ``IMAGE_FORMATS``, by the extension."""
    with atomic_path(path) as temporary:
        figure.savefig(temporary, format=path.suffix[1:].lower(), dpi=150)
