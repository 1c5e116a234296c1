"""How much honest respondents differ in consistency, which the item models do not allow for.

A respondent's consistency is a factor on all their slopes, lognormal around 1. Aberrance only ever
worsens fit, so the spread is read from the other side: from how many fit better than the model
says that anyone should.
"""

import math

import numpy as np

from robirt.arrays import Bools, Floats
from robirt.screening.block import Block
from robirt.screening.honest import Twins
from robirt.screening.likelihood import fit
from robirt.screening.ticked import run_surprise

_LOG_FACTORS = np.linspace(-0.8, 0.8, 9)
_SPREADS = np.linspace(0.0, 0.4, 41)
_BEST = 0.1  # the share of model-true respondents who count as fitting very well
_STRAIGHT = 4.0  # a run this surprising fits well for the wrong reason
_PILOT, _PILOT_PER_FACTOR = 4_000, 600
_SIGNIFICANT = 2.5  # standard errors


def _factor_shares(spread: float) -> Floats:
    """Shares with that SD, which a normal density at so few points would fall short of."""
    step = _LOG_FACTORS[1] - _LOG_FACTORS[0]
    if spread < 0.6 * step:
        shares, side = np.zeros(len(_LOG_FACTORS)), (spread / step) ** 2 / 2
        shares[len(shares) // 2 - 1 : len(shares) // 2 + 2] = side, 1 - 2 * side, side
        return shares
    density = np.exp(-0.5 * (_LOG_FACTORS / spread) ** 2)
    return density / density.sum()


def draw_consistency(spread: float, n: int, rng: np.random.Generator) -> Floats:
    return np.exp(rng.choice(_LOG_FACTORS, n, p=_factor_shares(spread)).round(9))


def _fits(block: Block) -> tuple[Floats, Bools]:
    """lz*, and for whom it counts."""
    lz_star = block.once(fit).lz_star
    return lz_star, ~np.isnan(lz_star) & (block.once(run_surprise) < _STRAIGHT)


def consistency_spread(twins: Twins, seed: int) -> float:
    """The SD of log consistency; 0 unless clearly too many respondents fit very well."""
    rng = np.random.default_rng([seed, 0])
    real, counted = _fits(Block(twins.originals, twins.model))
    exact, usable = _fits(twins.draw(np.ones(_PILOT), rng))
    if not (counted.any() and usable.any()):
        return 0.0
    cut = np.quantile(exact[usable], 1 - _BEST) + 1e-6
    observed, expected = (real[counted] > cut).mean(), (exact[usable] > cut).mean()
    error = math.sqrt(_BEST * (1 - _BEST) * (1 / counted.sum() + 1 / usable.sum()))
    if observed - expected < _SIGNIFICANT * error:
        return 0.0
    varied, usable = _fits(twins.draw(np.exp(_LOG_FACTORS.round(9)).repeat(_PILOT_PER_FACTOR), rng))
    kept, best = (
        v.reshape(len(_LOG_FACTORS), -1).sum(axis=1) for v in (usable, usable & (varied > cut))
    )
    shares = np.array([_factor_shares(spread) for spread in _SPREADS])
    implied = shares @ best / np.maximum(shares @ kept, 1)
    return float(
        np.interp(observed - expected, np.maximum.accumulate(implied - implied[0]), _SPREADS)
    )
