"""The space of models: its prior, and a posterior that remembers every model it has scored."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.special import betaln

from hdteach.bayes.batches import BatchFitter, Model
from hdteach.bayes.priors import Prior
from hdteach.core.checks import Array, check_range
from hdteach.core.families import Family

LOOK_AHEAD = 128  # proposals of a Markov chain that are scored in one batch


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
    check_range("a", a, 0, np.inf, "()")
    check_range("b", b, 0, np.inf, "()")
    k = np.asarray(k)
    if np.any((k < 0) | (k > p)):
        raise ValueError(f"k must be between 0 and p={p}.")
    return betaln(a + k, b + (p - k)) - betaln(a, b)


def flip(model: Model, j: int) -> Model:
    """The model with gene j added, or removed if it is there."""
    return tuple(sorted(set(model) ^ {j}))


class Posterior:
    """The scores of models: their log posterior probabilities, up to a constant.

    X holds the genes, and C the columns that every model has. `size_prior[k]` is the log prior of
    one model of k genes; a model too large for it is impossible.
    """

    def __init__(
        self, X: Array, C: Array, outcome: Family, prior: Prior, size_prior: Array
    ) -> None:
        self.p = X.shape[1]
        self.prior = prior
        self.size_prior = size_prior
        self.fitter = BatchFitter(X, C, outcome, prior)
        self.scores: dict[Model, float] = {}
        self.modes = self.fitter.modes
        self._order = np.arange(self.p)

    def __call__(self, models: Iterable[Model]) -> Array:
        """The score of each model. A model above the limit on size scores minus infinity."""
        models = list(models)
        limit = self.max_size
        new = [M for M in models if M not in self.scores and len(M) <= limit]
        for M, log_m in self.fitter.log_marginals(new).items():
            # score = log m(M) + log pi(M)
            self.scores[M] = log_m + self.size_prior[len(M)]
        return np.array([self.scores.get(M, -np.inf) for M in models])

    @property
    def max_size(self) -> int:
        """The most genes that a model may have."""
        return len(self.size_prior) - 1

    def best(self) -> Model:
        """The model with the highest score so far."""
        return max(self.scores, key=self.scores.__getitem__)

    def neighbours(self, model: Model, genes: Iterable[int]) -> list[Model]:
        """A scored model with each of these genes flipped. Their fits will start from its mode."""
        found = [flip(model, j) for j in genes]
        self.fitter.start_from(model, [M for M in found if M not in self.scores])
        return found

    def expect_flips(self, order: Array) -> None:
        """Note the order in which a chain will offer the genes to `log_ratio`."""
        self._order = order

    def log_ratio(self, model: Model, j: int) -> float:
        """The score of a scored model with gene j flipped, less its own.

        Most flips are refused, so the proposals after this one will probably be made from the same
        model. If this one needs a fit, they share its batch.
        """
        proposal = flip(model, j)
        if len(proposal) > self.max_size:
            return -np.inf
        if proposal not in self.scores:
            position = np.argmax(self._order == j)
            upcoming = self._order[position : position + LOOK_AHEAD].tolist()
            self(self.neighbours(model, upcoming))
        return self.scores[proposal] - self.scores[model]
