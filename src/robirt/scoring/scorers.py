"""Which scorer serves which method and item table."""

from robirt.methods import EAP, MAP, Method, Mixture
from robirt.model.items import ItemTable
from robirt.scoring.blocks import BlockScorer, SeparateScales
from robirt.scoring.estimate import Bounds
from robirt.scoring.mixture.scorer import MixtureScorer
from robirt.scoring.multidimensional.posterior import JointEAP
from robirt.scoring.multidimensional.scorer import JointScorer


def block_scorer(items: ItemTable, method: Method, bounds: Bounds) -> BlockScorer:
    if isinstance(method, Mixture):
        return MixtureScorer(items, method, bounds)
    if isinstance(method, EAP) and not items.is_separable:
        return JointEAP(items, method, bounds)
    if items.has_cross_loadings or (isinstance(method, MAP) and not items.is_separable):
        return JointScorer(items, method, bounds)
    return SeparateScales(items, method, bounds)
