"""Read an answer, and measure it against the stored truth."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from hdteach.classify.roc import auc
from hdteach.core.checks import Array
from hdteach.core.outcome import surv
from hdteach.course.grading.tables import numbers, table_with
from hdteach.course.material import CourseError
from hdteach.data.readers.cells import MISSING, folded
from hdteach.survival.metrics import concordance

Record = dict[str, Any]
NAME = re.compile(r"\b[GP]([0-9A-F]{8})_\d{4}\b", re.IGNORECASE)
YES = re.compile(r"1([.,]0*)?(e\+0+)?|true|yes")
NO = re.compile(r"0([.,]0*)?(e\+0+)?|false|no|")
ROW_NUMBER = re.compile(r'^"?\d+"?[.\s;,]')
SEPARATORS = r"[\s;,|]"


def code_of(text: str) -> str:
    """The data set whose genes or patients an answer names."""
    codes = {code.upper() for code in NAME.findall(text)}
    if len(codes) != 1:
        problem = "mixes several data sets" if codes else "names no gene or patient of a challenge"
        raise CourseError(f"It {problem}. starter.py writes the right form.")
    return codes.pop()


def score(text: str, record: Record) -> dict[str, Any]:
    """The student's measures, then those of the course's method and the naive one."""
    if record["kind"] == "patient":
        answer, estimate = _predictions(text, record["names"])
        own = measure(answer, record)
        if estimate is not None:
            own |= {"estimate": estimate, "optimism": estimate - own["score"]}
    else:
        own = measure(_selection(text, record["names"]), record)
    for method, values in record["answers"].items():
        own |= {f"{method}_{k}": v for k, v in measure(np.array(values), record).items()}
    return own


def measure(answer: Array, record: Record) -> dict[str, Any]:
    truth = record["truth"]
    if "case" in truth:
        return {"measure": "AUC", "score": auc(truth["case"], answer)}
    if "time" in truth:
        return {"measure": "C", "score": concordance(surv(truth["time"], truth["event"]), answer)}
    active = np.array(truth["active"])
    listed, false = int(answer.sum()), int(answer[~active].sum())
    power = float(answer[active].mean())
    return {"listed": listed, "false": false, "fdp": false / max(listed, 1), "power": power}


def _predictions(text: str, patients: list[str]) -> tuple[Array, float | None]:
    table = _keyed(text, "risk", patients, "held-back patient")
    if missing := [name for name in patients if name not in table.index]:
        raise CourseError(f"It has no risk for {len(missing)} patients, such as {missing[0]}.")
    estimates = set()
    if "estimate" in table:
        estimates = set(numbers(table["estimate"][~table["estimate"].isin(MISSING)], "estimate"))
    if len(estimates) > 1 or not all(0 <= estimate <= 1 for estimate in estimates):
        raise CourseError("The estimate should be one number from 0 to 1, the same in each row.")
    return numbers(table["risk"], "risk")[patients].to_numpy(), next(iter(estimates), None)


def _selection(text: str, genes: list[str]) -> Array:
    """The genes marked in a `selected` column, or those of a plain list."""
    if (chosen := _plain_list(text)) is not None:
        _check_known(chosen, genes, "gene")
        if set(chosen) == set(genes):
            raise CourseError("It lists every gene, and has no column 'selected' to say which.")
        return np.isin(genes, chosen)
    flags = _keyed(text, "selected", genes, "gene")["selected"].str.lower()
    for name, flag in flags[~(flags.str.fullmatch(YES) | flags.str.fullmatch(NO))].items():
        raise CourseError(f"'selected' for {name} is {flag[:40]!r}, and should be 1 or 0.")
    return np.isin(genes, flags.index[flags.str.fullmatch(YES)])


def _plain_list(text: str) -> list[str] | None:
    """The names, if below the headings there is nothing else but the numbers of the rows."""
    lines = [line for line in text.splitlines() if line.strip(' \t;,"')]
    first = next(k for k, line in enumerate(lines) if NAME.search(line))
    headings = [folded(cell) for cell in re.split(r"[\t;,|]", lines[first - 1]) if first]
    flagged = "selected" in headings and len(set(headings) - {""}) > 1
    counted = [found[0] for line in lines[first:] if (found := ROW_NUMBER.match(line))]
    flagged |= len(set(counted)) < len(counted)  # numbers that repeat do not count the rows
    if flagged or any(re.search(r"\w", NAME.sub("", ROW_NUMBER.sub("", s))) for s in lines[first:]):
        return None
    return [found[0].upper() for found in NAME.finditer("\n".join(lines))]


def _keyed(text: str, column: str, known: list[str], noun: str) -> pd.DataFrame:
    """The table, indexed by its column of names, whatever that is headed."""
    table = table_with(text, "the file", [column], SEPARATORS)
    if table is None or column not in table:
        raise CourseError(f"It has no column {column!r}. starter.py writes the right form.")
    names = max((table[c].str.upper() for c in table), key=lambda values: values.isin(known).sum())
    _check_known(names, known, noun)
    if names.duplicated().any():
        raise CourseError(f"It lists {names[names.duplicated()].iloc[0]} twice.")
    return table.set_axis(names.to_numpy())


def _check_known(names: Iterable[str], known: list[str], noun: str) -> None:
    if strangers := sorted(set(names) - set(known)):
        raise CourseError(f"{strangers[0][:40]!r} is not a {noun} of this data set.")
