"""The base of the Cox models for many genes: tuning, and the fall-back to the null model."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_range, listing, warn
from hdteach.core.families import CoxFamily
from hdteach.core.folds import Splits
from hdteach.core.groups import TakesGroups, check_groups, one_per_patient
from hdteach.core.random import own_stream
from hdteach.core.tuning import best_row, tune
from hdteach.survival.base import CoxModel
from hdteach.survival.diagnostics import separating
from hdteach.survival.global_test import global_test
from hdteach.survival.marginal import fit_covariates
from hdteach.survival.training import Path, Training

MIN_GAIN = 2.0  # in log-likelihood; the best of many useless settings often gains 1 by chance
LEVEL = 0.05  # of the global test, and so the most often that noise can give a signature


class NullModelWarning(UserWarning):
    """The data do not show that the genes improve prediction, so none is used.

    See :ref:`chapter 5 <ch-superpc>`.

    Examples
    --------
    >>> import warnings
    >>> from hdteach import PLSCox, simulate
    >>> data = simulate.blocks(signal=0, random_state=0)
    >>> with warnings.catch_warnings(action="ignore", category=NullModelWarning):
    ...     PLSCox().fit(data.X, data.y).null_model_
    True
    """


class TunedCox(TakesGroups, CoxModel):
    """A subclass lists its settings in `_grid`, fits many in `_path`, and keeps one in `_final`."""

    covariates: Any
    min_gain: float | None
    cv: Any
    random_state: Any

    _patience: int | None = None  # as in `tune`

    def _settings(self) -> list[Any]:
        """The parameters that may be None, a list or one value."""
        raise NotImplementedError

    def _grid(self, data: Training) -> pd.Index:
        """The null model's setting, and then those to try, simplest first, under their names."""
        raise NotImplementedError

    def _path(self, data: Training, settings: pd.Index) -> Path:
        """The fit at each setting."""
        raise NotImplementedError

    def _record(self, setting: Any) -> None:
        """Store the setting that is used as attributes."""
        raise NotImplementedError

    def _final(self, data: Training, settings: pd.Index) -> Path:
        """As `_path`, for the one setting that is used; a subclass may keep more from it."""
        return self._path(data, settings)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Tune whatever is None, redoing every step in each fold, then fit to all patients.

        `groups` gives each sample's patient. A patient's samples then stay in one fold, and only
        one of them enters the global test.
        """
        values, outcome = self._learn(X, y)
        patients = check_groups(X, groups)
        if self.min_gain is not None:
            check_range("min_gain", self.min_gain, 0, np.inf)
        clinical = self._columns(self.covariates)
        self._n_unpenalised = int(clinical.sum())
        genes = values.compress(~clinical, axis=1)
        data = Training.of(genes, values[:, clinical], outcome)
        fit_covariates(data.likelihood, data.C, self._genes()[clinical])  # or refuse them

        tunes = any(value is None or np.ndim(value) for value in self._settings())
        if tunes:
            splits = outcome.folds(values, self.cv, self.random_state, patients)
            if self.min_gain is not None:
                self.global_p_ = self._global_p(data, outcome.row_order(values), patients)
        grid = self._grid(data)
        row = self._tune(data, grid, splits) if tunes else 1

        self._record(grid[row])
        self.null_model_ = row == 0
        self._diverged = False
        if self.null_model_:
            warn(self._why_null(data, self._genes()[~clinical]), NullModelWarning)
            beta = data.null_beta
        else:
            (beta,), (converged,) = self._final(data, grid[[row]])
            self._diverged = not converged
        self.converged_ = not self._diverged
        if self._diverged:
            if tunes and self.min_gain is not None:
                raise ValueError(self._no_maximum())
            warn(self._no_maximum(), ConvergenceWarning)

        coef = np.empty(len(clinical))
        coef[clinical], coef[~clinical] = np.split(beta, [clinical.sum()])
        self._keep(values, outcome, coef)
        return self

    def _tune(self, data: Training, grid: pd.Index, splits: Splits) -> int:
        """The row of the grid to use. Row 0 is the null model."""
        losses = partial(self._losses, data, grid[1:])
        self.tuning_ = tune(grid, losses, splits, self._patience)
        self.cv_results_ = gains_over_null(self.tuning_, data.outcome, splits)
        best = 1 + best_row(self.tuning_.iloc[1:])
        if self.min_gain is None:
            return best
        genes_matter = self.global_p_ <= LEVEL
        model_predicts = self.cv_results_["gain"][best] > self.min_gain
        return best if genes_matter and model_predicts else 0

    def _losses(self, data: Training, settings: pd.Index, train: Array, test: Array) -> Any:
        """One fold's held-out deviance, for the null model and then for each setting."""
        fold = data.take(train)  # nothing that is fitted sees any other row
        path = self._path(fold, settings)
        eta = data.predictors(np.vstack([fold.null_beta, path.beta]))  # models by all patients
        deviance = data.outcome.held_out_deviance(eta, train, test)
        deviance[1:][~path.converged] = np.inf  # a fit with no maximum is never chosen
        return deviance

    def _global_p(self, data: Training, order: Array, patients: Array | None) -> float:
        rng = own_stream(self.random_state)
        return global_test(data.take(one_per_patient(order, patients, rng)), rng)

    def _why_null(self, data: Training, genes: pd.Index) -> str:
        gains = self.cv_results_["gain"][1:]
        message = f"{type(self).__name__} fell back to the null model, which uses no genes."
        if self.global_p_ > LEVEL:
            message += (
                f" The global test of the genes has p = {self.global_p_:.2g}, and it must be at "
                f"most {LEVEL}."
            )
        if -np.inf < gains.max() <= self.min_gain:
            message += (
                f" The best setting changed the cross-validated log-likelihood by "
                f"{gains.max():+.2f}, and min_gain asks for more than {self.min_gain:g}."
            )
        if diverged := np.isinf(gains).sum():
            message += (
                f" {diverged} settings ordered a fold's events perfectly, and were not judged."
            )
            if len(suspects := genes[separating(data.X, data.outcome)]):
                message += f" Check that {listing(suspects)} is not derived from the outcome."
        return message

    def _no_maximum(self) -> str:
        return (
            f"The Cox fit of {self!r} did not converge: the model orders the training events "
            "perfectly. Use a simpler setting, such as fewer components."
        )

    def _cumulative_hazard(self, X: Any, times: Array) -> Array:
        if self._diverged:
            raise ValueError(f"There are no probabilities to give. {self._no_maximum()}")
        return super()._cumulative_hazard(X, times)


def choices(name: str, value: Any, default: Any) -> list[Any]:
    """The values to try, in increasing order, for a setting that is None, a list or one value."""
    values = np.unique(default if value is None else value).tolist()
    if not values:
        raise ValueError(f"{name} is an empty list.")
    return values


def gains_over_null(tuning: pd.DataFrame, outcome: CoxFamily, splits: Splits) -> pd.DataFrame:
    """A tuning table as log-likelihoods: each setting's ``cvl``, and its ``gain`` over row 0."""
    held_out = sum(len(test) for _, test in splits)
    perfect = sum(
        outcome.take(np.r_[train, test]).perfect_loglik - outcome.take(train).perfect_loglik
        for train, test in splits
    )
    cvl = perfect - held_out * tuning["criterion"].to_numpy() / 2
    return tuning.index.to_frame(index=False).assign(cvl=cvl, gain=cvl - cvl[0])
