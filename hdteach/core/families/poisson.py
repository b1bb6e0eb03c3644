"""A count, such as the number of relapses or of affected lymph nodes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import gammaln, xlogy

from hdteach.core.checks import Array, check_numbers, listing
from hdteach.core.families.base import SATURATED, Family
from hdteach.core.likelihoods import Expansion, gram

LARGEST_ETA = 200  # a trial step can overshoot, and exp(eta) must stay finite


class Poisson:
    """l(eta) = the sum of y eta - mu - log y!, where mu = exp(eta)."""

    def __init__(self, y: Array) -> None:
        self.y = y
        self.log_factorials = gammaln(y + 1).sum()

    def __call__(self, eta: Array) -> Expansion:
        eta = np.minimum(eta, LARGEST_ETA)
        mu = np.exp(eta)
        return Expansion(
            value=(self.y * eta - mu).sum(axis=-1) - self.log_factorials,
            gradient=self.y - mu,
            information=lambda Z: gram(Z, mu),  # H = diag(mu)
        )


@dataclass(frozen=True)
class PoissonFamily(Family):
    """y has a Poisson distribution with mean exp(eta)."""

    name = "poisson"

    @classmethod
    def read(cls, y: Any) -> Self:
        counts = check_numbers(y)
        wrong = counts[(counts < 0) | (counts != np.round(counts))]
        if wrong.size:
            raise ValueError(f'family="poisson" needs counts, but y holds {listing(wrong)}.')
        return cls(counts)

    @cached_property
    def likelihood(self) -> Poisson:
        return Poisson(self.y)

    def link(self, mean: Any) -> Any:
        return np.log(mean)

    def predict(self, eta: Array) -> Array:
        return np.exp(np.minimum(eta, LARGEST_ETA))

    def weights(self, gradient: Array) -> Array:
        return self.y - gradient  # mu

    def weights_derivative(self, at: Expansion, V: Array, Z: Array) -> Array:
        return (V.T * self.weights(at.gradient)) @ Z  # the derivative of mu in eta is mu

    def saturated(self, n_coefficients: int, loglik: float, null_loglik: float) -> bool:
        # With large counts a true model explains nearly all the deviance, and still leaves about n.
        scale = min(self.deviance(null_loglik), len(self))
        return bool(self.deviance(loglik) < SATURATED * scale)

    @cached_property
    def perfect_loglik(self) -> float:
        return float(np.sum(xlogy(self.y, self.y) - self.y - gammaln(self.y + 1)))  # at mu = y
