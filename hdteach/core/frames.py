"""Tables of any library (pandas, polars, pyarrow), and the names that they carry."""

from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import NDArray


def is_frame(X: Any) -> bool:
    """Whether X is a table with named columns."""
    return not isinstance(X, np.ndarray) and nw.dependencies.is_into_dataframe(X)


def as_pandas(X: Any) -> Any:
    """Another library's table as a DataFrame. Anything else is returned as it is."""
    if isinstance(X, pd.DataFrame) or not is_frame(X):
        return X
    frame = nw.from_native(X, eager_only=True)
    return pd.DataFrame(frame.to_numpy(), columns=frame.columns).infer_objects()


def frame_like(X: Any, values: NDArray[Any], columns: Any) -> Any:
    """New columns for the samples of the table X, in a table of the same library."""
    if isinstance(X, pd.DataFrame):
        return pd.DataFrame(values, index=X.index, columns=columns)
    library = nw.get_native_namespace(X)
    return nw.from_numpy(values, schema=list(map(str, columns)), backend=library).to_native()


def sample_ids(values: Any) -> pd.Index | None:
    """The index of a DataFrame, a Series or a survival outcome. Other things have no ids."""
    index = getattr(values, "index", None)
    return index if isinstance(index, pd.Index) else None


def by_sample(X: Any, values: NDArray[Any]) -> Any:
    """Results for the samples of X, with its index if it has one."""
    index = sample_ids(X)
    if index is None:
        return values
    return pd.Series(values, index) if values.ndim == 1 else pd.DataFrame(values, index)


def declared_order(labels: Any) -> list[Any] | None:
    """The categories of a pandas Categorical or a polars Enum. Other labels declare no order."""
    dtype = getattr(labels, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype):
        return dtype.categories.tolist()
    if nw.dependencies.is_polars_series(labels):
        dtype = nw.from_native(labels, series_only=True).dtype
        return list(dtype.categories) if isinstance(dtype, nw.Enum) else None
    return None
