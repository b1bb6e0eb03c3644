"""The files that a class handed in, and who sent each."""

import re
import unicodedata
from hashlib import sha256
from pathlib import Path

from hdteach.course.material import CourseError, files_under

LITTER = {"__macosx", "thumbs.db", "desktop.ini"}
# How learning platforms name a download. Their numbers are kept, to tell namesakes apart.
PLATFORMS = [
    r"(.+_\d+)_assignsubmission_",  # Moodle
    r".+_([^_]+)_attempt_\d{4}-\d\d-\d\d",  # Blackboard
    r"\d+-\d+ - (.+?) - ",  # Brightspace
    r"([^\W_]+(?:_LATE|_late)?_\d{3,})_\d{3,}_",  # Canvas
]
COPY = r"\s*\(\d+\)|-Copy\d+| - Copy| copy( \d+)?$"

NOT_A_NAME = r"(^|[ _-])(v\d+|final|revised|(hw|homework|sheet|week|exercises?)[ _-]?\d*)(?![^ _-])"


def handed_in(folder: Path) -> list[Path]:
    """The files below a folder, relative to it, without what editors and archivers leave."""
    if not folder.is_dir():
        raise CourseError(f"{folder} is not a folder. If it is a zip file, unpack it first.")
    files = [
        path
        for path in files_under(folder)
        if not any(part.lower() in LITTER or part.startswith("~$") for part in path.parts)
        and not path.name.endswith("-checkpoint.ipynb")
    ]
    if not files:
        raise CourseError(f"There are no files in {folder}.")
    return files


def check_file(path: Path, megabytes: int) -> None:
    """Refuse a link, which could lead to someone else's work, and a file past the limit."""
    if path.is_symlink():
        raise CourseError("It is a link, not a file.")
    if path.stat().st_size > megabytes * 10**6:
        raise CourseError(f"It is larger than the limit of {megabytes} MB.")


def sender(path: Path, task: str = "", pattern: str | None = None) -> str:
    """The student: as a platform names them, or the top folder, or the file's name.

    `task` is a regular expression for the part of a file's name that everyone shares.
    """
    path = Path(unicodedata.normalize("NFC", printable(str(path))))
    if pattern is not None:
        found = re.search(pattern, path.as_posix())
        if not found or not found[1]:
            raise CourseError(f"--names finds no student in {path.as_posix()}.")
        return found[1]
    for part in path.parts[:1] if len(path.parts) == 1 else path.parts[:-1]:
        for platform in PLATFORMS:
            if found := re.match(platform, part):
                return re.sub("_(LATE|late)_", "_", found[1])
    if len(path.parts) > 1:
        return path.parts[0]
    stem = re.sub(COPY, "", path.stem.removesuffix(".ipynb"))
    name = re.sub(NOT_A_NAME, "", re.sub(task, "", stem, flags=re.I), flags=re.I)
    return name.strip(" _-.") or stem


def printable(text: str) -> str:
    """Text that can be saved: a broken file name or JSON string may hold half a character."""
    return text.encode(errors="replace").decode()


def digest(*parts: str) -> str:
    return sha256(repr(parts).encode()).hexdigest()


def file_name(student: str) -> str:
    """A name that is safe on any system, and different for each student."""
    safe = re.sub(r"\W+", "-", student).strip("-")[:40] or "student"
    return f"{safe}-{digest(student.casefold())[:6]}"
