"""What the four classifiers share: labels in and out, tuning, and the summary by gene."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import ClassifierMixin, clone

from hdteach.core.checks import Array, check_labels, check_paired
from hdteach.core.classes import accuracy
from hdteach.core.estimator import Estimator
from hdteach.core.folds import class_folds
from hdteach.core.tuning import best_row, tune


class Classifier(ClassifierMixin, Estimator):
    """Gives each class a score, linear unless a subclass says otherwise, and picks the largest.

    As in scikit-learn, ``coef_`` has one row for each class, or for two classes a single row that
    favours the second.
    """

    coef_: Array
    intercept_: Array
    cv: int
    random_state: Any

    def _learn(self, X: Any, y: Any) -> tuple[Array, Array]:
        X = self._learn_genes(X, y)
        self.classes_, codes = check_labels(y)
        return X, codes

    def decision_function(self, X: Any) -> Array:
        """One score per class; for two classes, one score that is positive for the second."""
        scores = self._match_genes(X) @ self.coef_.T + self.intercept_
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def _class_scores(self, X: Any) -> Array:
        scores = self.decision_function(X)
        return np.column_stack([np.zeros_like(scores), scores]) if scores.ndim == 1 else scores

    def predict(self, X: Any) -> Array:
        """The predicted class of each sample, in the labels given to `fit`."""
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of samples whose class is predicted correctly."""
        predicted = self.predict(X)
        check_paired(X, y, predicted.shape)
        return accuracy(y, predicted, sample_weight)

    def summary(self) -> pd.DataFrame:
        """The coefficients, by gene."""
        genes = self._genes()
        columns = ["coef"] if len(self.classes_) == 2 else [f"coef_{k}" for k in self.classes_]
        return pd.DataFrame(self.coef_.T, index=genes, columns=columns)

    def _tune(
        self, name: str, grid: Sequence[float], X: Array, codes: Array, **fixed: Any
    ) -> float:
        """The value of one setting that cross-validation prefers."""

        def losses(train: Array, test: Array) -> list[float]:
            models = [clone(self).set_params(**fixed, **{name: value}) for value in grid]
            return [m.fit(X[train], codes[train])._loss(X[test], codes[test]) for m in models]

        splits = class_folds(X, codes, self.cv, self.random_state)
        self.tuning_ = tune(pd.Index(grid, name=name), losses, splits)
        return float(grid[best_row(self.tuning_)])

    def _loss(self, X: Array, codes: Array) -> float:
        return float(np.sum(self.predict(X) != codes))


class ProbabilisticClassifier(Classifier):
    """A classifier whose scores are log posterior probabilities, up to a constant."""

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, in the order of ``classes_``."""
        return softmax(self._class_scores(X), axis=1)
