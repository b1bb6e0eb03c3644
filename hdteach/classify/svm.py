"""The linear support vector machine, solved by Newton steps on its optimality conditions."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hdteach.classify.base import Classifier, by_class, check_setting
from hdteach.core.checks import Array, warn
from hdteach.core.folds import class_folds
from hdteach.core.likelihoods import gram
from hdteach.core.linalg import centre, thin_svd
from hdteach.core.tuning import best_row, tune

MOST_PASSES = 200
TOLERANCE = 1e-9  # the gap at which to stop, as a share of the objective
STOP_SHORT = 0.99  # the share of the way to zero that a step may take any factor
COSTS = np.logspace(-1, 2, 7)  # divided by the genes' total variance


class Variables(NamedTuple):
    """The unknowns of the optimality conditions, or a change in them."""

    theta: Array  # (b, w)
    s: Array  # surpluses
    xi: Array  # slacks
    alpha: Array  # multipliers
    nu: Array  # C - alpha


def svm_step(A: Array, D: Array, now: Variables, mu: float) -> Variables:
    """Newton's step towards D theta = A' alpha, alpha s = mu and nu xi = mu."""
    theta, s, xi, alpha, nu = now
    omega = 1 / (s / alpha + xi / nu)
    r = (mu / alpha - s) - (mu / nu - xi)
    # (D + A' Omega A) d_theta = A'(alpha + Omega r) - D theta
    d_theta = np.linalg.solve(D + gram(A, omega), A.T @ (alpha + omega * r) - D @ theta)
    d_alpha = omega * (r - A @ d_theta)
    d_s = (mu - s * d_alpha) / alpha - s
    d_xi = (mu + xi * d_alpha) / nu - xi
    return Variables(d_theta, d_s, d_xi, d_alpha, nu=-d_alpha)


def step_length(now: Variables, step: Variables) -> float:
    """1, or less if the full step would bring any of s, xi, alpha and nu too near to zero."""
    largest_fall = np.max(-np.array(step[1:]) / np.array(now[1:]))  # as a share of the value
    return 1.0 if largest_fall <= STOP_SHORT else STOP_SHORT / largest_fall


def svm_fit(Z: Array, y: Array, C: float) -> Variables:
    """The soft-margin SVM for y = +1 or -1, by an interior-point method."""
    n, k = Z.shape
    A = y[:, None] * np.column_stack([np.ones(n), Z])
    D = np.diag([0.0] + [1.0] * k)  # w is penalised, b is not
    ones = np.ones(n)
    # This start is positive, and has s = A theta + xi - 1 and alpha + nu = C.
    now = Variables(np.zeros(k + 1), s=ones, xi=2 * ones, alpha=ones * C / 2, nu=ones * C / 2)
    for _ in range(MOST_PASSES):
        objective = now.theta @ D @ now.theta / 2 + C * now.xi.sum()
        gap = now.alpha @ now.s + now.nu @ now.xi
        if gap < TOLERANCE * objective:
            return now
        mu = 0.1 * gap / (2 * n)  # a tenth of the average product
        step = svm_step(A, D, now, mu)
        t = step_length(now, step)
        now = Variables(*(value + t * change for value, change in zip(now, step, strict=True)))
    warn(f"The SVM did not converge with C={C:g}. Lower C.", ConvergenceWarning)
    return now


def against_the_rest(Z: Array, codes: Array, C: float) -> tuple[Array, Array]:
    """theta and alpha, with one row for each class, or for two classes a row for the second."""
    K = codes.max() + 1
    classes = [1] if K == 2 else range(K)
    fits = [svm_fit(Z, np.where(codes == k, 1.0, -1.0), C) for k in classes]
    return np.array([fit.theta for fit in fits]), np.array([fit.alpha for fit in fits])


class LinearSVM(Classifier):
    r"""The soft-margin linear support vector machine (:ref:`chapter 2 <ch-classifiers>`).

    Minimises :math:`\tfrac12 \lVert w\rVert^2 + C \sum_i \max(0, 1 - y_i (w^\top x_i + b))`, where
    :math:`y_i` is 1 in the second class and -1 in the first. With more than two classes it fits
    each class against the rest.

    Parameters
    ----------
    C : "auto", None or float
        The cost of violating the margin. What a number means depends on the units of X. "auto" is
        1 over the mean variance of the genes, which is 1 if they are standardised. None tunes it by
        cross-validated error, on a grid that follows the units too.
    cv, random_state
        The folds used for tuning.

    Attributes
    ----------
    coef_, intercept_ : arrays
        :math:`w` and :math:`b`, ``levels_`` by genes. Two classes have one row.
    classes_, levels_
        As in `LDA`.
    C_, tuning_
        The cost used, and if it was tuned, the held-out error of each value.
    alpha_ : array
        The multipliers, one row for each row of ``coef_`` and one column for each sample. They
        are zero, to rounding, except at the support vectors.

    Examples
    --------
    >>> LinearSVM(C=10).fit([[0.0], [1.0], [5.0], [6.0]], [0, 0, 1, 1]).coef_.round(6)
    array([[0.5]])
    """

    def __init__(self, C: float | str | None = "auto", cv: Any = 10, random_state: Any = 0) -> None:
        self.C = C
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Find the hyperplane. `groups` holds each sample's patient."""
        C = check_setting("C", self.C, 0, np.inf, "()")
        X, codes, groups = self._learn(X, y, groups)
        Xc, mean = centre(X)
        U, d, V = thin_svd(Xc)
        Z = U * d  # w lies in the span of the samples, so these coordinates are enough
        total_variance = np.sum(d**2) / len(X) or 1.0
        if C == "auto":
            varying_genes = int(np.count_nonzero(Xc.any(axis=0)))
            C = max(varying_genes, 1) / total_variance
        elif C is None:
            C = self._tune(COSTS / total_variance, X, Z, codes, groups)
        self.C_ = float(C)
        theta, self.alpha_ = against_the_rest(Z, codes, self.C_)
        self.coef_ = theta[:, 1:] @ V.T
        self.intercept_ = theta[:, 0] - self.coef_ @ mean
        return self

    def _tune(self, grid: Array, X: Array, Z: Array, codes: Array, groups: Array | None) -> float:
        def errors(train: Array, test: Array) -> Iterator[int]:
            for C in grid:
                theta, _ = against_the_rest(Z[train], codes[train], C)
                scores = by_class(theta[:, 0] + Z[test] @ theta[:, 1:].T)
                yield int(np.count_nonzero(scores.argmax(axis=1) != codes[test]))

        splits = class_folds(X, codes, self.cv, self.random_state, groups)
        self.tuning_ = tune(pd.Index(grid, name="C"), errors, splits)
        return grid[best_row(self.tuning_)]
