"""The output folder. A file is replaced only if it is, byte for byte, one that we wrote."""

from collections.abc import Iterable
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from hdteach.course.material import CourseError
from hdteach.data.folders import FolderFormat

RECORD = ".hdteach-print.json"
FORMAT = FolderFormat(RECORD, ("files",), version=1, version_field="version")


def _digest(data: bytes) -> str:
    return sha256(data).hexdigest()


def _written(out: Path) -> dict[str, list[str]]:
    return FORMAT.read(out, "--out").get("files", {})


def check(out: Path, names: Iterable[str]) -> None:
    """Refuse if writing these files would lose anything, such as notes made on a PDF."""
    FORMAT.check(out, "--out")
    written = _written(out)
    for name in names:
        path = out / name
        if blocked := [parent for parent in path.parents if parent.is_file()]:
            raise CourseError(f"{blocked[0]} is a file, where a folder is needed.")
        ours = path.is_file() and _digest(path.read_bytes()) in written.get(name, [])
        if path.exists() and not ours:
            raise CourseError(
                f"{path} was changed, or not written by this command. "
                "Move it, or give --out another folder."
            )


def publish(out: Path, pdfs: dict[str, bytes]) -> None:
    """Write every file beside its place, then move each in, so that none is ever half written."""
    check(out, pdfs)
    out.mkdir(parents=True, exist_ok=True)
    written = _written(out)
    with TemporaryDirectory(dir=out, prefix=".") as folder:
        moves = {}
        for i, (name, pdf) in enumerate(pdfs.items()):
            path, staged = out / name, Path(folder, str(i))
            path.parent.mkdir(exist_ok=True)
            staged.write_bytes(pdf)
            moves[staged] = path
            old = [path.read_bytes()] if path.exists() else []  # still ours, if we are interrupted
            written[name] = [_digest(data) for data in [*old, pdf]]
        FORMAT.write(out / RECORD, {"files": written}, indent=1)
        for staged, path in moves.items():
            staged.replace(path)
