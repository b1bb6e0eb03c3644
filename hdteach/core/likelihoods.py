"""Log-likelihoods as functions of the linear predictor eta.

A likelihood holds the outcome and knows nothing of genes. Called at eta, it returns its
second-order expansion there. For a model eta = Z beta the chain rule gives the rest: the score is
Z' gradient, and the information is Z' H Z, where -H is the Hessian in eta.

Leading axes are a batch of models: eta is (..., n) and Z is (..., n, k).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from hdteach.core.checks import Array


class Expansion(NamedTuple):
    """A log-likelihood at one linear predictor."""

    value: Array  # (...)
    gradient: Array  # (..., n)
    information: Callable[[Array], Array]  # Z -> Z' H Z, (..., k, k)


Likelihood = Callable[[Array], Expansion]


def product(A: Array, B: Array) -> Array:
    """A @ B. For a batch of one-column models, einsum spares a BLAS call on each."""
    return np.einsum("...in,...nj->...ij", A, B) if A.shape[-2] == 1 else A @ B


def gram(Z: Array, w: Array) -> Array:
    """Z' diag(w) Z, for w >= 0."""
    if Z.shape[-1] >= 50:  # given a matrix times its own transpose, BLAS computes only half
        root = Z.mT * np.sqrt(w)[..., None, :]
        return root @ root.mT
    return product(Z.mT * w[..., None, :], Z)


class Gaussian:
    """Least squares: the normal log-likelihood with variance 1, less its constant."""

    def __init__(self, y: Array) -> None:
        self.y = y

    def __call__(self, eta: Array) -> Expansion:
        residual = self.y - eta
        return Expansion(-(residual**2).sum(axis=-1) / 2, residual, lambda Z: Z.mT @ Z)  # H = I


class Bernoulli:
    """The logistic log-likelihood: y is 0 or 1, with P(y = 1) = pi = 1 / (1 + exp(-eta))."""

    def __init__(self, y: Array) -> None:
        self.sign = 2.0 * y - 1  # the classes coded as -1 and +1

    def __call__(self, eta: Array) -> Expansion:
        margin = self.sign * eta
        # log sigma(margin) = -log(1 + exp(-margin)), written so that it cannot overflow
        log_observed = np.minimum(margin, 0) - np.log1p(np.exp(-np.abs(margin)))
        # sigma(-margin) = sigma(margin) exp(-margin): the probability of the other class
        other = np.exp(log_observed - margin)
        return Expansion(
            value=log_observed.sum(axis=-1),
            gradient=self.sign * other,  # y - pi
            information=lambda Z: gram(Z, other * (1 - other)),  # H = diag(pi (1 - pi))
        )


class Multinomial:
    """K classes, with P(y_i = k) proportional to exp(eta_ik). eta lists K entries per sample.

    y holds the codes 0, ..., K - 1, or for each sample a row of K targets that sum to 1.
    """

    def __init__(self, y: Array) -> None:
        self.Y = np.eye(y.max() + 1)[y] if y.ndim == 1 else y

    def __call__(self, eta: Array) -> Expansion:
        log_pi = log_softmax(eta.reshape(*eta.shape[:-1], *self.Y.shape), axis=-1)
        pi = np.exp(log_pi)

        def information(Z: Array) -> Array:
            # the sum over samples of the covariance of a sample's K rows of Z under pi_i
            rows = Z.reshape(*pi.shape, -1)
            deviations = rows - pi[..., None, :] @ rows
            return gram(deviations.reshape(Z.shape), pi.reshape(eta.shape))

        value = (self.Y * log_pi).sum(axis=(-2, -1))
        return Expansion(value, (self.Y - pi).reshape(eta.shape), information)
