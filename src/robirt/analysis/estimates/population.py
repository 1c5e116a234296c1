"""From the one fit and the predictors to a latent regression, with its grid and its blocks."""

from dataclasses import replace

import numpy as np

from robirt.analysis.estimates.likelihoods import LapseReader, Lapses
from robirt.analysis.estimates.predictors import Predictors, everyone
from robirt.analysis.estimates.regression import Block, Layout, Population
from robirt.analysis.estimates.solver import Regression
from robirt.analysis.estimates.survey import Design
from robirt.data import Responses
from robirt.engine.blocks import row_blocks, share_out
from robirt.errors import InputError, listing, warn
from robirt.fitting.fit import Fit
from robirt.model.model import Model
from robirt.progress import track
from robirt.scoring.multidimensional.posterior import JointPosterior, trait_nodes

_COARSENESS = 1.2  # of the nodes
_VALUES_AT_ONCE = 1 << 19
_LOCATING_ROWS = 5_000


def fit_population(
    fit: Fit,
    responses: Responses,
    found: Predictors,
    design: Design | None,
    robust: bool,
    coarseness: float = _COARSENESS,
) -> Regression:
    """The regression, solved. Items that ``fit`` calibrated move with it."""
    model = fit.model if fit.calibration else _located(fit.model, responses)
    regression = stated_population(model, responses, found, design, robust, coarseness)
    if fit.calibration is not None:
        regression.solve(rough=True)
        regression.free_items(fit.calibration.solution.spec)
    regression.solve()
    if len(collapsed := np.argwhere(regression.collapsed)):
        where = listing(f"{model.traits[t]} ({found.groups[g]})" for t, g in collapsed)
        warn(
            f"The trait hardly varies, once groups and covariates are known, in {where}. Those SDs "
            "are upper bounds. Is a group tiny, or a covariate computed from the answers?"
        )
    return regression


def stated_population(
    model: Model,
    responses: Responses,
    found: Predictors,
    design: Design | None,
    robust: bool,
    coarseness: float,
) -> Regression:
    """The regression at its start, where everyone comes from the model's population."""
    if model.has_cross_loadings:
        raise InputError(
            "Figures for a population need each item on one scale, and these items load on "
            "several. Give --scales, or an item table without cross-loadings."
        )
    items = model.table.with_population(model.trait_mean, np.diag(model.trait_sd**2))
    nodes = trait_nodes(items, responses.most_answers, coarseness)
    log_p = items.tabulate(lambda at: at.log_p, nodes)
    plain = JointPosterior(items, nodes, log_p, items.trait_mean, items.trait_covariance)
    blocks = _blocks(responses, found, design, plain.grid.prior.size + items.n_cells // 4)
    log_odds = 0.0
    if robust:
        reader = LapseReader(model, plain)
        read = share_out(reader, (block.responses for block in blocks))
        blocks = list(map(_with_lapses, blocks, track(read, "Judging", len(blocks))))
        log_odds = reader.log_odds
    layout = Layout(len(items.traits), len(found.groups), len(found.terms), robust)
    return Regression(Population(layout, layout.prior(items)[0], items, plain, log_odds), blocks)


def _located(model: Model, responses: Responses) -> Model:
    """Given items, with roughly this sample's population, which may lie far from their own."""
    sample = responses.representative(_LOCATING_ROWS)
    wide = model.with_population(model.trait_mean, np.diag(4 * model.trait_sd**2))
    found = everyone(sample.relative_weights)
    regression = stated_population(wide, sample, found, None, False, _COARSENESS)
    regression.solve(rough=True)
    values, layout = regression.values, regression.layout
    variances = np.exp(2 * values[layout.log_sds[:, 0]])
    return model.with_population(values[layout.coefficients[:, 0]], np.diag(variances))


def _blocks(
    responses: Responses, found: Predictors, design: Design | None, row_size: int
) -> list[Block]:
    bare, blocks = replace(responses, ids=None, extra=None, weights=None), []
    for group, (start, stop) in enumerate(zip(found.starts, found.starts[1:], strict=False)):
        for part in row_blocks(stop - start, row_size, _VALUES_AT_ONCE):
            span = slice(start + part.start, start + part.stop)
            own = replace(bare.take(found.rows[span]), ids=None)
            members = design.members.take(found.rows[span]) if design else None
            blocks.append(Block(span, group, own, found.z[span], found.weights[span], members))
    return blocks


def _with_lapses(block: Block, lapses: Lapses) -> Block:
    """Times and checks have now had their say."""
    responses = replace(block.responses, times=None, checks=None, durations=None)
    return block._replace(responses=responses, lapses=lapses)
