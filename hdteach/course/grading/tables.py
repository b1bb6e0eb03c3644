"""Class lists, answers and marks, read and written by the package's own table functions."""

import re
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdteach.course.grading.folder import MarksFolder
from hdteach.course.grading.inbox import check_file
from hdteach.course.material import CourseError
from hdteach.data.readers.cells import decimal_mark, folded, to_numbers
from hdteach.data.readers.files import read_text
from hdteach.data.readers.tables import HEAD, parse_table
from hdteach.data.writing import write_table

SEPARATORS = r"[\t;,|]"


def text_of(path: Path, megabytes: int) -> str:
    """The text of a CSV file or a workbook."""
    check_file(path, megabytes)
    text = read_text(path)
    if len(text) > megabytes * 10**6:
        raise CourseError(f"Unpacked, it is larger than the limit of {megabytes} MB.")
    return text


def table_with(
    text: str, name: str, headings: Collection[str], separators: str = SEPARATORS
) -> pd.DataFrame | None:
    """The cells as text, under `folded` headings; or None if no heading is among those wanted."""
    head = (re.split(separators, line) for line in text.split("\n", HEAD)[:HEAD])
    if not any(
        sum(map(bool, row)) > 1 and any(folded(cell) in headings for cell in row) for row in head
    ):
        return None
    parsed = parse_table(text, name, numeric=False, widest=1000)
    table = parsed.body.set_axis([folded(title) for title in parsed.header], axis=1)
    if twice := [title for title in table.columns[table.columns.duplicated()] if title in headings]:
        raise CourseError(f"{name} has two columns called {twice[0]!r}.")
    table.attrs["separator"] = parsed.separator
    return table.loc[:, ~table.columns.duplicated()]


def numbers(cells: pd.Series, what: str) -> pd.Series:
    """A column of such a table as numbers. Its index names the rows in a message."""
    mark = decimal_mark([list(cells)], cells.attrs["separator"], f"the {what} column")
    values = to_numbers(cells, mark)[0]
    for row, text in cells[~np.isfinite(values)].items():
        raise CourseError(f"The {what} for {row} is {text[:40]!r}, which is not a number.")
    return values


def publish_table(
    results: MarksFolder, name: str, rows: list[dict[str, Any]], columns: str
) -> Path:
    """Write a table of results. `publish` has made sure that nobody's work is in the way."""
    table = pd.DataFrame(rows, columns=columns.split(), dtype=object)
    table = table.apply(lambda column: pd.Series(map(_rounded, column), dtype=object))
    return results.publish(name, partial(write_table, table, overwrite=True))


def _rounded(cell: Any) -> Any:
    if not isinstance(cell, float):
        return cell
    return int(cell) if cell.is_integer() else round(cell, 4)
