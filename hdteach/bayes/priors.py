"""Priors for one coefficient. A non-local prior has density zero at zero; a local one does not."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy.optimize import brentq
from scipy.special import chdtr, gammaincc, gammaln, ndtr

from hdteach.core.checks import Array, check_range

NEAR_ZERO = 1e-60  # stands in for b = 0, where a non-local prior's logarithm is not finite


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

    # What every prior defines

    def expand(self, b: Array) -> tuple[Array, Array, Array]:
        """The log density at b > 0, with its first and second derivatives."""
        raise NotImplementedError

    def _probability_within(self, x: Array) -> Array:
        """P(|b| <= x)."""
        raise NotImplementedError

    def _positive_mode(self) -> float:
        raise NotImplementedError

    # What follows from those

    def logpdf(self, b: Any) -> Array:
        """The log density."""
        self._require_tau()
        value, _, _ = self.expand(_magnitude(b))
        if self.local:
            return value
        return np.where(np.equal(b, 0), -np.inf, value)[()]  # [()] unwraps a single number

    def pdf(self, b: Any) -> Array:
        """The density."""
        return np.exp(self.logpdf(b))

    def cdf(self, b: Any) -> Array:
        """The distribution function."""
        self._require_tau()
        return (1 + np.sign(b) * self._probability_within(_magnitude(b))) / 2

    @property
    def mode(self) -> float:
        """The most probable size of an effect."""
        self._require_tau()
        return float(self._positive_mode())

    @property
    def median(self) -> float:
        """The median size of an effect."""
        self._require_tau()
        unit = replace(self, tau=1.0)
        unit_median = brentq(lambda x: unit.cdf(x) - 0.75, 1e-9, 1e30, maxiter=999)
        return float(np.sqrt(self.tau) * unit_median)

    def matched(self, other: "Prior") -> Self:
        """This prior, with tau set so that its median effect size is the other's."""
        unit_median = replace(self, tau=1.0).median
        # median = sqrt(tau) * unit_median, solved for tau
        tau = (other.median / unit_median) ** 2
        return replace(self, tau=tau)

    def _require_tau(self) -> None:
        if self.tau is None:
            raise ValueError(f"{self!r} needs a value of tau.")


def _magnitude(b: Any) -> Array:
    return np.maximum(np.abs(np.asarray(b, dtype=float)), NEAR_ZERO)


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
        """The log density at b > 0, with its first and second derivatives."""
        tau, r = self.tau, self.r
        log_constant = r / 2 * np.log(tau) - gammaln(r / 2)
        u = tau / b**2
        value = log_constant - (r + 1) * np.log(b) - u
        first = (2 * u - (r + 1)) / b
        second = ((r + 1) - 6 * u) / b**2
        return value, first, second

    def _probability_within(self, x: Array) -> Array:
        """P(|b| <= x) = P(u >= tau / x^2), where u = tau / b^2 is gamma with shape r / 2."""
        return gammaincc(self.r / 2, self.tau / x**2)

    def _positive_mode(self) -> float:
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
        first = -b / self.tau
        second = np.full_like(b, -1 / self.tau)
        return value, first, second

    def _probability_within(self, x: Array) -> Array:
        return chdtr(1, x**2 / self.tau)

    def _positive_mode(self) -> float:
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
        # the normal density, times b^(2r) / E b^(2r)
        r = self.r
        log_moment = r * np.log(2 * self.tau) + gammaln(r + 0.5) - gammaln(0.5)
        value, first, second = NormalPrior(self.tau).expand(b)
        value = value + 2 * r * np.log(b) - log_moment
        first = first + 2 * r / b
        second = second - 2 * r / b**2
        return value, first, second

    def _probability_within(self, x: Array) -> Array:
        return chdtr(2 * self.r + 1, x**2 / self.tau)

    def _positive_mode(self) -> float:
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
        # the normal density, times exp(sqrt(2) - u)
        u = self.tau / b**2
        value, first, second = NormalPrior(self.tau).expand(b)
        value = value + np.sqrt(2) - u
        first = first + 2 * u / b
        second = second - 6 * u / b**2
        return value, first, second

    def _probability_within(self, x: Array) -> Array:
        z = x / np.sqrt(self.tau)
        a = np.sqrt(2)
        return ndtr(z - a / z) - np.exp(2 * a) * ndtr(-z - a / z)

    def _positive_mode(self) -> float:
        return 2**0.25 * np.sqrt(self.tau)


def check_prior(prior: Any) -> Prior:
    if not isinstance(prior, Prior):
        raise ValueError(f"prior must be PiMOM(), PMOM(), PeMOM() or NormalPrior(); got {prior!r}.")
    return prior
