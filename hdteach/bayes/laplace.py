"""Marginal likelihoods by Laplace's approximation.

Z is always a batch of designs, models by n by d, and every result has one entry for each model.
"""

from functools import partial
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from hdteach.bayes.priors import Prior, check_prior
from hdteach.core.checks import Array, check_choice, check_genes, check_paired
from hdteach.core.families import Family, check_family
from hdteach.core.likelihoods import Gaussian, Likelihood
from hdteach.core.linalg import centre, eigenvalue_below
from hdteach.core.newton import Fit, LogPrior, newton

VAGUE = 1e-3  # the shape and the scale of the inverse-gamma prior on a Gaussian variance
LIGHT_RIDGE = 0.01  # on standardised genes; it only picks the signs and the starting point
TINY = 1e-20  # stands in for a coefficient that has left b > 0, so that its logarithm exists
COLLINEAR = 1e-10  # the least eigenvalue of the correlations of a model that can be fitted
MOST_FOR_ALL_MODES = 12


class Evidence(NamedTuple):
    """For each model: its log marginal likelihood, and the posterior mode of its coefficients."""

    log_marginal: Array
    mode: Array


def laplace(
    outcome: Family, Z: Array, flat: int, prior: Prior, signs: Any = None, guess: Any = 0.0
) -> Evidence:
    """Laplace's approximation in one pattern of signs, which is the fit's unless it is given.

    Z is models by n by d. Its first `flat` columns have a flat prior, and the rest `prior`.
    """
    is_gene = np.arange(Z.shape[2]) >= flat

    # 1. Choose the sign pattern, from a rough fit that starts at `guess`.
    rough = rough_fit(outcome, Z, is_gene, guess)
    if signs is None:
        signs = np.where(is_gene & (rough.beta < 0), -1.0, 1.0)

    # 2. Make every sign positive: reversing a column reverses its coefficient.
    Z = Z * signs[:, None, :]
    estimate = rough.beta * signs

    # 3. Climb to the mode in the region where every gene's coefficient is positive.
    if outcome.unknown_variance:
        rss = outcome.deviance(rough.value)
        evidence = with_unknown_variance(outcome.y, Z, is_gene, prior, estimate, rss)
    else:
        psi = partial(log_prior, prior, is_gene)
        start = away_from_zero(prior, is_gene, estimate)
        evidence = at_mode(outcome.likelihood, Z, psi, start)

    return Evidence(evidence.log_marginal, evidence.mode * signs)


def at_mode(likelihood: Likelihood, Z: Array, psi: LogPrior, start: Array) -> Evidence:
    """The log of the integral of exp(g), where g = log-likelihood + log prior psi."""
    d = Z.shape[2]
    fit = newton(likelihood, Z, start=start, tol=1e-5, prior=psi)
    # J is minus the Hessian of g at the mode
    sign, log_det_J = np.linalg.slogdet(fit.information)
    # log m = g(mode) + (d / 2) log(2 pi) - (1 / 2) log det J
    log_m = fit.value + d / 2 * np.log(2 * np.pi) - log_det_J / 2
    # If det J is not positive, the fit has not found a peak.
    return Evidence(np.where(sign > 0, log_m, -np.inf), fit.beta)


def with_unknown_variance(
    y: Array, Z: Array, is_gene: Array, prior: Prior, estimate: Array, rss: Array
) -> Evidence:
    """The Gaussian integral, over theta = beta / sigma and rho = 1 / sigma.

    `estimate` and `rss` are the rough fit's coefficients and residual sum of squares.
    """
    n = len(y)
    flat = np.count_nonzero(~is_gene)
    N = n - flat - 1 + 2 * VAGUE

    # |Z theta - rho y|^2 is least squares with -y as one more column, and a response of zero.
    minus_y = np.tile(-y[:, None], (len(Z), 1, 1))
    design = np.concatenate([Z, minus_y], axis=2)
    likelihood = Gaussian(np.zeros(n))

    def psi(coefficients: Array) -> Array:
        theta, rho = coefficients[:, :-1], coefficients[:, -1:]
        return np.concatenate([log_prior(prior, is_gene, theta), log_rho_factor(N, rho)], axis=2)

    sigma = np.sqrt((rss[:, None] + 2 * VAGUE) / n)
    start = np.hstack([away_from_zero(prior, is_gene, estimate / sigma), 1 / sigma])
    log_integral, mode = at_mode(likelihood, design, psi, start)

    # the factor in front of the integral: 2 eps^eps / (Gamma(eps) (2 pi)^(n / 2))
    log_front = np.log(2) + VAGUE * np.log(VAGUE) - gammaln(VAGUE) - n / 2 * np.log(2 * np.pi)
    theta, rho = mode[:, :-1], mode[:, -1:]
    return Evidence(log_front + log_integral, theta / rho)


def rough_fit(outcome: Family, Z: Array, is_gene: Array, guess: Any) -> Fit:
    """A few Newton steps, under a ridge penalty that does not depend on a gene's units."""
    mean_square = np.einsum("mij,mij->mj", Z, Z) / Z.shape[1]
    ridge = np.where(is_gene, LIGHT_RIDGE * mean_square, 0.0)
    return newton(outcome.likelihood, Z, ridge, guess, tol=0.05)


def away_from_zero(prior: Prior, is_gene: Array, estimate: Array) -> Array:
    """A start that is at least half the prior's mode for each gene, and near a large estimate.

    An estimate of exactly zero, as for a column of zeros, starts at the prior's mode itself.
    """
    moved = np.hypot(np.maximum(estimate, 0), prior.mode / 2)
    start = np.where(estimate == 0, prior.mode, moved)
    return np.where(is_gene, start, estimate)


def log_prior(prior: Prior, is_gene: Array, b: Array) -> Array:
    """Each coefficient's log prior and two derivatives. A non-local prior is confined to b > 0."""
    if prior.local:
        value, first, second = prior.expand(b)
    else:
        value, first, second = prior.expand(np.maximum(b, TINY))
        value = np.where(b > 0, value, -np.inf)
    return np.where(is_gene, [value, first, second], 0.0)  # a flat prior adds nothing


def log_rho_factor(N: float, rho: Array) -> Array:
    """The log of rho^N exp(-eps rho^2) and its two derivatives, confined to rho > 0."""
    positive = rho > 0
    rho = np.maximum(rho, TINY)
    value = np.where(positive, N * np.log(rho) - VAGUE * rho**2, -np.inf)
    first = N / rho - 2 * VAGUE * rho
    second = -N / rho**2 - 2 * VAGUE
    return np.array([value, first, second])


def is_redundant(G: Array) -> Array:
    """From G = Z'Z, which models have a column that is zero or a combination of the others."""
    length = np.sqrt(G.diagonal(axis1=1, axis2=2))
    length = np.where(length > 0, length, 1.0)
    return eigenvalue_below(G / (length[:, :, None] * length[:, None, :]), COLLINEAR)


def log_marginal(
    X: Any,
    y: Any,
    family: str | None = None,
    prior: Any = None,
    modes: str = "one",
    ties: str = "efron",
) -> float:
    r"""The log marginal likelihood of the model with all of X's columns, by Laplace's method.

    It approximates :math:`\log \int e^{\ell(\beta)} \prod_j \pi(\beta_j) \, d\beta`. X is taken as
    given, not scaled, and may have no columns. The intercept has a flat prior of density 1. For a
    Gaussian outcome :math:`\tau` is multiplied by :math:`\sigma^2`, which is inverse-gamma with
    shape 0.001 and scale 0.001 times the variance of y, so that a Bayes factor does not depend on
    the units of y. The result is minus infinity if a column is constant or a combination of the
    others. See :ref:`chapter 12 <ch-marginal>`.

    Parameters
    ----------
    X, y
        The model's genes, samples by genes, and the outcome.
    family : {"gaussian", "logistic", "poisson", "cox"}, optional
        As in `penalized_path`.
    prior : PiMOM, PMOM, PeMOM or NormalPrior
        Required, with its tau given.
    modes : {"one", "all"}
        A non-local posterior has a mode for each pattern of signs. "one" takes the pattern of the
        fit, which is enough for clear effects, loses about log 2 at most for a null gene, and can
        lose more for a nearly collinear pair. "all" sums over every pattern, for up to 12 columns.
    ties : {"efron", "breslow"}
        As in `CoxPH`.

    Notes
    -----
    If the columns separate the classes, the exact integral can be infinite under piMOM's heavy
    tails. The value returned then describes only the neighbourhood of the mode.

    Examples
    --------
    >>> from hdteach import PiMOM, simulate
    >>> data = simulate.sparse(n=200, p=10, random_state=0)
    >>> true, padded = data.X.iloc[:, :5], data.X.iloc[:, :6]
    >>> log_marginal(true, data.y, prior=PiMOM(1)) > log_marginal(padded, data.y, prior=PiMOM(1))
    True
    """
    check_choice("modes", modes, ["one", "all"])
    prior = check_prior(prior)
    has_no_columns = np.ndim(X) == 2 and np.shape(X)[1] == 0
    genes = np.empty(np.shape(X)) if has_no_columns else check_genes(X)
    check_paired(X, y, genes.shape)
    outcome, _, scale = check_family(y, family, ties).standardised()
    n, k = genes.shape
    if k >= n - 1 or (modes == "all" and k > MOST_FOR_ALL_MODES):
        raise ValueError(f"{k} columns are too many for {n} samples and modes={modes!r}.")

    flat = outcome.intercept.shape[1]
    Z = np.hstack([outcome.intercept, centre(genes)[0]])[None]  # a batch of one model
    if is_redundant(Z.mT @ Z)[0]:
        return -np.inf
    signs = None
    if modes == "all" and not prior.local:
        signs = np.array([(1.0,) * flat + xi for xi in product([1.0, -1.0], repeat=k)])
        Z = np.broadcast_to(Z, (len(signs), n, flat + k))
    log_m = logsumexp(laplace(outcome, Z, flat, prior, signs).log_marginal)
    # Back to the units of y: a density of n values, less one for the flat prior of the intercept.
    return float(log_m - (n - flat) * np.log(scale))
