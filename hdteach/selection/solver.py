"""One penalised fit, for any likelihood and penalty, by Newton steps on the nonzero coefficients.

With g the gradient of loglik / n, a solution satisfies

    g_j = sign(b_j) P'(v_j |b_j|)   if b_j is not zero,        |g_j| <= lambda   if it is.

Here v_j = mean(w x_j^2) is the curvature of the fit along gene j. It is 1 for least squares on
standardised genes, and the lasso ignores it. Elsewhere it is ncvreg's adaptive rescaling.
"""

from typing import Any

import numpy as np
from scipy.linalg.lapack import dgesv, dposv, dpotrf

from hdteach.core.checks import Array
from hdteach.core.families import Family
from hdteach.core.likelihoods import Expansion
from hdteach.selection.penalties import Penalty

MOST_ENTERING = 25  # genes that may join in one step
RUNAWAY = 200  # log odds or log hazards this far apart are on their way to infinity


class Solver:
    """Fits the rows of Zt, one lambda after another. The first `free` are not penalised."""

    def __init__(self, outcome: Family, Zt: Array, free: int, penalty: Penalty) -> None:
        self.outcome, self.Zt, self.penalty, self.n = outcome, Zt, penalty, len(outcome)
        self.free = np.arange(len(Zt)) < free
        self.penalised = 1.0 - self.free
        self.squares = Zt**2 / self.n if penalty.concavity else None
        self.tall = 50 < len(Zt) < self.n / 10
        self.J: Array | None = None

    def solve(self, b: Array, lam: float, tol: float) -> tuple[Array, Expansion, str]:
        """From the start b: the fit, the likelihood there, and what went wrong, if anything."""
        at, g, v, slope = self.evaluate(b, lam)
        for count in range(300):
            active = (b != 0) | self.free
            sign = np.sign(np.where(active, b, g)) * self.penalised
            residual = g - sign * slope
            excess = np.where(active, np.abs(residual), sign * residual)
            failing = (excess > tol * lam).nonzero()[0]
            if not failing.size:
                return b, at, ""
            entering = failing[~active[failing]]
            active[entering[(-excess[entering]).argsort()[:MOST_ENTERING]]] = True
            A, step = active.nonzero()[0], np.zeros(len(b))
            J, bend = self.information(at, A, count), self.bend(at, A, b, v, lam)
            aim = downhill if count < 60 or bend is None else stabilised
            step[A] = orthant_step(aim, J, bend, residual[A], b[A], sign[A])

            for _ in range(40):  # halve while the far end of the step pushes back half as hard
                at, g, v, slope = self.evaluate(b + step, lam)
                if step @ (g - sign * slope) >= -abs(step @ residual) / 2:
                    break
                step /= 2
            b = b + step
            if count > 5 and self.outcome.name != "gaussian" and np.ptp(b @ self.Zt) > RUNAWAY:
                return b, at, "is saturated"
        return b, at, "did not converge"

    def evaluate(self, b: Array, lam: float) -> tuple[Expansion, Array, Any, Any]:
        """The likelihood, the gradient g, the curvatures v, and the penalty's slopes."""
        at = self.outcome.likelihood(b @ self.Zt)
        g = self.Zt @ at.gradient / self.n
        if self.squares is None:
            return at, g, None, lam
        v = self.squares @ self.outcome.weights(at.gradient)
        return at, g, v, self.penalty.slope(v * np.abs(b), lam)

    def information(self, at: Expansion, A: Array, count: int) -> Array:
        """J for the genes A. On tall data it is dear and changes slowly, so it is reused."""
        if not self.tall:
            return at.information(self.Zt.take(A, 0).T) * (1 / self.n)
        if self.J is None or count >= 4:
            self.J = at.information(self.Zt.T) / self.n
        return self.J[A][:, A]

    def bend(self, at: Expansion, A: Array, b: Array, v: Any, lam: float) -> Array | None:
        """How fast the penalty's slope falls: the concavity times the derivative of v_j b_j."""
        if self.squares is None:
            return None
        rows = (self.penalty.bends(v * np.abs(b), lam) & ~self.free)[A].nonzero()[0]
        if not rows.size:
            return None
        B, genes = np.zeros((len(A), len(A))), A[rows]
        dv = self.outcome.weights_derivative(at, self.squares[genes].T, self.Zt[A].T)
        B[rows] = b[genes, None] * dv
        B[rows, rows] += v[genes]
        return self.penalty.concavity * B


def orthant_step(
    aim: Any, J: Array, bend: Array | None, residual: Array, b: Array, sign: Array
) -> Array:
    """Newton's step for the matrix J - bend, in which no coefficient passes through zero.

    While the signs are fixed the penalty is smooth. Go towards the Newton point as far as the first
    coefficient that reaches zero, hold that one there, and aim again with the rest.
    """
    J.flat[:: len(J) + 1] = J.diagonal() * (1 + 1e-10) + 1e-100  # duplicated genes make J singular
    step, moving, now = -b, np.arange(len(b)), b  # one that stops moving has the step to zero
    while moving.size:
        d = aim(J, bend, residual)
        crossing = sign * (now + d) < 0
        if not np.count_nonzero(crossing):
            step[moving] = d + (now - b[moving])
            break
        room = np.full(len(d), np.inf)  # the share of d at which each reaches zero
        room[crossing] = -now[crossing] / d[crossing]
        share = room.min()
        go = (room > share).nonzero()[0]
        moving, now, sign = moving[go], (now + share * d)[go], sign[go]
        residual, J = (1 - share) * residual[go], J.take(go, 0).take(go, 1)
        bend = None if bend is None else bend.take(go, 0).take(go, 1)
    return step


def downhill(J: Array, bend: Array | None, residual: Array) -> Array:
    """Solve (J - bend) d = residual. Where that is not convex, less bend keeps d downhill."""
    if bend is not None:
        for share in (1, 0.9, 0.75, 0.5):
            M = J - share * bend
            if not dpotrf(M + M.T)[1]:  # Cholesky's factorisation succeeds
                return dgesv(M, residual)[2]
    _, d, singular = dposv(J.T, residual, lower=True)
    return np.linalg.lstsq(J, residual)[0] if singular else d


def stabilised(J: Array, bend: Array, residual: Array) -> Array:
    """A dearer `downhill`, for when that cycles because rescaling has made bend lopsided.

    It keeps all of bend, and adds enough of J to leave no eigenvalue with a negative real part.
    """
    lowest = 1 - np.linalg.eigvals(np.linalg.lstsq(J, bend)[0]).real.max()
    return np.linalg.lstsq(J - bend + max(-2 * lowest, 0) * J, residual)[0]
