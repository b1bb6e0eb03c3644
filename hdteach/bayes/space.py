"""The space of models: its prior, and a posterior that remembers every model it has scored."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import betaln

from hdteach.bayes.laplace import laplace
from hdteach.bayes.priors import Prior
from hdteach.core.checks import Array, check_range
from hdteach.core.families import Family
from hdteach.core.per_gene import blocks, gene_products

Model = tuple[int, ...]  # its genes' column numbers, in increasing order
BATCH = 100_000  # entries in the columns of one batch of models, so that it stays in cache


def log_model_prior(k: Any, p: int, a: float = 1, b: float = 1) -> Any:
    r"""The log beta-binomial prior of one model with k of p genes.

    The prior is :math:`B(a + k, b + p - k) / B(a, b)`: genes enter with a common probability, which
    is Beta(a, b). `k` may be an array. The prior of the size k is :math:`\binom pk` times larger.
    See :ref:`chapter 12 <ch-marginal>`.

    Examples
    --------
    >>> round(float(np.exp(log_model_prior(0, 1000) - log_model_prior(1, 1000))))
    1000
    """
    check_range("a", a, 0, np.inf, "()"), check_range("b", b, 0, np.inf, "()")
    if np.any(np.less(k, 0) | np.greater(k, p)):
        raise ValueError(f"k must be between 0 and p={p}.")
    return betaln(np.add(a, k), b + np.subtract(p, k)) - betaln(a, b)


def flip(model: Model, j: int) -> Model:
    """The model with gene j added, or removed if it is there."""
    return tuple(sorted(set(model) ^ {j}))


class Posterior:
    """The log posterior of models, up to a constant.

    X holds the genes, and C the columns that every model has. `size_prior[k]` is the log prior of
    one model of k genes; a model too large for it is impossible.
    """

    def __init__(
        self, X: Array, C: Array, outcome: Family, prior: Prior, size_prior: Array
    ) -> None:
        self.Xt, self.C, self.outcome = np.ascontiguousarray(X.T), C, outcome
        self.prior, self.size_prior, self.p = prior, size_prior, X.shape[1]
        self.scores: dict[Model, float] = {}
        self.modes: dict[Model, Array] = {}
        self.near: dict[Any, Any] = {}  # for a model about to be fitted, a scored neighbour

    def __call__(self, models: Iterable[Model]) -> Array:
        """Score the models. Those not seen before are fitted together, in batches."""
        models, most = list(models), len(self.size_prior) - 1
        new = [m for m in dict.fromkeys(models) if m not in self.scores and len(m) <= most]
        if new:
            new.sort(key=len)
            for block in blocks(len(new), max(1, BATCH // (len(self.C) * (len(new[-1]) + 1)))):
                self._fit(new[block])
        return np.array([self.scores.get(model, -np.inf) for model in models])

    def _fit(self, models: list[Model]) -> None:
        c, sizes = self.C.shape[1], np.array([len(model) for model in models])
        blank = np.arange(c + sizes.max()) >= c + sizes[:, None]
        genes = np.full((len(models), sizes.max()), -1)
        genes[~blank[:, c:]] = list(chain(*models))
        Z, guess = self.design(genes), self._guess(models, genes)
        value, mode = laplace(self.outcome, Z, c, self.prior, guess=guess, blank=blank)
        self.scores.update(zip(models, (value + self.size_prior[sizes]).tolist(), strict=True))
        self.modes.update((m, b[: c + len(m)]) for m, b in zip(models, mode, strict=True))

    def neighbours(self, model: Model, genes: Iterable[int]) -> list[Model]:
        """A scored model with each of these genes flipped. Their fits will start from its mode."""
        found = [flip(model, j) for j in genes]
        self.near.update((other, model) for other in found if other not in self.scores)
        return found

    def _guess(self, models: list[Model], genes: Array) -> Array:
        c = self.C.shape[1]
        guess, parents = np.zeros((len(models), c + genes.shape[1])), defaultdict(list)
        for row, model in enumerate(models):
            parents[self.near.pop(model, None)].append(row)
        for parent, rows in parents.items():
            if parent in self.modes:
                mode, shared = self.modes[parent], genes[rows, :, None] == np.array(parent)
                guess[rows, :c], guess[rows, c:] = mode[:c], shared @ mode[c:]
        return guess

    def design(self, models: Any) -> Array:
        """[C, X_model], models by n by columns. Gene -1 pads a model with a column of zeros."""
        genes, (n, c) = np.asarray(models, dtype=int), self.C.shape
        Z = np.empty((len(models), c + genes.shape[1], n))  # samples last, to be adjacent in memory
        Z[:, :c], Z[:, c:] = self.C.T, self.Xt[genes]
        Z[:, c:][genes < 0] = 0
        return Z.mT

    def promising(self, models: list[Model], count: int) -> list[list[int]]:
        """For each scored model, the genes outside it that best correlate with its residuals."""
        eta = np.array([self.design([model])[0] @ self.modes[model] for model in models])
        strengths, found = np.abs(gene_products(self.outcome.likelihood(eta).gradient, self.Xt)), []
        for model, strength in zip(models, strengths, strict=True):
            strength[list(model)], most = -1, min(count, self.p - len(model))
            found.append(sorted(np.argpartition(-strength, max(most - 1, 0))[:most].tolist()))
        return found
