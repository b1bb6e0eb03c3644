"""The base of estimators that select genes and predict from them, in any family."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.utils import ClassifierTags, RegressorTags

from hdteach.core.callers import outcome_being_split
from hdteach.core.checks import Array, check_paired, with_contrast
from hdteach.core.classes import in_sorted_order
from hdteach.core.families import Family, check_family, family_named, guess_family
from hdteach.core.families.cox import CoxFamily
from hdteach.core.selector import Selector
from hdteach.core.strata import without_strata
from hdteach.selection.path import check_unpenalised
from hdteach.survival.base import hazard_ratio
from hdteach.survival.predictions import SurvivalPredictions, only_for


class SparseModel(SurvivalPredictions, Selector):
    """A linear predictor ``intercept_ + X @ coef_`` in which most coefficients are zero."""

    family: str | None
    ties: str
    covariates: Any

    def _task(self) -> str | None:
        """What the model predicts; None if that will be known only once it has seen y."""
        name = self.family or getattr(self, "family_", None)
        return None if name is None else family_named(name).task

    def __sklearn_tags__(self) -> Any:
        tags, task = super().__sklearn_tags__(), self._task()
        if task is None and (y := outcome_being_split()) is not None:
            task = guess_family(y).task
        if task == "classifier":
            tags.estimator_type, tags.classifier_tags = task, ClassifierTags(multi_class=False)
        elif task == "regressor":
            tags.estimator_type, tags.regressor_tags = task, RegressorTags()
        return tags

    def _learn(self, X: Any, y: Any) -> tuple[Array, Family, Array]:
        """The checked genes and outcome, and a mask of the covariates."""
        strata = self._strata(X)
        values = self._learn_genes(without_strata(X, getattr(self, "strata", None)), y)
        outcome = check_family(y, self.family, self.ties, strata)
        self.family_ = outcome.name
        if outcome.levels is not None:
            self.levels_, self.classes_ = outcome.levels, np.sort(outcome.levels)
        clinical = self._columns(self.covariates)
        if clinical.any():
            check_unpenalised("covariates", values, outcome, clinical, self._genes())
        return values, outcome, clinical

    def _keep(self, X: Array, outcome: Family, coef: Array, intercept: float) -> None:
        """Store the fit. A family with no intercept has its predictor centred at the mean."""
        self.coef_, self.intercept_, self.support_ = coef, float(intercept), coef != 0
        self.mean_ = X.mean(axis=0)
        self._offset = self.intercept_ if outcome.intercept.size else -self.mean_ @ coef
        self._family = outcome.take(np.arange(0))  # it predicts and scores, and needs no patients
        if isinstance(outcome, CoxFamily):
            self._learn_baseline(outcome, self._linear_predictor(X))

    def _linear_predictor(self, X: Array) -> Array:
        return np.einsum("ij,j->i", X, self.coef_) + self._offset

    def _eta(self, X: Any) -> Array:
        return self._linear_predictor(self._match_genes(X))

    def predict(self, X: Any) -> Array:
        """The fitted value, the class label, or the prognostic index, according to the family."""
        eta = self._eta(X)
        return self._family.predict(eta)

    @only_for("classifier")
    def decision_function(self, X: Any) -> Array:
        """The log odds of ``classes_[1]``."""
        eta = self._eta(X)
        return in_sorted_order(eta, self.levels_)

    @only_for("classifier")
    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``."""
        return expit(np.outer(self.decision_function(X), [-1, 1]))

    def score(self, X: Any, y: Any) -> float:
        """R squared, accuracy, concordance, or for counts the share of the deviance explained."""
        eta = self._eta(X)
        check_paired(X, y, eta.shape)
        return self._family.score(eta, y, self._strata(X))

    def summary(self) -> pd.DataFrame:
        """By gene: the coefficient on the gene's own scale, and whether it is in the model.

        A Cox model has hazard ratios too, and a classifier names the class that was subtracted.
        """
        genes = self._genes()
        table = pd.DataFrame({"coef": self.coef_, "selected": self.support_}, index=genes)
        if self._task() == "survival":
            table["hazard_ratio"] = hazard_ratio(self.coef_)
        return with_contrast(table, self._family.levels)
