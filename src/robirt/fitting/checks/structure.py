"""What the correlations suggest for a draft: how to split items, and how to order labels."""

import math
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations

import numpy as np

from robirt.arrays import Floats, Ints
from robirt.drafting.names import BLOCK
from robirt.fitting.checks.components import Components

# Two traits that correlate less are commonly held to be distinct.
_ONE_TRAIT = 0.8
_MOST_BLOCKS, _MOST_FACTORS = 40, 12


def distinct_blocks(scale: Components, blocks: Mapping[str, str]) -> list[list[str]]:
    """The items by block, joining blocks whose traits may well be the same.

    The correlation of two blocks' scores is corrected for their reliabilities (McDonald's omega).
    """
    members: dict[str, list[int]] = defaultdict(list)
    for j, name in enumerate(scale.names):
        members[blocks.get(name, "")].append(j)
    if not 1 < len(members) <= _MOST_BLOCKS or not scale.overlapping:
        return [scale.names]
    scores = {}
    for block, columns in members.items():
        if len(columns) >= BLOCK and not (part := scale.part(columns)).unrelated:
            squares = part.loadings**2
            omega = squares.sum() ** 2 / (squares.sum() ** 2 + squares @ (1 - squares))
            scores[block] = part.z @ part.loadings, omega, part.answered.mean(axis=1) > 0.75
    group = {block: block if block in scores else next(iter(scores), "") for block in members}
    for one, other in combinations(scores, 2):
        (x, omega_x, has_x), (y, omega_y, has_y) = scores[one], scores[other]
        both = has_x & has_y
        highest = 1.0
        if both.sum() > 30 and x[both].std() * y[both].std() > 0:
            r = min(abs(np.corrcoef(x[both], y[both])[0, 1]), 0.999)
            highest = math.tanh(math.atanh(r) + 3 / math.sqrt(both.sum() - 3))
        if highest >= _ONE_TRAIT * math.sqrt(omega_x * omega_y):
            old, new = group[other], group[one]
            group = {block: new if own == old else own for block, own in group.items()}
    groups: dict[str, list[str]] = defaultdict(list)
    for name in scale.names:
        groups[group[blocks.get(name, "")]].append(name)
    return list(groups.values())


def factor_groups(scale: Components) -> list[list[str]]:
    """Each item goes with its largest loading, on the varimax factors above the scree's elbow.

    There are fewer if one would have less than three items.
    """
    real = int((scale.eigenvalues > 1.1 * scale.chance_eigenvalue).sum())
    values = scale.eigenvalues[1 : min(real, _MOST_FACTORS) + 1]
    elbow = 2 + int(np.argmax(values[:-1] / values[1:])) if len(values) > 1 else 2
    for n_factors in range(elbow, 1, -1):
        loadings = scale.eigenvectors[:, :n_factors] * np.sqrt(scale.eigenvalues[:n_factors])
        factor = np.abs(_varimax(loadings)).argmax(axis=1)
        if np.bincount(factor, minlength=n_factors).min() >= BLOCK:
            names = np.array(scale.names)
            return [names[factor == k].tolist() for k in dict.fromkeys(factor.tolist())]
    return [scale.names]


def _varimax(loadings: Floats) -> Floats:
    rotated = loadings
    for _ in range(100):
        left, _, right = np.linalg.svd(loadings.T @ (rotated**3 - rotated * (rotated**2).mean(0)))
        rotated = loadings @ left @ right
    return rotated


def likely_order(ticked: Ints, n_codes: int) -> list[int]:
    """The order of the codes that some items share, by multiple correspondence analysis.

    Its first axis gives every code of every item a value. Nothing tells which end is the high one.
    """
    chosen = (ticked[:, :, None] == np.arange(n_codes)).reshape(len(ticked), -1).astype(float)
    counts = chosen.sum(axis=0) + 1  # which also keeps a rare code from taking the axis
    scaled = (chosen - chosen.mean(axis=0)) / np.sqrt(counts)
    axis = np.linalg.eigh(scaled.T @ scaled)[1][:, -1]
    # A reversed item has the pattern of the others, with the opposite sign.
    pattern = np.linalg.svd(axis.reshape(-1, n_codes), full_matrices=False)[2][0]
    values = pattern / np.sqrt(counts.reshape(-1, n_codes).sum(axis=0))
    order: list[int] = np.argsort(values * np.sign(values[np.abs(values).argmax()])).tolist()
    return order
