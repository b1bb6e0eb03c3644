"""The base of every estimator that keeps some genes and drops the rest."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import ClassifierTags

from hdteach.core.checks import Array
from hdteach.core.estimator import Estimator
from hdteach.core.frames import as_pandas, frame_like, is_frame


class Selector(TransformerMixin, Estimator):
    """`fit` sets the boolean ``support_``. A table stays one, so later steps see the names."""

    support_: Array

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the kept genes, or their column numbers."""
        self._require_fit()
        return np.flatnonzero(self.support_) if indices else self.support_

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the kept genes."""
        names = self._genes() if input_features is None else input_features
        return np.asarray(names, dtype=object)[self.get_support()]

    def transform(self, X: Any) -> Any:
        """The kept columns, in their original order."""
        kept = self._match_genes(X)[:, self.support_]
        if not is_frame(X):
            return kept
        names = self._genes() if hasattr(self, "feature_names_in_") else as_pandas(X).columns
        return frame_like(X, kept, names[self.support_].rename(None))


class FamilySelector(Selector):
    """A selector that goes by the family of y, and so takes no more than two classes."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags
