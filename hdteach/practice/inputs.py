"""Checks of the tables, outcomes and ids that the functions of this package take."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_outcome, check_paired, listing
from hdteach.core.families import Family, guess_family
from hdteach.core.frames import as_pandas, declared_order, is_frame, sample_ids


def as_table(X: Any) -> pd.DataFrame:
    """An array, a Series or any library's table as a DataFrame. Categories keep their order."""
    table = pd.DataFrame(as_pandas(X))
    if is_frame(X) and not isinstance(X, pd.DataFrame):
        for name in table.select_dtypes(exclude="number").columns:
            if (order := declared_order(X[name])) is not None:
                table[name] = pd.Categorical(table[name], order)
    return table


def numbers_of(genes: pd.DataFrame) -> Array:
    """The expression values, which may have gaps."""
    if not genes.columns.is_unique:
        repeated = genes.columns[genes.columns.duplicated()]
        raise ValueError(f"X repeats the names {listing(repeated)}.")
    try:
        values = genes.to_numpy(dtype=float, na_value=np.nan)
    except (TypeError, ValueError):
        text = listing(genes.select_dtypes(exclude=["number", "bool"]).columns)
        raise ValueError(
            f"Columns {text} hold text, so they are not genes. Remove them, or list them among "
            "the covariates."
        ) from None
    if np.isinf(values).any():
        raise ValueError("X has infinite values; to_log makes them missing.")
    return values


def contents(X: Any) -> Array:
    """The numbers in X, with 0 for a gap. Folds sort the samples by these, to ignore row order."""
    values = as_table(X).select_dtypes(["number", "bool"]).to_numpy(dtype=float, na_value=np.nan)
    return np.where(np.isfinite(values), values, 0.0)


def two_class_or_survival(y: Any) -> Family:
    """The checked outcome. Its ``fold_strata`` are 1 for an event or a case, and otherwise 0."""
    outcome = guess_family(y).read(y)
    if outcome.task == "regressor":
        raise ValueError("y must have two classes, or be a survival outcome made by hd.surv.")
    return outcome


def id_codes(ids: Any, y: Any, name: str = "patients") -> Array:
    """Each sample's patient or batch as a number 0, 1, ..., in the order of the sorted ids."""
    if not np.ndim(ids):
        raise ValueError(f"{name} must hold one value for each sample; got {ids!r}.")
    check_paired(ids, y, np.shape(ids), name)
    return np.unique(check_outcome(ids, name).astype(str), return_inverse=True)[1]


def check_order(X: Any, **by_sample: Any) -> None:
    """Refuse a table or Series that lists the samples of X in another order."""
    ours = sample_ids(X)
    for name, other in by_sample.items():
        theirs = sample_ids(other)
        if ours is None or theirs is None:
            continue
        if not ours.equals(theirs) and ours.isin(theirs).all():
            raise ValueError(f"X and {name} differ in their rows; use {name}.loc[X.index].")


def scarcest(outcome: Family, patient: Array) -> int:
    """The number of patients with an event, or in the smaller class."""
    (kinds,) = outcome.needed_strata.values()
    return min(len(np.unique(patient[outcome.fold_strata == kind])) for kind in kinds)
