"""Input checks. Every method's data passes through here, so every method fails the same way."""

import math
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d

from hdteach.core.callers import callers
from hdteach.core.frames import as_pandas, declared_order, is_frame, sample_ids

Array = NDArray[Any]

MAX_CLASSES = 50


def listing(names: Iterable[Any], most: int = 5) -> str:
    """The first few names, for a message."""
    names = list(names)
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Raise a warning that points at the user's own line."""
    level = 1
    for name, _ in callers():
        if not name.startswith(("hdteach.", "sklearn.", "joblib.")):
            break
        level += 1
    warnings.warn(message, category, stacklevel=level)


def gene_names(X: Any, p: int) -> pd.Index:
    """The column names of a table, or x0, x1, ... for an array of p genes."""
    names = as_pandas(X).columns if is_frame(X) else [f"x{j}" for j in range(p)]
    return pd.Index(names, name="gene")


def check_genes(X: Any, name: str = "X") -> Array:
    """X as a finite float64 array, samples by genes. It may share memory with the input."""
    X = as_pandas(X)
    values = _frame_values(X, name) if isinstance(X, pd.DataFrame) else X
    if isinstance(values, np.ndarray) and values.shape[1:] == (0,):
        raise ValueError(
            f"{name} has 0 feature(s) (shape={values.shape}) while a minimum of 1 is required. "
            "Did an earlier step keep no genes? FDRFilter has min_features for that."
        )
    if not _ready(values, 2) or values.dtype != np.float64:
        values = check_array(values, dtype=np.float64, ensure_all_finite=False, input_name=name)
    finite = np.isfinite(values)
    if not finite.all():
        bad = gene_names(X, values.shape[1])[~finite.all(axis=0)]
        raise ValueError(
            f"{name} has missing or infinite values (NaN or inf) in genes {listing(bad)}. Set "
            "infinite values to NaN, and impute inside a pipeline so that each fold learns its own "
            "values: make_pipeline(SimpleImputer(), ...)."
        )
    return values


def _ready(values: Any, ndim: int) -> bool:
    """Whether there is nothing for scikit-learn to convert; its checks outlast a small fit."""
    plain = type(values) is np.ndarray and values.dtype.kind in "biuf"
    return plain and values.ndim == ndim and values.size > 0


def _frame_values(X: pd.DataFrame, name: str) -> Array:
    try:
        return X.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        text = listing(X.select_dtypes(exclude=["number", "bool"]).columns)
        raise ValueError(
            f"{name} must hold numbers, but columns {text} do not ({error}). "
            "Move sample ids to the index, and code categories as 0/1 columns."
        ) from None


def check_paired(X: Any, y: Any, shape: tuple[int, ...], name: str = "X", other: str = "y") -> None:
    """Require that row i of X, which has the given shape, and entry i of y be the same sample.

    `name` and `other` are what the user called the two arguments.
    """
    if y is None:
        raise ValueError(f"This method requires {other} to be passed, but the target y is None.")
    n = len(np.atleast_1d(np.asarray(y)))
    if n != shape[0]:
        hint = f" {name} looks transposed: it must be samples by genes." if n in shape[1:] else ""
        raise ValueError(f"{name} has {shape[0]} samples but {other} has {n}.{hint}")
    ours, theirs = sample_ids(X), sample_ids(y)
    if ours is not None and theirs is not None and not ours.equals(theirs):
        raise ValueError(
            f"{name} and {other} have different indexes, so their rows may be different samples. "
            f"Take {other} from a table in the same order, table.loc[{name}.index]; or pass "
            f"np.asarray({other}) if the order is right."
        )


def check_outcome(y: Any, name: str = "y") -> Array:
    """One label or number for each sample, with none missing."""
    if np.asarray(y).dtype.names:
        raise ValueError(
            f"{name} is a survival outcome, but this method needs one value per sample."
        )
    values = np.asarray(y) if isinstance(y, pd.Series | pd.Categorical) else y
    values = values if _ready(values, 1) else column_or_1d(values, warn=True)
    missing = ~np.isfinite(values) if values.dtype.kind == "f" else pd.isna(values)
    if missing.any():
        rows = y.index[missing] if isinstance(y, pd.Series) else np.flatnonzero(missing)
        raise ValueError(f"{name} is missing or infinite (NaN or inf) for samples {listing(rows)}.")
    return values


def check_numbers(y: Any, name: str = "y") -> Array:
    """One number for each sample, with none missing and not all alike."""
    values = check_outcome(y, name)
    if values.dtype.kind not in "biuf" and any(isinstance(value, str) for value in values):
        raise ValueError(f'{name} holds text, but numbers are needed. Use family="logistic".')
    values = values.astype(float)
    if np.ptp(values) == 0:
        raise ValueError(f"{name} is constant, so there is nothing to explain.")
    return values


def check_labels(y: Any, name: str = "y") -> tuple[Array, Array]:
    """The classes in order, and each sample's class as a code 0, 1, ..., K - 1.

    The order is that of a Categorical's categories, and otherwise sorted.
    """
    declared = declared_order(y)
    y = check_outcome(y, name)
    if y.dtype.kind == "f" and np.any(y != np.round(y)):
        raise ValueError(f"Unknown label type: {name} is continuous, but classes are needed.")
    if y.dtype == object and len({isinstance(label, str) for label in y}) > 1:
        raise ValueError(f"{name} mixes text and numbers: {listing(map(repr, pd.unique(y)))}.")
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(f"{name} has only one class ({classes[0]}); at least two are needed.")
    if len(classes) > MAX_CLASSES:
        raise ValueError(
            f"{name} has {len(classes)} different values, and the limit is {MAX_CLASSES} classes. "
            "Is it a measurement or a sample id?"
        )
    if declared is not None:
        order = np.argsort(pd.Index(declared).get_indexer(classes))
        classes, codes = classes[order], np.argsort(order)[codes]
    return classes, codes


def with_contrast(table: pd.DataFrame, classes: Any) -> pd.DataFrame:
    """A table of effects, headed by the class that was subtracted if there are two classes."""
    if classes is None or len(classes) != 2:
        return table
    return table.rename_axis(columns=f"{classes[1]} minus {classes[0]}")


def check_count(name: str, value: Any, least: int = 1) -> int:
    """A setting that must be a whole number."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number, at least {least}; got {value!r}.")
    return int(value)


def check_range(name: str, value: Any, low: float, high: float, ends: str = "[]") -> float:
    """A setting that must lie in an interval; ``ends="(]"`` means low < value <= high."""
    if isinstance(value, Real):
        x = float(value)
        if low < x < high or (x == low and ends[0] == "[") or (x == high and ends[1] == "]"):
            return x
    raise ValueError(f"{name} must be a number in {ends[0]}{low}, {high}{ends[1]}; got {value!r}.")


def share_of(p: int, fraction: float) -> int:
    """That share of p genes, rounded up. 0.07 * 100 counts as 7, not as 7.000000000000001."""
    return max(1, math.ceil(round(fraction * p, 9)))


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """A setting that must be one of a few."""
    if isinstance(value, np.ndarray | pd.Series) or value not in list(choices):
        raise ValueError(f"{name} must be one of {listing(map(repr, choices), 9)}; got {value!r}.")
