"""Choosing tau by the overlap rule: a real effect should look unlike an estimate of nothing."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq
from scipy.special import gammaln

from hdteach.bayes.priors import PiMOM, Prior
from hdteach.core.checks import Array, check_count, check_range
from hdteach.core.families import Family
from hdteach.core.newton import newton

NULL_FITS = 50  # of each size


def overlap(prior: Prior, sd: float) -> float:
    """The area shared by the prior and N(0, sd^2), the distribution of a null gene's estimate."""
    b = np.linspace(0, 10 * sd, 4001)
    null = np.exp(-((b / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))
    return float(2 * np.trapezoid(np.minimum(prior.pdf(b), null), b))


def overlap_tau(sd: float, p: int, r: float = 1) -> float:
    r"""The tau at which `PiMOM` overlaps :math:`N(0, \text{sd}^2)` by :math:`1/\sqrt p`.

    The overlap is :math:`\int \min\{\pi(b), N(b; 0, \text{sd}^2)\}\,db`. `sd` is the standard error
    of a null gene's coefficient, `p` the number of genes (fewer than four count as four), and `r`
    the prior's shape. The result is proportional to sd squared, so it shrinks like :math:`1/n`.
    See :ref:`chapter 11 <ch-priors>`.

    Examples
    --------
    >>> round(overlap_tau(sd=1.0, p=1000), 1)
    17.0
    """
    check_range("sd", sd, 0, np.inf, "()")
    target = max(check_count("p", p), 4) ** -0.5
    # The overlap also vanishes as tau goes to 0, so search from near its peak: a mode of sd / 2.
    low = (r + 1) / 8
    if overlap(PiMOM(low, r), 1.0) < target:
        return low * sd**2
    return float(brentq(lambda tau: overlap(PiMOM(tau, r), 1.0) - target, low, 1e3 * low) * sd**2)


def typical_size(n: int, p: int) -> int:
    """ceil(log p), or if smaller, the first k at which the models outnumber the 2^n labellings."""
    k = np.arange(1, max(int(np.ceil(np.log(p))), 1) + 1)
    many = gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1) >= n * np.log(2)
    return int(k[many].min(initial=k[-1]))


def null_sd(X: Array, outcome: Family, rng: np.random.Generator) -> float:
    """The spread of maximum likelihood slopes in small random models of a shuffled outcome.

    X is standardised, and so is a Gaussian outcome. Fits that diverge are left out.
    """
    n, slopes, varying = len(X), [], np.flatnonzero(X.any(axis=0))
    for k in range(1, min(typical_size(n, X.shape[1]), len(varying)) + 1):
        genes = np.array([rng.choice(varying, k, replace=False) for _ in range(NULL_FITS)])
        rows = rng.permuted(np.tile(np.arange(n), (NULL_FITS, 1)), axis=1)  # shuffles X instead
        ones = np.broadcast_to(outcome.intercept, (NULL_FITS, *outcome.intercept.shape))
        Z = np.concatenate([ones, X[rows[:, :, None], genes[:, None, :]]], axis=2)
        fit = newton(outcome.likelihood, Z, tol=1e-3)
        slopes.append(fit.beta[fit.converged & (np.abs(fit.beta).max(axis=1) <= 7), -k:].ravel())
    if sum(map(len, slopes)) < 10:
        raise ValueError("Too few samples or varying genes to choose tau; give the prior a tau.")
    return float(np.sqrt(np.mean(np.concatenate(slopes) ** 2)))


def with_tau(prior: Prior, X: Array, outcome: Family, rng: np.random.Generator) -> Prior:
    """The prior, with a missing tau filled in. Other shapes match piMOM's median effect size."""
    if prior.tau is not None:
        return prior
    sd, p = null_sd(X, outcome, rng), X.shape[1]
    if isinstance(prior, PiMOM):
        return replace(prior, tau=overlap_tau(sd, p, prior.r))
    return prior.matched(PiMOM(overlap_tau(sd, p)))
