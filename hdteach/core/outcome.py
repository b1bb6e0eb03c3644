"""The survival outcome: a follow-up time, and whether it ended in the event."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.core.frames import as_pandas, sample_ids

SURVIVAL = np.dtype([("event", bool), ("time", float)])
SAME_TIME = 1.5e-8  # times that agree to this many parts are tied; it is R's tolerance
NEARLY_ZERO = 1e-13  # as a share of the median time, the rounding error that a zero can carry


class IndexedSurvival(np.ndarray):
    """A survival outcome that remembers its patients' ids, as a Series does.

    The ids follow the rows when these are indexed, so a mismatch is caught inside folds too.
    """

    index: pd.Index | None = None

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        if self.index is None or np.ndim(part) != 1 or part.dtype != SURVIVAL:
            return part  # one field, or one patient
        return _indexed(part, self.index[np.arange(len(self))[key]])

    def __reduce__(self) -> Any:
        return _indexed, (np.asarray(self), self.index)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.__reduce__()

    def __deepcopy__(self, memo: Any) -> Self:
        return self.copy()

    def copy(self, order: Any = "C") -> Any:
        return _indexed(np.array(self, order=order), self.index)


def _indexed(y: Array, index: pd.Index | None) -> Array:
    if index is None:
        return y
    view = y.view(IndexedSurvival)
    view.index = index
    return view


def surv(time: Any, event: Any, event_value: Any = None) -> Array:
    """A right-censored outcome, as a structured array with fields ``event`` and ``time``.

    Made from a Series, it keeps the index, and a DataFrame of genes must then have the same one.
    ``np.asarray(y)`` drops the index. Times that differ only by rounding error, as when each is an
    exit age minus an entry age, are made equal. See :ref:`chapter 4 <ch-cox>`.

    Parameters
    ----------
    time : array-like
        Time to the event or to censoring: finite, and zero or more.
    event : array-like
        True or 1 where the event was seen, False or 0 where the time is censored.
    event_value : optional
        The value that marks an event, for any other coding. It is never guessed.

    Examples
    --------
    >>> surv([2.0, 5.0], ["Dead", "Alive"], event_value="Dead")["event"]
    array([ True, False])
    """
    if np.ndim(time) != 1 or np.shape(time) != np.shape(event):
        raise ValueError(
            "time and event must each have one value per sample; their shapes are "
            f"{np.shape(time)} and {np.shape(event)}."
        )
    both_indexed = isinstance(time, pd.Series) and isinstance(event, pd.Series)
    if both_indexed and not time.index.equals(event.index):
        raise ValueError("time and event have different indexes; use event.loc[time.index].")
    y = np.empty(len(time), dtype=SURVIVAL)
    y["time"] = tie_rounded(_times(_series(time)))
    y["event"] = _events(_series(event), event_value)
    return _indexed(y, sample_ids(time if isinstance(time, pd.Series) else event))


def tie_rounded(time: Array) -> Array:
    """The times, with each run that differs only by rounding error set to its smallest."""
    distinct, position = np.unique(time, return_inverse=True)
    if len(distinct) < 2:
        return time
    tolerance = SAME_TIME * distinct[1:] + NEARLY_ZERO * distinct[len(distinct) // 2]
    starts_run = np.r_[True, np.diff(distinct) > tolerance]
    run = np.cumsum(starts_run) - 1
    return distinct[starts_run][run[position]]


def is_survival(y: Any) -> bool:
    """Whether y is meant as a survival outcome."""
    y = as_pandas(y)
    return "event" in y if isinstance(y, pd.DataFrame) else bool(np.asarray(y).dtype.names)


def check_survival(y: Any, need_events: bool = True) -> Array:
    """A checked outcome, from one of ours, scikit-survival's, or a table of time and event."""
    y = as_pandas(y)
    if isinstance(y, pd.DataFrame) and {"time", "event"} <= set(y.columns):
        y = surv(y["time"], y["event"])
    y = np.asarray(y)
    fields = sorted(y.dtype.names or (), key=lambda f: f != "event" and y.dtype[f].kind != "b")
    if len(fields) != 2 or (fields[0] != "event" and y.dtype[fields[0]].kind != "b"):
        raise ValueError("y must be a survival outcome; make one with hd.surv(time, event).")
    ours = y.dtype == SURVIVAL and y.ndim == 1  # pandas's checks would outlast a small fit
    sound = ours and np.all((y["time"] >= 0) & (y["time"] < np.inf))
    y = y.copy() if sound else surv(y[fields[1]], y[fields[0]])
    y["time"] = tie_rounded(y["time"])
    if not len(y) or (need_events and not y["event"].any()):
        raise ValueError(f"y has no events among its {len(y)} patients, so nothing can be learned.")
    return y


def check_times(times: Any) -> Array:
    """The times at which a curve is wanted."""
    t = np.atleast_1d(np.asarray(times, dtype=float))
    if t.ndim != 1 or not t.size or not np.all(t >= 0):
        raise ValueError("times must be one or more numbers, none negative or missing.")
    return t


def _series(values: Any) -> pd.Series:
    return pd.Series(values if isinstance(values, pd.Series | list) else np.asarray(values))


def _times(time: pd.Series) -> Array:
    if time.dtype.kind in "bmM":
        raise ValueError(f"time must be numbers, such as days since diagnosis, not {time.dtype}.")
    values = pd.to_numeric(time, errors="coerce").to_numpy(dtype=float, na_value=np.nan)
    bad = ~(np.isfinite(values) & (values >= 0))
    if bad.any():
        raise ValueError(
            f"time is negative, missing, infinite or not a number for samples "
            f"{listing(time.index[bad])} (values {listing(time[bad])})."
        )
    return values


def _events(event: pd.Series, event_value: Any) -> Array:
    if event.isna().any():
        raise ValueError(f"event is missing for samples {listing(event.index[event.isna()])}.")
    values = event.drop_duplicates().tolist()
    found = listing(map(repr, values))
    if len(values) > 2:
        raise ValueError(
            f"event has more than two values: {found}. Competing risks are out of scope; "
            "recode the status as event or censored."
        )
    if event_value is None and not set(values) <= {0, 1}:
        raise ValueError(f"event has the values {found}. Say which is the event with event_value=.")
    if event_value is not None and event_value not in values:
        raise ValueError(f"event_value={event_value!r} never occurs; event has the values {found}.")
    return (event == (1 if event_value is None else event_value)).to_numpy(dtype=bool)
