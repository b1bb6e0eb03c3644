"""A test of each gene that compares only patients from the same batch."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, stdtr

from hdteach.core.checks import Array
from hdteach.core.cox import Cox
from hdteach.core.likelihoods import Expansion, Likelihood
from hdteach.core.linalg import ratio
from hdteach.core.per_gene import gene_fits, gene_scores
from hdteach.practice.prepare import filled
from hdteach.survival.marginal import first_step


def centred_within(values: Array, batch: Array) -> Array:
    """Each column less its mean in the sample's batch. Gaps are set to that mean, so become 0."""
    centred = np.empty(values.shape)
    for b in np.unique(batch):
        block, mean = filled(values[batch == b])
        centred[batch == b] = block - mean
    return centred


def class_tests(X: Array, y: Array, batch: Array) -> tuple[Array, Array]:
    """The class effect within batches, and the larger of its pooled and Welch p-values.

    Either test alone fails for rare genes in unequal classes: Welch's when the small class is all
    zeros, and the pooled one when it holds the only reads. X is centred within batches.
    """
    u = centred_within(y[:, None].astype(float), batch)[:, 0]
    w, member = u / (u @ u), np.array([y == 0, y == 1], dtype=float)
    effect = w @ X
    free = member @ (1 - 1 / np.bincount(batch)[batch] - u * w)  # with one batch, n_k - 1
    if free.min() < 1 - 1e-9:
        raise ValueError("Too few patients of each class share a batch to test the genes.")
    squares = member @ (X - np.outer(u, effect)) ** 2
    parts = squares * (member @ w**2 / free)[:, None]  # each class's part of the variance
    share = ratio(parts[1], parts.sum(axis=0))
    welch = _p(effect, parts.sum(axis=0), 1 / ((1 - share) ** 2 / free[0] + share**2 / free[1]))
    pooled = _p(effect, squares.sum(axis=0) / free.sum() / (u @ u), free.sum())
    return effect, np.maximum(welch, pooled)


def _p(effect: Array, variance: Array, df: Any) -> Array:
    return 2 * stdtr(df, -np.abs(ratio(effect, np.sqrt(variance))))


def survival_tests(X: Array, y: Array, batch: Array) -> tuple[Array, Array]:
    """The log hazard ratio, NaN if it is infinite, and the likelihood-ratio test's p-value."""
    likelihood, nothing = _stratified(y, batch), X[:, :0]
    null = likelihood(np.zeros(len(X)))
    U, info = gene_scores(null, X, nothing)
    fit = gene_fits(likelihood, X, nothing, first_step(U, info, X)[:, None])
    lrt = np.maximum(2 * (fit.value - null.value), 0)
    return np.where(fit.converged, fit.beta[:, 0], np.nan), chdtrc(1, lrt)


def _stratified(y: Array, batch: Array) -> Likelihood:
    """Each batch has a baseline hazard of its own, so the batches' partial likelihoods add."""
    strata = [(batch == b, Cox(y[batch == b])) for b in np.unique(batch)]

    def likelihood(eta: Array) -> Expansion:
        parts = [(rows, cox(eta[..., rows])) for rows, cox in strata]
        gradient = np.empty(eta.shape)
        for rows, at in parts:
            gradient[..., rows] = at.gradient
        return Expansion(
            np.sum([at.value for _, at in parts], axis=0),
            gradient,
            lambda Z: np.sum([at.information(Z[..., rows, :]) for rows, at in parts], axis=0),
        )

    return likelihood
