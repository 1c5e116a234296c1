"""The options by which ``simulate`` and ``study`` get their items."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import robirt
from robirt.errors import InputError

if TYPE_CHECKING:
    from robirt.model.items import ItemTable


@dataclass(frozen=True, kw_only=True)
class ItemOptions:
    """The items to simulate from: given, or drawn at random.

    Parameters
    ----------
    items
        An item table or saved model. Without it the items are drawn at random.
    n_items
        Random items: how many in all (20).
    n_categories
        Random items: the number of categories (5, or 2 for a right/wrong model).
    n_scales
        Random items: the number of scales (1).
    correlation
        Random items: the correlation between the traits (0).
    reversed_share
        Random items: the share that are worded in reverse (0).
    model
        The item model: rasch, 1pl, 2pl, 3pl, 4pl, grm, pcm or gpcm.
    categories
        The answer codes or labels from low to high. By default 0,1 or 1 to K.
    reverse
        The items that are worded in reverse.
    scales
        A file with the columns item, scale and optionally reverse.
    key
        A file with the columns item and key: the right option of each multiple-choice item.
    scaling
        The constant D of the item table: 1.7 or 1.702 for slopes in the normal metric.
    covariance
        A file with the covariance matrix of the traits.
    """

    items: Path | None = None
    n_items: int | None = None
    n_categories: int | None = None
    n_scales: int | None = None
    correlation: float | None = None
    reversed_share: float | None = None
    model: str | None = None
    categories: str | None = None
    reverse: str | None = None
    scales: Path | None = None
    key: Path | None = None
    scaling: float | None = None
    covariance: Path | None = None

    def table(self, seed: int) -> "ItemTable":
        from robirt.data.codes import as_categories
        from robirt.tasks.simulate import as_item_table

        described = ("categories", "reverse", "scales", "key", "scaling", "covariance")
        options = {name: getattr(self, name) for name in described}
        if self.items:
            for name in ("n_items", "n_categories", "n_scales", "correlation", "reversed_share"):
                if getattr(self, name) is not None:
                    raise InputError(
                        f"--{name.replace('_', '-')} is for random items. Drop it or --items."
                    )
            return as_item_table(self.items, model=self.model, **options)
        listed = len(as_categories(self.categories, "--categories")) if self.categories else None
        listed = 2 if self.key else listed
        drawn = robirt.random_items(
            20 if self.n_items is None else self.n_items,
            listed if self.n_categories is None else self.n_categories,
            model=self.model,
            scales=1 if self.n_scales is None else self.n_scales,
            correlation=self.correlation or 0.0,
            reversed=self.reversed_share or 0.0,
            seed=seed,
        )
        if self.categories or self.key:  # these take the place of the usual codes
            bare = (replace(item, keying=replace(item.keying, categories=None)) for item in drawn)
            drawn = replace(drawn, items=tuple(bare))
        return as_item_table(drawn, **options)


Items = Annotated[
    ItemOptions | None, Parameter(name="*", group="The items", allow_leading_hyphen=True)
]
