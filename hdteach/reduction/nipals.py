"""The NIPALS algorithm for partial least squares, with or without sparse weights (chapter 3)."""

from typing import NamedTuple

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.linalg import fix_signs


class Components(NamedTuple):
    """Each matrix has one column per component."""

    W: Array  # weights, which act on the deflated X
    P: Array  # loadings of the genes
    Q: Array  # loadings of the responses
    R: Array  # rotation, which acts on the centred X: the scores are X R, and Y is fitted by X R Q'


def soft_threshold(z: Array, level: float) -> Array:
    """Move each entry towards zero by `level`, stopping at zero."""
    return np.sign(z) * np.maximum(np.abs(z) - level, 0)


def weight(M: Array, sparsity: float) -> Array:
    """The unit vector w that maximises |M'w| for M = X'Y, thresholded if sparsity > 0."""
    if M.shape[1] == 1:
        w = M[:, 0]
    else:
        _, eigenvectors = np.linalg.eigh(M.T @ M)  # the last has the largest eigenvalue
        w = fix_signs(M @ eigenvectors[:, -1:])[:, 0]  # the first left singular vector of M
    if sparsity > 0:
        w = soft_threshold(w, sparsity * np.abs(w).max())
    return w / np.linalg.norm(w)


def nipals(X: Array, Y: Array, K: int, sparsity: float = 0.0) -> Components:
    """Up to K components of the centred genes X and responses Y. The deflated X is never formed."""
    W = np.zeros((X.shape[1], K))
    P = np.zeros((X.shape[1], K))
    Q = np.zeros((Y.shape[1], K))
    U = np.zeros((len(X), K))  # the scores so far, with unit length: X_h = (I - U U') X
    negligible = 1e-14 * np.linalg.norm(X) * np.linalg.norm(Y)
    for h in range(K):
        M = X.T @ Y
        if np.linalg.norm(M) <= negligible:  # least squares has been reached
            W, P, Q = W[:, :h], P[:, :h], Q[:, :h]
            break
        w = weight(M, sparsity)
        t = X @ w
        t -= U @ (t @ U)  # the score: keep what the earlier ones do not explain
        p = t @ X / (t @ t)  # regress each gene on the score
        q = t @ Y / (t @ t)  # and each response
        Y = Y - np.outer(t, q)  # deflate
        W[:, h] = w
        P[:, h] = p
        Q[:, h] = q
        U[:, h] = t / np.sqrt(t @ t)
    R = W @ np.linalg.inv(P.T @ W)  # P'W is small, and triangular with a unit diagonal
    return Components(W, P, Q, R)
