"""The base of every estimator: it remembers the genes it was fitted on."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from hdteach.core.checks import (
    Array,
    check_count,
    check_genes,
    check_paired,
    gene_names,
    listing,
    warn,
)
from hdteach.core.frames import as_pandas
from hdteach.core.scale import TrainingRange


class Estimator(BaseEstimator):
    """A scikit-learn estimator that checks new data against the genes that it was fitted on.

    A `fit` that fails, or is interrupted, leaves the estimator as it was.
    """

    _needs_y = True

    def __init_subclass__(cls, **options: Any) -> None:
        if "fit" in vars(cls):
            cls.fit = _all_or_nothing(cls.fit)
        super().__init_subclass__(**options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_y
        return tags

    def _learn_genes(self, X: Any, y: Any = None) -> Array:
        """Check the training data, and record its genes."""
        table = as_pandas(X)
        values = check_genes(table)
        if self._needs_y:
            check_paired(X, y, values.shape)
        if len(values) < 2:
            raise ValueError("X has 1 sample; at least two are needed.")
        for learned in [name for name in self.__dict__ if name.endswith("_")]:
            delattr(self, learned)  # nothing of an earlier fit may pass for part of this one
        self.n_features_in_ = values.shape[1]
        self._range = TrainingRange.of(values)
        if isinstance(table, pd.DataFrame):
            self.feature_names_in_ = table.columns.to_numpy(dtype=object)
        return values

    def _match_genes(self, X: Any) -> Array:
        """Check new data, and put its columns in the order of the training genes."""
        self._require_fit()
        X = as_pandas(X)
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            X = _align(X, self.feature_names_in_)
        values = check_genes(X)
        if values.shape[1] != self.n_features_in_:
            hint = " X looks transposed." if len(values) == self.n_features_in_ else ""
            raise ValueError(
                f"X has {values.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input.{hint}"
            )
        self._range.check(values)
        return values

    def _require_fit(self) -> None:
        if not hasattr(self, "n_features_in_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def _columns(self, covariates: Any) -> Array:
        """A mask of the covariates, which are given by name or by column number."""
        if np.ndim(covariates) > 1:
            raise ValueError("covariates names columns of X. Join the table to X, and list names.")
        wanted = np.atleast_1d([] if covariates is None else covariates)
        columns = pd.Index(getattr(self, "feature_names_in_", range(self.n_features_in_)))
        if wanted.dtype.kind in "iu" and columns.inferred_type == "string":
            columns = pd.RangeIndex(self.n_features_in_)
        if unknown := [name for name in wanted if name not in columns]:
            raise ValueError(f"covariates {listing(unknown)} are not columns of X.")
        if columns.isin(wanted).all():
            raise ValueError("Every column is a covariate, so there are no genes.")
        return columns.isin(wanted)

    def _genes(self) -> pd.Index:
        """The names of the training genes."""
        self._require_fit()
        if hasattr(self, "feature_names_in_"):
            return pd.Index(self.feature_names_in_, name="gene")
        return gene_names(None, self.n_features_in_)


def at_most(name: str, wanted: Any, available: int) -> int:
    """A requested number of genes or components, cut with a warning to what the data hold."""
    if check_count(name, wanted) > available:
        warn(f"{name}={wanted}, but the data allow only {available}, which will be used.")
    return min(wanted, available)


def _all_or_nothing(fit: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(fit)
    def guarded(self: Estimator, *args: Any, **kwargs: Any) -> Any:
        before = dict(vars(self))
        try:
            return fit(self, *args, **kwargs)
        except BaseException:  # which includes KeyboardInterrupt
            self.__dict__ = before
            raise

    return guarded


def _align(X: pd.DataFrame, genes: Array) -> pd.DataFrame:
    if np.array_equal(X.columns.to_numpy(dtype=object), genes):
        return X
    wanted = pd.Index(genes)
    missing = wanted[~wanted.isin(X.columns)]
    if len(missing):
        raise ValueError(f"X lacks genes that the model was fitted on: {listing(missing)}.")
    X = X.loc[:, X.columns.isin(wanted)]
    repeated = wanted[wanted.duplicated()].union(X.columns[X.columns.duplicated()]).unique()
    if len(repeated):
        raise ValueError(
            f"The columns of X differ from those at fit, and the repeated names "
            f"{listing(repeated)} cannot be matched. Make the gene names unique."
        )
    return X[wanted]
