"""The base of estimators that keep one point of a penalised path."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from hdteach.core.checks import Array, check_choice, check_count, warn
from hdteach.core.classes import in_sorted_order
from hdteach.core.families import Family
from hdteach.core.groups import TakesGroups, check_groups, one_per_patient
from hdteach.core.random import own_stream
from hdteach.selection.model import SparseModel
from hdteach.selection.path import check_lambdas
from hdteach.selection.penalties import Penalty
from hdteach.selection.screening import conditional_scores
from hdteach.selection.solver import Ending
from hdteach.selection.tuning import BIC_WEIGHTS, Tuned, Tuner
from hdteach.survival.predictions import only_for

NEAR_ZERO = 1e-6  # the range of log odds includes zero, so that clipping never changes a class


class TunedModel(TakesGroups, SparseModel):
    """It reads the settings that all such estimators have, and stores the chosen fit."""

    tune: str
    cv: Any
    random_state: Any

    def _learn_samples(
        self, X: Any, y: Any, groups: Any, lam: Any = None
    ) -> tuple[Array, Family, Array, Array | None]:
        """As `_learn`, with each sample's patient. A BIC gets one sample from each patient."""
        check_choice("tune", self.tune, ["cv", "cv1se", *BIC_WEIGHTS])
        values, outcome, covariates = self._learn(X, y)
        patients = check_groups(X, groups)
        if patients is None or self._rule(lam) not in BIC_WEIGHTS:
            return values, outcome, covariates, patients
        rng = own_stream(self.random_state)
        rows = one_per_patient(outcome.row_order(values), patients, rng)
        if not outcome.take(rows).informative:
            raise ValueError(
                f'tune="{self.tune}" uses one sample from each of the patients in groups, and the '
                'outcome does not vary among those samples. Use tune="cv".'
            )
        return values[rows], outcome.take(rows), covariates, None

    def _rule(self, lam: Any) -> str | None:
        """The tuning rule, or None if there is only one lambda."""
        is_fixed = lam is not None and len(check_lambdas("lam", lam)) == 1
        return None if is_fixed else self.tune

    def _tuner(
        self,
        X: Array,
        outcome: Family,
        patients: Array | None,
        penalty: Penalty,
        p: int,
        lam: Any = None,
        patience: int | None = None,
    ) -> Tuner:
        rule, splits = self._rule(lam), []
        if rule in ("cv", "cv1se"):
            splits = outcome.folds(X, self.cv, self.random_state, patients)
        lambdas = None if lam is None else check_lambdas("lam", lam)
        patience = None if patience is None else check_count("patience", patience)
        return Tuner(rule, penalty, p, splits, lambdas, patience)

    def _keep_tuned(self, X: Array, outcome: Family, tuned: Tuned) -> None:
        """Store the chosen fit. The path must cover all the columns of X."""
        path, row = tuned.path, tuned.row
        if tuned.cut_short and not tuned.table["n_genes"].any():  # the empty model had no rival
            scores = conditional_scores(X, outcome, np.flatnonzero(tuned.coef))
            raise ValueError(
                f"The fit diverges as soon as a gene enters: {self._genes()[scores.argmax()]} "
                "predicts the outcome almost perfectly. Check that it is not derived from y, or "
                'use penalty="lasso".'
            )
        self.path_ = replace(path, genes=self._genes())
        self.tuning_ = tuned.table
        self.lambda_ = float(path.lambdas[row])
        self._keep(X, outcome, tuned.coef, tuned.intercept)
        eta = self._linear_predictor(X)
        self._eta_range = min(eta.min(), -NEAR_ZERO), max(eta.max(), NEAR_ZERO)

    @only_for("classifier")
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``.

        No probability is more extreme than the most extreme among the training samples. Log odds
        beyond theirs are an extrapolation, and often come from one badly measured sample.
        """
        eta = np.clip(self._eta(X), *self._eta_range)
        return expit(np.outer(in_sorted_order(eta, self.levels_), [-1, 1]))

    def _warn_if_at_end(self, tuner: Tuner, tuned: Tuned) -> None:
        """Say so if the fit is at the BIC's cap, or none of the given lambdas could be reached."""
        path = tuned.path
        at_cap = path.ending is Ending.TOO_LARGE and tuned.row == len(path.lambdas) - 1
        fell_short = tuner.lambdas is not None and self.lambda_ not in tuner.lambdas
        if at_cap or fell_short:
            warn(f"The path ended at the fit that was kept, because {path.stopped}.")
