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
DIVERGED = 7  # a standardised slope beyond this is on its way to infinity
FEWEST_SLOPES = 10


def overlap(prior: Prior, sd: float) -> float:
    """The area shared by the prior and N(0, sd^2), the distribution of a null gene's estimate."""
    b = np.linspace(0, 10 * sd, 4001)
    null = np.exp(-((b / sd) ** 2) / 2) / (sd * np.sqrt(2 * np.pi))
    shared = np.minimum(prior.pdf(b), null)
    return float(2 * np.trapezoid(shared, b))  # both are symmetric, so b < 0 adds as much again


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
    target = 1 / np.sqrt(max(check_count("p", p), 4))

    def excess(c: float) -> float:
        """By how much the overlap exceeds the target, when sd = 1 and tau = c."""
        return overlap(PiMOM(c, r), 1.0) - target

    # The overlap is near its peak when the prior's mode is sd / 2, and falls from there.
    peak = (r + 1) / 8
    if excess(peak) < 0:  # even the peak is below the target
        return peak * sd**2
    c = brentq(excess, peak, 1000 * peak)
    return float(c * sd**2)


def typical_size(n: int, p: int) -> int:
    """ceil(log p), or if smaller, the first k at which the models outnumber the 2^n labellings."""
    k = np.arange(1, max(int(np.ceil(np.log(p))), 1) + 1)
    log_models = gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1)
    return int(k[log_models >= n * np.log(2)].min(initial=k[-1]))


def null_sd(X: Array, outcome: Family, rng: np.random.Generator) -> float:
    """The spread of maximum likelihood slopes in small random models of shuffled genes.

    X is standardised, and so is a Gaussian outcome.
    """
    n, p = X.shape
    varying = np.flatnonzero(X.any(axis=0))
    largest = min(typical_size(n, p), len(varying))
    slopes: list[float] = []
    for k in range(1, largest + 1):
        models = [rng.choice(varying, k, replace=False) for _ in range(NULL_FITS)]
        # Shuffling the rows breaks any link between a model's genes and the outcome.
        shuffled = [rng.permutation(X[:, genes]) for genes in models]
        Z = np.array([np.hstack([outcome.intercept, genes]) for genes in shuffled])
        fits = newton(outcome.likelihood, Z, tol=1e-3)
        for beta in fits.beta[fits.converged]:
            if np.abs(beta[-k:]).max() <= DIVERGED:
                slopes.extend(beta[-k:])  # all but the intercept
    if len(slopes) < FEWEST_SLOPES:
        raise ValueError("Too few samples or varying genes to choose tau; give the prior a tau.")
    return float(np.sqrt(np.mean(np.square(slopes))))


def with_tau(prior: Prior, X: Array, outcome: Family, rng: np.random.Generator) -> Prior:
    """The prior, with a missing tau filled in. Other shapes match piMOM's median effect size."""
    if prior.tau is not None:
        return prior
    sd = null_sd(X, outcome, rng)
    p = X.shape[1]
    if isinstance(prior, PiMOM):
        return replace(prior, tau=overlap_tau(sd, p, prior.r))
    return prior.matched(PiMOM(overlap_tau(sd, p)))
