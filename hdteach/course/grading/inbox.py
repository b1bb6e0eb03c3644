"""The files that a class handed in, each with its sender."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from hdteach.course.grading.senders import printable, senders
from hdteach.course.material import CourseError, files_under

LITTER = {"__macosx", "thumbs.db", "desktop.ini"}


class Item(NamedTuple):
    """A file or, if a student's folder has none, that folder."""

    path: Path  # relative to the folder of submissions
    student: str
    wanted: bool  # whether it is of the kind that is marked

    @property
    def file(self) -> str:
        return printable(self.path.as_posix())


def handed_in(
    folder: Path, wanted: Callable[[Path], bool], task: Callable[[Path], str], pattern: str | None
) -> list[Item]:
    """Everything below a folder but what editors and archivers leave. See `senders`."""
    if not folder.is_dir():
        raise CourseError(f"{folder} (DIR) is not a folder. If it is a zip file, unpack it first.")
    files = [path for path in files_under(folder) if not _is_litter(path)]
    if not files:
        raise CourseError(f"There are no files in {folder} (DIR).")
    entries = {Path(path.name) for path in folder.glob("[!.]*")}
    bare = entries - {Path(path.parts[0]) for path in files}
    empty = sorted(path for path in bare if not _is_litter(path))

    students = senders([*files, *empty], task, pattern)
    items = []
    for path in [*files, *empty]:
        marked = path not in empty and wanted(path)
        if marked and path not in students:
            raise CourseError(f"--names finds no student in {printable(path.as_posix())}.")
        items.append(Item(path, students.get(path, printable(path.stem)), marked))
    return items


def _is_litter(path: Path) -> bool:
    return any(part.lower() in LITTER or part.startswith("~$") for part in path.parts)


def check_file(path: Path, megabytes: int) -> None:
    """Refuse a link, which could lead to someone else's work, and a file past the limit."""
    if path.is_symlink():
        raise CourseError("It is a link, not a file.")
    if path.stat().st_size > megabytes * 10**6:
        raise CourseError(f"It is larger than the limit of {megabytes} MB.")
