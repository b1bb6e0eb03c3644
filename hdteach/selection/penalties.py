"""The penalties P(t) on the size t = |b| of a coefficient, one class for each."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from hdteach.core.checks import Array, check_choice, check_range


class Penalty:
    """What the solver asks of a penalty. lam may hold one lambda for each entry of t."""

    concave = False  # whether the slope falls, so that the objective can have several minima
    strictly_convex = False  # whether the fit is unique even with more genes than samples

    def value(self, t: Any, lam: Any) -> Array:
        """P(t), for t >= 0."""
        raise NotImplementedError

    def slope(self, t: Any, lam: Any) -> Array:
        """P'(t), for t >= 0."""
        raise NotImplementedError

    def curvature(self, t: Any, lam: Any) -> Array:
        """P''(t), for t >= 0."""
        raise NotImplementedError

    def threshold(self, z: Any, lam: Any) -> Array:
        """T(z): the b that minimises (z - b)^2 / 2 + P(|b|)."""
        raise NotImplementedError


def soft(z: Any, lam: Any) -> Array:
    """Move z towards zero by lam, and stop at zero."""
    return np.sign(z) * np.maximum(np.abs(z) - lam, 0)


class Lasso(Penalty):
    """The slope is lambda throughout."""

    def value(self, t: Any, lam: Any) -> Array:
        return lam * t

    def slope(self, t: Any, lam: Any) -> Array:
        return np.full(np.shape(t), lam, dtype=float)

    def curvature(self, t: Any, lam: Any) -> Array:
        return np.zeros(np.shape(t))

    def threshold(self, z: Any, lam: Any) -> Array:
        return soft(z, lam)


@dataclass(frozen=True)
class ElasticNet(Penalty):
    """A share alpha of the lasso, and 1 - alpha of a ridge penalty."""

    alpha: float
    strictly_convex = True

    def value(self, t: Any, lam: Any) -> Array:
        return lam * (self.alpha * t + (1 - self.alpha) * t**2 / 2)

    def slope(self, t: Any, lam: Any) -> Array:
        return lam * (self.alpha + (1 - self.alpha) * t)

    def curvature(self, t: Any, lam: Any) -> Array:
        return np.full(np.shape(t), lam * (1 - self.alpha))

    def threshold(self, z: Any, lam: Any) -> Array:
        return soft(z, lam * self.alpha) / (1 + lam * (1 - self.alpha))


@dataclass(frozen=True)
class MCP(Penalty):
    """The slope falls in a line from lambda at t = 0 to zero at t = gamma lambda."""

    gamma: float = 3.0
    concave = True

    def value(self, t: Any, lam: Any) -> Array:
        t = np.minimum(t, self.gamma * lam)  # the penalty is level beyond this
        return lam * t - t**2 / (2 * self.gamma)

    def slope(self, t: Any, lam: Any) -> Array:
        return np.maximum(lam - t / self.gamma, 0)

    def curvature(self, t: Any, lam: Any) -> Array:
        return np.where(t < self.gamma * lam, -1 / self.gamma, 0)

    def threshold(self, z: Any, lam: Any) -> Array:
        middle = soft(z, lam) / (1 - 1 / self.gamma)
        return np.where(np.abs(z) <= self.gamma * lam, middle, z)


@dataclass(frozen=True)
class SCAD(Penalty):
    """The slope is lambda up to t = lambda, then falls in a line to zero at t = gamma lambda."""

    gamma: float = 3.7
    concave = True

    def value(self, t: Any, lam: Any) -> Array:
        t = np.minimum(t, self.gamma * lam)  # the penalty is level beyond this
        return lam * t - np.maximum(t - lam, 0) ** 2 / (2 * (self.gamma - 1))

    def slope(self, t: Any, lam: Any) -> Array:
        return np.minimum(lam, np.maximum(self.gamma * lam - t, 0) / (self.gamma - 1))

    def curvature(self, t: Any, lam: Any) -> Array:
        return np.where((lam <= t) & (t < self.gamma * lam), -1 / (self.gamma - 1), 0)

    def threshold(self, z: Any, lam: Any) -> Array:
        gamma, size = self.gamma, np.abs(z)
        middle = np.sign(z) * ((gamma - 1) * size - gamma * lam) / (gamma - 2)
        return np.select([size <= 2 * lam, size <= gamma * lam], [soft(z, lam), middle], z)


def make_penalty(name: str, gamma: float | None = None, l1_ratio: float = 1.0) -> Penalty:
    """The penalty "lasso", "scad" or "mcp". The lasso with l1_ratio < 1 is the elastic net."""
    check_choice("penalty", name, ["lasso", "scad", "mcp"])
    alpha = check_range("l1_ratio", l1_ratio, 0, 1, "(]")
    if name == "lasso":
        return Lasso() if alpha == 1 else ElasticNet(alpha)
    if alpha < 1:
        raise ValueError(f'l1_ratio={l1_ratio} needs penalty="lasso"; got penalty="{name}".')
    if name == "scad":
        return SCAD() if gamma is None else SCAD(check_range("gamma", gamma, 2, np.inf, "()"))
    return MCP() if gamma is None else MCP(check_range("gamma", gamma, 1, np.inf, "()"))
