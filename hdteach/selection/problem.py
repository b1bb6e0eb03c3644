"""Following the penalised fit down a grid of lambdas, each fit started from those before."""

import math
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, with_contrast
from hdteach.core.families import Family
from hdteach.selection.design import Design
from hdteach.selection.penalties import Penalty
from hdteach.selection.solver import Ending, PathEnds, Solver

EXACT = 1e-9  # how closely a reported fit meets its optimality conditions, relative to lambda
ROUNDING = 1e-14  # a gradient this small is zero
GRID_SIZE = 100
STRIDE = 0.6  # the ratio of the lambdas that are inserted where a grid jumps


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
        Why the path ended before the last lambda that it was asked for; empty if it did not.
    genes : Index or None
        The names of the columns of `coef`.
    levels : array or None
        The two classes of a logistic model. `coef` is for the second, against the first.
    """

    lambdas: Array
    coef: Array
    intercept: Array
    deviance: Array
    ending: Ending | None
    genes: Any = None
    levels: Any = None

    @property
    def stopped(self) -> str:
        if self.ending is None:
            return ""
        return f"below lambda = {self.lambdas[-1]:.3g} the fit {self.ending.value}"

    def summary(self) -> pd.DataFrame:
        """The coefficients, genes by lambdas. For classes it names the one that was subtracted."""
        table = pd.DataFrame(self.coef.T, self.genes, pd.Index(self.lambdas, name="lambda"))
        return with_contrast(table, self.levels)


class Point(NamedTuple):
    """One fit on a path. b has an entry for each column of the design."""

    lam: float
    b: Array
    loglik: float
    g: Array  # the gradient of loglik / n, for every column


class Problem:
    """An outcome and standardised genes, with the fit that uses the unpenalised columns alone.

    Gene j has the penalty of lambda times factors[j]: 0 leaves it free, and infinity keeps it out.
    The fits are made for the standardised outcome. Lambdas and paths are in the units of y.
    """

    def __init__(
        self, X: Array, outcome: Family, factors: Array | None = None, standardize: bool = True
    ) -> None:
        factors = np.ones(X.shape[1]) if factors is None else factors
        self.ones = outcome.intercept.shape[1]
        self.design = Design(X, self.ones, standardize)
        self.design.leave_out(np.flatnonzero(np.isinf(factors)))
        self.sd = self.design.sd
        self.factors = np.r_[np.zeros(self.ones), np.where(np.isinf(factors), 1.0, factors)]
        self.is_free = self.factors == 0
        self.free = np.flatnonzero(self.is_free)
        self.observed = outcome
        self._start(outcome)

    def fold(self, rows: Array) -> Self:
        """The same problem for some of the samples. It shares the matrix."""
        fold = copy(self)
        fold.design = self.design.fold(rows)
        fold._start(self.observed.take(rows))
        return fold

    def _start(self, outcome: Family) -> None:
        self.outcome, self.location, self.scale = outcome.standardised()
        free = self.free
        Zt = self.design.columns(free)
        b = np.zeros(len(self.factors))
        if len(free) > self.ones:
            b[free] = self.outcome.fit(Zt[self.ones :].T).beta
        else:
            b[free] = self.outcome.null_intercept
        at = self.outcome.likelihood(b[free] @ Zt)
        g = self.design.mean_products(at.gradient)
        penalised = ~self.is_free
        largest = np.max(np.abs(g[penalised]) / self.factors[penalised], initial=0)
        # For the lasso, SCAD and MCP. It is zero if no gene can enter, as when all are constant.
        self.lambda_max = self.scale * largest if largest > ROUNDING else 0.0
        self.null = Point(self.lambda_max, b, float(at.value), g)

    def first_point(self, penalty: Penalty) -> Point:
        """The fit at the smallest lambda that keeps every penalised gene out."""
        return self.null._replace(lam=self.lambda_max / float(penalty.slope(0.0, 1.0)))

    def grid(self, penalty: Penalty) -> Array:
        """Lambdas from that of the first point down, spaced as in glmnet and ncvreg."""
        wide = np.count_nonzero(self.factors) >= len(self.outcome)
        end_if_wide, end_if_tall = (0.05, 1e-3) if penalty.concave else (0.01, 1e-4)
        end = end_if_wide if wide else end_if_tall
        return (self.first_point(penalty).lam or self.scale) * np.geomspace(1, end, GRID_SIZE)

    def next_point(
        self, penalty: Penalty, lam: float, last: Point, start: Array, tol: float
    ) -> Point:
        """The fit at lam, given the last fit of the path and a guess at the coefficients."""
        lams = self.factors * (lam / self.scale)  # each column's own lambda
        entry = penalty.slope(np.zeros(len(lams)), lams)  # a gene enters when |g| passes P'(0)
        # The strong rule sets gene j aside if |g_j(last lambda)| < 2 lambda - last lambda.
        working = (last.b != 0) | (np.abs(last.g) >= entry * (2 - last.lam / lam))
        b = start.copy()
        while True:
            S = working.nonzero()[0]
            solver = Solver(self.outcome, self.design.columns(S), penalty, lams[S])
            fit = solver.solve(b[S], tol * lam / self.scale)
            b[S] = fit.b

            # The rule can be wrong, so check the condition of every gene that it set aside.
            g = self.design.mean_products(fit.at.gradient)
            missed = ~working & (np.abs(g) > entry)
            if not missed.any():
                return Point(lam, b, float(fit.at.value), g)
            working |= missed

    def follow(self, penalty: Penalty, lambdas: Iterable[float], tol: float) -> Iterator[Point]:
        """The fit at each lambda in turn. It raises `PathEnds` if it can go no further."""
        first = self.first_point(penalty)
        before, last = first, first
        for lam in lambdas:
            if lam >= first.lam:
                yield first._replace(lam=lam)
                continue
            if self._saturated(penalty, last):
                raise PathEnds(Ending.SATURATED)
            # The path of a concave penalty can jump, so extending it would be a poor guess.
            start = last.b if penalty.concave else extrapolate(before, last, lam)
            before = last
            last = self.next_point(penalty, lam, last, start, tol)
            yield last

    def without_jumps(self, penalty: Penalty, lambdas: Array) -> Iterator[float]:
        """The lambdas, with more inserted wherever one is less than half of the one before."""
        last = self.first_point(penalty).lam
        for lam in lambdas.tolist():
            while lam < last / 2:
                last *= STRIDE
                yield last
            last = min(last, lam)
            yield lam

    def path(
        self, penalty: Penalty, lambdas: Array, tol: float = EXACT, most: float = np.inf
    ) -> Path:
        """Follow the lambdas until the fit saturates, or would hold more than `most` genes.

        If it reaches none of them, the path is the one fit that came nearest.
        """
        points, nearest = [], self.first_point(penalty)
        asked, penalised = set(lambdas), ~self.is_free
        try:
            for point in self.follow(penalty, self.without_jumps(penalty, lambdas), tol):
                if np.count_nonzero(penalised & (point.b != 0)) > most:
                    raise PathEnds(Ending.TOO_LARGE)
                nearest = point
                if point.lam in asked:
                    points.append(point)
        except PathEnds as end:
            return self.in_units(points or [nearest], end.ending)
        return self.in_units(points)

    def predictor(self, point: Point) -> Array:
        """The linear predictor of every sample, held out or not, in the units of y."""
        S = (point.b != 0).nonzero()[0]
        return self.location + self.scale * self.design.predictor(S, point.b[S])

    def _saturated(self, penalty: Penalty, point: Point) -> bool:
        # A ridge term keeps the fit from using up the data, however many genes it holds.
        size = 0 if penalty.strictly_convex else np.count_nonzero(self.is_free | (point.b != 0))
        return self.outcome.saturated(int(size), point.loglik, self.null.loglik)

    def in_units(self, points: list[Point], ending: Ending | None = None) -> Path:
        """Fits as a `Path`, in the units of the genes and of y."""
        lambdas = np.array([point.lam for point in points])
        B = self.scale * np.array([point.b for point in points])
        coef = B[:, self.ones :] / self.sd
        intercept = np.zeros(len(B))
        if self.ones:
            intercept = self.location + B[:, 0] - coef @ self.design.mean
        deviance = self.outcome.deviance(np.array([point.loglik for point in points]))
        levels = self.outcome.levels
        return Path(lambdas, coef, intercept, self.scale**2 * deviance, ending, levels=levels)


def extrapolate(before: Point, last: Point, lam: float) -> Array:
    """Extend the line through two fits, in log lambda, unless a coefficient would change sign."""
    if before is last:
        return last.b
    ahead = math.log(lam / last.lam) / math.log(last.lam / before.lam)
    guess = last.b + ahead * (last.b - before.b)
    return np.where(guess * last.b > 0, guess, last.b)
