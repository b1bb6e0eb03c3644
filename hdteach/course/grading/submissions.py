"""Sort a folder into one submission for each student and sheet. Every file is named in one."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from hdteach.course.grading.inbox import Item, handed_in
from hdteach.course.grading.sheet import Cell, Sheet, identify, originals, read_cells
from hdteach.course.material import CourseError

NO_NOTEBOOK = "Not graded: it is not a notebook (.ipynb). Unpack any zip file first."
EMPTY = "Not graded: this folder has no file, or only hidden ones and links to folders."
SEVERAL_STUDENTS = (
    "If they are different students', give the folder that holds them as DIR, or use --names."
)


@dataclass
class Submission:
    """A notebook to grade or, if it has no cells, a file that could not be graded."""

    student: str
    file: str
    sheet: Sheet | None
    cells: list[Cell] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    other_files: list[str] = field(default_factory=list)  # the student's, which were passed over


def collect(folder: Path, pattern: str | None) -> list[Submission]:
    """Every notebook, and a line for each student who sent none."""
    items = handed_in(folder, _is_notebook, _sheet_name, pattern)
    found = [_open(folder, item) for item in items if item.wanted]
    with_notebook = {one.student.casefold() for one in found}
    passed_over = defaultdict(list)
    for item in (item for item in items if not item.wanted):
        if item.student.casefold() in with_notebook and item.path.suffix.lower() != ".zip":
            passed_over[item.student.casefold()].append(item.file)
        else:
            note = EMPTY if (folder / item.path).is_dir() else NO_NOTEBOOK
            found.append(Submission(item.student, item.file, None, notes=[note]))

    groups: dict[tuple[str, str], list[Submission]] = defaultdict(list)
    for one in found:
        groups[one.student.casefold(), one.sheet.name if one.sheet else one.file].append(one)
    submissions = [_only(groups[key]) for key in sorted(groups)]
    for one in submissions:
        one.other_files += passed_over[one.student.casefold()]
    return submissions


def _is_notebook(path: Path) -> bool:
    return ".ipynb" in path.name.lower()


def _named_sheet(path: Path) -> Sheet | None:
    return next((sheet for sheet in originals().values() if sheet.name in path.name.lower()), None)


def _sheet_name(path: Path) -> str:
    sheet = _named_sheet(path)
    return sheet.name if sheet else ""


def _open(folder: Path, item: Item) -> Submission:
    try:
        cells = read_cells(folder / item.path)
    except (CourseError, OSError) as error:
        note = f"Not graded. {error}"
        return Submission(item.student, item.file, _named_sheet(item.path), notes=[note])
    if not (sheets := identify(cells)):
        note = "Not graded: it has no exercise of the course. Is it a lab?"
        return Submission(item.student, item.file, None, notes=[note])
    notes = [f"It also has exercises of {other.name}, not graded here." for other in sheets[1:]]
    return Submission(item.student, item.file, sheets[0], cells, notes)


def _only(versions: list[Submission]) -> Submission:
    """The one version that a student sent. Choosing between versions is for the instructor."""
    # Jupyter's checkpoint of a notebook counts only if it is all that there is.
    checkpoints = [one for one in versions if one.file.endswith("-checkpoint.ipynb")]
    rivals = [one for one in versions if one not in checkpoints] or checkpoints
    chosen = rivals[0]
    files = "; ".join(one.file for one in rivals)
    if any(one.cells != chosen.cells for one in rivals):
        note = (
            f"Not graded: there are {len(rivals)} different files for this student and sheet. "
            f"Move all but one away. {SEVERAL_STUDENTS}"
        )
        chosen = Submission(chosen.student, files, chosen.sheet, notes=[note])
    elif len(rivals) > 1:
        chosen.notes.append(f"This row stands for {len(rivals)} files: {files}. {SEVERAL_STUDENTS}")
    chosen.other_files = [one.file for one in checkpoints if one not in rivals]
    return chosen
