"""The scores of Gaussian classes, with one covariance matrix or several (chapter 2).

The shrinkage `gamma` is a number, or a batch of them with the shape (values, 1, 1).
"""

from typing import Any

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.linalg import centre, spread, thin_svd

TINY = 1e-12  # the least variance allowed, on the scale where a gene has variance 1


def class_means(X: Array, codes: Array) -> Array:
    """The mean of each class, classes by genes."""
    Y = np.eye(codes.max() + 1)[codes]
    return Y.T @ X / Y.sum(axis=0)[:, None]


def coordinates(X: Array, codes: Array) -> tuple[Array, Array, Array]:
    """The samples' coordinates Z = (X - mean) B, in which diag(S) becomes the identity matrix.

    There are fewer than n coordinates, so that nothing is p by p. Constant and duplicated genes
    add none.
    """
    Xc, mean = centre(X)
    residuals = Xc - class_means(Xc, codes)[codes]
    variance = np.einsum("ij,ij->j", residuals, residuals) / (len(X) - codes.max() - 1)
    del residuals  # it is as large as X
    sd = np.sqrt(np.maximum(variance, TINY * spread(Xc) ** 2))
    Xc /= sd
    U, d, V = thin_svd(Xc)
    return U * d, mean, V / sd[:, None]


def shrunk_covariance(R: Array, df: int, gamma: Any) -> tuple[Array, Array]:
    """The eigenvalues and eigenvectors of (1 - gamma) S + gamma I, where S = R'R / df."""
    variances, axes = np.linalg.eigh(R.T @ R / df)
    variances = (1 - gamma) * variances + gamma
    return np.maximum(variances, TINY), axes


def lda_rule(Z: Array, codes: Array, gamma: Any) -> tuple[Array, Array]:
    """The slopes and intercept of each class's score, z' S^-1 m_k - m_k' S^-1 m_k / 2."""
    n = len(Z)
    M = class_means(Z, codes)  # row k is m_k
    K = len(M)
    residuals = Z - M[codes]
    variances, axes = shrunk_covariance(residuals, n - K, gamma)
    # S^-1 m_k, where S^-1 = axes diag(1 / variances) axes'
    slopes = (M @ axes / variances) @ axes.T
    # - m_k' S^-1 m_k / 2
    intercepts = -np.sum(slopes * M, axis=-1) / 2
    return slopes, intercepts


def qda_scores(Z: Array, codes: Array, gamma: Any, new: Array) -> Array:
    """Each new sample's scores, - log det S_k / 2 - (z - m_k)' S_k^-1 (z - m_k) / 2."""
    scores = []
    for k, m in enumerate(class_means(Z, codes)):
        residuals = Z[codes == k] - m
        variances, axes = shrunk_covariance(residuals, len(residuals) - 1, gamma)
        squares = ((new - m) @ axes) ** 2 / variances
        scores.append(-np.sum(np.log(variances) + squares, axis=-1) / 2)
    return np.stack(scores, axis=-1)
