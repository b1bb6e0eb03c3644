"""Newton's method for any likelihood, for one model or a batch of them."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.likelihoods import Likelihood
from hdteach.core.linalg import eigenvalue_below

LogPrior = Callable[[Array], Any]  # each coefficient's log density, and its two derivatives


class Fit(NamedTuple):
    """The result of `newton`. For a batch, each field has one more leading axis."""

    beta: Array
    value: Array  # the log-likelihood at beta, less the penalty
    information: Array  # minus its Hessian
    converged: Array


def newton(
    likelihood: Likelihood,
    Z: Array,
    ridge: Array | float = 0.0,
    start: Array | float = 0.0,
    tol: float = 1e-9,
    prior: LogPrior | None = None,
) -> Fit:
    """Maximise l(Z beta) - sum_j ridge_j beta_j^2 / 2 by Newton steps with halving.

    Z is n by k, or models by n by k. A model has converged when a full step would move no linear
    predictor by more than `tol`. If the maximum is at infinity, the steps never shrink, or do so
    only because the likelihood has become flat. A `prior` is added to the objective (chapter 12).
    """
    if Z.ndim == 2:  # a batch of one
        batch = newton(likelihood, Z[None], ridge, start, tol, prior)
        return Fit(*(field[0] for field in batch))
    models, n, k = Z.shape
    beta, step = np.zeros((models, k)) + start, np.zeros((models, k))
    value, information = np.full(models, -np.inf), np.zeros((models, k, k))
    converged, ridges = np.zeros(models, dtype=bool), np.zeros((models, k)) + ridge
    reach = np.abs(Z).max(axis=1)  # the most that a unit of beta_j moves any predictor
    noise = np.eye(k) * (1e-14 * n * reach**2 + 1e-100)[:, None]  # rounding error in information

    for _ in range(300 if prior else 50):
        moved = live = (~converged).nonzero()[0]
        if not live.size:
            break
        trial = (beta + step)[live]
        Z_live = Z[live] if len(live) < models else Z
        new, score, info = _objective(likelihood, Z_live, trial, ridges[live], prior)
        up = new >= (value - 1e-12 * (1 + np.abs(value)))[live]  # allow for rounding
        if not up.all():
            step[live[~up]] /= 2  # it overshot: try half as far
            moved, trial, new, score, info = live[up], trial[up], new[up], score[up], info[up]
        beta[moved], value[moved], information[moved] = trial, new, info
        step[moved] = _solve((_uphill(info) if prior else info) + noise[moved], score)
        converged[moved] = np.vecdot(np.abs(step), reach)[moved] < tol
    converged &= ~_flat(information, reach, n)
    return Fit(beta + step * converged[:, None], value, information, converged)


def _objective(
    likelihood: Likelihood, Z: Array, beta: Array, ridge: Array, prior: LogPrior | None
) -> tuple[Array, Array, Array]:
    """The penalised log-likelihood, its score and its information, for each model."""
    at = likelihood(np.einsum("mnk,mk->mn", Z, beta))
    pull = ridge * beta
    value = at.value - np.vecdot(pull, beta) / 2
    score, curvature = np.einsum("mnk,mn->mk", Z, at.gradient) - pull, ridge
    if prior:
        log_density, first, second = prior(beta)
        value, score, curvature = value + log_density.sum(axis=1), score + first, ridge - second
    information = at.information(Z)
    np.einsum("mkk->mk", information)[:] += curvature  # its diagonal
    return value, score, information


def _solve(J: Array, score: Array) -> Array:
    """The step J^-1 score. For one-column models a division spares a LAPACK call on each."""
    return score / J[:, 0] if J.shape[1] == 1 else np.linalg.solve(J, score[..., None])[..., 0]


def _uphill(information: Array) -> Array:
    """A log prior need not be concave. Turning negative curvature round keeps the step uphill."""
    try:
        np.linalg.cholesky(information)
        return information
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(information)
        return (vectors * np.abs(values)[:, None]) @ vectors.mT


def _flat(information: Array, reach: Array, n: int) -> Array:
    """Whether the curvature has vanished in some direction, as it does on the way to infinity."""
    unit = np.where(reach > 0, reach, 1.0)  # a column of zeros is simply left out
    scaled = information / (unit[:, None] * unit[..., None])
    scaled += np.eye(reach.shape[1]) * (reach == 0)[:, None]
    return eigenvalue_below(scaled, 1e-12 * n)


def standard_errors(information: Array, loadings: Array) -> Array:
    """The standard errors of loadings @ beta, when beta has covariance inverse(information)."""
    return np.sqrt(np.einsum("jk,kj->j", loadings, np.linalg.solve(information, loadings.T)))
