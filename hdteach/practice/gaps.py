"""Missing values: filling them, and telling a gap from a column that was never measured."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.linalg import centre

MAX_MISSING = 0.2  # a gene missing from a larger share of the samples is not used
CONSTANT = 1e-20  # a variance below this is rounding error
UNLIKELY = 0.01


def filled(values: Array) -> tuple[Array, Array]:
    """A copy with each gap set to its column's mean, and those means; 0 for an empty column."""
    seen = ~np.isnan(values)
    mean = np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.where(seen, values, mean), mean


def usable_spread(values: Array) -> Array:
    """Each gene's variance once its gaps are filled; 0 if too much of it is missing."""
    variance = np.mean(centre(filled(values)[0])[0] ** 2, axis=0)
    usable = (variance > CONSTANT) & (np.isnan(values).mean(axis=0) <= MAX_MISSING)
    return np.where(usable, variance, 0.0)


def most_variable(variance: Array, count: int) -> Array:
    """The positions of up to `count` usable genes with the largest variances, in table order."""
    rounded = variance.astype(np.float32)  # z-scores tie, whatever their rounding error
    ranked = np.argsort(-rounded, kind="stable")
    return np.sort(ranked[: min(count, np.count_nonzero(variance))])


def gap_rate(missing: Array) -> Array:
    """Each column's chance of a gap in a new sample, by Laplace's rule, so that it is never 0."""
    return (missing.sum(axis=0) + 1) / (len(missing) + 2)


def unmeasured(missing: Array, rate: Array) -> Array:
    """Which columns are empty in more samples than chance gaps at these rates could explain."""
    chance = rate ** len(missing)
    return missing.all(axis=0) & (chance * len(rate) < UNLIKELY)
