"""Slow, plain twins written from the equations. They share no code with the package."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, softmax


def probabilities(item, theta):
    """(categories, points)."""
    theta = np.atleast_1d(theta)
    z = item.slope * (theta - np.array(item.thresholds)[:, None])
    if item.model == "grm":
        # Differences of whichever tail is small, so that nothing cancels.
        ones, zeros = np.ones((1, len(theta))), np.zeros((1, len(theta)))
        above, below = np.vstack([ones, expit(z), zeros]), np.vstack([zeros, expit(-z), ones])
        return np.where(above[1:] < 0.5, above[:-1] - above[1:], below[1:] - below[:-1])
    if item.model in ("pcm", "gpcm"):
        return softmax(np.vstack([np.zeros(len(theta)), np.cumsum(z, axis=0)]), axis=0)
    span = item.upper - item.lower
    return np.vstack([1 - item.upper + span * expit(-z), item.lower + span * expit(z)])


def derivatives(item, theta, h=1e-4):
    """P, then the first and second derivatives of log P."""
    low, mid, high = (np.log(probabilities(item, theta + step)) for step in (-h, 0, h))
    return np.exp(mid), (high - low) / (2 * h), (high - 2 * mid + low) / h**2


def residuals(item, theta, kind=None):
    p = probabilities(item, theta)
    if len(p) == 2 and kind != "standardized":
        return np.tile(item.slope * (np.atleast_1d(theta) - item.thresholds[0]), (2, 1))
    k = np.arange(len(p))
    deviation = np.array([((x - k)[:, None] * p).sum(axis=0) for x in k])
    return deviation / np.sqrt((deviation**2 * p).sum(axis=0))


def huber(r, tuning=1.0):
    return np.minimum(1, tuning / np.maximum(np.abs(r), 1e-300))


def bisquare(r, tuning=4.0):
    return np.where(np.abs(r) <= tuning, (1 - (r / tuning) ** 2) ** 2, 0.0)


class Solver:
    """Sums ``term(item, theta)[answer]`` on a fine grid, and refines sign changes with Brent."""

    def __init__(self, items, term, bounds=(-6, 6)):
        self.items, self.term = items, term
        self.grid = np.linspace(*bounds, 4801)
        self.tables = [term(item, self.grid) for item in items]

    def answered(self, row):
        return [(j, int(x)) for j, x in enumerate(row) if not np.isnan(x)]

    def on_grid(self, row):
        return sum(self.tables[j][x] for j, x in self.answered(row))

    def at(self, row, theta):
        point = np.array([theta])
        return sum(self.term(self.items[j], point)[x, 0] for j, x in self.answered(row))

    def refine(self, row, low, high):
        return brentq(lambda theta: self.at(row, theta), low, high, xtol=1e-9)

    def highest_peak(self, row):
        values = self.on_grid(row)
        g = int(np.argmax(np.append(0, np.cumsum(values[1:] + values[:-1]))))
        if (values > 0).all() or g == len(values) - 1:
            return self.grid[-1]
        return self.grid[0] if g == 0 else self.refine(row, self.grid[g - 1], self.grid[g + 1])

    def first_root(self, row, start):
        """The first sign change from ``start`` the way the sum points, or None."""
        direction = np.sign(self.at(row, start))
        ahead = np.flatnonzero((self.grid - start) * direction > 0)[:: int(direction) or 1]
        values = self.on_grid(row)[ahead] * direction
        if not (values < 0).any():
            return None
        k = int(np.argmax(values < 0))
        if k and values[k - 1] == 0:
            return None
        return self.refine(row, self.grid[ahead[k - 1]] if k else start, self.grid[ahead[k]])


def score_term(item, theta):
    return derivatives(item, theta)[1]


def weighted_term(weight, kind=None):
    return lambda item, theta: weight(residuals(item, theta, kind)) * score_term(item, theta)


def log_likelihood(items, row, theta):
    answered = [(item, int(x)) for item, x in zip(items, row, strict=True) if not np.isnan(x)]
    return sum(np.log(probabilities(item, theta)[x]) for item, x in answered)


def posterior_moments(items, row, mean=0.0, sd=1.0):
    theta = np.linspace(mean - 9 * sd, mean + 9 * sd, 6001)
    weights = softmax(log_likelihood(items, row, theta) - 0.5 * ((theta - mean) / sd) ** 2)
    centre = weights @ theta
    return centre, np.sqrt(weights @ (theta - centre) ** 2)


def categories(survey):
    """A simulation's answers as categories from 0, with NaN for none."""
    found = survey.responses.category_matrix()
    return np.where(found < 0, np.nan, found)
