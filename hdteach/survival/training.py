"""Training patients as ridge, SuperPC and PLS Cox see them, and the steps that these share."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from hdteach.core.checks import Array
from hdteach.core.cox import Cox
from hdteach.core.families.cox import CoxFamily
from hdteach.core.linalg import centre, leading_axes, ratio, spread, thin_svd
from hdteach.core.newton import newton
from hdteach.survival.coxph import RESCUE_RIDGE


class NullModel(NamedTuple):
    """The Cox model of the covariates alone."""

    gamma: Array  # their coefficients
    ridge: Array  # their penalties, which are zero unless the likelihood has no maximum


@dataclass(frozen=True)
class Training:
    """Genes and covariates, both centred within any strata, and the patients' outcome."""

    X: Array  # the genes
    C: Array  # the clinical covariates; it may have no columns
    outcome: CoxFamily

    @classmethod
    def of(cls, X: Array, C: Array, outcome: CoxFamily) -> Self:
        """Centre X and C in place, so give it copies."""
        if outcome.strata is None:
            return cls(centre(X, out=X)[0], centre(C, out=C)[0], outcome)
        _, first, stratum = np.unique(outcome.strata, return_index=True, return_inverse=True)
        for V in (X, C):
            V -= V[first[stratum]]  # a column that is constant in each stratum becomes exactly zero
            V -= stratum_means(V, stratum, np.ones(len(V)))
        return cls(X, C, outcome)

    def take(self, rows: Array) -> Self:
        """Some of the patients, centred on their own means."""
        return self.of(self.X[rows], self.C[rows], self.outcome.take(rows))

    @property
    def likelihood(self) -> Cox:
        return self.outcome.likelihood

    @cached_property
    def stratum(self) -> Array:
        """Each patient's stratum, as a number."""
        if self.outcome.strata is None:
            return np.zeros(len(self.X), dtype=int)
        return np.unique(self.outcome.strata, return_inverse=True)[1]

    @cached_property
    def axes(self) -> tuple[Array, Array, Array]:
        """U, d and V of the genes' singular value decomposition."""
        return leading_axes(self.X)

    @cached_property
    def compact(self) -> Array:
        """[C, U D]: the covariates, and the genes on their principal axes, in under n columns."""
        U, d, _ = self.axes
        return np.hstack([self.C, U * d])

    @cached_property
    def null(self) -> NullModel:
        return null_model(self.likelihood, self.C)

    @property
    def null_eta(self) -> Array:
        """The linear predictor of the model without genes."""
        return self.C @ self.null.gamma

    @property
    def null_beta(self) -> Array:
        """The coefficients of [C, X] in that model."""
        return np.r_[self.null.gamma, np.zeros(self.X.shape[1])]

    def predictors(self, beta: Array) -> Array:
        """The linear predictor for each row of beta, which holds coefficients of [C, X]."""
        c = self.C.shape[1]
        return beta[:, :c] @ self.C.T + beta[:, c:] @ self.X.T

    def adjusted(self, V: Array, w: Array) -> Array:
        """The residuals of V from its regression, with weights w, on the strata and covariates."""
        residual = V - stratum_means(V, self.stratum, w)
        if self.C.shape[1]:
            C = (self.C - stratum_means(self.C, self.stratum, w)) / spread(self.C)
            _, d, axes = thin_svd(np.sqrt(w)[:, None] * C)
            basis = C @ axes / d  # orthonormal under the weights
            residual -= basis @ (basis.T * w @ residual)
        return residual


def stratum_means(V: Array, stratum: Array, w: Array) -> Array:
    """For each row of V, the weighted mean of its stratum; a single row if there is one stratum."""
    if not stratum.any():
        return w @ V / w.sum()
    share = ratio(w, np.bincount(stratum, w)[stratum])
    return (csr_array((share, (stratum, np.arange(len(V))))) @ V)[stratum]


def null_model(likelihood: Cox, C: Array) -> NullModel:
    """Fit the covariates.

    A fold can hold out the only event of a rare category, and so leave no maximum. The covariates
    then get a small penalty in every model of that fold, so that the genes can still be judged.
    """
    ridge = np.zeros(C.shape[1])
    if not C.shape[1]:
        return NullModel(np.zeros(0), ridge)
    fit = newton(likelihood, C)
    if not fit.converged:
        ridge = RESCUE_RIDGE * spread(C) ** 2
        fit = newton(likelihood, C, ridge)
    return NullModel(fit.beta, ridge)


class Scores(NamedTuple):
    """Components T = X R, with a column for each."""

    T: Array
    R: Array

    def first(self, K: int) -> "Scores":
        return Scores(self.T[:, :K], self.R[:, :K])


class Path(NamedTuple):
    """Fitted models, with a row for each."""

    beta: Array  # the coefficients of [C, X]
    converged: Array


def refit(data: Training, models: list[Scores], genes: Array | None = None) -> Path:
    """Fit a Cox model to [C, T] for each model, and return to the genes by beta = R gamma.

    If `genes` is given, the rows of R are its first genes.
    """
    n, p = data.X.shape
    c = data.C.shape[1]
    most = max(T.shape[1] for T, _ in models)
    Z = np.zeros((len(models), c + most, n)).mT
    Z[:, :, :c] = data.C
    for i, (T, _) in enumerate(models):
        Z[i, :, c : c + T.shape[1]] = T  # the zeros that pad a smaller model change nothing
    zeros = np.zeros(most)
    fit = newton(data.likelihood, Z, np.r_[data.null.ridge, zeros], np.r_[data.null.gamma, zeros])

    beta = np.zeros((len(models), c + p))
    beta[:, :c] = fit.beta[:, :c]
    for i, (_, R) in enumerate(models):
        rows = np.arange(p) if genes is None else genes[: len(R)]
        beta[i, c + rows] = R @ fit.beta[i, c : c + R.shape[1]]
    return Path(beta, fit.converged)
