"""The penalised fit at every lambda of a decreasing grid, each started from those before."""

import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_genes, check_paired, gene_names
from hdteach.core.families import Family, check_family
from hdteach.core.likelihoods import Expansion
from hdteach.core.linalg import centre, spread
from hdteach.core.newton import newton
from hdteach.core.per_gene import gene_products
from hdteach.selection.penalties import Penalty, make_penalty
from hdteach.selection.solver import Solver

EXACT = 1e-9  # how closely a reported fit meets its optimality conditions, relative to lambda
LEG = 3  # lambdas that are fitted between two checks of all the genes


@dataclass(frozen=True, eq=False)
class Path:
    """A fit at each lambda, from `~hdteach.penalized_path` (:ref:`chapter 7 <ch-penalties>`).

    Attributes
    ----------
    lambdas, intercept, deviance : arrays
        One entry for each lambda that was reached, largest first.
    coef : array
        Lambdas by genes, on the genes' own scale.
    stopped : str
        Why the path ended before the last lambda; empty if it did not.
    genes : Index or None
        The names of the columns of `coef`.
    """

    lambdas: Array
    coef: Array
    intercept: Array
    deviance: Array
    stopped: str
    genes: Any = None

    def summary(self) -> pd.DataFrame:
        """The coefficients, genes by lambdas."""
        return pd.DataFrame(self.coef.T, self.genes, pd.Index(self.lambdas, name="lambda"))


class Point(NamedTuple):
    """One fit on a path, in standardised units, and what went wrong with it, if anything."""

    lam: float
    b: Array
    at: Expansion
    trouble: str


class Problem:
    """Centred and scaled columns, with the fit that uses the unpenalised ones alone."""

    def __init__(
        self, X: Array, outcome: Family, free: Array | None = None, standardize: bool = True
    ) -> None:
        free = np.zeros(X.shape[1], dtype=bool) if free is None else free
        self.outcome, self.order = outcome, np.argsort(~free, kind="stable")
        self.ones = outcome.intercept.shape[1]
        self.free = self.ones + int(free.sum())
        # One row for each column of the model: the intercept, the covariates, then the genes.
        self.Zt = np.empty((self.ones + X.shape[1], len(X)))
        self.Zt[: self.ones] = 1
        Xc, self.mean = centre(X[:, self.order] if free.any() else X, out=self.Zt[self.ones :].T)
        self.sd = spread(Xc) if standardize else np.ones(X.shape[1])
        Xc *= 1 / self.sd
        self.size = 1.0 if standardize else spread(self.Zt.T)  # each row's root mean square

        self.start = np.zeros(len(self.Zt))
        self.start[: self.free] = newton(outcome.likelihood, self.Zt[: self.free].T).beta
        self.null = outcome.likelihood(self.start[: self.free] @ self.Zt[: self.free])
        self.g = self.Zt @ self.null.gradient / len(X)
        self.lambda_max = max(np.abs(self.g[self.free :]).max(initial=0), 1e-100)

    def grid(self, penalty: Penalty) -> Array:
        """100 values from the smallest lambda that keeps every gene out, as glmnet and ncvreg."""
        wide = len(self.Zt) - self.free >= len(self.outcome)
        end = (0.05 if wide else 1e-3) if penalty.concavity else (0.01 if wide else 1e-4)
        return self.lambda_max * np.geomspace(1, end, 100)

    def path(self, penalty: Penalty, lambdas: Array, tol: float = EXACT, most: Any = None) -> Path:
        """Follow the lambdas until the fit saturates, or would hold more than `most` genes."""
        fits: list[tuple[float, Array, float]] = []
        last = [(self.lambda_max, self.start, self.outcome.deviance(self.null.value))]
        stopped, asked = "", set(lambdas)
        for lam, b, at, trouble in self._follow(penalty, lambdas, tol):
            if trouble:
                stopped = f"the fit at lambda = {lam:.3g} {trouble}"
            elif most is not None and np.count_nonzero(b[self.free :]) > most:
                stopped = f"the fit at lambda = {lam:.3g} has more than {most} genes"
            else:
                if self._saturated(b, at):
                    stopped = f"the fit at lambda = {lam:.3g} is saturated"
                last = [(lam, b, self.outcome.deviance(at.value))]
                fits += last * (lam in asked)
            if stopped:
                break
        reached, B, deviances = map(np.array, zip(*(fits or last), strict=True))
        coef = B[:, self.ones :] / self.sd
        intercept = B[:, 0] - coef @ self.mean if self.ones else np.zeros(len(B))
        if self.free > self.ones:
            coef = coef[:, np.argsort(self.order)]
        return Path(reached, coef, intercept, deviances, stopped * int(reached[-1] != lambdas[-1]))

    def _follow(self, penalty: Penalty, lambdas: Array, tol: float) -> Iterator[Point]:
        ahead = list(_without_jumps(lambdas, self.lambda_max))
        known = [Point(self.lambda_max, self.start, self.null, "")] * 2  # the last two fits
        # Checking every gene is limited by reading the matrix, so read it in single precision.
        rough, n = self.Zt.astype(np.float32), len(self.outcome)
        doubt = 1e-4 * self.size / np.sqrt(n)  # times |gradient|, well above its error
        g, needed = np.abs(self.g), np.arange(len(self.g)) < self.free
        while ahead:
            leg = [lam for lam in ahead[:LEG] if lam > 0.7 * ahead[0]]
            # The strong rule guesses which genes can matter. Any it misses are added below.
            working = needed | (known[1].b != 0) | (g > leg[-1] - abs(known[1].lam - leg[0]))
            S = working.nonzero()[0]
            points = list(self._leg(S, known, leg, penalty, tol))
            R = np.array([point.at.gradient for point in points])
            sizes = np.abs(gene_products((R / n).astype(np.float32), rough))
            for point, g, error in zip(points, sizes, np.linalg.norm(R, axis=1), strict=True):
                wanted = working | (g > np.float32(point.lam - doubt * error))
                if np.count_nonzero(wanted) > len(S) and not point.trouble:
                    known, needed = [point, point], wanted
                    break
                known, ahead = [known[1], point], ahead[1:]
                yield point
            else:
                needed[self.free :] = False

    def _leg(
        self, S: Array, known: list[Point], lambdas: list[float], penalty: Penalty, tol: float
    ) -> Iterator[Point]:
        """The fits at a few lambdas on the columns S alone, each started from the two before."""
        solver = Solver(self.outcome, self.Zt.take(S, 0), self.free, penalty)
        (far, before), (near, b) = (
            (min(point.lam, self.lambda_max), point.b[S]) for point in known
        )
        for lam in lambdas:
            start = b
            if lam < near < far and not penalty.concavity:  # a concave penalty's path can jump
                guess = b + (b - before) * (math.log(lam / near) / math.log(near / far))
                start = np.where(guess * b > 0, guess, b)
            far, before, near = near, b, min(lam, self.lambda_max)
            b, at, trouble = solver.solve(start, lam, tol)
            whole = np.zeros(len(self.Zt))
            whole[S] = b
            yield Point(lam, whole, at, trouble)
            if trouble or self._saturated(b, at):
                break

    def _saturated(self, b: Array, at: Expansion) -> bool:
        if self.outcome.name == "gaussian":  # a small residual alone may just be a good model
            return bool(np.count_nonzero(b[self.free :]) + self.free >= len(self.outcome))
        deviance = self.outcome.deviance
        return bool(deviance(at.value) < 0.01 * deviance(self.null.value))


def _without_jumps(lambdas: Array, last: float) -> Iterator[float]:
    """The lambdas, with stepping stones wherever one is less than half of the one before."""
    for lam in lambdas:
        while lam < last / 2:
            last *= 0.6
            yield last
        last = min(last, lam)
        yield lam


def check_lambdas(lambdas: Any) -> Array:
    """Positive penalties, largest first."""
    values = np.unique(np.asarray(lambdas, dtype=float))[::-1]
    if not values.size or not np.all(np.isfinite(values) & (values > 0)):
        raise ValueError(f"Each lambda must be a positive number; got {lambdas!r}.")
    return values


def penalized_path(
    X: Any,
    y: Any,
    family: str | None = None,
    penalty: str = "lasso",
    lambdas: Any = None,
    gamma: float | None = None,
    standardize: bool = True,
    ties: str = "efron",
) -> Path:
    r"""Lasso, SCAD or MCP coefficients along a grid of penalties (:ref:`chapter 7 <ch-penalties>`).

    It minimises :math:`-\ell/n + \sum_j P_\lambda(|b_j|)` for standardised genes, with an
    unpenalised intercept, so :math:`\lambda` is on glmnet's scale. For logistic and Cox outcomes,
    SCAD and MCP are rescaled by each gene's curvature, as in ncvreg.

    Parameters
    ----------
    X, y
        Samples by genes, and an outcome: numbers, two classes, or `surv`.
    family : {"gaussian", "logistic", "cox"}, optional
        By default Cox for a survival outcome, logistic for two values, and otherwise Gaussian.
    penalty : {"lasso", "scad", "mcp"}
        The slope :math:`P'_\lambda(t)` is :math:`\lambda`; the lesser of that and
        :math:`(\gamma\lambda - t)_+/(\gamma - 1)`; or :math:`(\lambda - t/\gamma)_+`.
    lambdas : array-like, optional
        They are taken largest first. By default, 100 values down from the one that selects nothing.
    gamma : float, optional
        Where the penalty levels off, in units of :math:`\lambda`: 3.7 for SCAD and 3 for MCP.
    standardize : bool
        False penalises the genes on their own scale.
    ties : {"efron", "breslow"}
        How a Cox likelihood treats tied event times.

    Returns
    -------
    Path
        It ends early once the fit saturates: under 1% of the deviance is left, or for least
        squares there are as many coefficients as samples. ``stopped`` then says so, and so does a
        warning if you gave the lambdas. Close to saturation, rescaled SCAD and MCP can fail to
        converge, which ends the path in the same way.

    Examples
    --------
    >>> penalized_path([[-1], [1], [-1], [1]], [-4, 2, -2, 4], lambdas=[4, 1]).coef.round(6)
    array([[0.],
           [2.]])
    """
    values, shape = check_genes(X), make_penalty(penalty, gamma)
    check_paired(X, y, values.shape)
    problem = Problem(values, check_family(y, family, ties), standardize=standardize)
    path = problem.path(shape, problem.grid(shape) if lambdas is None else check_lambdas(lambdas))
    if path.stopped and lambdas is not None:
        warnings.warn(f"The path stopped early: {path.stopped}.", stacklevel=2)
    return replace(path, genes=gene_names(X, values.shape[1]))
