"""Genes that are copies of each other, which a knockoff filter must test as one."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.selection.knockoffs import unit_columns

DUPLICATE = 0.999  # genes at least this correlated are one hypothesis
BATCH = 128  # genes whose correlations are found in one matrix product


def distinct_genes(X: Array, ranked: Array, d: int) -> Array:
    """The first d genes of `ranked`, passing over any that duplicates one that is kept."""
    kept = ranked[:0]
    Z_kept = X[:, :0]
    for start in range(0, len(ranked), BATCH):
        batch = ranked[start : start + BATCH]
        Z = unit_columns(X[:, batch])[0]
        keep = np.count_nonzero(_alike(Z_kept, Z), axis=0) == 0
        within = _alike(Z, Z)
        for j in range(len(batch)):
            if keep[j]:
                keep[j + 1 :] &= ~within[j, j + 1 :]
        kept = np.r_[kept, batch[keep]]
        Z_kept = np.hstack([Z_kept, Z[:, keep]])
        if len(kept) >= d:
            break
    return kept[:d]


def _alike(A: Array, B: Array) -> Array:
    return np.abs(A.T @ B) >= DUPLICATE


def duplicates_of(X: Array, kept: Array) -> Array:
    """For each gene, the position in `kept` of the gene that it is or duplicates, or else -1."""
    Z = unit_columns(X)[0]
    closeness = np.abs(Z[:, kept].T @ Z)
    position = np.where(closeness.max(axis=0) >= DUPLICATE, closeness.argmax(axis=0), -1)
    position[kept] = np.arange(len(kept))
    return position
