"""Marginal likelihoods by Laplace's approximation, for a batch of models."""

from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln, logsumexp

from hdteach.bayes.priors import Prior, check_prior
from hdteach.core.checks import Array, check_choice, check_genes, check_paired
from hdteach.core.families import Family, check_family
from hdteach.core.likelihoods import Gaussian, gram
from hdteach.core.linalg import centre, eigenvalue_below
from hdteach.core.newton import newton

VAGUE = 1e-3  # the shape and the scale of the inverse-gamma prior on a Gaussian variance
LIGHT_RIDGE = 0.01  # on standardised genes; it only picks the signs and the starting point


class Evidence(NamedTuple):
    """For each model: its log marginal likelihood, and the posterior mode of its coefficients."""

    log_marginal: Array
    mode: Array


def laplace(
    outcome: Family,
    Z: Array,
    flat: int,
    prior: Prior,
    signs: Any = None,
    guess: Any = 0.0,
    blank: Any = False,
) -> Evidence:
    """Z is models by n by k. Its first `flat` columns have a flat prior, and the rest `prior`.

    A non-local posterior has a mode for each pattern of signs. This takes the pattern of a ridge
    fit, unless `signs` are given; a `guess` at the coefficients shortens that fit. A model with a
    redundant column gets minus infinity. `blank` marks columns of zeros that only pad a model to k.
    """
    n, k = Z.shape[1:]
    genes, G = np.arange(k) >= flat, gram(Z, np.full(n, 1 / n))
    ridge = LIGHT_RIDGE * G.diagonal(axis1=1, axis2=2) * genes
    rough = newton(outcome.likelihood, Z, ridge, guess, tol=0.05)
    sign = np.where(genes & (rough.beta < 0), -1.0, 1.0) if signs is None else signs
    # Turning the columns round makes every gene's coefficient positive.
    Zs, start, unit = Z * sign[:, None, :], rough.beta * sign, np.ones((len(Z), 1))
    if outcome.name == "gaussian":
        unit = np.sqrt((2 * VAGUE - 2 * rough.value[:, None]) / n)  # an estimate of sigma
    start = np.where(genes, np.hypot(np.maximum(start, 0) / unit, prior.mode / 2), start / unit)
    start = np.where(blank, prior.mode, start)

    if outcome.name == "gaussian":
        value, mode = _with_unknown_variance(outcome.y, Zs, genes, prior, start, unit)
    else:
        value, mode = _at_mode(outcome.likelihood, Zs, _log_prior(prior, genes), start)
    value -= np.sum(blank * _prior_alone(prior), axis=-1)
    return Evidence(np.where(_redundant(G, blank), -np.inf, value), mode * sign)


def _at_mode(likelihood: Any, Z: Array, log_prior: Any, start: Array) -> tuple[Array, Array]:
    """log integral = log(likelihood * prior) at the mode + (k log(2 pi) - log det H) / 2."""
    fit = newton(likelihood, Z, start=start, tol=1e-5, prior=log_prior)
    sign, log_det = np.linalg.slogdet(fit.information)
    value = fit.value + (Z.shape[2] * np.log(2 * np.pi) - log_det) / 2
    return np.where(sign > 0, value, -np.inf), fit.beta


def _prior_alone(prior: Prior) -> float:
    """What a blank column adds: the log of Laplace's approximation to the prior at one mode."""
    value, _, second = prior.expand(np.array(prior.mode))
    return float(value + np.log(2 * np.pi / -second) / 2)


def _log_prior(prior: Prior, genes: Array) -> Any:
    """The log prior of each coefficient and its two derivatives, confined to b > 0 if non-local."""

    def expand(b: Array) -> Array:
        terms = np.array(prior.expand(b if prior.local else np.maximum(b, 1e-20))) * genes
        if not prior.local:
            terms[0, (b <= 0) & genes] = -np.inf
        return terms

    return expand


def _with_unknown_variance(
    y: Array, Z: Array, genes: Array, prior: Prior, start: Array, sigma: Array
) -> tuple[Array, Array]:
    """Integrate over sigma too. The prior is on theta = beta / sigma.

    With rho = 1 / sigma the log-likelihood is n log(rho) - |Z theta - rho y|^2 / 2, so -y is one
    more column. The other powers of rho come from the prior of sigma^2 and the change of variables.
    """
    power, on_genes = (
        len(y) - np.sum(~genes) + 2 * VAGUE - 1,
        _log_prior(prior, np.r_[genes, False]),
    )

    def log_prior(b: Array) -> Array:
        terms, rho = on_genes(b), np.maximum(b[:, -1], 1e-100)
        value = np.where(b[:, -1] > 0, power * np.log(rho) - VAGUE * rho**2, -np.inf)
        terms[:, :, -1] = value, power / rho - 2 * VAGUE * rho, -power / rho**2 - 2 * VAGUE
        return terms

    Z = np.concatenate([Z, np.broadcast_to(-y[:, None], (len(Z), len(y), 1))], axis=2)
    value, mode = _at_mode(Gaussian(0 * y), Z, log_prior, np.hstack([start, 1 / sigma]))
    constant = np.log(2) + VAGUE * np.log(VAGUE) - gammaln(VAGUE) - len(y) * np.log(2 * np.pi) / 2
    return value + constant, mode[:, :-1] / mode[:, -1:]


def _redundant(G: Array, blank: Any) -> Array:
    """From G = Z'Z / n, which models have a column, not blank, that the others can make."""
    G = G + np.eye(G.shape[1]) * np.expand_dims(blank, -1)
    size = np.sqrt(G.diagonal(axis1=1, axis2=2)) + 1e-100
    return eigenvalue_below(G / (size[:, None] * size[..., None]), 1e-10)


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
    Gaussian outcome :math:`\tau` is multiplied by :math:`\sigma^2`, which is inverse-gamma(0.001,
    0.001). The result is minus infinity if a column is constant or a combination of the others. See
    :ref:`chapter 12 <ch-marginal>`.

    Parameters
    ----------
    X, y
        The model's genes, samples by genes, and the outcome.
    family : {"gaussian", "logistic", "cox"}, optional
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
    empty = np.ndim(X) == 2 and not np.shape(X)[1]
    values = np.empty(np.shape(X)) if empty else check_genes(X)
    check_paired(X, y, values.shape)
    outcome, prior, k = check_family(y, family, ties), check_prior(prior), values.shape[1]
    if k >= len(values) - 1 or (modes == "all" and k > 12):
        raise ValueError(f"{k} columns are too many for {len(values)} samples and modes={modes!r}.")
    if outcome.name == "gaussian":  # the flat intercept absorbs any centring
        outcome = replace(outcome, y=outcome.y - outcome.y.mean())
    Z, flat = np.hstack([outcome.intercept, centre(values)[0]]), outcome.intercept.shape[1]
    if modes == "one" or prior.local:
        return float(laplace(outcome, Z[None], flat, prior).log_marginal[0])
    signs = np.array([(1,) * flat + pattern for pattern in product([1.0, -1.0], repeat=k)])
    each = laplace(outcome, np.broadcast_to(Z, (len(signs), *Z.shape)), flat, prior, signs)
    return float(logsumexp(each.log_marginal))
