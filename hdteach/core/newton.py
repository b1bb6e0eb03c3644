"""Newton's method for any likelihood.

`expand`, `newton_step` and `newton_pass` are the method. `newton` repeats the pass until it
converges. Each also works on a batch of models, which gives its arrays one more leading axis.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.likelihoods import Likelihood
from hdteach.core.linalg import diagonal, eigenvalue_below, matvec, solve

LogPrior = Callable[[Array], Any]  # each coefficient's log density, and its two derivatives

MOST_PASSES = 50
MOST_PASSES_WITH_PRIOR = 300  # a non-local prior is steep near zero, so the steps start short
ROUNDING = 1e-12  # the objective can fall by this many parts through rounding error alone


class Point(NamedTuple):
    """The objective and its first two derivatives, at the coefficients beta."""

    beta: Array
    value: Array
    score: Array
    information: Array


class Fit(NamedTuple):
    """The result of `newton`. For a batch, each field has one more leading axis."""

    beta: Array
    value: Array  # the log-likelihood at beta, less the penalty
    information: Array  # minus its Hessian
    converged: Array


def expand(likelihood: Likelihood, Z: Array, ridge: Array, beta: Array) -> Point:
    """The log-likelihood less a ridge penalty, with one lambda for each coefficient."""
    at = likelihood(matvec(Z, beta))  # eta = Z beta
    # l(eta) - sum_j lambda_j beta_j^2 / 2
    value = at.value - np.sum(ridge * beta**2, axis=-1) / 2
    # U = Z' (dl / d eta) - lambda beta
    score = matvec(Z.mT, at.gradient) - ridge * beta
    # I = Z' H Z + diag(lambda)
    information = at.information(Z) + diagonal(ridge)
    return Point(beta, value, score, information)


def newton_step(point: Point, jitter: Array) -> Array:
    """The change in beta that maximises the second-order expansion: I^-1 U.

    `jitter` is a diagonal matrix the size of rounding error, so that I always has an inverse.
    """
    return solve(point.information + jitter, point.score)


def newton_pass(
    objective: Callable[[Array], Point],
    step_from: Callable[[Point], Array],
    now: Point,
    step: Array,
) -> tuple[Point, Array, Array]:
    """Try a step. If it gains, take it and find the next; if not, stay and halve it."""
    trial = objective(now.beta + step)
    gained = trial.value >= now.value - ROUNDING * (1 + np.abs(now.value))
    now = Point(*(choose(gained, new, old) for new, old in zip(trial, now, strict=True)))
    step = choose(gained, step_from(now), step / 2)
    return now, step, gained


def with_prior(point: Point, prior: LogPrior) -> Point:
    """Add the log prior, and its derivatives, to the objective."""
    log_density, first, second = prior(point.beta)
    value = point.value + log_density.sum(axis=-1)
    return Point(point.beta, value, point.score + first, point.information - diagonal(second))


def uphill(point: Point) -> Point:
    """A log prior need not be concave. Turning negative curvature round keeps the step uphill."""
    try:
        np.linalg.cholesky(point.information)  # it succeeds if every eigenvalue is positive
        return point
    except np.linalg.LinAlgError:
        values, V = np.linalg.eigh(point.information)
        return point._replace(information=V @ diagonal(np.abs(values)) @ V.mT)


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
    ridges = np.zeros((models, k)) + ridge
    reach = np.abs(Z).max(axis=1)  # the most that a unit of beta_j moves any predictor
    jitter = diagonal(1e-14 * n * reach**2 + 1e-100)

    def objective(Z: Array, ridges: Array, beta: Array) -> Point:
        point = expand(likelihood, Z, ridges, beta)
        return with_prior(point, prior) if prior else point

    def step_from(jitter: Array, point: Point) -> Array:
        return newton_step(uphill(point) if prior else point, jitter)

    def is_small(step: Array, reach: Array) -> Array:
        return np.vecdot(np.abs(step), reach) < tol

    point = objective(Z, ridges, np.zeros((models, k)) + start)
    step = step_from(jitter, point)
    converged = is_small(step, reach)
    for _ in range((MOST_PASSES_WITH_PRIOR if prior else MOST_PASSES) - 1):
        if converged.all():
            break
        # Only the models that have not converged take another pass. A slice spares a copy.
        active = np.flatnonzero(~converged) if converged.any() else slice(None)
        moved, step[active], gained = newton_pass(
            partial(objective, Z[active], ridges[active]),
            partial(step_from, jitter[active]),
            Point(*(field[active] for field in point)),
            step[active],
        )
        for field, new in zip(point, moved, strict=True):
            field[active] = new
        converged[active] = gained & is_small(step[active], reach[active])
    converged &= ~is_flat(point.information, reach, n)
    beta = choose(converged, point.beta + step, point.beta)
    return Fit(beta, point.value, point.information, converged)


def choose(condition: Array, new: Array, old: Array) -> Array:
    """For each model of a batch: `new` where its condition holds, and otherwise `old`."""
    if condition.all():
        return new
    return np.where(condition.reshape(-1, *[1] * (new.ndim - 1)), new, old)


def is_flat(information: Array, reach: Array, n: int) -> Array:
    """Whether the curvature has vanished in some direction, as it does on the way to infinity."""
    unit = np.where(reach > 0, reach, 1.0)
    scaled = information / (unit[:, None] * unit[..., None])
    left_out = diagonal(np.where(reach > 0, 0.0, 1.0))  # a column of zeros does not count
    return eigenvalue_below(scaled + left_out, 1e-12 * n)


def standard_errors(information: Array, loadings: Array) -> Array:
    """The standard errors of loadings @ beta, when beta has covariance inverse(information)."""
    return np.sqrt(np.einsum("jk,kj->j", loadings, np.linalg.solve(information, loadings.T)))
