"""The survival outcome: a follow-up time, and whether it ended in the event."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing

SURVIVAL = np.dtype([("event", bool), ("time", float)])


def surv(time: Any, event: Any, event_value: Any = None) -> Array:
    """A right-censored outcome, as a structured array with fields ``event`` and ``time``.

    See :ref:`chapter 4 <ch-cox>`.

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
    y["time"], y["event"] = _times(pd.Series(time)), _events(pd.Series(event), event_value)
    return y


def check_survival(y: Any, need_events: bool = True) -> Array:
    """A checked outcome, from one of ours, scikit-survival's, or a table of time and event."""
    if isinstance(y, pd.DataFrame) and {"time", "event"} <= set(y.columns):
        y = surv(y["time"], y["event"])
    y = np.asarray(y)
    fields = sorted(y.dtype.names or (), key=lambda f: f != "event" and y.dtype[f].kind != "b")
    if len(fields) != 2 or (fields[0] != "event" and y.dtype[fields[0]].kind != "b"):
        raise ValueError("y must be a survival outcome; make one with hd.surv(time, event).")
    ours = y.dtype == SURVIVAL and y.ndim == 1  # pandas's checks would outlast a small fit
    sound = ours and np.all((y["time"] >= 0) & (y["time"] < np.inf))
    y = y.copy() if sound else surv(y[fields[1]], y[fields[0]])
    if not len(y) or (need_events and not y["event"].any()):
        raise ValueError(f"y has no events among its {len(y)} patients, so nothing can be learned.")
    return y


def check_times(times: Any) -> Array:
    """The times at which a curve is wanted."""
    t = np.atleast_1d(np.asarray(times, dtype=float))
    if t.ndim != 1 or not t.size or not np.all(t >= 0):
        raise ValueError("times must be one or more numbers, none negative or missing.")
    return t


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
