"""The linear equations of one Newton step for a penalised fit."""

import numpy as np
from scipy.linalg.lapack import dgesv, dposv, dpotrf

from hdteach.core.checks import Array

JITTER = 1e-10  # duplicated genes make J singular, so its diagonal is raised by this many parts
SLIGHT = 1e-6  # D for an unpenalised column; it shortens the step a little, and moves no solution
SHARES_OF_B = (1, 0.9, 0.75, 0.5)


class NewtonSystem:
    """(J + diag(ridge) - B) d = r. B is None if no penalty is bending. J is overwritten."""

    def __init__(self, J: Array, ridge: Array | float = 0.0, B: Array | None = None) -> None:
        J.flat[:: len(J) + 1] = J.diagonal() * (1 + JITTER) + (ridge + 1e-100)
        self.J = J
        self.B = B

    def solve(self, moving: Array, r: Array) -> Array:
        """d for the moving coefficients. If J - B is not convex, less of B keeps d downhill."""
        J = block(self.J, moving)
        if self.B is not None:
            B = block(self.B, moving)
            for share in SHARES_OF_B:
                M = J - share * B
                if not dpotrf(M + M.T)[1]:  # Cholesky's factorisation succeeds
                    return dgesv(M, r)[2]
        _, d, singular = dposv(J.T, r, lower=True)
        return np.linalg.lstsq(J, r)[0] if singular else d


class StabilisedSystem(NewtonSystem):
    """A dearer system, for when the steps cycle because rescaling has made B far from symmetric.

    It keeps all of B, and adds enough of J to leave no eigenvalue with a negative real part.
    """

    B: Array

    def solve(self, moving: Array, r: Array) -> Array:
        J, B = block(self.J, moving), block(self.B, moving)
        lowest = 1 - np.linalg.eigvals(np.linalg.lstsq(J, B)[0]).real.max()
        return np.linalg.lstsq(J - B + max(-2 * lowest, 0) * J, r)[0]


class WideSystem:
    """(Z'HZ + D) d = r, for an elastic net with more genes than samples. D is diagonal.

    Woodbury's identity turns it into one equation for each sample.
    """

    def __init__(self, Zt: Array, H: Array, ridge: Array) -> None:
        self.Zt = Zt
        self.H = H
        self.D = np.where(ridge > 0, ridge, SLIGHT)

    def solve(self, moving: Array, r: Array) -> Array:
        """d = D^-1 r - D^-1 Z' (I + H Z D^-1 Z')^-1 H Z D^-1 r, for the moving coefficients."""
        Zt, D = self.Zt[moving], self.D[moving]
        root = Zt / np.sqrt(D)[:, None]
        inner = np.eye(len(self.H)) + self.H @ (root.T @ root)
        u = np.linalg.solve(inner, self.H @ ((r / D) @ Zt))
        return (r - Zt @ u) / D


System = NewtonSystem | WideSystem


def block(M: Array, kept: Array) -> Array:
    """The rows and columns of M that are kept."""
    return M if len(kept) == len(M) else M.take(kept, 0).take(kept, 1)
