"""One test or one fit for every gene, under any likelihood, after allowing for other columns."""

from collections.abc import Iterator

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.likelihoods import Expansion, Likelihood
from hdteach.core.newton import Fit, newton

CACHE = 90_000  # numbers that fit in the processor's cache, with room to work on them
FEWEST_IN_BLOCK = 16
JOINT_BLOCK = 96  # genes whose joint information is formed at once; its cost is quadratic
EXPLAINED = 1e-10  # a gene with a smaller share of its information left has only rounding error


def marginal_scores(at: Expansion, X: Array) -> tuple[Array, Array]:
    """The score U_j and the information I_j of the model that holds gene j alone, for every j."""
    U = X.T @ at.gradient  # U_j = X_j' (dl / d eta)
    models = X.T[:, :, None]  # a stack of p matrices, each n by 1
    information = at.information(models)[:, 0, 0]  # I_j = X_j' H X_j
    return U, information


def conditional_scores(at: Expansion, X: Array, C: Array, I_CC_inv: Array) -> tuple[Array, Array]:
    """The same for joining the columns C, given the inverse of their information C' H C."""
    c = C.shape[1]
    U = X.T @ at.gradient
    joint = at.information(np.hstack([C, X]))
    I_jj = joint.diagonal()[c:]
    I_Cj = joint[:c, c:]
    left = I_jj - np.sum(I_Cj * (I_CC_inv @ I_Cj), axis=0)  # I_jj - I_jC I_CC^-1 I_Cj
    return U, np.where(left > EXPLAINED * np.abs(I_jj), left, 0)


def gene_scores(at: Expansion, X: Array, C: Array) -> tuple[Array, Array]:
    """Each gene's score U and information I for joining the fitted model of columns C.

    `at` is the likelihood at that fit. U^2 / I is the score test, and U / I one Newton step.
    Both U and I are zero for a gene that can add nothing.
    """
    n, p = X.shape
    U, information = np.empty((2, p))
    if C.shape[1] == 0:
        for block in blocks(p, _block_size(n)):
            U[block], information[block] = marginal_scores(at, X[:, block])
    else:
        I_CC_inv = np.linalg.pinv(at.information(C), hermitian=True)
        for block in blocks(p, JOINT_BLOCK):
            U[block], information[block] = conditional_scores(at, X[:, block], C, I_CC_inv)
    return np.where(information > 0, U, 0.0), np.maximum(information, 0)


def gene_fits(likelihood: Likelihood, X: Array, C: Array, start: Array) -> Fit:
    """Fit the columns [C, X_j] for every gene j. `start` has one row for each."""
    n, c = C.shape
    fits = [
        newton(likelihood, one_model_per_gene(X[:, block], C), start=start[block])
        for block in blocks(X.shape[1], _block_size(n * (c + 1)))
    ]
    return Fit(*map(np.concatenate, zip(*fits, strict=True)))


def one_model_per_gene(X: Array, C: Array) -> Array:
    """The stack of matrices [C, X_j]. The genes are adjacent in memory, so one sum serves all."""
    n, c = C.shape
    columns = np.empty((c + 1, n, X.shape[1]))
    columns[:c] = C.T[:, :, None]
    columns[c] = X
    return columns.T


def gene_products(R: Array, Xt: Array) -> Array:
    """R X for a few rows R, given X'. Each block of genes is read from memory only once."""
    products = np.empty((len(R), len(Xt), 1), R.dtype)
    for block in blocks(len(Xt), _block_size(R.shape[1])):
        products[:, block] = Xt[block] @ R[..., None]
    return products[..., 0]


def blocks(p: int, size: int) -> Iterator[slice]:
    """Genes are taken a block at a time, so that the work stays in the processor's cache."""
    return (slice(j, j + size) for j in range(0, p, size))


def _block_size(numbers_per_gene: int) -> int:
    return max(CACHE // numbers_per_gene, FEWEST_IN_BLOCK)
