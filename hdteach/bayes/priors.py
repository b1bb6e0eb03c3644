"""Priors for one coefficient. A non-local prior has density zero at zero; a local one does not."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtr, gammaincc, gammaln, ndtr

from hdteach.core.checks import Array, check_range


@dataclass(frozen=True)
class Prior:
    """A symmetric density whose scale is the square root of `tau`.

    `NonLocal` chooses `tau` if it is None.
    """

    tau: Any = None
    local: ClassVar[bool] = False

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "tau" or value is not None:
                check_range(name, value, 0, np.inf, "()")

    def expand(self, b: Array) -> tuple[Array, Array, Array]:
        """The log density at b > 0, with its first and second derivatives."""
        raise NotImplementedError

    def _inside(self, x: Array) -> Array:
        """P(|b| <= x)."""
        raise NotImplementedError

    def _mode(self) -> float:
        raise NotImplementedError

    def _size(self, b: Any) -> Array:
        if self.tau is None:
            raise ValueError(f"{self!r} needs a value of tau.")
        return np.maximum(np.abs(np.asarray(b, dtype=float)), 1e-60)

    def logpdf(self, b: Any) -> Array:
        """The log density."""
        value = self.expand(self._size(b))[0]
        return np.where(np.equal(b, 0) & (not self.local), -np.inf, value)[()]

    def pdf(self, b: Any) -> Array:
        """The density."""
        return np.exp(self.logpdf(b))

    def cdf(self, b: Any) -> Array:
        """The distribution function."""
        return (1 + np.sign(b) * self._inside(self._size(b))) / 2

    @property
    def mode(self) -> float:
        """The most probable size of an effect."""
        self._size(0)
        return float(self._mode())

    @property
    def median(self) -> float:
        """The median size of an effect."""
        unit = replace(self, tau=1.0)
        self._size(0)
        return float(
            np.sqrt(self.tau) * brentq(lambda x: unit.cdf(x) - 0.75, 1e-9, 1e30, maxiter=999)
        )

    def matched(self, other: "Prior") -> Self:
        """This prior, with tau set so that its median effect size is the other's."""
        return replace(self, tau=(other.median / replace(self, tau=1.0).median) ** 2)


@dataclass(frozen=True)
class PiMOM(Prior):
    r"""The product inverse moment prior (:ref:`chapter 11 <ch-priors>`).

    Its density is :math:`\tau^{r/2} |b|^{-(r+1)} e^{-\tau/b^2} / \Gamma(r/2)`, with modes at
    :math:`\pm\sqrt{2\tau/(r+1)}`. For :math:`r = 1` its tails are like the Cauchy's. `tau` is a
    squared scale, which `NonLocal` chooses if it is None, and `r` is the shape.

    Examples
    --------
    >>> PiMOM(tau=0.25, r=1).mode
    0.5
    """

    r: float = 1

    def expand(self, b: Array) -> tuple[Array, Array, Array]:
        tau, r = self.tau, self.r
        value = r / 2 * np.log(tau) - gammaln(r / 2) - (r + 1) * np.log(b) - tau / b**2
        return value, (2 * tau / b**2 - (r + 1)) / b, ((r + 1) - 6 * tau / b**2) / b**2

    def _inside(self, x: Array) -> Array:
        return gammaincc(self.r / 2, self.tau / x**2)  # tau / b^2 has a gamma distribution

    def _mode(self) -> float:
        return np.sqrt(2 * self.tau / (self.r + 1))


@dataclass(frozen=True)
class NormalPrior(Prior):
    r"""The local prior :math:`N(0, \tau)` (:ref:`chapter 11 <ch-priors>`).

    `tau` is the variance. If it is None, `NonLocal` matches the median effect size to piMOM's.

    Examples
    --------
    >>> round(NormalPrior().matched(PiMOM(0.25)).tau, 3)
    2.416
    """

    local: ClassVar[bool] = True

    def expand(self, b: Array) -> tuple[Array, Array, Array]:
        value = -(np.log(2 * np.pi * self.tau) + b**2 / self.tau) / 2
        return value, -b / self.tau, np.full_like(b, -1 / self.tau)

    def _inside(self, x: Array) -> Array:
        return chdtr(1, x**2 / self.tau)

    def _mode(self) -> float:
        return 0.0


@dataclass(frozen=True)
class PMOM(Prior):
    r"""The product moment prior (:ref:`chapter 11 <ch-priors>`).

    Its density is :math:`(b^2/\tau)^r N(b; 0, \tau) / (2r - 1)!!`, with modes at
    :math:`\pm\sqrt{2 r \tau}`. `tau` and `r` are the squared scale and the shape, as in `PiMOM`.

    Examples
    --------
    >>> PMOM(tau=0.5, r=1).mode
    1.0
    """

    r: float = 1

    def expand(self, b: Array) -> tuple[Array, Array, Array]:
        r, (value, first, second) = self.r, NormalPrior(self.tau).expand(b)
        moment = r * np.log(2 * self.tau) + gammaln(r + 0.5) - gammaln(0.5)  # log E b^(2r)
        return value + 2 * r * np.log(b) - moment, first + 2 * r / b, second - 2 * r / b**2

    def _inside(self, x: Array) -> Array:
        return chdtr(2 * self.r + 1, x**2 / self.tau)

    def _mode(self) -> float:
        return np.sqrt(2 * self.r * self.tau)


@dataclass(frozen=True)
class PeMOM(Prior):
    r"""The product exponential moment prior (:ref:`chapter 11 <ch-priors>`).

    Its density is :math:`e^{\sqrt2 - \tau/b^2} N(b; 0, \tau)`, with modes at
    :math:`\pm 2^{1/4} \sqrt\tau`. `tau` is the squared scale, as in `PiMOM`.

    Examples
    --------
    >>> float(PeMOM(tau=1.0).pdf(0))
    0.0
    """

    def expand(self, b: Array) -> tuple[Array, Array, Array]:
        hole, (value, first, second) = self.tau / b**2, NormalPrior(self.tau).expand(b)
        return value + np.sqrt(2) - hole, first + 2 * hole / b, second - 6 * hole / b**2

    def _inside(self, x: Array) -> Array:
        u, a = x / np.sqrt(self.tau), np.sqrt(2)
        return ndtr(u - a / u) - np.exp(2 * a) * ndtr(-u - a / u)

    def _mode(self) -> float:
        return 2**0.25 * np.sqrt(self.tau)


def check_prior(prior: Any) -> Prior:
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must be PiMOM(), PMOM(), PeMOM() or NormalPrior(); got {prior!r}.")
    return prior
