"""A measurement with normal errors of unknown variance."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hdteach.core.checks import Array, check_numbers
from hdteach.core.families.base import Family
from hdteach.core.likelihoods import Expansion, Gaussian

EXACT_FIT = 1e-20  # the least residual variance, as a share of that of y, that a BIC believes


@dataclass(frozen=True)
class GaussianFamily(Family):
    """y = eta + noise. The likelihood is that of least squares, so it has the units of y^2."""

    name = "gaussian"
    unknown_variance = True

    @classmethod
    def read(cls, y: Any) -> Self:
        return cls(check_numbers(y))

    @cached_property
    def likelihood(self) -> Gaussian:
        return Gaussian(self.y)

    def link(self, mean: Any) -> Any:
        return mean

    def predict(self, eta: Array) -> Array:
        return eta

    def weights(self, gradient: Array) -> Array:
        return np.ones_like(gradient)

    def weights_derivative(self, at: Expansion, V: Array, Z: Array) -> Array:
        return np.zeros((V.shape[1], Z.shape[1]))

    def standardised(self) -> tuple[Self, float, float]:
        location, scale = float(self.y.mean()), float(self.y.std()) or 1.0
        return replace(self, y=(self.y - location) / scale), location, scale

    def misfit(self, loglik: float) -> float:
        variance = self.deviance(loglik) / len(self)  # its maximum likelihood estimate
        return len(self) * np.log(max(variance, EXACT_FIT * self.y.var()))

    def saturated(self, n_coefficients: int, loglik: float, null_loglik: float) -> bool:
        return n_coefficients >= len(self)  # a small residual alone may just be a good model
