"""Join the clinical table to the expression values, and take the outcome from it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import listing
from hdteach.data.readers.cells import NO_NUMBER, folded, typed
from hdteach.data.readers.expression import check_unique
from hdteach.data.readers.matching import find_column, near_misses
from hdteach.data.readers.report import Report
from hdteach.data.readers.survival_columns import (
    check_missing_status,
    check_missing_times,
    read_times,
    survival_outcome,
)


@dataclass(frozen=True)
class OutcomeColumns:
    """The outcome that was asked for: time and event, or a label, or nothing."""

    time: str | None = None
    event: str | None = None
    event_value: Any = None
    label: str | None = None

    def __post_init__(self) -> None:
        if (self.time is None) != (self.event is None):
            raise ValueError("A survival outcome needs both time= and event=.")
        if self.time is not None and self.label is not None:
            raise ValueError("Give either time= and event=, or label=, but not both.")
        if self.event is None and self.event_value is not None:
            raise ValueError("event_value= belongs with time= and event=.")

    def columns(self, cells: pd.DataFrame, where: str) -> list[str]:
        """The names that the clinical table has for the outcome's columns."""
        asked = {"time": self.time, "event": self.event, "label": self.label}
        return [find_column(cells, v, k, where) for k, v in asked.items() if v is not None]


def join(
    X: pd.DataFrame, cells: pd.DataFrame, names: tuple[str, str], report: Report
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The samples that both tables have, in the order of X."""
    check_unique(X.index, names[0])
    check_unique(cells.index, names[1])
    shared = X.index.isin(cells.index) & (X.index != "")
    alone = cells.index[~cells.index.isin(X.index[shared])]
    if near := near_misses(X.index[~shared], alone):
        raise ValueError(
            f"Some sample ids of {names[0]} and {names[1]} differ only in case, punctuation or "
            f"leading zeros: {listing(near)}. Make them the same in both files."
        )
    report.flag("Samples dropped, with no clinical row", [s or "(no id)" for s in X.index[~shared]])
    report.flag("Samples dropped, with no expression values", [s or "(no id)" for s in alone])
    X = X if shared.all() else X[shared]
    return X, cells.loc[X.index]


def take_outcome(
    cells: pd.DataFrame, outcome: OutcomeColumns, separator: str, where: str, report: Report
) -> tuple[Any, pd.DataFrame]:
    """y, and the clinical table with its types, for the samples whose outcome is known."""
    columns = outcome.columns(cells, where)
    if outcome.time is not None:
        check_missing_times(cells, columns[0], columns[1], where)
        check_missing_status(cells, columns[0], columns[1], where)
    known = pd.Series(True, cells.index)
    for name in columns:
        signs = {"-"} if (cells[name] == "+").any() else set()  # as in receptor status
        words = {"None"} if name == columns[-1] else set()  # as in treatment
        known &= ~cells[name].isin(NO_NUMBER - signs - words)
    if not known.any():
        raise ValueError(f"No sample has a value in {listing(map(repr, columns))} of {where}.")
    report.flag("Samples dropped, with no outcome", cells.index[~known])
    cells = cells[known]
    clinical = pd.DataFrame({name: typed(cells[name], separator) for name in cells}, cells.index)
    if outcome.time is not None:
        time, event = columns
        clinical[time] = read_times(cells[time], separator, where)
        _check_spelling(clinical[event], where)
        y = survival_outcome(
            clinical[time], clinical[event], outcome.event_value, separator, where, report
        )
        return y, clinical
    if outcome.label is not None:
        return _labels(clinical[columns[0]], where, report), clinical
    return None, clinical


def without_clinical(
    X: pd.DataFrame, clinical: pd.DataFrame, outcome: list[str], report: Report
) -> pd.DataFrame:
    """X without copies of clinical columns, which would give the outcome away."""
    names = {folded(name): name for name in clinical}
    copies = []
    for gene in X.columns.tolist():
        if (name := names.get(folded(gene))) is not None:
            same = np.array_equal(X[gene].fillna(0), clinical[name].fillna(0))
            copies += [gene] if same or (name in outcome and X[gene].nunique() <= 2) else []
    report.flag("Left out of X, as clinical columns", copies)
    return X.drop(columns=copies) if copies else X


def _labels(labels: pd.Series, where: str, report: Report) -> pd.Series:
    _check_spelling(labels, where)
    counts = [f"{label} ({n})" for label, n in labels.value_counts().items()]
    report.note(f"Outcome: {labels.name!r}, with {listing(counts, 10)}.")
    return labels.copy()


def _check_spelling(labels: pd.Series, where: str) -> None:
    values = pd.Series(labels.unique())
    twins = values[values.astype(str).str.casefold().duplicated(keep=False)]
    if len(twins):
        raise ValueError(
            f"Column {labels.name!r} of {where} has values that differ only in case: "
            f"{listing(map(repr, twins))}. Spell each in one way."
        )
