"""The standardised columns of a penalised model. All the folds share one copy of the matrix."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.linalg import centre, spread

CONSTANT = 1e-12  # a gene with less than this share of its variance in a fold is constant there


class Design:
    """The intercept's column, if there is one, and then the genes, each centred and scaled.

    `Zt` has a row for each column, and covers every sample. A fold that trains on `rows` sees
    (Zt - shift) * stretch, which is standardised for those rows, but is never formed whole.
    """

    def __init__(self, X: Array, ones: int, standardize: bool = True) -> None:
        n, p = X.shape
        self.ones = ones
        self.Zt = np.empty((ones + p, n))
        self.Zt[:ones] = 1
        Xc, self.mean = centre(X, out=self.Zt[ones:].T)
        self.sd = spread(Xc) if standardize else np.ones(p)
        Xc *= 1 / self.sd
        self.rows: Array | None = None
        self.shift = np.zeros(ones + p)
        self.stretch = np.ones(ones + p)

    def leave_out(self, genes: Array) -> None:
        """Make these genes constant, so that they never enter."""
        self.Zt[self.ones + genes] = 0

    def fold(self, rows: Array) -> Self:
        """The design of some of the samples, with the means and spreads of those samples."""
        times = np.bincount(rows, minlength=self.Zt.shape[1])  # how often each sample is used
        mean = self.Zt @ times / len(rows)
        # The sum of squares of all the samples, corrected for the few that are not used once.
        others = np.flatnonzero(times != 1)
        squares = self.squares + self.Zt.take(others, 1) ** 2 @ (times[others] - 1.0)
        variance = squares / len(rows) - mean**2

        fold = copy(self)
        fold.rows = rows
        fold.shift = mean
        fold.stretch = np.where(variance > CONSTANT, variance, np.inf) ** -0.5
        fold.shift[: self.ones] = 0
        fold.stretch[: self.ones] = 1
        return fold

    @cached_property
    def squares(self) -> Array:
        """Each column's sum of squares over all the samples."""
        return np.vecdot(self.Zt, self.Zt)

    def columns(self, S: Array) -> Array:
        """The columns S for the training samples, as rows."""
        Zt = self.Zt.take(S, 0)
        if self.rows is not None:
            Zt = Zt.take(self.rows, 1)
            Zt -= self.shift[S, None]
            Zt *= self.stretch[S, None]
        return Zt

    def mean_products(self, u: Array) -> Array:
        """Z'u / n for every column, where u has an entry for each training sample."""
        u = u / len(u)
        if self.rows is None:
            return self.Zt @ u
        padded = np.bincount(self.rows, u, minlength=self.Zt.shape[1])
        return (self.Zt @ padded - self.shift * u.sum()) * self.stretch

    def predictor(self, S: Array, b: Array) -> Array:
        """The linear predictor of every sample, held out or not, for coefficients b on S."""
        weights = b * self.stretch[S]
        return weights @ self.Zt.take(S, 0) - weights @ self.shift[S]
