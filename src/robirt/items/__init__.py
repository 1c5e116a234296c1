"""Item response models and the item table."""

from robirt.items.curves import CurveFunction, Curves, ItemGroup
from robirt.items.item import MODELS, Code, Item, Keying
from robirt.items.table import ItemTable

__all__ = ["MODELS", "Code", "CurveFunction", "Curves", "Item", "ItemGroup", "ItemTable", "Keying"]
