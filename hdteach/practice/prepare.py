"""From raw values to a model's input, and the methods that are worth comparing."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils.validation import check_is_fitted

from hdteach.classify.discriminant import LDA
from hdteach.classify.logistic import Logistic
from hdteach.core.checks import Array, check_choice, check_count, listing
from hdteach.core.linalg import centre, spread
from hdteach.practice.validation import two_class_or_survival
from hdteach.reduction.pls import PLS
from hdteach.reduction.plscox import PLSCox
from hdteach.reduction.superpc import SuperPCCox
from hdteach.selection.penalized import Penalized
from hdteach.survival.ridge import RidgeCox

MAX_MISSING = 0.2  # a gene missing from a larger share of the samples is not used
MAX_LEVELS = 30
MAX_CODES = 10  # so few different whole numbers may be the codes of categories


def guess_scale(X: pd.DataFrame) -> str:
    """Whether the values look like "counts", unlogged "intensities" or "log" values.

    Estimated counts, TPM and FPKM are taken for counts if they hold many zeros or other whole
    numbers. A doubtful table is an error. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> guess_scale(pd.DataFrame([[0, 12, 950.4]])), guess_scale(pd.DataFrame([[7.1, -0.3]]))
    ('counts', 'log')
    """
    X = pd.DataFrame(X)
    values = X.to_numpy(dtype=float)
    values = values[np.isfinite(values)]
    whole = np.mean(values == values.round())
    estimated = whole > 0.2 and np.mean(values > 30) > 0.005
    if values.min() >= 0 and values.max() > 30 and (whole == 1 or estimated):
        return "counts"
    if np.median(values) > 30:  # no logarithm is so large
        return "intensities"
    if np.abs(values).max() > 50:
        odd = listing(X.columns[(np.isfinite(X) & (X.abs() > 50)).any()])
        raise ValueError(
            f"The scale is unclear: the median value is {np.median(values):.3g}, but they run from "
            f"{values.min():.3g} to {values.max():.3g} (see {odd}). If that is not a gene, remove "
            "it; if a number such as -999 marks a gap, empty those cells. Otherwise name the "
            'scale: "counts", "intensities" or "log".'
        )
    return "log"


def to_log(X: pd.DataFrame, scale: str) -> pd.DataFrame:
    """Values on a log2 scale, with infinite ones made missing. No sample affects another.

    A `scale` of "counts" gives log2(1 + counts per million), and "intensities" arsinh(x / 2) /
    log 2, which is nearly log2(x). "log" changes nothing. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> to_log(pd.DataFrame([[0, 7, 999_993]]), "counts").round(1).to_numpy()
    array([[ 0. ,  3. , 19.9]])
    """
    check_choice("scale", scale, ["counts", "intensities", "log"])
    X = pd.DataFrame(X).where(np.isfinite)
    if scale == "counts":
        depth = X.sum(axis=1)
        if (bad := (depth == 0) | (X < 0).any(axis=1)).any():
            raise ValueError(f"Samples {listing(X.index[bad])} have no reads, or negative counts.")
        return np.log2(1 + 1e6 * X.div(depth, axis=0))
    if scale == "intensities":  # close to log2 above 4, and defined at zero and below
        return np.arcsinh(X / 2) / np.log(2)
    return X


def clinical_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Covariates as numbers. Text becomes a 0/1 column for each value, and gaps stay missing.

    Three to ten different whole numbers could be a grade or the codes of subtypes, so they enter
    both ways. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> list(clinical_columns(pd.DataFrame({"age": [51, 64], "sex": ["f", "m"]})))
    ['clinical: age', 'clinical: sex = f', 'clinical: sex = m']
    """
    columns = {}
    for name, values in pd.DataFrame(table).items():
        numbers, levels = pd.to_numeric(values, errors="coerce"), values.dropna().unique()
        words = values[numbers.isna()].dropna().unique()
        if len(levels) < 2:
            raise ValueError(f"The covariate {name!r} does not vary; leave it out.")
        if not len(words):
            columns[f"clinical: {name}"] = numbers = numbers.astype(float)
            codes = np.unique(numbers.dropna())
            if 2 < len(codes) <= MAX_CODES and np.all(codes == codes.round()):
                columns |= _indicators(name, numbers, codes.astype(int))
        elif len(levels) > MAX_LEVELS or len(levels) - len(words) > 5:
            raise ValueError(
                f"The covariate {name!r} has {len(levels)} different values, with text such as "
                f"{listing(map(repr, words))}. If it is a measurement, empty those cells; if it "
                "is a category, merge its rare values."
            )
        else:
            columns |= _indicators(name, values, sorted(levels, key=str))
    return pd.DataFrame(columns, index=table.index).astype(float)


def _indicators(name: Any, values: pd.Series, levels: Any) -> dict[str, pd.Series]:
    return {f"clinical: {name} = {v}": (values == v).where(values.notna()) for v in levels}


def filled(values: Array) -> tuple[Array, Array]:
    """A copy with each gap set to its column's mean, and those means; 0 for an empty column."""
    seen = ~np.isnan(values)
    mean = np.nansum(values, axis=0) / np.maximum(seen.sum(axis=0), 1)
    return np.where(seen, values, mean), mean


def usable_spread(values: Array) -> Array:
    """Each gene's variance once its gaps are filled; 0 if too much of it is missing."""
    variance = np.mean(centre(filled(values)[0])[0] ** 2, axis=0)
    return variance * (variance > 1e-20) * (np.isnan(values).mean(axis=0) <= MAX_MISSING)


class Prepare(TransformerMixin, BaseEstimator):
    """Fill gaps, keep the most variable genes, and sum up the covariates in one clinical score.

    It learns from the data, so it is the first step of a pipeline. The output is the score, if
    there are covariates, and then the genes. See :ref:`chapter 14 <ch-own-data>`.

    Parameters
    ----------
    covariates : list
        Columns of the DataFrame X that are not genes, such as those of `clinical_columns`. A
        lightly penalised fit turns them into one score, so that rare or repeated categories cannot
        stop the model that follows.
    n_genes : int
        The most genes to keep.

    Attributes
    ----------
    genes_ : Index
        The genes kept, in the order of the output. None is constant or over 20% missing.

    Notes
    -----
    A later step that tunes itself sees a score fitted to all of its inner folds. That tilts the
    tuning towards the covariates, and cannot touch patients held out of the whole pipeline.

    Examples
    --------
    >>> prepare = Prepare().fit(pd.DataFrame({"TP53": [6.0, 8.0], "flat": 1.0}), None)
    >>> prepare.transform(pd.DataFrame({"TP53": [np.nan, 10.0]})).tolist()
    [[0.0], [3.0]]
    """

    def __init__(self, covariates: Any = (), n_genes: int = 5000) -> None:
        self.covariates = covariates
        self.n_genes = n_genes

    def fit(self, X: pd.DataFrame, y: Any) -> Self:
        """Learn the means, the genes and the clinical score."""
        X, covariates = _named(X), _names(self.covariates)
        if not X.columns.is_unique:
            raise ValueError(f"X repeats the names {listing(X.columns[X.columns.duplicated()])}.")
        genes = X.columns[~X.columns.isin(covariates)]
        genes = genes if check_count("n_genes", self.n_genes, 0) else genes[:0]
        variance = usable_spread(_numbers(X[genes]))
        kept = np.sort(np.argsort(-variance)[: min(self.n_genes, np.count_nonzero(variance))])
        if self.n_genes and not kept.size:
            raise ValueError(f"Every gene is constant, or over {MAX_MISSING:.0%} missing.")
        self.genes_, c = genes[kept], len(covariates)
        values, self.mean_ = filled(self._values(X))
        self.weights_ = _clinical_weights(values[:, :c], y) if c else np.zeros(0)
        # As wide as all the genes together, so that a ridge penalty barely shrinks the score.
        self.weights_ *= np.sqrt(variance[kept].sum()) or 1.0
        return self

    def transform(self, X: pd.DataFrame) -> Array:
        """Match the columns by name, and centre them at the training means, which fill any gaps."""
        check_is_fitted(self)
        values, c = np.nan_to_num(self._values(_named(X)) - self.mean_), len(self.weights_)
        if c or not self.n_genes:
            return np.column_stack([np.sum(values[:, :c] * self.weights_, axis=1), values[:, c:]])
        return values

    def _values(self, X: pd.DataFrame) -> Array:
        wanted = pd.Index([*_names(self.covariates), *self.genes_])
        if len(absent := wanted.difference(X.columns, sort=False)):
            raise ValueError(f"X lacks columns that the model needs: {listing(absent)}.")
        values = _numbers(X[wanted])
        if np.isinf(values).any():
            raise ValueError("X has infinite values; to_log makes them missing.")
        return values


def _names(covariates: Any) -> list[Any]:
    return [covariates] if isinstance(covariates, str) else list(covariates)


def _named(X: Any) -> pd.DataFrame:
    if not isinstance(X, pd.DataFrame):
        raise ValueError("Prepare matches columns by name, so X must be a DataFrame.")
    return X


def _numbers(X: pd.DataFrame) -> Array:
    try:
        return X.to_numpy(dtype=float)
    except ValueError:
        text = listing(X.select_dtypes(exclude=["number", "bool"]).columns)
        raise ValueError(f"Columns {text} hold text; code them with clinical_columns.") from None


def _clinical_weights(C: Array, y: Any) -> Array:
    """The coefficients of a clinical score with unit variance."""
    C = centre(C)[0]
    sd = spread(C)
    weights = _light_ridge(y).fit(C / sd, np.asarray(y)).coef_.ravel() / sd
    return weights / spread((C @ weights)[:, None])


def _light_ridge(y: Any) -> Any:
    return RidgeCox(1.0) if two_class_or_survival(y).name == "cox" else Logistic(1.0)


def candidates(y: Any, covariates: Any = (), n_genes: int = 5000) -> dict[str, Pipeline]:
    """Pipelines that suit the outcome. "Baseline" uses the covariates alone; the rest add genes.

    Each starts with ``Prepare(covariates, n_genes)``, and tunes itself. For two classes, "Ridge" is
    `~hdteach.Logistic`, and "PLS" is `~hdteach.PLS` then `~hdteach.LDA`. For survival they are
    `~hdteach.RidgeCox` and `~hdteach.PLSCox`, and "SuperPC" is `~hdteach.SuperPCCox`. "Lasso" is
    `~hdteach.Penalized`. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> list(candidates([0, 1, 0, 1]))
    ['Baseline', 'Ridge', 'PLS', 'Lasso']
    """
    covariates, family = _names(covariates), two_class_or_survival(y).name
    score = [0] if covariates else None
    methods: dict[str, list[Any]]
    if family == "cox":
        methods = {
            "Ridge": [RidgeCox(covariates=score)],
            "SuperPC": [SuperPCCox(covariates=score)],
            "PLS": [PLSCox(covariates=score)],
        }
    else:
        methods = {"Ridge": [Logistic(ridge=None)], "PLS": [PLS(None), LDA()]}
    methods["Lasso"] = [Penalized(family, covariates=score)]
    return {"Baseline": make_pipeline(Prepare(covariates, 0), _light_ridge(y))} | {
        name: make_pipeline(Prepare(covariates, n_genes), *steps) for name, steps in methods.items()
    }
