"""Calibrated probabilities for any classifier or pipeline (chapter 2)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import _safe_indexing, check_array, get_tags

from hdteach.classify.base import ProbabilisticClassifier, by_class
from hdteach.classify.platt import platt
from hdteach.core.checks import Array, check_outcome, check_paired
from hdteach.core.folds import class_folds
from hdteach.core.frames import as_pandas, is_frame
from hdteach.core.groups import check_groups, fit_with_groups

LEAST_PROBABILITY = 1e-3  # a forest can give 0, which has no logarithm


class Calibrated(ProbabilisticClassifier):
    r"""A classifier calibrated on held-out samples (:ref:`chapter 2 <ch-classifiers>`).

    The whole model is cross-validated, and the labels are regressed on its held-out scores (Platt
    scaling). Class :math:`k` then has probability proportional to :math:`\exp(a_k + b s_k)`, where
    :math:`s_k` is the score of the model fitted to all the samples. The slope :math:`b` is
    positive, so with two classes the AUC is unchanged. If the held-out scores show no skill, it is
    near zero, and every sample gets the class shares of the training data.

    Parameters
    ----------
    model : classifier or pipeline
        It needs ``decision_function`` or ``predict_proba``. It checks and matches the genes.
    cv, random_state
        The folds that give the held-out scores. Each fold's scores are standardised by those of
        its training samples, so that the fits share one scale.

    Attributes
    ----------
    model_
        A copy of the model, fitted to all the samples.
    slope_, offsets_
        :math:`b`, and :math:`a_k` for each of ``classes_``. A slope below 1 means that the model's
        own probabilities were overconfident.
    classes_, levels_
        As in `LDA`.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from hdteach import LDA, TFilter, simulate
    >>> data = simulate.noise(60, 500, random_state=0)
    >>> model = Calibrated(make_pipeline(TFilter(10), LDA())).fit(data.X, data.y)
    >>> model.predict_proba(data.X).shape
    (60, 2)
    """

    def __init__(self, model: Any, cv: Any = 5, random_state: Any = 0) -> None:
        self.model = model
        self.cv = cv
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = get_tags(self.model).input_tags.allow_nan
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit the model, and calibrate it. `groups` holds each sample's patient."""
        if not hasattr(self.model, "decision_function") and not hasattr(
            self.model, "predict_proba"
        ):
            raise ValueError(
                "model must be a classifier, or a pipeline that ends in one, with "
                f"decision_function or predict_proba; got {self.model!r}."
            )
        table = as_pandas(X) if is_frame(X) else check_array(X, ensure_all_finite=False)
        check_paired(X, y, table.shape)
        groups = check_groups(X, groups)
        labels = check_outcome(y)
        self._learn_classes(y)
        self.model_ = fit_with_groups(clone(self.model), table, y, groups)
        self.n_features_in_ = table.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if is_frame(table):
            self.feature_names_in_ = table.columns.to_numpy(dtype=object)

        def held_out_scores(train: Array, test: Array) -> Array:
            patients = None if groups is None else groups[train]
            model = clone(self.model)
            fit_with_groups(model, _safe_indexing(table, train), labels[train], patients)
            scores = _raw_scores(model, table)
            mean, sd = _location_and_scale(scores[train])
            return (scores[test] - mean) / sd

        codes = np.searchsorted(self.classes_, labels)  # a model's scores are in sorted order
        splits = class_folds(_numbers(table), codes, self.cv, self.random_state, groups)
        scores = np.concatenate([held_out_scores(train, test) for train, test in splits])
        tested = np.concatenate([test for _, test in splits])
        (a,), (b,) = platt(scores[None], codes[tested])
        mean, sd = _location_and_scale(_raw_scores(self.model_, table))
        self.slope_ = b / sd
        self.offsets_ = a - self.slope_ * mean
        return self

    def summary(self) -> pd.DataFrame:
        """The summary of the fitted model, or of its last step, before calibration."""
        self._require_fit()
        return (self.model_[-1] if hasattr(self.model_, "steps") else self.model_).summary()

    def _scores(self, X: Any) -> Array:
        self._require_fit()
        scores = self.offsets_ + self.slope_ * _raw_scores(self.model_, as_pandas(X))
        return scores[:, np.searchsorted(self.classes_, self.levels_)]


def _raw_scores(model: Any, X: Any) -> Array:
    """Samples by classes, in sorted order."""
    if hasattr(model, "decision_function"):
        return by_class(np.asarray(model.decision_function(X)))
    return np.log(np.maximum(np.asarray(model.predict_proba(X)), LEAST_PROBABILITY))


def _location_and_scale(scores: Array) -> tuple[Array, float]:
    """The mean and spread of a fit's training scores, which put different fits on one scale.

    A fit with one more component, or a smaller penalty, can have scores many times larger.
    """
    differences = scores - scores.mean(axis=1, keepdims=True)
    return scores.mean(axis=0), float(np.sqrt(differences.var(axis=0).mean())) or 1.0


def _numbers(X: Any) -> Array:
    """The numbers in X, by which the folds sort its rows. A pipeline may take text and gaps."""
    if is_frame(X):
        X = X.select_dtypes(["number", "bool"]).to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(X), X, 0.0)
