"""Choosing s: how different each knockoff can be from its gene."""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotri

from hdteach.core.checks import Array, check_choice

RULES = ["entropy", "sdp", "equi"]
MAX_GENES = 5000
SINGULAR = 1e-10  # a correlation matrix's eigenvalue below this counts as zero

MOST_STEPS = 200  # of Newton's method, which usually needs fewer than 20
ROUNDING = 1e-14  # the relative error of an objective's value
REACH = 0.7  # the share of the way to its bound that an s_j may go in one step
ROUGHLY = 0.5  # a decrement that is small enough for t to be raised
GAP = 3e-6  # the share by which the SDP's sum of s may fall short of the best
LARGEST_T = 1e12  # beyond this the barrier is lost in rounding error


def knockoff_s(Sigma: Any, method: str = "entropy") -> Array:
    r"""A vector s with :math:`0 \preceq \operatorname{diag}(s) \preceq 2\Sigma`.

    A gene and its knockoff have covariance :math:`\Sigma_{jj} - s_j`, so a larger s gives more
    power. A gene that is an exact combination of others gets 0.
    See :ref:`chapter 9 <ch-knockoffs>`.

    Parameters
    ----------
    Sigma : array-like
        A covariance or correlation matrix of at most 5000 genes. The rules below are stated for
        correlations, and s is scaled back by the variances.
    method : {"entropy", "sdp", "equi"}
        "entropy" maximises :math:`\log\det(2\Sigma - S) + \sum_j \log s_j`. "sdp" maximises
        :math:`\sum_j s_j` with :math:`s_j \le 1`, and often sets some to zero. "equi" gives every
        gene :math:`\min(1, 2\lambda_{\min})`, so one close pair weakens them all.

    Examples
    --------
    >>> knockoff_s([[1, 0.8], [0.8, 1]], "equi").round(6)
    array([0.4, 0.4])
    """
    check_choice("method", method, RULES)
    R, variances = _correlations(Sigma)
    s = np.zeros(len(R))
    free, R, smallest = _without_exact_combinations(R)
    if not free.any():
        return s

    start = np.full(len(R), min(smallest, 0.5))  # well inside the feasible set
    if method == "entropy":
        s[free] = maximise(Entropy(R), start, tolerance=ROUNDING)
    elif method == "sdp":
        s[free] = solve_sdp(R, start)
    else:
        s[free] = min(1, 2 * smallest) * (1 - 1e-9)  # rounding must not take it over the edge
    return s * variances


class Entropy:
    """f(s) = log det(2 Sigma - S) + sum log s_j."""

    ceiling = np.inf  # only the matrix constraint limits s from above

    def __init__(self, Sigma: Array) -> None:
        self.Sigma = Sigma

    def value(self, s: Array) -> float:
        """f(s), which is minus infinity where 2 Sigma - S is not positive definite."""
        return log_det(2 * self.Sigma - np.diag(s)) + np.log(s).sum()

    def derivatives(self, s: Array) -> tuple[Array, Array]:
        """The gradient, and the curvature, which is minus the Hessian."""
        D = inverse(2 * self.Sigma - np.diag(s))
        gradient = 1 / s - D.diagonal()
        curvature = D**2 + np.diag(1 / s**2)  # D**2 squares each entry
        return gradient, curvature


class SDPBarrier(Entropy):
    """f_t(s) = f(s) + t sum s_j + sum log(1 - s_j)."""

    ceiling = 1.0

    def __init__(self, Sigma: Array, t: float) -> None:
        self.Sigma = Sigma
        self.t = t

    def value(self, s: Array) -> float:
        return super().value(s) + self.t * s.sum() + np.log(1 - s).sum()

    def derivatives(self, s: Array) -> tuple[Array, Array]:
        gradient, curvature = super().derivatives(s)
        gradient += self.t - 1 / (1 - s)
        curvature += np.diag(1 / (1 - s) ** 2)
        return gradient, curvature


def newton_step(f: Entropy, s: Array) -> tuple[Array, float]:
    """The step to the top of the quadratic expansion of f at s, and its decrement."""
    g, H = f.derivatives(s)
    # f(s + step) is about f(s) + g' step - step' H step / 2, largest at step = H^-1 g.
    step = np.linalg.solve(H, g)
    decrement = float(g @ step)  # twice the gain that the expansion predicts
    return step, decrement


def line_search(f: Entropy, s: Array, step: Array) -> Array:
    """s plus as much of the step as is feasible and does not lower f."""
    # Stop well short of the bounds on each s_j.
    room = np.where(step < 0, s, f.ceiling - s)
    share = np.max(np.abs(step) / room)
    if share > REACH:
        step = step * REACH / share

    # Halve the step while it lowers f by more than rounding error.
    before = f.value(s)
    while f.value(s + step) < before - ROUNDING * abs(before):
        step = step / 2
    return s + step


def maximise(f: Entropy, s: Array, tolerance: float) -> Array:
    """Take Newton steps from s, until the next has a decrement below the tolerance."""
    step, decrement = newton_step(f, s)
    for _ in range(MOST_STEPS):
        s = line_search(f, s, step)
        step, decrement = newton_step(f, s)
        if decrement < tolerance:
            break
    return s


def solve_sdp(Sigma: Array, s: Array) -> Array:
    """Follow the maximiser of f_t from s, as t grows and the barrier fades."""
    d = len(s)
    t = 10.0
    while True:
        s = maximise(SDPBarrier(Sigma, t), s, tolerance=ROUGHLY)
        # The sum of s is within about 3 d / t of the best. Find the t that is enough.
        enough = min(3 * d / (GAP * s.sum()), LARGEST_T)
        if t >= enough:
            return s
        t = min(10 * t, 1.01 * enough)  # the 1% allows for the sum to change


def log_det(A: Array) -> float:
    """The log determinant of a symmetric matrix; minus infinity unless it is positive definite."""
    L, failed = dpotrf(A.T, lower=True)  # Cholesky's A = L L'
    return -np.inf if failed else 2 * np.log(L.diagonal()).sum()


def inverse(A: Array) -> Array:
    """The inverse of a positive definite matrix, from Cholesky's factor."""
    L, _ = dpotrf(A.T, lower=True)
    lower, _ = dpotri(L, lower=True, overwrite_c=True)
    whole = lower + lower.T
    np.fill_diagonal(whole, lower.diagonal())
    return whole


def _without_exact_combinations(R: Array) -> tuple[Array, Array, float]:
    """The genes that no others determine, their covariance given the rest, its least eigenvalue."""
    smallest = np.linalg.eigvalsh(R)[0]
    if smallest < -1e-8:
        raise ValueError(f"Sigma is not a covariance matrix: it has an eigenvalue {smallest:.2g}.")
    if smallest >= SINGULAR:
        return np.ones(len(R), dtype=bool), R, smallest
    values, vectors = np.linalg.eigh(R)
    free = np.sum(vectors[:, values < SINGULAR] ** 2, axis=1) < 1e-12
    across = R[np.ix_(free, ~free)]
    tied_inverse = np.linalg.pinv(R[np.ix_(~free, ~free)], SINGULAR, hermitian=True)
    given = R[np.ix_(free, free)] - across @ tied_inverse @ across.T
    return free, given, np.linalg.eigvalsh(given).min(initial=np.inf)


def _correlations(Sigma: Any) -> tuple[Array, Array]:
    S = np.asarray(Sigma, dtype=float)
    if S.ndim != 2 or S.shape[0] != S.shape[1] or not 0 < len(S) <= MAX_GENES:
        raise ValueError(f"Sigma must be square, for at most {MAX_GENES} genes; it is {S.shape}.")
    variances = S.diagonal()
    if not np.isfinite(S).all() or variances.min() < 0:
        raise ValueError("Sigma must be finite, with no negative variance.")
    sd = np.sqrt(np.where(variances > 0, variances, 1))
    R = S / np.outer(sd, sd)
    if np.abs(R - R.T).max() > 1e-8:
        raise ValueError("Sigma must be symmetric.")
    return R, variances
