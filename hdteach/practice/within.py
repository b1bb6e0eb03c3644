"""Comparing two classes within batches, one gene at a time."""

from typing import Any

import numpy as np
from scipy.special import stdtr

from hdteach.core.checks import Array
from hdteach.core.linalg import ratio
from hdteach.practice.gaps import filled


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
    w = u / (u @ u)
    effect = w @ X  # u'x / |u|^2
    residuals = X - np.outer(u, effect)
    leverage = 1 / np.bincount(batch)[batch] + u * w

    df = np.bincount(y, 1 - leverage)  # for each class; with one batch, n_k - 1
    if df.min() < 1 - 1e-9:
        raise ValueError("Too few patients of each class share a batch to test the genes.")
    squares = np.array([np.sum(residuals[y == k] ** 2, axis=0) for k in (0, 1)])
    pooled = _p(effect, squares.sum(axis=0) / df.sum() / (u @ u), df.sum())

    parts = squares * (np.bincount(y, w**2) / df)[:, None]  # each class's part of the variance
    share = ratio(parts[1], parts.sum(axis=0))
    welch_df = 1 / ((1 - share) ** 2 / df[0] + share**2 / df[1])
    welch = _p(effect, parts.sum(axis=0), welch_df)
    return effect, np.maximum(welch, pooled)


def _p(effect: Array, variance: Array, df: Any) -> Array:
    return 2 * stdtr(df, -np.abs(ratio(effect, np.sqrt(variance))))
