"""A study's folder: its settings, the journal of finished replicates, and the tidy tables."""

import csv
import io
import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from hdteach.data.folders import FolderError, FolderFormat
from hdteach.data.writing import replace_file
from hdteach.studies.study import Row, Task

SETTINGS = "settings.json"
JOURNAL = "journal.jsonl"
FORMAT = FolderFormat(SETTINGS, ("study", "data", "seed", "repeats", "tables"), version=1)
LAST = ["seconds", "error"]


@dataclass(frozen=True, repr=False, eq=False)
class Results:
    """What a study found. ``results["simulation"]`` is that part's table.

    See :ref:`the guide <studies-guide>`.

    Attributes
    ----------
    tables : dict of DataFrame
        For each part, one row for each replicate and method. A row whose ``error`` is not empty
        records a failure.
    settings : dict
        What was run, with which versions, and how much of it is done.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hdteach.studies import reproduce
    >>> with TemporaryDirectory() as out:
    ...     reproduce("survival-prediction", 1, 1, out, parts=["coin"], progress=False)
    Results(survival-prediction; rows: coin 4; 0 failed)
    """

    tables: dict[str, pd.DataFrame]
    settings: dict[str, Any]

    def __getitem__(self, part: str) -> pd.DataFrame:
        return self.tables[part]

    @property
    def failures(self) -> int:
        """The number of rows that record a failure."""
        return sum(int(table["error"].notna().sum()) for table in self.tables.values())

    def __repr__(self) -> str:
        sizes = ", ".join(f"{name} {len(table)}" for name, table in self.tables.items())
        return f"Results({self.settings['study']}; rows: {sizes}; {self.failures} failed)"


def load(folder: str | Path) -> Results:
    """Read the tables that `reproduce` wrote to a folder.

    See :ref:`the guide <studies-guide>`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from hdteach.studies import reproduce
    >>> with TemporaryDirectory() as out:
    ...     _ = reproduce("survival-prediction", 1, 1, out, parts=["coin"], progress=False)
    ...     load(out)["coin"]["method"].tolist()
    ['times', 'coin', 'times', 'coin']
    """
    folder = Path(folder).expanduser()
    settings = read_settings(folder)
    text = dict.fromkeys(["error", "genes", "coefs", "found", "high", "low"], str)
    tables = {part: pd.read_csv(folder / f"{part}.csv", dtype=text) for part in settings["tables"]}
    return Results(tables, settings)


def read_settings(folder: Path) -> dict[str, Any]:
    settings = FORMAT.read(folder, "folder")
    if not settings:
        raise FolderError(folder, "folder", f"holds no study: it has no {SETTINGS}.")
    return settings


def write_settings(folder: Path, settings: dict[str, Any]) -> None:
    FORMAT.write(folder / SETTINGS, settings, indent=2)


def read_journal(folder: Path) -> dict[Task, list[Row]]:
    """The finished replicates. A line that a crash cut short is passed over, and so is redone."""
    done, path = {}, folder / JOURNAL
    for line in path.read_bytes().splitlines() if path.exists() else []:
        try:
            task, rows = json.loads(line)
        except ValueError:
            continue
        done[Task(*task)] = rows
    return done


def append(folder: Path, task: Task, rows: list[Row]) -> None:
    """Record a replicate. Its line starts with a break, in case the one before was cut short."""
    with (folder / JOURNAL).open("a", encoding="utf-8") as journal:
        journal.write("\n" + json.dumps([task, rows]))
        journal.flush()
        os.fsync(journal.fileno())


def write_table(folder: Path, part: str, rows: Iterable[Row]) -> None:
    rows, text = list(rows), io.StringIO()
    columns = [name for name in dict.fromkeys(k for row in rows for k in row) if name not in LAST]
    writer = csv.DictWriter(text, columns + LAST, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    replace_file(folder / f"{part}.csv", text.getvalue().encode())
