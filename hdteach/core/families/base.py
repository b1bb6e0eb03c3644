"""What a method may ask of an outcome. A method never asks for the family's name."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.folds import Splits, folds, row_order
from hdteach.core.likelihoods import Expansion, Likelihood
from hdteach.core.newton import Fit, newton

SATURATED = 0.01  # the share of the null deviance below which a fit has used up the data


@dataclass(frozen=True)
class Family:
    """A checked outcome `y`, with everything that depends on its distribution.

    To add a family, put a subclass in a file of this folder. The methods that are written here
    suit a generalised linear model with an intercept and a canonical link.
    """

    y: Array

    name: ClassVar[str]  # what the user passes as `family`
    task: ClassVar[str] = "regressor"  # or "classifier" or "survival": what a model predicts
    unknown_variance: ClassVar[bool] = False  # if not, eta has no units and can run to infinity

    # What every family defines

    @classmethod
    def read(cls, y: Any) -> Self:
        """Check the outcome that the user gave."""
        raise NotImplementedError

    @cached_property
    def likelihood(self) -> Likelihood:
        """The log-likelihood, as a function of the linear predictor eta."""
        raise NotImplementedError

    def link(self, mean: Any) -> Any:
        """The eta at which y has this mean."""
        raise NotImplementedError

    def predict(self, eta: Array) -> Array:
        """What a model's ``predict`` returns."""
        raise NotImplementedError

    def weights(self, gradient: Array) -> Array:
        """Each sample's weight w in reweighted least squares, given the gradient in eta."""
        raise NotImplementedError

    def weights_derivative(self, at: Expansion, V: Array, Z: Array) -> Array:
        """The derivative of V'w in beta, where eta = Z beta."""
        raise NotImplementedError

    # Fitting

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Array) -> Self:
        """The outcome of some of the samples."""
        return replace(self, y=self.y[rows])

    def with_options(self, ties: str, strata: Array | None) -> Self:
        """This outcome under the settings that only survival models use."""
        if strata is not None:
            raise ValueError("strata needs a survival outcome. Use covariates for other outcomes.")
        return self

    @property
    def levels(self) -> Array | None:
        """The classes, with the reference first; None if the outcome is not a class."""
        return None

    @property
    def intercept(self) -> Array:
        """The columns that every model has: a column of ones."""
        return np.ones((len(self), 1))

    @property
    def null_intercept(self) -> Array:
        """The coefficients of `intercept` in the model with nothing else."""
        return np.array([self.link(self.y.mean()) if self.informative else 0.0])

    def standardised(self) -> tuple[Self, float, float]:
        """The outcome without units, and the location and scale that turn its eta back."""
        return self, 0.0, 1.0

    def fit(self, X: Array, ridge: Array | float = 0.0, tol: float = 1e-9) -> Fit:
        """Fit the columns [intercept, X]. The ridge penalty spares the intercept.

        `tol` is in the units of eta, so use the `standardised` outcome.
        """
        zeros = np.zeros(X.shape[1])
        start = np.r_[self.null_intercept, zeros]
        ridges = np.r_[np.zeros_like(self.null_intercept), zeros + ridge]
        return newton(self.likelihood, np.hstack([self.intercept, X]), ridges, start, tol)

    def average(self, eta: Array, weights: Array) -> Array:
        """The linear predictor of a weighted average of models. eta is samples by models."""
        return self.link(self.predict(eta) @ weights)

    # Judging a fit

    @cached_property
    def perfect_loglik(self) -> float:
        """The most that the log-likelihood could be."""
        return 0.0

    def deviance(self, loglik: Any) -> Any:
        """Twice the shortfall of a log-likelihood from that of a perfect fit."""
        return 2 * (self.perfect_loglik - loglik)

    def held_out_deviance(self, eta: Array, train: Array, test: Array) -> Array:
        """The deviance of the test rows. eta covers every sample, and may be a batch."""
        return self.held_out(train, test)(eta)

    def held_out(self, train: Array, test: Array) -> Callable[[Array], Array]:
        """`held_out_deviance` as a function of eta, for scoring many fits on one split."""
        part = self.take(test)
        return lambda eta: part.deviance(part.likelihood(eta[..., test]).value)

    def misfit(self, loglik: float) -> float:
        """Minus twice the maximised log-likelihood, up to a constant, as a BIC needs it."""
        return self.deviance(loglik)

    def saturated(self, n_coefficients: int, loglik: float, null_loglik: float) -> bool:
        """Whether a fit has used up the data, so that a smaller penalty would be pointless."""
        return bool(self.deviance(loglik) < SATURATED * self.deviance(null_loglik))

    def score(self, eta: Array, y: Any, strata: Array | None = None) -> float:
        """How well eta predicts new outcomes y: the share of their deviance that it explains."""
        new = self.read(y)
        left = new.deviance(new.likelihood(eta).value)
        total = new.deviance(new.likelihood(new.intercept @ new.null_intercept).value)
        return float(1 - left / total)

    # Splitting the samples

    @property
    def informative(self) -> bool:
        """Whether there is anything to learn."""
        return bool(np.ptp(self.y))

    @property
    def fold_strata(self) -> Array:
        """The kinds of sample that a split should share out."""
        return np.zeros(len(self), dtype=int)

    @property
    def needed_strata(self) -> dict[str, list[int]]:
        """The kinds that no fold can do without, under words for a message."""
        return {"in all": [0]}

    def row_order(self, X: Array) -> Array:
        """The samples in an order that depends on their values alone."""
        return row_order(X, after=[self.y])

    def folds(self, X: Array, cv: Any, random_state: Any, groups: Array | None = None) -> Splits:
        """Training and test rows for tuning."""
        order = self.row_order(X)
        return folds(self.fold_strata, order, self.needed_strata, cv, random_state, groups)
