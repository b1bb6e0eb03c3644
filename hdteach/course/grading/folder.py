"""The folder of results. It is written again on each run, but never over a person's changes."""

import json
from collections.abc import Callable
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

from hdteach.course.material import CourseError
from hdteach.data.writing import replace_file

FORMAT = 1


def save_json(path: Path, content: dict[str, Any]) -> None:
    """Write a versioned file, whole or not at all."""
    replace_file(path, json.dumps({"format": FORMAT} | content).encode())


def load_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        newer = content["format"] > FORMAT
    except (ValueError, LookupError, TypeError):
        raise CourseError(f"{path} is damaged. Restore it from a copy.") from None
    if newer:
        raise CourseError(f"{path} was written by a newer hdteach. Upgrade hdteach to read it.")
    return content


def numbered(path: Path, wanted: Callable[[Path], bool]) -> Path:
    """The first of name.csv, name-2.csv, ... that is wanted."""
    paths = (path.with_stem(f"{path.stem}-{k}") if k > 1 else path for k in count(1))
    return next(filter(wanted, paths))


class MarksFolder:
    """Remembers what it wrote, so that it can tell its own files from edited ones."""

    def __init__(self, submissions: Path, out: Path | None, suffix: str) -> None:
        source = submissions.resolve()
        self.folder = out or source.with_name(f"{source.name}-{suffix}")
        if self.folder.resolve().is_relative_to(source):
            raise CourseError(f"Choose an --out folder outside {submissions}, which is only read.")
        self.folder.mkdir(parents=True, exist_ok=True)
        self._record = self.folder / ".hdteach.json"
        record = load_json(self._record) if self._record.exists() else {}
        self._files: dict[str, str] = record.get("files", {})
        self.runs: dict[str, Any] = record.get("runs", {})
        self._current: set[Path] = set()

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
        save_json(self._record, {"files": self._files, "runs": self.runs})

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _ours(self, path: Path) -> bool:
        return self._files.get(self._key(path)) == _digest(path)


def _digest(path: Path) -> str:
    return sha256(path.read_bytes()).hexdigest()
