"""From the clinical table's columns of time and status to a survival outcome."""

import re
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import fisher_exact

from hdteach.core.checks import Array, listing
from hdteach.core.outcome import surv
from hdteach.data.readers.cells import NO_NUMBER, decimal_mark, folded, to_numbers, typed
from hdteach.data.readers.report import Report

# Column names, folded, under which a 1 may well mean that the event did not happen.
NO_EVENT_NAME = re.compile(
    r".*(alive|living|cens|cnsr).*|.*(surviv|free).*(?<!event)(?<!status)(?<!death)"
)
TIME_NAME = re.compile(r"(?!yearof).*(follow|contact|last|death).*")
LOSS_RATIO = 3  # one status loses this many times the share of patients that the other does
LOSS_LEVEL = 0.05  # of Fisher's test that the loss has nothing to do with the status


def read_times(cells: pd.Series, separator: str, where: str) -> pd.Series:
    """A column of times as numbers."""
    where = f"column {cells.name!r} of {where}"
    times, bad = to_numbers(cells, decimal_mark([list(cells)], separator, where))
    if bad.any():
        raise ValueError(
            f"Times must be plain numbers, such as days since diagnosis, but {where} has "
            f"{listing(map(repr, cells[bad]))} for samples {listing(cells.index[bad])}."
        )
    return times


def check_missing_times(cells: pd.DataFrame, time: str, event: str, where: str) -> None:
    """Refuse to drop the patients with no time, if that would remove mostly one status."""
    cells = cells[~cells[event].isin(NO_NUMBER)]
    missing = cells[time].isin(NO_NUMBER)
    for status in cells.loc[missing, event].unique():
        has_status = cells[event] == status
        these, others = missing[has_status], missing[~has_status]
        if len(others) and _mostly_these(these, others):
            raise ValueError(
                f"time={time!r} is missing in {where} for {these.sum()} of the {len(these)} "
                f"samples whose {event!r} is {status!r}, and for {others.sum()} of the other "
                f"{len(others)}. Dropping them would bias every estimate of survival. Make one "
                "column with the time of the event for patients who had it, and the time of last "
                "follow-up for those who are censored, and pass that as time=. "
                f"{_other_times(cells[missing & has_status])}"
                "If these times are really unknown, delete their rows from the file."
            )


def check_missing_status(cells: pd.DataFrame, time: str, event: str, where: str) -> None:
    """Refuse to drop the patients with no status, if all the rest have the same one."""
    status = cells.loc[~cells[time].isin(NO_NUMBER), event]
    missing = status.isin(NO_NUMBER)
    if missing.any() and status[~missing].nunique() == 1:
        raise ValueError(
            f"event={event!r} is {status[~missing].iloc[0]!r} or missing in {where}, and nothing "
            f"else. Dropping the {missing.sum()} samples that have a time but no status would "
            "leave only one status. If an empty cell means censored, write 'censored' in it; if "
            "the status is really unknown, delete the row from the file."
        )


def survival_outcome(
    time: pd.Series, event: pd.Series, event_value: Any, separator: str, where: str, report: Report
) -> Array:
    """y, with a line in the report that says which status was taken as the event."""
    if event_value is None:
        _check_one_is_the_event(event, where)
    elif isinstance(event_value, str):
        event_value = _as_in_column(event_value, event, separator)
    try:
        y = np.asarray(surv(time, event, event_value))
    except ValueError as error:
        raise ValueError(
            f"In {where}, with time={time.name!r} and event={event.name!r}: {error}"
        ) from None
    report.note(
        f"Outcome: time {time.name!r} and status {event.name!r}. "
        f"Taken as the event: {_counted(event[y['event']])}. "
        f"Taken as censored: {_counted(event[~y['event']])}."
    )
    return y


def _mostly_these(these: pd.Series, others: pd.Series) -> bool:
    """Whether times are missing far more often in one group. A stray gap or two is not enough."""
    if these.mean() < LOSS_RATIO * others.mean():
        return False
    counts = [[group.sum(), (~group).sum()] for group in (these, others)]
    return bool(these.mean() > 0.5 or fisher_exact(counts).pvalue < LOSS_LEVEL)


def _other_times(cells: pd.DataFrame) -> str:
    """A sentence that names the columns in which these patients' times may be."""
    likely = [name for name in cells if TIME_NAME.fullmatch(folded(name))]
    filled = [name for name in likely if to_numbers(cells[name], ".")[0].notna().mean() > 0.5]
    return f"The missing times may be in {listing(map(repr, filled))}. " if filled else ""


def _check_one_is_the_event(event: pd.Series, where: str) -> None:
    if set(event) <= {0, 1} and NO_EVENT_NAME.fullmatch(folded(event.name)):
        yes, no = (True, False) if event.dtype == bool else (1, 0)
        raise ValueError(
            f"event={event.name!r} has the values {_counted(event)} in {where}, and its name "
            f"suggests that {yes} may mark the patients who did not have the event. If so, pass "
            f"event_value={no}; if {yes} marks the event, pass event_value={yes}."
        )


def _as_in_column(value: str, event: pd.Series, separator: str) -> Any:
    """The status that the user means: 2 for "2", or "Dead" for "dead"."""
    if (event == value).any():
        return value
    meant = typed(pd.Series([value]), separator).tolist()[0]
    return next(
        (status for status in event if str(status).casefold() == str(meant).casefold()), meant
    )


def _counted(statuses: pd.Series) -> str:
    counts = statuses.value_counts()
    return listing(f"{status!r} (n = {n})" for status, n in counts.items()) or "none"
