"""A permutation test of whether any of the genes is related to survival (chapter 5)."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.linalg import ratio, spread
from hdteach.core.per_gene import blocks
from hdteach.survival.training import Training

SHUFFLES = 399  # so that each statistic's p-value is a multiple of 1 / 400
GENES_AT_ONCE = 1000
ROUNDING = 1e-8  # numbers that agree to this many parts are equal


def global_test(data: Training, rng: np.random.Generator) -> float:
    """The p-value for the hypothesis that the genes add nothing to the null model."""
    r = data.likelihood(data.null_eta).gradient  # the martingale residuals, delta - mu
    shuffled = r[shuffles(data.stratum, rng)]  # a row for each shuffle

    squares = squared_correlations(data, np.vstack([r, shuffled]))  # a column for each gene
    p_largest = permutation_p(squares.max(axis=1))  # sensitive to a few strong genes
    p_mean = permutation_p(squares.mean(axis=1))  # and this to many weak ones
    return min(2 * min(p_largest, p_mean), 1.0)  # Bonferroni's correction for two tests


def permutation_p(statistics: Array) -> float:
    """The share of the statistics that reach the first, which is the one observed."""
    return float(np.mean(statistics >= statistics[0] * (1 - ROUNDING)))


def shuffles(stratum: Array, rng: np.random.Generator) -> Array:
    """Rows of random permutations, each of which leaves every patient in their own stratum."""
    by_stratum = np.argsort(stratum, kind="stable")
    keys = stratum[by_stratum] + rng.random((SHUFFLES, len(stratum)))
    permutations = np.empty(keys.shape, dtype=int)
    permutations[:, by_stratum] = by_stratum[keys.argsort(axis=1)]
    return permutations


def squared_correlations(data: Training, R: Array) -> Array:
    """Between each row of R and each gene, once both are adjusted for strata and covariates."""
    outcomes = _unit_residuals(data, R.T).T
    correlations = np.empty((len(R), data.X.shape[1]))
    for block in blocks(data.X.shape[1], GENES_AT_ONCE):
        correlations[:, block] = outcomes @ _unit_residuals(data, data.X[:, block])
    return np.square(correlations, out=correlations)


def _unit_residuals(data: Training, V: Array) -> Array:
    """The adjusted columns, with length 1; or zero, if nothing but rounding error is left."""
    residual = data.adjusted(V, np.ones(len(V)))
    length = np.sqrt(np.einsum("ij,ij->j", residual, residual))
    residual *= ratio(np.where(length > ROUNDING * spread(V), 1.0, 0.0), length)
    return residual
