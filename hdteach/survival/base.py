"""The base of the estimators that are only ever Cox models."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri

from hdteach.core.checks import Array, check_choice, check_paired
from hdteach.core.cox import WIDEST
from hdteach.core.estimator import Estimator
from hdteach.core.families.cox import CoxFamily
from hdteach.core.strata import without_strata
from hdteach.survival.predictions import SurvivalPredictions

EVENTS_PER_COLUMN = 5  # with fewer, predicted probabilities are often worse than using no columns


def hazard_ratio(coef: Array) -> Array:
    """exp(coef), which stays finite for a fit that diverged."""
    return np.exp(np.minimum(coef, WIDEST))


def hazard_ratios(coef: Array, se: Array) -> dict[str, Array]:
    """The columns ``hazard_ratio``, ``lower`` and ``upper``: exp(coef) and its 95% interval."""
    margin = ndtri(0.975) * se
    with np.errstate(over="ignore", invalid="ignore"):  # an infinite estimate has no interval
        ratio, lower, upper = np.exp([coef, coef - margin, coef + margin])
    return {"hazard_ratio": ratio, "lower": lower, "upper": upper}


class CoxModel(SurvivalPredictions, Estimator):
    """The hazard of a patient is h0(t) exp(index), where the index is (x - mean_) @ coef_."""

    coef_: Array
    ties: str
    strata: Any
    _n_unpenalised: int  # columns whose coefficients nothing shrinks

    def _learn(self, X: Any, y: Any) -> tuple[Array, CoxFamily]:
        """The checked genes, without any columns of strata, and the outcome."""
        check_choice("ties", self.ties, ["efron", "breslow"])
        strata = self._strata(X)
        values = self._learn_genes(without_strata(X, self.strata), y)
        return values, CoxFamily.read(y).with_options(self.ties, strata)

    def _keep(self, X: Array, outcome: CoxFamily, coef: Array) -> None:
        self.coef_, self.mean_ = coef, X.mean(axis=0)
        self._n_events = int(outcome.y["event"].sum())
        self._learn_baseline(outcome, self._index(X))

    def _cumulative_hazard(self, X: Any, times: Array) -> Array:
        if self._n_unpenalised > max(self._n_events / EVENTS_PER_COLUMN, 1):
            raise ValueError(
                f"This model has {self._n_unpenalised} unpenalised coefficients and "
                f"{self._n_events} events. With fewer than {EVENTS_PER_COLUMN} events for each, "
                "its probabilities would be too near 0 and 1. Use fewer columns, or let RidgeCox "
                "penalise them."
            )
        return super()._cumulative_hazard(X, times)

    def _index(self, X: Array) -> Array:
        return np.einsum("ij,j->i", X, self.coef_) - self.mean_ @ self.coef_

    def predict(self, X: Any) -> Array:
        """The prognostic index: each patient's log hazard ratio against the training mean."""
        return self._index(self._match_genes(X))

    def score(self, X: Any, y: Any) -> float:
        """The `concordance` of the index, within any strata. ``cross_val_score`` reports this."""
        index = self.predict(X)
        check_paired(X, y, index.shape)
        return self._outcome(X, y).concordance(index)

    def _outcome(self, X: Any, y: Any) -> CoxFamily:
        return CoxFamily.read(y).with_options(self.ties, self._strata(X))

    def summary(self) -> pd.DataFrame:
        """The coefficient of each gene, and its hazard ratio for one unit of expression."""
        genes = self._genes()
        columns = {"coef": self.coef_, "hazard_ratio": hazard_ratio(self.coef_)}
        return pd.DataFrame(columns, index=genes)
