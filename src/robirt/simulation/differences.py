"""How honest respondents depart from the item model.

Each has a consistency t and a liking e for the end categories, and answers item j with

    P(k) proportional to P_jk(theta)^t exp(e |u_k|)

where u runs evenly from -1 to 1 over the categories. The item model is t = 1 and e = 0.
"""

from dataclasses import dataclass

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.errors import InputError, is_number
from robirt.model.items import Curves, ItemTable
from robirt.simulation.draw import categories_at

_RANGES = {"consistency_sd": (0, 5), "extremity_sd": (0, 10), "skewness": (-10, 10)}
_VALUES_AT_ONCE = 1 << 16


@dataclass(frozen=True)
class HonestDifferences:
    """``log t`` and ``e`` are normal around zero, and independent of each other and the traits."""

    consistency_sd: float = 0.0
    extremity_sd: float = 0.0
    skewness: float = 0.0

    def __post_init__(self) -> None:
        for name, (low, high) in _RANGES.items():
            value = getattr(self, name)
            if not (is_number(value) and low <= value <= high):
                option = name.replace("_", "-")
                raise InputError(f"--{option} takes a number from {low} to {high}, not {value!r}.")

    @property
    def has_styles(self) -> bool:
        return bool(self.consistency_sd or self.extremity_sd)

    def draw_styles(self, n: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """The consistency and the extremity of ``n`` respondents."""
        first, second = rng.standard_normal((2, n))
        return np.exp(self.consistency_sd * first), self.extremity_sd * second

    def skewed(self, theta: Floats, items: ItemTable) -> Floats:
        """Normal traits turned into shifted lognormal ones, with the same mean, SD and ranks.

        A lognormal with the coefficient of variation v has the skewness v^3 + 3 v.
        """
        if abs(self.skewness) < 1e-9:
            return theta
        variation = 2 * np.sinh(np.arcsinh(self.skewness / 2) / 3)
        log_sd = np.copysign(np.sqrt(np.log1p(variation**2)), variation)
        z = (theta - items.trait_mean) / items.trait_sd
        return items.trait_mean + items.trait_sd * np.expm1(log_sd * z - log_sd**2 / 2) / variation


def draw_styled_categories(
    items: ItemTable,
    theta: Floats,
    consistency: Floats,
    extremity: Floats,
    rng: np.random.Generator,
    columns: Ints,
) -> Ints:
    """`draw_categories` for respondents with styles, from the same uniform numbers."""
    uniform = rng.random((len(theta), columns.shape[1]), np.float32)
    columns = np.broadcast_to(columns, uniform.shape)
    categories = np.empty(uniform.shape, np.int8)
    for group in items.groups:
        closeness_to_end = np.abs(np.linspace(-1, 1, group.n_categories))
        answers = np.argwhere(np.isin(columns, group.index))
        n_parts = 1 + len(answers) * group.n_categories // _VALUES_AT_ONCE
        for part in np.array_split(answers, n_parts):
            row, slot = part.T
            item = columns[row, slot]
            predictor = np.einsum("at,at->a", items.loadings[item], theta[row])
            curves = Curves(group.take(np.searchsorted(group.index, item)), predictor[:, None])
            log_odds = consistency[row, None] * curves.log_p[:, :, 0]
            log_odds += extremity[row, None] * closeness_to_end
            categories[row, slot] = categories_at(uniform[row, slot], log_odds)
    return categories
