"""One penalised fit, for any likelihood and penalty, by Newton steps on the nonzero coefficients.

With g the gradient of loglik / n, a solution satisfies

    g_j = sign(b_j) P'(v_j |b_j|)   if b_j is not zero,        |g_j| <= P'(0)   if it is.

For SCAD and MCP, v_j = mean(w x_j^2) is the curvature of the fit along gene j, which is ncvreg's
adaptive rescaling. For the lasso and the elastic net, v_j = 1.
"""

from enum import Enum
from typing import Any, NamedTuple

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.families import Family
from hdteach.core.likelihoods import Expansion
from hdteach.selection.penalties import Penalty
from hdteach.selection.systems import NewtonSystem, StabilisedSystem, System, WideSystem

MOST_PASSES = 300
MOST_HALVINGS = 40
MOST_ENTERING = 25  # genes that may join in one step, unless a ridge term steadies it
WIDE = 2  # genes for each sample, beyond which the equations are solved in terms of the samples
SLOW = 5  # passes after which a fit may be running away
CYCLING = 60  # passes after which the steps are probably going round in a circle
RUNAWAY = 200  # log odds or log hazards this far apart are on their way to infinity


class Ending(Enum):
    """Why a path can go no further."""

    SATURATED = "is saturated"
    NOT_CONVERGED = "did not converge"
    TOO_LARGE = "has too many genes for a BIC"


class PathEnds(Exception):
    """Raised in place of the next fit, when there is none."""

    def __init__(self, ending: Ending) -> None:
        self.ending = ending


class State(NamedTuple):
    """Everything that depends on the coefficients b."""

    b: Array
    at: Expansion  # the likelihood
    g: Array
    v: Any
    slope: Array  # P'(v |b|)


class Solver:
    """Fits the rows of Zt. Each has its own lambda, which is zero if it is not penalised."""

    def __init__(self, outcome: Family, Zt: Array, penalty: Penalty, lam: Array) -> None:
        self.outcome = outcome
        self.Zt = Zt
        self.penalty = penalty
        self.lam = lam
        self.n = len(outcome)
        self.penalised = lam > 0
        if penalty.concave:
            self.squares = Zt**2 / self.n

    def solve(self, start: Array, tol: float) -> State:
        """Take Newton steps from the start, until no condition fails by more than tol."""
        now = self.evaluate(start)
        for passes in range(MOST_PASSES):
            nonzero = now.b != 0
            # A gene at zero would enter with the sign of its gradient.
            sign = np.sign(np.where(nonzero, now.b, now.g))
            # r = g - s P'(v |b|)
            r = now.g - sign * now.slope
            failure = np.where(nonzero, np.abs(r), np.abs(now.g) - now.slope)
            if failure.max(initial=0) <= tol:
                return now

            A = self.active_set(nonzero, failure, tol)
            system = self.newton_system(now, A, passes)
            step = np.zeros(len(start))
            step[A] = orthant_step(system, r[A], now.b[A], sign[A], self.penalised[A])
            now = self.advance(now, step, sign, r)
            if passes > SLOW and self.runs_away(now):
                raise PathEnds(Ending.SATURATED)
        raise PathEnds(Ending.NOT_CONVERGED)

    def evaluate(self, b: Array) -> State:
        """The likelihood, the gradient g, the curvatures v, and the penalty's slopes."""
        at = self.outcome.likelihood(b @ self.Zt)
        g = self.Zt @ at.gradient / self.n
        v = self.squares @ self.outcome.weights(at.gradient) if self.penalty.concave else 1.0
        return State(b, at, g, v, self.penalty.slope(v * np.abs(b), self.lam))

    def active_set(self, nonzero: Array, failure: Array, tol: float) -> Array:
        """The columns in the fit, and the zero genes whose conditions fail worst."""
        active = nonzero | ~self.penalised
        entering = (~active & (failure > tol)).nonzero()[0]
        if len(entering) > MOST_ENTERING and not self.penalty.strictly_convex:
            entering = entering[np.argsort(-failure[entering])[:MOST_ENTERING]]
        active[entering] = True
        return active.nonzero()[0]

    def newton_system(self, now: State, A: Array, passes: int) -> System:
        """The equations (J - B) d = r for the columns A."""
        Z = self.Zt.take(A, 0).T
        curvature = self.penalty.curvature(now.v * np.abs(now.b), self.lam)[A]
        if self.penalty.strictly_convex and len(A) > WIDE * self.n:
            return WideSystem(Z.T, now.at.information(np.eye(self.n)) / self.n, curvature)
        J = now.at.information(Z) / self.n
        if not self.penalty.concave:  # -B is diagonal and not negative, so it can join J
            return NewtonSystem(J, curvature)
        bending = curvature.nonzero()[0]
        if not bending.size:
            return NewtonSystem(J)
        # B = -P'' times the derivative of v_j b_j, which is b_j dv_j + v_j db_j
        genes = A[bending]
        dv = self.outcome.weights_derivative(now.at, self.squares[genes].T, Z)
        B = np.zeros_like(J)
        B[bending] = now.b[genes, None] * dv
        B[bending, bending] += now.v[genes]
        system = NewtonSystem if passes < CYCLING else StabilisedSystem
        return system(J, B=-curvature[:, None] * B)

    def advance(self, now: State, step: Array, sign: Array, r: Array) -> State:
        """Take the step, halved until its far end pushes back less than half as hard as r."""
        for _ in range(MOST_HALVINGS):
            trial = self.evaluate(now.b + step)
            if step @ (trial.g - sign * trial.slope) >= -abs(step @ r) / 2:
                break
            step = step / 2
        return trial

    def runs_away(self, now: State) -> bool:
        """Whether the linear predictor is on its way to infinity."""
        return not self.outcome.unknown_variance and np.ptp(now.b @ self.Zt) > RUNAWAY


def orthant_step(system: System, r: Array, b: Array, sign: Array, penalised: Array) -> Array:
    """Newton's step from b, in which no penalised coefficient passes through zero."""
    new = b.copy()
    held = np.zeros(len(b), dtype=bool)
    while not held.all():
        # (J - B) d = r, for the coefficients that are still moving
        moving = (~held).nonzero()[0]
        d = np.zeros(len(b))
        d[moving] = system.solve(moving, r[moving])
        crossing = (penalised & (sign * (new + d) < 0)).nonzero()[0]
        if not crossing.size:
            return new + d - b

        # Go only as far as the first coefficient that reaches zero, and hold that one there.
        shares = -new[crossing] / d[crossing]
        share = shares.min()
        first = crossing[shares == share]
        new += share * d
        new[first] = 0
        held[first] = True
        r = (1 - share) * r  # the part of r that is left
    return new - b
