"""The ``strata`` setting: columns of X that give groups of patients their own baseline hazards."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.core.frames import as_pandas, is_frame


def stratum_labels(X: Any, strata: Any) -> Array | None:
    """Each sample's stratum as text, from the columns of X that `strata` names, if it names any."""
    if strata is None:
        return None
    names = _names(strata)
    if not is_frame(X):
        raise ValueError("strata names columns of X, so X must be a DataFrame.")
    table = as_pandas(X)
    if unknown := [name for name in names if name not in table.columns]:
        raise ValueError(f"strata {listing(unknown)} are not columns of X.")
    gaps = table[names].isna().any(axis=1)
    if gaps.any():
        raise ValueError(f"strata are missing for samples {listing(table.index[gaps])}.")
    return np.array([", ".join(map(_text, row)) for row in table[names].to_numpy(dtype=object)])


def without_strata(X: Any, strata: Any) -> Any:
    """The other columns of X, once `stratum_labels` has accepted it."""
    if strata is None:
        return X
    return X.drop(columns=_names(strata)) if isinstance(X, pd.DataFrame) else X.drop(_names(strata))


def _names(strata: Any) -> list[Any]:
    if isinstance(strata, pd.Series | pd.DataFrame):
        raise ValueError("strata names columns of X. Join the values to X, and give their name.")
    return np.atleast_1d(strata).tolist()


def _text(value: Any) -> str:
    """A label that is the same for 1 and 1.0."""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
