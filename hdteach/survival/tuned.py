"""The base of the Cox models for many genes: tuning by cross-validated partial likelihood."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_range, listing
from hdteach.core.cox import Cox
from hdteach.core.families import CoxFamily
from hdteach.core.linalg import centre
from hdteach.core.newton import newton
from hdteach.survival.base import CoxModel
from hdteach.survival.marginal import separating

Setting = dict[str, Any]

MIN_GAIN = 2.0  # in log-likelihood; the best of many useless settings often gains 1 by chance


class NullModelWarning(UserWarning):
    """Cross-validation found that the genes do not improve prediction, so none is used.

    See :ref:`chapter 5 <ch-superpc>`.

    Examples
    --------
    >>> from hdteach import PLSCox, simulate
    >>> data = simulate.blocks(signal=0, random_state=0)
    >>> with warnings.catch_warnings(action="ignore", category=NullModelWarning):
    ...     PLSCox().fit(data.X, data.y).null_model_
    True
    """


class Training(NamedTuple):
    """One set of training patients, as a method sees it."""

    X: Array  # the genes, centred
    C: Array  # the clinical covariates, centred; it may have no columns
    likelihood: Cox
    clinical: Array  # the coefficients of C in the model without genes


def cross_validated_likelihood(
    predictors: Callable[[Array], Array], y: Array, splits: list[tuple[Array, Array]], ties: str
) -> Array:
    """Verweij and van Houwelingen's criterion, folds by models.

    ``predictors(train)`` fits every model to those rows alone, and returns its linear predictors
    for all patients. A fold earns what its patients add to the partial likelihood.
    """
    terms = []
    for train, test in splits:
        eta, both = predictors(train), np.r_[train, test]
        everyone, without = Cox(y[both], ties), Cox(y[train], ties)
        terms.append(everyone(eta[:, both]).value - without(eta[:, train]).value)
    return np.array(terms)


def refit(data: Training, models: list[Any], genes: Array | None = None) -> tuple[Array, Array]:
    """Fit a Cox model to [C, T] for each model (T, R), and return to the genes by beta = R gamma.

    The scores are T = X R. If `genes` is given, the rows of R are its first genes.
    """
    (n, p), c = data.X.shape, data.C.shape[1]
    Z = np.zeros((len(models), c + max(T.shape[1] for T, _ in models), n)).mT
    Z[:, :, :c] = data.C
    for i, (T, _) in enumerate(models):
        Z[i, :, c : c + T.shape[1]] = T  # the zeros that pad a smaller model change nothing
    fit = newton(data.likelihood, Z, start=np.r_[data.clinical, np.zeros(Z.shape[2] - c)])
    beta = np.zeros((len(models), c + p))
    beta[:, :c] = fit.beta[:, :c]
    for i, (_, R) in enumerate(models):
        rows = np.arange(p) if genes is None else genes[: len(R)]
        beta[i, c + rows] = R @ fit.beta[i, c : c + R.shape[1]]
    return beta, fit.converged


class TunedCox(CoxModel):
    """A subclass lists its settings in `_grid`, and fits them all in `_path`."""

    covariates: Any
    min_gain: float | None
    ties: str
    cv: Any
    random_state: Any
    _null: Setting

    def _grid(self, data: Training) -> list[Setting]:
        """The settings to try, simplest first."""
        raise NotImplementedError

    def _path(self, data: Training, grid: list[Setting]) -> tuple[Array, Array]:
        """The coefficients of [C, X] for each setting, and whether each fit converged."""
        raise NotImplementedError

    def _final(self, data: Training, setting: Setting) -> tuple[Array, Array]:
        """As `_path`, for the chosen setting; a subclass may keep more from it."""
        return self._path(data, [setting])

    def fit(self, X: Any, y: Any) -> Self:
        """Tune whatever is None, redoing every step in each fold, then fit to all patients."""
        X, outcome = self._learn(X, y)
        y = outcome.y
        self._clinical = self._columns(self.covariates)
        data = self._training(X, y)
        if not newton(data.likelihood, data.C, start=data.clinical).converged:
            raise ValueError(
                f"The covariates ({listing(self._genes()[self._clinical])}) order the events "
                "perfectly, or repeat one another, so they cannot be left unpenalised. Drop one, "
                "or merge rare categories."
            )
        grid = self._grid(data)
        setting = grid[0]
        if self._tunes():
            del data  # the folds need its memory
            setting, data = self._tune(X, y, grid), self._training(X, y)
        self.null_model_ = setting is self._null
        self.__dict__.update({f"{name}_": value for name, value in setting.items()})

        beta = self._without_genes(data)
        self.converged_ = True
        if not self.null_model_:
            (beta,), (converged,) = self._final(data, setting)
            self.converged_ = bool(converged)
        if not self.converged_:
            warnings.warn(
                f"The Cox fit with {setting} did not converge: the model orders the training "
                "events perfectly. Use a simpler setting, or leave it as None to be tuned.",
                ConvergenceWarning,
                stacklevel=2,
            )
        self._keep(X, outcome, self._in_column_order(beta))
        return self

    def _tunes(self) -> bool:
        values = [getattr(self, name) for name in self._null]
        return any(value is None or np.ndim(value) for value in values)

    def _choices(self, name: str, default: Any) -> list[Any]:
        """The values to try for a setting that may be None, a list or one value."""
        value = getattr(self, name)
        choices = np.unique(default if value is None else value).tolist()
        if not choices:
            raise ValueError(f"{name} is an empty list.")
        return choices

    def _tune(self, X: Array, y: Array, grid: list[Setting]) -> Setting:
        finite = np.ones(len(grid), dtype=bool)  # whether a setting converged in every fold

        def predictors(train: Array) -> Array:
            data = self._training(X[train], y[train])
            betas, converged = self._path(data, grid)
            finite[~converged] = False
            return self._in_column_order(np.vstack([self._without_genes(data), betas])) @ X.T

        if self.min_gain is not None:
            check_range("min_gain", self.min_gain, 0, np.inf)
        splits = CoxFamily(y).folds(X, self.cv, self.random_state)
        terms = cross_validated_likelihood(predictors, y, splits, self.ties)
        gain = (terms - terms[:, :1]).sum(axis=0)
        self.cv_results_ = pd.DataFrame([self._null, *grid]).assign(cvl=terms.sum(0), gain=gain)
        usable = np.where(finite, gain[1:], -np.inf)
        best = int(np.argmax(usable.round(9)))  # a tie goes to the simpler model
        if self.min_gain is None or usable[best] > self.min_gain + 1e-9:
            return grid[best]
        self._explain_null(X, y, usable[best], np.sum(~finite))
        return self._null

    def _explain_null(self, X: Array, y: Array, gain: float, diverged: int) -> None:
        message = f"{type(self).__name__} fell back to the null model, which uses no genes."
        if np.isfinite(gain):
            message += (
                f" The best setting changed the cross-validated log-likelihood by {gain:+.2f}, and "
                f"min_gain asks for more than {self.min_gain:g}."
            )
        if diverged:
            message += (
                f" {diverged} settings ordered a fold's events perfectly, and were not judged."
            )
            if len(genes := self._genes()[separating(X, Cox(y, self.ties).risk)]):
                message += f" Check that {listing(genes)} is not derived from the outcome."
        warnings.warn(message, NullModelWarning, stacklevel=4)

    def _training(self, X: Array, y: Array) -> Training:
        likelihood = Cox(y, self.ties)
        genes = centre(X[:, ~self._clinical] if self._clinical.any() else X)[0]
        C = centre(X[:, self._clinical])[0]
        return Training(genes, C, likelihood, newton(likelihood, C).beta)

    def _without_genes(self, data: Training) -> Array:
        return np.r_[data.clinical, np.zeros(data.X.shape[1])]

    def _in_column_order(self, beta: Array) -> Array:
        """From the order [C, X] to that of the user's columns."""
        if not self._clinical.any():
            return beta
        return beta.take(np.argsort(np.argsort(~self._clinical, kind="stable")), axis=-1)
