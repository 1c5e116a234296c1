"""What the user has said about a calibration, and so which model each item gets."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from robirt.errors import InputError, listing
from robirt.model.items import MODELS, Item, ItemTable, logistic

UNIT_SLOPE_MODELS = ("rasch", "pcm")
SHARED_SLOPE_MODELS = (*UNIT_SLOPE_MODELS, "1pl")
# The model that stands in where the one named does not suit an item's number of categories.
_FOR_RIGHT_WRONG = {"grm": "2pl", "gpcm": "2pl", "pcm": "rasch"}
_FOR_MORE = {"rasch": "pcm", "1pl": "gpcm", "2pl": "grm", "3pl": "grm", "4pl": "grm"}


@dataclass(frozen=True)
class Assumptions:
    """What a calibration takes on the user's word."""

    model: str | Mapping[str, str] | None = None
    scales: Mapping[str, str] | None = None
    fixed: ItemTable | None = None
    declared: bool = False  # the items of each scale belong together
    keyed: bool = False  # reversals or keys were given
    ordered: Collection[str] = ()  # the items whose categories are known to be in order
    blocks: Mapping[str, str] = field(default_factory=dict)  # by the stems of the names
    robust: bool = False
    correlated: bool = False
    keep_anchors: bool = False  # even those that have drifted

    def model_for(
        self, name: str, n_categories: int, anchors: Sequence[Item] = ()
    ) -> tuple[str, bool]:
        """The item's model, and whether it shares its slope with others.

        Unless one is named, it is the commonest among the ``anchors``, of its own kind if any is.
        """
        given = self.model.get(name) if isinstance(self.model, Mapping) else self.model
        usual = ",".join(model for model, _ in Counter(a.model for a in anchors).most_common())
        names = [word.strip().lower() for word in (given or usual or "grm").split(",")]
        if unknown := [word for word in names if word not in MODELS]:
            raise InputError(f"Unknown model {unknown[0]!r}. Use one of {listing(MODELS)}.")
        right_wrong = n_categories == 2
        asked = next((m for m in names if (MODELS[m] is logistic) == right_wrong), names[0])
        model = (_FOR_RIGHT_WRONG if right_wrong else _FOR_MORE).get(asked, asked)
        return model, asked in SHARED_SLOPE_MODELS

    def anchor_items(self) -> dict[str, Item]:
        """The fixed items by name, each with a single slope."""
        if self.fixed is None:
            return {}
        if self.fixed.has_cross_loadings:
            raise InputError("New items cannot be placed among items with cross-loadings.")
        return {item.name: item for scale in self.fixed.scales.values() for item in scale}

    def scale_of(self, name: str, anchors: Mapping[str, Item]) -> str | None:
        """The item's scale as declared, or else that of the ``anchors``."""
        if self.scales and name in self.scales:
            return self.scales[name]
        if name in anchors:
            return anchors[name].scale
        if len(scales := {item.scale for item in anchors.values()}) > 1:
            raise InputError(f"The fixed items have several scales. Give {name}'s with --scales.")
        return next(iter(scales), None)
