"""The three steps of the knockoff filter: make the copies, compare, and choose a threshold."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_choice, check_genes, check_paired, check_range
from hdteach.core.families import Family, check_family
from hdteach.core.linalg import centre, spread
from hdteach.core.random import own_stream
from hdteach.selection.knockoff_s import knockoff_s
from hdteach.selection.path import Problem
from hdteach.selection.penalties import make_penalty
from hdteach.selection.screening import importance

LASSO_LEVEL = 0.05  # the statistic's lambda, as a share of the one that selects nothing


class Sampler:
    """Draws K = X (I - Sigma^-1 S) + U C, where C'C = 2S - S Sigma^-1 S and Sigma = X'X.

    X is first centred, and its columns scaled to unit length.
    """

    def __init__(self, X: Array, s: str = "entropy", construction: str = "fixed") -> None:
        check_choice("construction", construction, ["fixed", "second-order"])
        (n, d), self.fixed = X.shape, construction == "fixed"
        needed = 2 * d + 1 if self.fixed else d + 2
        if n < needed:
            raise ValueError(
                f"These knockoffs for {d} genes need at least {needed} samples, and there are {n}. "
                "Screen the genes on other samples first, as CRKnockoff does."
            )
        Xc, self.mean = centre(X)
        self.length = spread(Xc) * np.sqrt(n)
        self.X = Xc / self.length
        Sigma = self.X.T @ self.X
        self.s = knockoff_s(Sigma, s)
        A = np.linalg.pinv(Sigma, 1e-10, hermitian=True) * self.s  # Sigma^-1 S
        self.centre = self.X - self.X @ A
        values, vectors = np.linalg.eigh(2 * np.diag(self.s) - self.s[:, None] * A)
        self.C = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T * (self.s > 0)

    def draw(self, rng: np.random.Generator) -> Array:
        n, d = self.X.shape
        U = rng.standard_normal((n, d)) / np.sqrt(n - 1)
        if self.fixed:  # make U orthonormal, and orthogonal to the constant and to X
            Q, R = np.linalg.qr(np.column_stack([np.ones(n), self.X, U]))
            U = (Q * np.sign(R.diagonal()))[:, -d:]  # these signs make U uniformly distributed
        return self.centre + U @ self.C


def make_knockoffs(
    X: Any, s: str = "entropy", construction: str = "fixed", random_state: Any = None
) -> Any:
    r"""Fake genes that are correlated like the real ones (:ref:`chapter 9 <ch-knockoffs>`).

    After centring, :math:`K^\top K = X^\top X` and :math:`X^\top K = X^\top X -
    \operatorname{diag}(s)`. The outcome is never used.

    Parameters
    ----------
    X
        Samples by :math:`d` genes.
    s : {"entropy", "sdp", "equi"}
        See `knockoff_s`.
    construction : {"fixed", "second-order"}
        "fixed" meets the equations exactly, and needs :math:`n \ge 2d + 1`. "second-order" meets
        them on average, by treating the sample covariance as the true one.
    random_state
        The knockoffs are random. Fix the seed before you look at a result.

    Returns
    -------
    array or DataFrame
        Like X, and on its scale.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(20, 3))
    >>> np.allclose(np.cov(make_knockoffs(X).T), np.cov(X.T))
    True
    """
    sampler = Sampler(check_genes(X), s, construction)
    K = sampler.mean + sampler.length * sampler.draw(own_stream(random_state))
    return pd.DataFrame(K, X.index, X.columns) if isinstance(X, pd.DataFrame) else K


def contrast(
    X: Array, K: Array, outcome: Family, statistic: str, rng: np.random.Generator
) -> Array:
    """W: each gene's importance minus its knockoff's, from a fit that cannot tell them apart."""
    d = X.shape[1]
    swap = rng.uniform(size=d) < 0.5  # so that no tie or rounding error can favour the real gene
    both = np.hstack([np.where(swap, K, X), np.where(swap, X, K)])
    if statistic == "lasso":
        problem = Problem(both, outcome)
        lambdas = problem.lambda_max * np.geomspace(1, LASSO_LEVEL, 8)
        size = np.abs(problem.path(make_penalty("lasso"), lambdas).coef[-1]) * problem.sd
    else:
        size = importance(both, outcome, statistic)
    W = np.where(swap, -1, 1) * (size[:d] - size[d:])
    differs = np.abs(X - K).max(axis=0) > 1e-7 * np.ptp(X, axis=0)
    return np.where(differs, W, 0.0)  # a knockoff with s = 0 is its gene, and neither can win


def knockoff_statistics(
    X: Any, K: Any, y: Any, statistic: str = "lasso", random_state: Any = None
) -> Array:
    r"""How far each gene beats its knockoff (:ref:`chapter 9 <ch-knockoffs>`).

    Parameters
    ----------
    X, K, y
        The genes, their knockoffs in the same order, and an outcome of any family.
    statistic : str
        "lasso" is :math:`W_j = |b_j| - |b_{j+d}|` from the family's lasso on :math:`[X, K]`, at a
        twentieth of the largest penalty. A method of `screening_scores` gives a marginal statistic.
    random_state
        The pairs are swapped at random before the fit, and back after it.

    Returns
    -------
    array
        W, for `knockoff_threshold`. A large positive entry is evidence that its gene matters.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> int(knockoff_statistics(X, make_knockoffs(X), X[:, 1]).argmax())
    1
    """
    real, fake = check_genes(X), check_genes(K)
    check_paired(X, y, real.shape)
    if real.shape != fake.shape:
        raise ValueError(f"X has shape {real.shape}, but K has shape {fake.shape}.")
    if isinstance(X, pd.DataFrame) and isinstance(K, pd.DataFrame):
        for ours, theirs in zip(X.axes, K.axes, strict=True):
            if not ours.equals(theirs) and ours.isin(theirs).all():
                raise ValueError("K is in another order than X; use K.loc[X.index, X.columns].")
    rng = own_stream(random_state)
    return contrast(real, fake, check_family(y, None), statistic, rng)


def tail_counts(W: Array) -> tuple[Array, Array, Array]:
    """Each nonzero |W| as a threshold t, increasing, with #{W >= t} and #{W <= -t}."""
    t, ordered = np.unique(np.abs(W[W != 0])), np.sort(W)
    return t, len(W) - np.searchsorted(ordered, t), np.searchsorted(ordered, -t, "right")


def knockoff_threshold(W: Any, fdr: float, plus: bool = True) -> float:
    r"""The threshold T for selecting :math:`\{j : W_j \ge T\}` (:ref:`chapter 9 <ch-knockoffs>`).

    It is the smallest :math:`t` among the nonzero :math:`|W_j|` at which
    :math:`(1 + \#\{W_j \le -t\}) / \max(1, \#\{W_j \ge t\})` is at most `fdr`, and infinite if
    there is none. ``plus=False`` drops the 1, and with it the control of the false discovery rate.
    `W` holds one statistic for each gene, as from `knockoff_statistics`.

    Examples
    --------
    >>> knockoff_threshold([5, 4, 3, 2, -1, 0], fdr=0.25), knockoff_threshold([5, 4], fdr=0.25)
    (2.0, inf)
    """
    W, fdr = np.asarray(W, dtype=float), check_range("fdr", fdr, 0, 1, "(]")
    if W.ndim != 1 or not np.isfinite(W).all():
        raise ValueError("W must be one finite number per gene.")
    t, above, below = tail_counts(W)
    return float(t[(plus + below) / np.maximum(above, 1) <= fdr].min(initial=np.inf))


def e_values(W: Array, level: float) -> Array:
    """Evidence against each null, on a scale where the nulls' expected total is at most d.

    The threshold is that of knockoff+ at `level`, or else the first at which too few genes are
    left for it ever to be met (Ren and Barber).
    """
    t, above, below = tail_counts(W)
    T = t[((1 + below) / np.maximum(above, 1) <= level) | (above < 1 / level)].min(initial=np.inf)
    return len(W) * (W >= T) / (1 + np.sum(W <= -T))


def e_bh(e: Array, fdr: float) -> Array:
    """Select the k largest e-values, for the largest k at which each is at least d / (fdr k)."""
    d, descending = len(e), np.sort(e)[::-1].astype(float)
    enough = descending * np.arange(1, d + 1) * fdr >= d * (1 - 1e-12)
    return e >= descending[enough].min(initial=np.inf)
