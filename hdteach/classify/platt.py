"""Platt scaling: probabilities from the scores of held-out samples (chapter 2)."""

import numpy as np
from scipy.linalg import helmert
from scipy.special import log_softmax

from hdteach.core.checks import Array
from hdteach.core.likelihoods import Multinomial
from hdteach.core.newton import newton

CHANCE = 2.0  # the likelihood ratio statistic of held-out scores on noise is about this
LEAST_SLOPE = 1e-3  # per standard deviation of the scores, so that their order is always kept


def platt_targets(codes: Array) -> Array:
    """The class indicators, moved a little inwards so that the fit is finite under separation."""
    sizes = np.bincount(codes)
    K = len(sizes)
    n_k = sizes[codes, None]
    return (n_k * np.eye(K)[codes] + 1) / (n_k + K)


def shrinkage_factor(chi2: Array, slope: Array) -> Array:
    """The share of a fitted slope to keep: 1 - 2 / chi^2, or none if the scores show no skill."""
    has_skill = (slope > 0) & (chi2 > CHANCE)
    return np.where(has_skill, 1 - CHANCE / np.maximum(chi2, CHANCE), 0.0)


def platt(scores: Array, codes: Array) -> tuple[Array, Array]:
    """Intercepts a and a slope b > 0, such that P(class k) is proportional to exp(a_k + b s_k).

    `scores` is models by samples by classes. Each model gets its own intercepts and slope.
    """
    models, n, K = scores.shape
    scores = scores - scores.mean(axis=2, keepdims=True)  # only differences between classes matter
    mean = scores.mean(axis=1)
    s = (scores - mean[:, None]).reshape(models, n * K)
    sd = np.where(s.any(axis=1), s.std(axis=1), 1.0)

    # Regress the targets on intercepts that sum to zero, and on the standardised score.
    C = helmert(K).T
    Z = np.empty((models, n * K, K))
    Z[..., :-1] = np.tile(C, (n, 1))
    Z[..., -1] = s / sd[:, None]
    targets = platt_targets(codes)
    fit = newton(Multinomial(targets), Z, tol=1e-6)
    a = fit.beta[:, :-1] @ C.T
    b = fit.beta[:, -1]

    # Shrink towards the model with no score, which gives every sample the class shares.
    chi2 = 2 * (fit.value - targets.sum(axis=0) @ np.log(targets.mean(axis=0)))
    c = shrinkage_factor(chi2, b)[:, None]
    a = c * a + (1 - c) * np.log(np.bincount(codes) / n)
    b = np.maximum(c[:, 0] * b, LEAST_SLOPE) / sd
    return a - b[:, None] * mean, b


def log_loss(scores: Array, codes: Array) -> Array:
    """Minus the log probability of the true classes, summed. scores is (..., samples, classes)."""
    log_pi = log_softmax(scores, axis=-1)
    return -log_pi[..., np.arange(len(codes)), codes].sum(axis=-1)
