"""The first step of a pipeline: from a table of covariates and genes to a model's input."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import TransformerMixin

from hdteach.core.callers import in_cross_validation
from hdteach.core.checks import Array, check_count, check_paired, listing
from hdteach.core.estimator import Estimator
from hdteach.core.families import LogisticFamily, guess_family
from hdteach.core.frames import frame_like, is_frame
from hdteach.core.groups import TakesGroups, check_groups
from hdteach.practice.clinical import Design, clinical_score
from hdteach.practice.cohorts import Cohort
from hdteach.practice.gaps import MAX_MISSING, filled, most_variable, usable_spread
from hdteach.practice.inputs import as_table, contents, numbers_of, two_class_or_survival

SCORE = "clinical score"  # the name of the first column of the output
FOLDS = 10  # in which the score is cross-fitted


class Prepare(TakesGroups, TransformerMixin, Estimator):
    """Fill gaps, keep the most variable genes, and sum up the covariates in one clinical score.

    It learns from the data, so it is the first step of a pipeline. The output is a table: the
    column "clinical score" if there are covariates, and then the centred genes under their own
    names. See :ref:`chapter 14 <ch-own-data>`.

    `transform` refuses a cohort that lacks a gene or a covariate, holds a category that no training
    patient had, or is on another scale. The folds of a cross-validation are one cohort, so there
    nothing is refused, and a level too rare to be in the training folds counts as a gap.

    Parameters
    ----------
    covariates : list
        Columns of the table X that are not genes: numbers, text or Categoricals, or the columns of
        `clinical_columns`. The score is a ridge fit in which each covariate has its own penalty,
        chosen by empirical Bayes.
    n_genes : int
        The most genes to keep.
    batch : str, optional
        The column of batches, which joins the covariates. By default it is any covariate with
        "batch" in its name, and "" means none. New patients need no batch, and one that training
        lacked counts as an average one.
    random_state
        The folds in which the score is cross-fitted.

    Attributes
    ----------
    genes_ : Index
        The genes kept, in the order of the output. None is constant or over 20% missing.

    Notes
    -----
    A score predicts the patients who trained it too well, and the next step would trust it too
    much. So `fit_transform`, which a pipeline calls, gives each training patient a score that was
    fitted without that patient. It therefore differs from `fit` followed by `transform`.

    Examples
    --------
    >>> prepare = Prepare().fit(pd.DataFrame({"TP53": [6.0, 8.0], "flat": 1.0}), None)
    >>> prepare.transform(pd.DataFrame({"TP53": [np.nan, 10.0]}))
       TP53
    0   0.0
    1   3.0
    """

    _needs_y = False

    def __init__(
        self, covariates: Any = (), n_genes: int = 5000, batch: Any = None, random_state: Any = 0
    ) -> None:
        self.covariates = covariates
        self.n_genes = n_genes
        self.batch = batch
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, groups: Any = None) -> Self:
        """Learn the genes, their means and the clinical score. `groups` are the patients."""
        table = _named(X)
        if not table.columns.is_unique:
            repeated = table.columns[table.columns.duplicated()]
            raise ValueError(f"X repeats the names {listing(repeated)}.")
        names = covariate_names(self.covariates, self.batch)
        if unknown := [name for name in names if name not in table.columns]:
            raise ValueError(f"covariates {listing(unknown)} are not columns of X.")
        if names or y is not None:
            check_paired(X, y, table.shape)
        patients = check_groups(X, groups)
        total_variance = self._keep_genes(table.drop(columns=names), y)

        self._design = Design(table, names, self.batch) if names else None
        self._training_score = np.zeros(len(table))
        if self._design is not None:
            outcome = two_class_or_survival(y)
            Z = self._design.columns(table)
            everything = np.hstack([Z, contents(table.drop(columns=names))])
            splits = outcome.folds(everything, FOLDS, self.random_state, patients)
            weights, score = clinical_score(outcome, Z, self._design.block, splits)
            # As wide as all the genes together, so that a ridge penalty barely shrinks the score.
            width = np.sqrt(total_variance) if self.n_genes else 1.0
            self._weights = width * weights
            self._training_score = width * score
        self.n_features_in_ = table.shape[1]
        self.feature_names_in_ = table.columns.to_numpy(dtype=object)
        return self

    def fit_transform(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Fit, and return the training patients' table, with their cross-fitted scores."""
        self.fit(X, y, groups)
        return self._output(X, self._training_score, self._gene_values(_named(X)))

    def transform(self, X: Any) -> Any:
        """Match the columns by name, and centre them at the training means, which fill any gaps."""
        self._require_fit()
        table = _named(X)
        values = self._gene_values(table)
        if not in_cross_validation():
            if self._design is not None:
                self._design.check(table)
            if self._cohort is not None:
                self._cohort.check(values, table.index)
        if self._design is None:
            return self._output(X, np.zeros(len(table)), values)
        return self._output(X, self._design.columns(table) @ self._weights, values)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """The names of the output's columns."""
        self._require_fit()
        names = [SCORE, *map(str, self.genes_)] if self._has_score() else self.genes_
        return np.array(names, dtype=object)

    def _keep_genes(self, genes: pd.DataFrame, y: Any) -> float:
        """Choose and summarise the genes, and return their total variance."""
        if not check_count("n_genes", self.n_genes, 0):
            self.genes_ = genes.columns[:0]
            self.mean_ = np.zeros(0)
            self._cohort = None
            return 0.0
        values = numbers_of(genes)
        variance = usable_spread(values)
        kept = most_variable(variance, self.n_genes)
        if not kept.size:
            raise ValueError(f"Every gene is constant, or over {MAX_MISSING:.0%} missing.")
        values = values[:, kept]
        self.genes_ = genes.columns[kept]
        self.mean_ = filled(values)[1]
        has_classes = y is not None and guess_family(y) is LogisticFamily
        classes = pd.factorize(np.ravel(y))[0] if has_classes else np.zeros(len(values))
        self._cohort = Cohort(values, self.genes_, classes, int(np.sum(variance > 0)))
        return float(variance[kept].sum())

    def _gene_values(self, table: pd.DataFrame) -> Array:
        if len(absent := self.genes_.difference(table.columns, sort=False)):
            raise ValueError(
                f"X lacks genes that the model needs: {listing(absent)}. If it has them under "
                "other names, rename them. Otherwise fit again on the genes that both cohorts have."
            )
        return numbers_of(table[self.genes_])

    def _has_score(self) -> bool:
        """With neither covariates nor genes, the output is a score of zero for everyone."""
        return self._design is not None or self._cohort is None

    def _output(self, X: Any, score: Array, values: Array) -> Any:
        centred = np.nan_to_num(values - self.mean_)
        columns = np.column_stack([score, centred]) if self._has_score() else centred
        return frame_like(X, columns, self.get_feature_names_out())


def covariate_names(covariates: Any, batch: Any) -> list[Any]:
    """The covariates' names as a list, with the batch's among them if it is named."""
    names = [covariates] if isinstance(covariates, str) else list(covariates)
    if np.ndim(batch):
        raise ValueError("batch names a column of X. Join the batches to X, and give their name.")
    return list(dict.fromkeys(names if batch in (None, "") else [*names, batch]))


def _named(X: Any) -> pd.DataFrame:
    if not is_frame(X):
        raise ValueError("Prepare matches columns by name, so X must be a DataFrame.")
    return as_table(X)
