"""Sort a folder into one submission for each student and sheet."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from hdteach.course.grading.senders import handed_in, printable, sender
from hdteach.course.grading.sheet import Cell, Sheet, identify, originals, read_cells
from hdteach.course.material import CourseError


@dataclass
class Submission:
    """A notebook to grade or, if it has no cells, a file that could not be graded."""

    student: str
    file: str
    sheet: Sheet | None
    cells: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def collect(folder: Path, pattern: str | None) -> list[Submission]:
    """Every notebook, and a line for each student who sent none."""
    files = handed_in(folder)
    notebooks = [_open(folder, path, pattern) for path in files if ".ipynb" in path.name.lower()]
    senders = {found.student.casefold() for found in notebooks}
    for path in (path for path in files if ".ipynb" not in path.name.lower()):
        try:
            student = sender(path, pattern=pattern)
        except CourseError:
            student = printable(path.stem)
        if student.casefold() not in senders or path.suffix.lower() == ".zip":
            note = "Not graded: it is not a notebook (.ipynb). Unpack any zip file first."
            notebooks.append(Submission(student, printable(path.as_posix()), None, notes=[note]))
    groups: dict[tuple[str, str], list[Submission]] = defaultdict(list)
    for found in notebooks:
        groups[found.student.casefold(), found.sheet.name if found.sheet else found.file] += [found]
    return [_only(groups[key]) for key in sorted(groups)]


def _open(folder: Path, path: Path, pattern: str | None) -> Submission:
    named = next((s for s in originals().values() if s.name in path.name.lower()), None)
    student = sender(path, named.name if named else "", pattern)
    file = printable(path.as_posix())
    try:
        cells = read_cells(folder / path)
    except (CourseError, OSError) as error:
        return Submission(student, file, named, notes=[f"Not graded. {error}"])
    if not (sheets := identify(cells)):
        note = "Not graded: it has no exercise of the course. Is it a lab?"
        return Submission(student, file, None, notes=[note])
    notes = [f"It also has exercises of {other.name}, not graded here." for other in sheets[1:]]
    return Submission(student, file, sheets[0], cells, notes)


def _only(rivals: list[Submission]) -> Submission:
    """The one version that a student sent. Choosing between versions is for the instructor."""
    first = rivals[0]
    if all(other.cells == first.cells for other in rivals):
        return first
    note = (
        f"Not graded: there are {len(rivals)} different files for this student and sheet. "
        "Move all but one away. If they are different students', give the folder that holds "
        "them as DIR, or use --names."
    )
    return Submission(first.student, "; ".join(r.file for r in rivals), first.sheet, notes=[note])
