"""Two classes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import log_expit, logit, logsumexp

from hdteach.core.checks import Array, check_labels, listing
from hdteach.core.classes import accuracy
from hdteach.core.families.base import Family
from hdteach.core.likelihoods import Bernoulli, Expansion


@dataclass(frozen=True)
class LogisticFamily(Family):
    """y is 0 for the first of the two `classes`, and 1 for the second, whose log odds are eta."""

    classes: Any = (0, 1)

    name = "logistic"
    task = "classifier"

    @classmethod
    def read(cls, y: Any) -> Self:
        classes, codes = check_labels(y)
        if len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported here; y has {listing(classes)}."
            )
        return cls(codes, classes)

    @cached_property
    def likelihood(self) -> Bernoulli:
        return Bernoulli(self.y)

    def link(self, mean: Any) -> Any:
        return logit(mean)

    def predict(self, eta: Array) -> Array:
        return self.levels[np.where(eta > 0, 1, 0)]

    def average(self, eta: Array, weights: Array) -> Array:
        log_pi = logsumexp(log_expit(eta), b=weights, axis=1)
        log_complement = logsumexp(log_expit(-eta), b=weights, axis=1)
        return log_pi - log_complement  # the log odds of the average probability

    def weights(self, gradient: Array) -> Array:
        miss = np.abs(gradient)  # |y - pi|, which is pi or 1 - pi
        return miss * (1 - miss)

    def weights_derivative(self, at: Expansion, V: Array, Z: Array) -> Array:
        pi = self.y - at.gradient
        return (V.T * (pi * (1 - pi) * (1 - 2 * pi))) @ Z

    @property
    def levels(self) -> Array:
        return np.asarray(self.classes)

    def score(self, eta: Array, y: Any, strata: Array | None = None) -> float:
        """The share of the classes that are predicted correctly."""
        return accuracy(y, self.predict(eta))

    @property
    def fold_strata(self) -> Array:
        return self.y

    @property
    def needed_strata(self) -> dict[str, list[int]]:
        return {"in each class": [0, 1]}
