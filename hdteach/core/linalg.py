"""Centring and the singular value decomposition, safe for constant and duplicated genes."""

from typing import Any

import numpy as np
from scipy.linalg import eigh, svd

from hdteach.core.checks import Array


def centre(X: Array, out: Array | None = None) -> tuple[Array, Array]:
    """X centred, in a copy or in `out` (which may be X), and its column means."""
    first = X[0].copy()
    Xc = np.subtract(X, first, out=out)  # shifting first makes a constant gene exactly zero
    shift = Xc.mean(axis=0)
    Xc -= shift
    return Xc, first + shift


def spread(Xc: Array) -> Array:
    """The root mean square of each centred column; 1 for a constant one, so it can divide."""
    s = np.sqrt(np.einsum("ij,ij->j", Xc, Xc) / len(Xc))
    return np.where(s > 0, s, 1.0)


def thin_svd(X: Array) -> tuple[Array, Array, Array]:
    """U, d and V with X = U diag(d) V', keeping one column for each dimension that X spans.

    The columns of U diag(d) = X V are the samples' coordinates in the row space of X. There are
    at most n of them however many genes there are, and a linear method needs nothing else.
    """
    if X.shape[0] < X.shape[1]:  # LAPACK is quicker on a tall matrix
        V, d, Ut = svd(X.T, full_matrices=False, check_finite=False)
        U = Ut.T
    else:
        U, d, Vt = svd(X, full_matrices=False, check_finite=False)
        V = Vt.T
    rank = np.count_nonzero(d > 1e-10 * d.max(initial=0))
    V[~X.any(axis=0)] = 0  # a constant gene has no weight, not a rounding error's worth
    return U[:, :rank], d[:rank], V[:, :rank]


def fix_signs(V: Array) -> Array:
    """Flip each column so that its entry of largest magnitude is positive."""
    return V * np.sign(V[np.abs(V).argmax(axis=0), np.arange(V.shape[1])])


def aliased(V: Array) -> Array:
    """Given V from `thin_svd`, which genes are exact combinations of the others."""
    inside = np.einsum("jk,jk->j", V, V)  # 1 if the gene's axis lies in the row space
    return (inside > 0) & (inside < 1 - 1e-8)


def ratio(a: Array, b: Array) -> Array:
    """a / b, with 0 / 0 = 0: a constant gene scores 0, and a noiseless marker infinity."""
    with np.errstate(divide="ignore"):
        return np.divide(a, b, out=np.zeros_like(a), where=a != 0)


def leading_axes(X: Array, K: int | None = None, G: Any = None) -> tuple[Array, Array, Array]:
    """The first K columns of `thin_svd`, from the smaller of X'X and G = X X'.

    This is several times quicker, but loses directions below a millionth of the first.
    """
    wide = X.shape[1] > X.shape[0]
    if G is None:
        G = X @ X.T if wide else X.T @ X
    top = None if K is None or K >= len(G) else [len(G) - K, len(G) - 1]
    values, vectors = eigh(
        G, subset_by_index=top, driver="evx" if top else "evd", check_finite=False
    )
    keep = np.flatnonzero(values > 1e-12 * values[-1])[::-1]
    d, A = np.sqrt(values[keep]), vectors[:, keep]
    U = A if wide else X @ A / d
    return U, d, (U.T @ X).T / d  # a constant gene gets exactly zero


def eigenvalue_below(A: Array, floor: float) -> Array:
    """Which symmetric matrices of a batch have an eigenvalue below the floor."""
    try:  # usually none has, which one Cholesky factorisation shows more cheaply
        np.linalg.cholesky(A - floor * np.eye(A.shape[-1]))
        return np.zeros(len(A), dtype=bool)
    except np.linalg.LinAlgError:
        return np.linalg.eigvalsh(A)[:, 0] < floor


def matvec(A: Array, v: Array) -> Array:
    """A v, for one matrix and vector or for a batch of each."""
    return np.einsum("...ij,...j->...i", A, v)


def diagonal(v: Array) -> Array:
    """The diagonal matrix diag(v), for one vector or for a batch."""
    return v[..., None] * np.eye(v.shape[-1])


def solve(A: Array, v: Array) -> Array:
    """A^-1 v, for one matrix and vector or for a batch of each."""
    if A.shape[-1] == 1:  # a division spares a call to LAPACK for each matrix
        return v / A[..., 0]
    return np.linalg.solve(A, v[..., None])[..., 0]
