"""From the one fit and the predictors to a latent regression, with its grid and its blocks."""

from dataclasses import replace

import numpy as np

from robirt.analysis.estimates.likelihoods import LapseReader, Lapses
from robirt.analysis.estimates.predictors import Predictors, everyone
from robirt.analysis.estimates.regression import Block, Layout, Population
from robirt.analysis.estimates.solver import Regression
from robirt.analysis.estimates.survey import Design
from robirt.arrays import Ints
from robirt.data import Responses
from robirt.engine.blocks import row_blocks, share_out
from robirt.errors import InputError, listing, warn
from robirt.fitting.fit import Fit
from robirt.fitting.robust import LEARNING_ROWS, learning_sample
from robirt.model.items import ItemTable
from robirt.model.model import Model
from robirt.progress import track
from robirt.scoring.multidimensional.posterior import JointPosterior, trait_nodes

_COARSENESS = 1.2  # of the nodes
_VALUES_AT_ONCE = 1 << 19
_LOCATING_ROWS = 5_000
_COLLINEAR = 1e-3  # what groups and covariates leave of a form's indicator, in respondents


def fit_population(
    fit: Fit,
    responses: Responses,
    found: Predictors,
    design: Design | None,
    robust: bool,
    coarseness: float = _COARSENESS,
) -> Regression:
    """The regression, solved. Items that ``fit`` calibrated move with it."""
    if fit.calibration is not None and (found.by or found.terms):
        _check_linked(fit.model, responses, found)
    model = fit.model if fit.calibration else _located(fit.model, responses)
    sample = learning_sample(responses.representative(LEARNING_ROWS)) if robust else None
    regression = stated_population(model, responses, found, design, robust, coarseness, sample)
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
    sample: Responses | None = None,
) -> Regression:
    """The regression at its start, where everyone comes from the model's population.

    The ``sample`` is for `LapseReader`.
    """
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
        reader = LapseReader(model, plain, sample)
        read = share_out(reader, (block.responses for block in blocks))
        blocks = list(map(_with_lapses, blocks, track(read, "Judging", len(blocks))))
        log_odds = reader.log_odds
    layout = Layout(len(items.traits), len(found.groups), len(found.terms), robust)
    return Regression(Population(layout, layout.prior(items)[0], items, plain, log_odds), blocks)


def _check_linked(model: Model, responses: Responses, found: Predictors) -> None:
    """Between forms that share no item, an abler group looks like an easier form."""
    groups = np.repeat(np.arange(len(found.groups)), np.diff(found.starts))
    for name, scale in model.scales.items():
        forms = _unconnected_forms(scale, responses)[found.rows]
        rows = np.flatnonzero(forms >= 0)
        if len(taken := np.unique(forms[rows])) < 2:
            continue
        terms = np.hstack([np.eye(len(found.groups))[groups[rows]], found.z[rows]])
        took = (forms[rows, None] == taken[1:]).astype(float)
        left = took - terms @ np.linalg.lstsq(terms, took, rcond=None)[0]
        if np.linalg.eigvalsh(left.T @ left)[0] < _COLLINEAR:
            raise InputError(
                f"On the scale {name}, the groups or covariates go with forms that share no item, "
                "so a difference between them cannot be told from one between the forms. Give "
                "--items that are on one metric, or analyse each form by itself."
            )


def _unconnected_forms(scale: ItemTable, responses: Responses) -> Ints:
    """By respondent, a number for the set of items that are linked to theirs; -1 without any."""
    answers = responses.answers(responses.cell_lookup(scale))
    answered, forms = answers.counts > 0, np.where(answers.counts > 0, 0, -1)
    if answers.counts.max() < len(scale):
        from scipy.sparse import coo_array
        from scipy.sparse.csgraph import connected_components

        item = scale.item_of_cell.astype(np.int32)[answers.cells]
        first = item[answers.starts[:-1][answered]]
        links = np.ones(len(item), bool), (first.repeat(answers.counts[answered]), item)
        graph = coo_array(links, shape=(len(scale), len(scale)))
        forms[answered] = connected_components(graph, directed=False)[1][first]
    return forms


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
