"""The original sheets, and what a submitted notebook holds in their terms."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import nbformat
from nbformat import NotebookNode

from hdteach.course import sheets
from hdteach.course.grading.inbox import check_file
from hdteach.course.grading.senders import printable
from hdteach.course.material import ROOT, CourseError
from hdteach.course.workspace import WELCOME

MAX_MEGABYTES, MAX_CELLS, MAX_CHARACTERS = 50, 1000, 10**6
CHECK = re.compile(r"""\bcheck\(\s*["'](\d+\.\d+)["']""")
HEADING = re.compile(r"^#+ *Exercise (\d+\.\d+)\b", re.MULTILINE)


class Cell(NamedTuple):
    """All that is trusted of a student's cell. Outputs, points and tags are never read."""

    kind: str
    source: str
    grade_id: str


@dataclass(frozen=True)
class Sheet:
    """A sheet as students were given it."""

    name: str
    setup: str  # the first code cell
    checks: dict[str, NotebookNode]  # by exercise
    written: dict[str, int]  # the points for each exercise's written answers
    given: list[str]  # the text of its Markdown cells


@cache
def originals() -> dict[int, Sheet]:
    """Every sheet, by chapter. The welcome notebook is sheet 0."""
    paths = [ROOT / WELCOME, *sorted(ROOT.glob("exercises/[0-9]*.ipynb"))]
    return {int(path.name[:2]): _original(path) for path in paths}


def _original(path: Path) -> Sheet:
    notebook = nbformat.read(path, as_version=4)
    cells = (sheets.gradable(notebook) if path == ROOT / WELCOME else notebook).cells
    written = Counter(_written_for(c.metadata.get("nbgrader", {}).get("grade_id")) for c in cells)
    return Sheet(
        path.stem,
        next(cell.source for cell in cells if cell.cell_type == "code"),
        {CHECK.findall(cell.source)[0]: cell for cell in cells if sheets.is_check(cell)},
        {exercise: points for exercise, points in written.items() if exercise},
        [cell.source.strip() for cell in cells if cell.cell_type == "markdown"],
    )


def _written_for(grade_id: str | None) -> str:
    found = re.match(r"written-(\d+)-(\d+)-", grade_id or "")
    return f"{found[1]}.{found[2]}" if found else ""


def read_cells(path: Path) -> list[Cell]:
    """A notebook's cells. It need not pass nbformat's schema: editors often break that."""
    check_file(path, MAX_MEGABYTES)
    try:
        cells = [_cell(cell) for cell in json.loads(path.read_bytes())["cells"]]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise CourseError("It is damaged, or is not a Jupyter notebook.") from None
    if len(cells) > MAX_CELLS or sum(len(cell.source) for cell in cells) > MAX_CHARACTERS:
        limit = f"{MAX_CELLS} cells or {MAX_CHARACTERS:,} characters of code and text"
        raise CourseError(f"It has more than the limit of {limit}.")
    return cells


def _cell(cell: dict) -> Cell:
    grade_id = ((cell.get("metadata") or {}).get("nbgrader") or {}).get("grade_id", "")
    source = printable("".join(cell.get("source") or "")).replace("\r\n", "\n")
    return Cell(str(cell["cell_type"]), source, str(grade_id))


def identify(cells: list[Cell]) -> list[Sheet]:
    """The sheets whose exercises these cells name, the most often named first."""
    numbers = [
        number
        for cell in cells
        for number in (CHECK if cell.kind == "code" else HEADING).findall(cell.source)
    ]
    known = {number: k for k, s in originals().items() for number in [*s.checks, *s.written]}
    votes = Counter(known[number] for number in numbers if number in known)
    return [originals()[chapter] for chapter, _ in votes.most_common()]


def written_answers(sheet: Sheet, cells: list[Cell]) -> dict[str, str]:
    """The text that the student added under each exercise that could be found.

    Going by the headings finds an answer in a new cell, in the question's own cell, or in a
    notebook that has lost its metadata.
    """
    found: dict[str, list[str]] = {}
    exercise = ""
    for cell in cells:
        marked = _written_for(cell.grade_id)
        if cell.kind == "code" and not marked:
            continue
        for text in re.split(r"(?m)^(?=#+ *Exercise \d)", cell.source):
            exercise = next(iter(HEADING.findall(text)), marked or exercise)
            for given in sorted(sheet.given, key=len, reverse=True):
                text = text.replace(given, "")
            found.setdefault(exercise, []).append(text.strip())
    return {number: "\n\n".join(filter(None, texts)) for number, texts in found.items()}
