"""Feeding many small models to `laplace`, in padded batches and from warm starts."""

import numpy as np

from hdteach.bayes.laplace import is_redundant, laplace
from hdteach.bayes.priors import Prior
from hdteach.core.checks import Array
from hdteach.core.families import Family
from hdteach.core.linalg import diagonal
from hdteach.core.per_gene import blocks, gene_products

Model = tuple[int, ...]  # its genes' column numbers, in increasing order

BATCH = 100_000  # entries in the columns of one batch of models, so that it stays in cache
PADDING = -1  # the number of a gene that is all zeros


class BatchFitter:
    """Fits models made of the columns C and some of the genes X, and keeps their modes.

    A batch must be rectangular, so its smaller models are padded with columns of zeros. The
    likelihood cannot see such a column. Its coefficient stays at the prior's mode, and multiplies
    Laplace's approximation by a factor that depends on the prior alone, which is divided out.
    """

    def __init__(self, X: Array, C: Array, outcome: Family, prior: Prior) -> None:
        n, p = X.shape
        self.outcome = outcome
        self.prior = prior
        self.C = C
        self.flat = C.shape[1]
        self.Xt = np.zeros((p + 1, n))  # a gene's values are adjacent in memory; PADDING is last
        self.Xt[:p] = X.T
        self.modes: dict[Model, Array] = {}
        self.parents: dict[Model, Model] = {}
        value, _, second = prior.expand(np.array(prior.mode))
        self.log_padding_factor = value + np.log(2 * np.pi / -second) / 2

    def start_from(self, parent: Model, models: list[Model]) -> None:
        """Have the fits of these models start from the mode of a similar one."""
        self.parents.update(dict.fromkeys(models, parent))

    def log_marginals(self, models: list[Model]) -> dict[Model, float]:
        """Each model's log marginal likelihood; minus infinity if it has a redundant column."""
        if not models:
            return {}
        models = sorted(dict.fromkeys(models), key=len)  # models of like size need little padding
        entries_per_model = len(self.C) * (len(models[-1]) + 1)
        log_m: list[float] = []
        for block in blocks(len(models), max(BATCH // entries_per_model, 1)):
            log_m += self._fit(models[block]).tolist()
        return dict(zip(models, log_m, strict=True))

    def residual_products(self, models: list[Model]) -> Array:
        """For each fitted model, the product of its residuals with every gene."""
        eta = np.array([self._design(np.array([M], int))[0] @ self.modes[M] for M in models])
        residuals = self.outcome.likelihood(eta).gradient
        return gene_products(residuals, self.Xt[:PADDING])

    def _fit(self, models: list[Model]) -> Array:
        """Fit one batch, whose largest model comes last."""
        width = len(models[-1])
        padded = [M + (PADDING,) * (width - len(M)) for M in models]
        genes = np.array(padded, dtype=int)
        Z = self._design(genes)
        guess = self._guesses(models, padded)
        log_m, modes = laplace(self.outcome, Z, self.flat, self.prior, guess=guess)
        for M, mode in zip(models, modes, strict=True):
            self.modes[M] = mode[: self.flat + len(M)]

        is_padding = np.zeros(modes.shape, dtype=bool)
        is_padding[:, self.flat :] = genes == PADDING
        log_m -= np.count_nonzero(is_padding, axis=1) * self.log_padding_factor
        G = Z.mT @ Z + diagonal(np.where(is_padding, 1.0, 0.0))  # padding is not redundant
        return np.where(is_redundant(G), -np.inf, log_m)

    def _design(self, genes: Array) -> Array:
        """[C, X_M] for each row M of `genes`: models by n by columns."""
        models, k = genes.shape
        Zt = np.empty((models, self.flat + k, len(self.C)))
        Zt[:, : self.flat] = self.C.T
        Zt[:, self.flat :] = self.Xt[genes]
        return Zt.mT

    def _guesses(self, models: list[Model], padded: list[Model]) -> Array:
        """The coefficients of each model's parent, with zero for a gene that it lacks."""
        guesses = []
        for M, genes in zip(models, padded, strict=True):
            parent = self.parents.pop(M, None)
            if parent in self.modes:
                mode = self.modes[parent].tolist()
                slopes = dict(zip(parent, mode[self.flat :], strict=True))
                guesses.append(mode[: self.flat] + [slopes.get(j, 0.0) for j in genes])
            else:
                guesses.append([0.0] * (self.flat + len(genes)))
        return np.array(guesses)
