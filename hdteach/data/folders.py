"""Output folders: whether one is ours, and of which version.

Every command that fills a folder declares a `FolderFormat`, and asks it before it writes.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hdteach.data.writing import replace_file

Record = dict[str, Any]


class FolderError(ValueError):
    """A folder cannot be used. `argument` is the name under which the user passed it."""

    def __init__(self, folder: Path, argument: str, problem: str) -> None:
        super().__init__(folder, argument, problem)
        self.folder = folder
        self.argument = argument
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.folder} ({self.argument}) {self.problem}"


@dataclass(frozen=True)
class FolderFormat:
    """One kind of output folder, which describes itself in one or more JSON records."""

    record: str  # the record's path in the folder, or a pattern if there are several
    fields: tuple[str, ...]  # what every record holds
    version: int
    version_field: str = "format"
    marks: tuple[str, ...] = ()  # entries that show a folder to be ours, even with no record

    def check(self, folder: Path, argument: str) -> None:
        """Refuse a folder that is neither new, nor empty, nor ours. Nothing is written."""
        marked = any((folder / name).exists() for name in self.marks)
        if not self.records(folder, argument) and not marked and _holds_files(folder):
            raise FolderError(folder, argument, "holds other files. Choose a new or empty folder.")

    def records(self, folder: Path, argument: str) -> list[Record]:
        """Every record in the folder. One that is damaged, or of a newer version, is refused."""
        if folder.is_file():
            raise FolderError(folder, argument, "is a file. Give a folder.")
        return [self._read(path, folder, argument) for path in sorted(folder.glob(self.record))]

    def read(self, folder: Path, argument: str) -> Record:
        """The folder's only record, which is empty if none has been written."""
        records = self.records(folder, argument)
        return records[0] if records else {}

    def write(self, path: Path, record: Record, indent: int | None = None) -> None:
        """Write a record with its version, whole or not at all."""
        text = json.dumps({self.version_field: self.version} | record, indent=indent)
        replace_file(path, f"{text}\n".encode())

    def _read(self, path: Path, folder: Path, argument: str) -> Record:
        name = path.relative_to(folder).as_posix()
        damaged = f"has a {name} that is damaged, or is not hdteach's. Restore it from a copy, "
        damaged += "or choose another folder."
        try:
            record = json.loads(path.read_bytes())
            newer = record[self.version_field] > self.version
        except (ValueError, LookupError, TypeError):
            raise FolderError(folder, argument, damaged) from None
        if newer:
            raise FolderError(folder, argument, "was written by a newer hdteach. Upgrade hdteach.")
        if not record.keys() >= set(self.fields):
            raise FolderError(folder, argument, damaged)
        return record


def _holds_files(folder: Path) -> bool:
    """Hidden entries, such as .git and .DS_Store, do not count."""
    visible = folder.glob("[!.]*")
    return any(not path.is_dir() or _holds_files(path) for path in visible)
