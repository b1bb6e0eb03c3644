"""Who sent each file, from the names that learning platforms give to a download."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable
from hashlib import sha256
from itertools import takewhile
from pathlib import Path

# "Jo Li_123_assignsubmission_file", where 123 is the participant's number
MOODLE = re.compile(r"(?P<student>.+?_\d+)_assignsubmission_")
# "Week 4_jli7_attempt_2027-01-02-10-00-00_work": the assignment's title, then the username
BLACKBOARD = re.compile(r"(?P<both>.+?_.+?)_attempt_\d{4}-\d\d-\d\d")
# "12-34 - Jo Li - Jan 2, 2027 900 AM - work", where 12 is the user's number
BRIGHTSPACE = re.compile(r"(?P<number>\d+)-\d+ - (?P<name>.+?) - ")
# "lijo_LATE_1234_56789_work", where 1234 is the user's number and 56789 the file's
CANVAS = re.compile(r"(?P<name>[^\W_]+)(?:_LATE|_late)?_(?P<number>\d{3,})_\d{3,}_")
CANVAS_ANONYMOUS = re.compile(r"(?:LATE_)?(?P<student>anon_[^\W_]+)_\d{3,}_")

COPY = r"\s*\(\d+\)|-Copy\d+| - Copy| copy( \d+)?$|-checkpoint$"
NOT_A_NAME = r"(^|[ _-])(v\d+|final|revised|(hw|homework|sheet|week|exercises?)[ _-]?\d*)(?![^ _-])"


def senders(
    files: list[Path], task: Callable[[Path], str], pattern: str | None = None
) -> dict[Path, str]:
    """Each file's student: as a platform names them, or the top folder, or the file's name.

    `task` gives a regular expression for the part of a file's name that everyone shares. With a
    `pattern`, its group is the student, and a file that it does not match is left out.
    """
    paths = {file: Path(unicodedata.normalize("NFC", str(file))) for file in files}
    if pattern is not None:
        matches = {file: re.search(pattern, path.as_posix()) for file, path in paths.items()}
        return {file: printable(found[1]) for file, found in matches.items() if found and found[1]}

    # A platform names a student's folder if there is one, and otherwise the file.
    places = {file: path.parts[:-1] or path.parts for file, path in paths.items()}
    on_platform = _platform_students({part for parts in places.values() for part in parts})
    students = {}
    for file, path in paths.items():
        named = [on_platform[part] for part in places[file] if part in on_platform]
        students[file] = printable(named[0] if named else _own_name(path, task(file)))
    return students


def _platform_students(names: set[str]) -> dict[str, str]:
    """The student of each file or folder that a platform named."""
    students = {}
    for name in names:
        if found := MOODLE.match(name) or CANVAS_ANONYMOUS.match(name):
            students[name] = found["student"]
        elif found := CANVAS.match(name):
            students[name] = f"{found['name']}_{found['number']}"
    return students | _blackboard_students(names) | _brightspace_students(names)


def _blackboard_students(names: set[str]) -> dict[str, str]:
    """Both title and username may hold underscores, so the title is what all students share."""
    pieces = {name: found["both"].split("_") for name in names if (found := BLACKBOARD.match(name))}
    assignments = defaultdict(set)
    for own in pieces.values():
        assignments[own[0]].add(tuple(own))
    title_length = {}
    for opening, everyone in assignments.items():
        columns = zip(*(own[:-1] for own in everyone), strict=False)
        shared = list(takewhile(lambda column: len(set(column)) == 1, columns))
        title_length[opening] = len(shared) if len(everyone) > 1 else 1
    return {name: "_".join(own[title_length[own[0]] :]) for name, own in pieces.items()}


def _brightspace_students(names: set[str]) -> dict[str, str]:
    """The student's name, with their number if a classmate has the same name."""
    matches = [found for name in names if (found := BRIGHTSPACE.match(name))]
    numbers = defaultdict(set)
    for found in matches:
        numbers[found["name"].casefold()].add(found["number"])
    students = {}
    for found in matches:
        shared = len(numbers[found["name"].casefold()]) > 1
        students[found.string] = f"{found['name']}_{found['number']}" if shared else found["name"]
    return students


def _own_name(path: Path, task: str) -> str:
    if len(path.parts) > 1:
        return path.parts[0]
    stem = re.sub(COPY, "", path.stem.removesuffix(".ipynb"))
    name = re.sub(NOT_A_NAME, "", re.sub(task, "", stem, flags=re.I), flags=re.I)
    return name.strip(" _-.") or stem


def printable(text: str) -> str:
    """Text that can be saved: a broken file name or JSON string may hold half a character."""
    return text.encode(errors="backslashreplace").decode()


def digest(*parts: str) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def file_name(student: str) -> str:
    """A name that is safe on any system, and different for each student."""
    safe = re.sub(r"\W+", "-", student).strip("-")[:40] or "student"
    return f"{safe}-{digest(student.casefold())[:6]}"
