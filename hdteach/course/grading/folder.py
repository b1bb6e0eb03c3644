"""The folder of results. It is written again on each run, but never over a person's changes."""

from collections.abc import Callable
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from hdteach.data.folders import FolderError, FolderFormat

RECORD = ".hdteach.json"
# Entered marks show a folder to be ours, since a copy of it may lack the hidden record.
FORMAT = FolderFormat(RECORD, ("files", "runs"), version=1, marks=("written.csv",))
# For the folders of `grade` and `challenge score`: how the default name ends, and the main table
MAIN_TABLES = {"graded": "grades", "scored": "scores"}


def numbered(path: Path, wanted: Callable[[Path], bool]) -> Path:
    """The first of name.csv, name-2.csv, ... that is wanted."""
    paths = (path.with_stem(f"{path.stem}-{k}") if k > 1 else path for k in count(1))
    return next(filter(wanted, paths))


class MarksFolder:
    """Remembers what it wrote, so that it can tell its own files from edited ones."""

    def __init__(self, submissions: Path, out: Path | None, kind: str) -> None:
        source = submissions.resolve()
        self.folder = out or source.with_name(f"{source.name}-{kind}")
        if self.folder.resolve().is_relative_to(source):
            problem = f"must be outside {submissions}, which is only read."
            raise FolderError(self.folder, "--out", problem)
        FORMAT.check(self.folder, "--out")
        record = FORMAT.read(self.folder, "--out")
        self._files: dict[str, str] = record.get("files", {})
        self.runs: dict[str, Any] = record.get("runs", {})
        self._current: set[Path] = set()
        for other, table in MAIN_TABLES.items():
            if other != kind and any(name.startswith(table) for name in self._files):
                problem = f"holds another command's {table}. Choose a new or empty folder."
                raise FolderError(self.folder, "--out", problem)
        self.folder.mkdir(parents=True, exist_ok=True)
        if not record:
            self.save()  # so that the folder is ours even if this run is killed

    def publish(self, name: str, write: Callable[[Path], Any]) -> Path:
        """Write a file. If someone has changed the last one, write beside it."""
        path = numbered(self.folder / name, lambda p: not p.exists() or self._ours(p))
        path.parent.mkdir(exist_ok=True)
        write(path)
        self._files[self._key(path)] = _digest(path)
        self._current.add(path)
        return path

    def finish(self) -> None:
        """Remove earlier runs' unedited files that this run did not renew."""
        for path in [self.folder / name for name in self._files]:
            if path not in self._current and path.exists() and self._ours(path):
                path.unlink()
        self.save()

    def save(self) -> None:
        FORMAT.write(self.folder / RECORD, {"files": self._files, "runs": self.runs})

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _ours(self, path: Path) -> bool:
        return self._files.get(self._key(path)) == _digest(path)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
