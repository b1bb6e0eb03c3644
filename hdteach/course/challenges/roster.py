"""The class list, and which student a file's name or folder points to."""

import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from hdteach.course.grading.tables import table_with, text_of
from hdteach.course.material import CourseError
from hdteach.data.readers.cells import folded

MAX_STUDENTS = 2000
# Headings, as `folded` simplifies them. The first that the list has identifies the students.
IDS = "studentid studentnumber idnumber id username login email emailaddress".split()  # noqa: SIM905
FULL_NAMES = ["name", "fullname", "studentname", "student", "names", "students"]
NAME_PARTS = ["firstname", "givenname", "forename", "lastname", "surname", "familyname"]
NOT_STUDENTS = {"points possible", "student, test"}  # rows that Canvas adds


class Student(NamedTuple):
    id: str
    aliases: list[str]  # how a learning platform might name them

    @property
    def key(self) -> str:
        """What the data are drawn from. Case, spacing and a number's leading zeros do not count."""
        text = " ".join(unicodedata.normalize("NFKC", self.id).casefold().split())
        return text.lstrip("0") if text.isdigit() else text


def read_class(path: Path, column: str | None) -> list[Student]:
    """The students of a table with headings, or of a bare list with one on each line."""
    try:
        text = text_of(path, 5)
    except CourseError as error:
        raise CourseError(f"{path}: {error}") from None
    headings = [folded(column)] if column else IDS + FULL_NAMES + NAME_PARTS
    table = table_with(text, path.name, headings)
    if table is None or not any(heading in table for heading in headings):
        students = [Student(line, [line]) for line in _bare_list(text, headings, column, path)]
    else:
        records = table.to_dict("records")
        records = [r for r in records if not NOT_STUDENTS & {v.lower() for v in r.values()}]
        wanted_ids = [folded(column)] if column else IDS
        chosen = next((c for c in wanted_ids if c in table and any(table[c])), None)
        students = [_student(record, chosen, path) for record in records]
    if not 0 < len(students) <= MAX_STUDENTS:
        raise CourseError(f"{path} lists {len(students)} students; give 1 to {MAX_STUDENTS}.")
    counts = Counter(student.key for student in students)
    if twice := next((s.id for s in students if counts[s.key] > 1), None):
        raise CourseError(f"{path} lists {twice!r} twice. Give each student an id of their own.")
    return students


def _bare_list(text: str, headings: list[str], column: str | None, path: Path) -> list[str]:
    """The lines below the heading, if there is one. "Lee, Ann" is one name."""
    lines = [line.strip(' \t;,"') for line in text.splitlines() if not line.startswith("#")]
    lines = list(filter(None, lines))
    start = next((k + 1 for k, line in enumerate(lines) if folded(line) in headings), 0)
    if column and not start:
        raise CourseError(f"{path} has no column {column!r}, which --column asks for.")
    if any(re.search(r"[\t;|]|,[^ ]|, \d", line) for line in lines[start:]):
        raise CourseError(
            f"{path} has several columns, and none is headed 'id' or 'name'. "
            "Add such a heading, or name the students' column with --column."
        )
    return lines[start:]


def _student(record: dict[str, str], chosen: str | None, path: Path) -> Student:
    full = [record[c] for c in FULL_NAMES if record.get(c)]
    name = full[0] if full else " ".join(record[c] for c in NAME_PARTS if record.get(c))
    if not (student := record[chosen] if chosen else name):
        line = ", ".join(filter(None, record.values()))
        raise CourseError(f"In {path}, the row {line!r} has no {chosen or 'name'}.")
    others = [record[c].partition("@")[0] for c in IDS if record.get(c)]
    return Student(student, list(dict.fromkeys(filter(None, [student, name, *others]))))


def likeness(sender: str, aliases: list[str]) -> int:
    """The length of the longest alias in a sender's name. Canvas runs the surname and name on."""
    said, best = set(_words(sender)), 0
    for words in map(_words, aliases):
        turns = {"".join(words[k:] + words[:k]) for k in range(len(words))}
        if set(words) <= said or turns & said:
            best = max(best, len("".join(words)))
    return best


def _words(text: str) -> list[str]:
    letters = (c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    return re.findall(r"[^\W_]+", "".join(letters).casefold())
