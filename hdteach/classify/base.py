"""What the classifiers share: labels in and out, the summary by gene, and when to trust a fit."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin

from hdteach.core.callers import genes_searched_before
from hdteach.core.checks import Array, check_labels, check_paired, check_range, with_contrast
from hdteach.core.classes import accuracy, in_sorted_order
from hdteach.core.estimator import Estimator
from hdteach.core.folds import FEWEST
from hdteach.core.groups import TakesGroups, check_groups

AMPLE = 15  # patients for each coefficient, from which a classical fit overfits little
AMPLE_IN_CLASS = 5  # and of those, in the smallest class


def count_patients(codes: Array, groups: Array | None) -> tuple[int, int]:
    """The number of patients in all, and in the smallest class."""
    if groups is None:
        return len(codes), int(np.bincount(codes).min())
    in_class = [len(np.unique(groups[codes == k])) for k in np.unique(codes)]
    return len(np.unique(groups)), min(in_class)


def is_ample(coefficients: int, codes: Array, groups: Array | None) -> bool:
    """Whether there are enough patients for so many coefficients in each log odds."""
    in_all, in_smallest = count_patients(codes, groups)
    log_odds = codes.max()  # there are K - 1
    enough_in_all = in_all >= AMPLE * coefficients * log_odds
    return enough_in_all and in_smallest >= AMPLE_IN_CLASS * coefficients


def check_setting(name: str, value: Any, low: float, high: float, ends: str = "[]") -> Any:
    """A setting that is "auto", None (to be tuned), or a number in an interval."""
    if value is None or (isinstance(value, str) and value == "auto"):
        return value
    if isinstance(value, str):
        raise ValueError(f'{name} must be "auto", None or a number; got {value!r}.')
    return check_range(name, value, low, high, ends)


class Classifier(TakesGroups, ClassifierMixin, Estimator):
    """Gives each class a score, linear unless a subclass says otherwise, and picks the largest.

    ``coef_`` has one row for each of ``levels_``, or for two classes a single row that favours the
    second. Scores and probabilities follow ``classes_``, which is sorted, as in scikit-learn.
    """

    coef_: Array
    intercept_: Array

    def _learn(self, X: Any, y: Any, groups: Any) -> tuple[Array, Array, Array | None]:
        values = self._learn_genes(X, y)
        return values, self._learn_classes(y), check_groups(X, groups)

    def _learn_classes(self, y: Any) -> Array:
        self.levels_, codes = check_labels(y)
        self.classes_ = np.sort(self.levels_)
        return codes

    def _scores(self, X: Any) -> Array:
        """Samples by ``levels_``; for two classes, the one column may be that of the second."""
        return self._match_genes(X) @ self.coef_.T + self.intercept_

    def decision_function(self, X: Any) -> Array:
        """One score for each of ``classes_``; for two, one that is positive for the second."""
        scores = self._scores(X)
        if len(self.levels_) == 2:
            scores = contrast(scores.T)[0]
        return in_sorted_order(scores, self.levels_)

    def predict(self, X: Any) -> Array:
        """The predicted class of each sample, in the labels given to `fit`."""
        best = by_class(self.decision_function(X)).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose class is predicted correctly."""
        predicted = self.predict(X)
        check_paired(X, y, predicted.shape)
        return accuracy(y, predicted, sample_weight)

    def summary(self) -> pd.DataFrame:
        """The coefficients, by gene."""
        genes = self._genes()
        columns = ["coef"] if len(self.levels_) == 2 else [f"coef_{k}" for k in self.levels_]
        return with_contrast(pd.DataFrame(self.coef_.T, genes, columns), self.levels_)


class ProbabilisticClassifier(Classifier):
    """A classifier whose scores are log posterior probabilities, up to a constant."""

    _refusal: str | None = None  # why this fit has no probabilities

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``."""
        scores = by_class(self.decision_function(X))
        if self._refusal:
            raise ValueError(self._refusal)
        return softmax(scores, axis=1)

    def _vet_probabilities(self, name: str, codes: Array, groups: Array | None) -> None:
        """Note whether the probabilities cannot be trusted. A number for `name` is not vetted."""
        self._refusal = None
        if getattr(self, name) not in ("auto", None):
            return
        model = type(self).__name__
        searched = genes_searched_before(self)
        if searched and not is_ample(searched + 1, codes, groups):
            self._refusal = (
                f"{model} comes after a step that used y to choose or combine {searched} genes. "
                "That step flatters the training samples, so the probabilities would be "
                "overconfident. Wrap the whole pipeline: hd.Calibrated(make_pipeline(...))."
            )
        elif not can_be_tuned(codes, groups):
            self._refusal = (
                f"{model} needs at least {FEWEST} patients in each class to calibrate its "
                f"probabilities. Use predict, or give {name} a number for uncalibrated ones."
            )


def can_be_tuned(codes: Array, groups: Array | None) -> bool:
    """Whether every class has enough patients for cross-validation."""
    return count_patients(codes, groups)[1] >= FEWEST


def by_class(scores: Array) -> Array:
    """One column for each class. A single score is that of the second, and the first has 0."""
    scores = scores.reshape(len(scores), -1)
    return np.column_stack([np.zeros(len(scores)), scores]) if scores.shape[1] == 1 else scores


def contrast(rows: Array) -> Array:
    """One row for each class. With two classes only their difference matters, so it is kept."""
    return np.diff(rows, axis=0) if len(rows) == 2 else rows
