"""Written answers. The instructor's marking files are added to the folder, and only ever read."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from hdteach.course.grading.folder import numbered
from hdteach.course.grading.senders import digest
from hdteach.course.grading.sheet import written_answers
from hdteach.course.grading.submissions import Submission
from hdteach.course.grading.tables import numbers, table_with, text_of
from hdteach.course.material import CourseError
from hdteach.data.readers.cells import folded
from hdteach.data.writing import write_table

LONGEST = 2000  # characters of an answer in a spreadsheet's cell
BLANK = "(No text was found under this exercise.)"
LOST = "(This exercise's heading is missing. Look for the answer in the notebook.)"
COLUMNS = ["student", "exercise", "mark", "out_of", "comment", "answer", "file", "id"]


class Mark(NamedTuple):
    mark: float | None
    comment: str


class Entered(NamedTuple):
    """What the marking files say."""

    marks: dict[str, Mark]  # by the answer's id
    students: dict[str, set[str]]  # by file: the names under which its answers were listed


def answers(found: Submission, earlier: Entered) -> list[dict[str, Any]]:
    """A row for each written exercise. Its id changes with the answer, so no old mark is reused."""
    assert found.sheet is not None
    texts = written_answers(found.sheet, found.cells)
    # A student's name may have changed since their file was marked, as when a namesake hands in.
    names = [found.student, *sorted(earlier.students.get(found.file, []))]
    rows = []
    for exercise, points in found.sheet.written.items():
        blank = texts.get(exercise) == ""
        text = BLANK if blank else texts.get(exercise, LOST)
        ids = ["w" + digest(name.casefold(), exercise, text)[:16] for name in names]
        rows.append(
            {
                "student": found.student,
                "exercise": exercise,
                "mark": 0 if blank else None,
                "out_of": points,
                "comment": "",
                "answer": text,
                "file": found.file,
                "id": next((one for one in ids if one in earlier.marks), ids[0]),
                "blank": blank,
            }
        )
    return rows


def entered(folder: Path) -> Entered:
    """What the marking files say of each answer that they list."""
    marks: dict[str, Mark] = {}
    students = defaultdict(set)
    for path in sorted([*folder.glob("written*.csv"), *folder.glob("written*.xlsx")]):
        try:
            rows = _read(path)
        except (CourseError, ValueError) as error:
            raise CourseError(f"{path}: {error}") from None
        for who, row in rows.iterrows():
            students[row.get("file", "")].add(row["student"])
            new = Mark(None if pd.isna(row["mark"]) else row["mark"], row.get("comment", ""))
            old = marks.setdefault(row["id"], new)
            if None not in (old.mark, new.mark) and old.mark != new.mark:
                raise CourseError(f"{path}: {who} has another mark elsewhere. Remove one.")
            if new.mark is not None:
                marks[row["id"]] = Mark(new.mark, new.comment or old.comment)
    return Entered(marks, students)


def _read(path: Path) -> pd.DataFrame:
    needed = ["student", "exercise", "mark", "out_of", "id"]
    table = table_with(text_of(path, 100), path.name, ["mark"])
    if table is None or any(folded(column) not in table for column in needed):
        raise CourseError(f"A marking file must keep the columns {', '.join(needed)}.")
    table = table[table["id"] != ""]
    table.index = table["student"] + ", exercise " + table["exercise"]
    done = table[table["mark"] != ""]
    marks = numbers(done["mark"], "mark")
    for who, row in done[(marks < 0) | (marks > numbers(done["outof"], "out_of"))].iterrows():
        raise CourseError(f"The mark {row['mark']!r} for {who} is not from 0 to {row['outof']}.")
    return pd.concat([table[table["mark"] == ""].assign(mark=np.nan), done.assign(mark=marks)])


def list_new(rows: list[dict[str, Any]], marks: dict[str, Mark], folder: Path) -> Path | None:
    """Put the answers that no marking file lists into a new one."""
    new = [row for row in rows if row["id"] not in marks]
    if not new:
        return None
    path = numbered(folder / "written.csv", lambda p: not p.exists())
    shortened = [row | {"answer": _opening(row["answer"])} for row in new]
    write_table(pd.DataFrame(shortened, columns=COLUMNS), path)
    return path


def _opening(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= LONGEST else line[:LONGEST] + " (continued in answers.html)"
