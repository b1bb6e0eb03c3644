"""Scoring a set of genes by the extended BIC, and estimating the effects of the set that wins."""

import numpy as np
from scipy.special import gammaln, log_ndtr, softmax

from hdteach.core.checks import Array
from hdteach.core.newton import Fit, newton
from hdteach.selection.problem import Point, Problem

STEPS = 1000  # of the numerical integral in `winners_curse_factor`
TINY = 1e-12  # a gain can round to zero or below


def refit(problem: Problem, genes: Array, tol: float) -> Fit:
    """Fit the free columns and then these genes, with a prior in place of the penalty.

    The prior is normal, and worth one patient: its precision is the mean weight w of the model
    with no genes. Large counts have large weights, so the precision is capped at 1. Least squares
    needs no prior, since its coefficients cannot run to infinity.
    """
    outcome = problem.outcome
    empty = outcome.likelihood(outcome.intercept @ outcome.null_intercept)
    mean_weight = outcome.weights(empty.gradient).mean()
    precision = 0.0 if outcome.unknown_variance else min(mean_weight, 1.0)
    columns = np.r_[problem.free, genes]
    ridge = np.where(problem.is_free[columns], 0.0, precision)
    Z = problem.design.columns(columns).T
    return newton(outcome.likelihood, Z, ridge, problem.null.b[columns], tol)


def search_charge(p: int, k: int) -> float:
    """2 log C(p, k)."""
    return 2 * (gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1))


def extended_bic(problem: Problem, genes: Array, p: int, weight: float) -> float:
    """-2 loglik + k log n + 2 weight log C(p, k), for a set of k genes out of p."""
    n, k = len(problem.outcome), len(genes)
    loglik = float(refit(problem, genes, tol=1e-4).value)
    return problem.outcome.misfit(loglik) + k * np.log(n) + weight * search_charge(p, k)


def winners_curse_factor(z: float, t: float) -> float:
    """An estimate of mu / z, when z ~ N(mu, 1) is reported only because it exceeds t.

    It is the mean of the likelihood phi(z - mu) / Phi(mu - t) over mu > 0, and at most 1.
    """
    mu = np.linspace(0, 2 * z, STEPS + 1)
    log_likelihood = -((z - mu) ** 2) / 2 - log_ndtr(mu - t)
    return min(float(softmax(log_likelihood) @ mu) / z, 1.0)


def estimate(problem: Problem, genes: Array, lam: float, p: int, weight: float) -> Point:
    """The `refit` of the chosen genes, shrunk to allow for their having been chosen."""
    outcome, null, free = problem.outcome, problem.null, problem.free
    n, k = len(outcome), len(genes)
    if k == 0:
        return null._replace(lam=lam)
    fit = refit(problem, genes, tol=1e-9)
    gain = outcome.misfit(null.loglik) - outcome.misfit(float(fit.value))
    # The set had to beat its charge. Even if a plain BIC charges less, it had to win the search.
    bar = max(k * np.log(n) + weight * search_charge(p, k), search_charge(p, k))
    b = np.zeros(len(null.b))
    b[genes] = fit.beta[len(free) :] * winners_curse_factor(np.sqrt(max(gain, TINY)), np.sqrt(bar))

    # With the genes held there, fit the intercept and the covariates again.
    offset = b[genes] @ problem.design.columns(genes)
    Z = problem.design.columns(free).T
    last = newton(lambda eta: outcome.likelihood(eta + offset), Z, start=null.b[free])
    b[free] = last.beta
    return null._replace(lam=lam, b=b, loglik=float(last.value))
