"""Item response models and the item table."""

from robirt.model.items.curves import CurveFunction, Curves, ItemGroup
from robirt.model.items.item import MODELS, Code, Item, Keying
from robirt.model.items.table import ItemTable, table_cache

__all__ = [
    "MODELS",
    "Code",
    "CurveFunction",
    "Curves",
    "Item",
    "ItemGroup",
    "ItemTable",
    "Keying",
    "table_cache",
]
