"""Curves, risk groups and Brier scores, for any model that holds a baseline hazard."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.metaestimators import available_if

from hdteach.core.checks import Array
from hdteach.core.families.cox import CoxFamily
from hdteach.core.outcome import check_times
from hdteach.core.strata import stratum_labels
from hdteach.survival.baseline import BaselineHazard, brier_table


def only_for(task: str) -> Any:
    """Make a method exist only in models of one task, as scikit-learn expects."""

    def applies(model: Any) -> bool:
        if model._task() not in (task, None):
            raise AttributeError(f"This method is for a {task} model, and this is not one.")
        return True

    return available_if(applies)


class SurvivalPredictions:
    """Methods that pass a model's prognostic index, from ``predict``, to its ``baseline_``."""

    predict: Any
    _require_fit: Any

    def _task(self) -> str | None:
        return "survival"

    def _learn_baseline(self, outcome: CoxFamily, index: Array) -> None:
        self.baseline_ = BaselineHazard(outcome, index)
        self.median_index_ = float(np.median(index))
        self.follow_up_ = float(outcome.y["time"].max())
        self._has_groups = bool(np.ptp(index))

    def _strata(self, X: Any) -> Array | None:
        return stratum_labels(X, getattr(self, "strata", None))

    def _cumulative_hazard(self, X: Any, times: Array) -> Array:
        return self.baseline_.cumulative_hazard(self.predict(X), times, self._strata(X))

    @only_for("survival")
    def predict_cumulative_hazard(self, X: Any, times: Any) -> Array:
        """H0(t) exp(index), samples by times. Times after ``follow_up_`` are refused."""
        self._require_fit()
        return self._cumulative_hazard(X, check_times(times))

    @only_for("survival")
    def predict_survival(self, X: Any, times: Any) -> Array:
        """The probability of no event by each time: an array of samples by times, even for one."""
        return np.exp(-self.predict_cumulative_hazard(X, times))

    @only_for("survival")
    def risk_group(self, X: Any) -> Array:
        """The label "high" for an index above the training median, and otherwise "low"."""
        index = self.predict(X)
        if not self._has_groups:
            raise ValueError("The model gives every patient the same index, so it has no groups.")
        return np.where(index > self.median_index_, "high", "low")

    @only_for("survival")
    def brier(self, X: Any, y: Any, times: Any = None) -> pd.Series:
        """The `brier_score` of new patients, indexed by time.

        The default is 20 even steps up to a horizon that both sets support: the end of training
        follow-up, or the time that a fifth of the new patients outlast, whichever is earlier.
        """
        self._require_fit()
        return brier_table(self, X, y, times, self.baseline_.horizon(self._strata(X)))
