"""From a file to its text, within the size limit."""

import csv
import gzip
import io
import os
import warnings
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TextIO

import webencodings

from hdteach.core.checks import listing
from hdteach.data.readers.cells import composed

File = str | os.PathLike[str]

MAX_BYTES = 2 * 10**9  # once unpacked
MAX_CELLS = 200 * 10**6
MAX_LINES = 3 * 10**6  # rows, and also columns


def as_path(argument: str, value: Any) -> Path:
    """The path that the user passed as this argument."""
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{argument} must be the path of a file; got a {type(value).__name__}.")
    return Path(value).expanduser()


@contextmanager
def open_text(path: Path, encoding: str = "utf-8", sheet: str | None = None) -> Iterator[TextIO]:
    """A plain or gzipped file as a stream of text, or a worksheet as tab-separated text.

    A large table is read from the stream, since copying its text costs as much as parsing it.
    """
    with _unpacked(path) as file:
        start = file.read(4)
        file.seek(0)
        if start == b"PK\x03\x04":
            yield as_stream(_worksheet(path, file, sheet))
            return
        if start == b"\xd0\xcf\x11\xe0":
            raise ValueError(
                f"{path.name} is an old .xls workbook, or has a password. Save it as xlsx or CSV."
            )
        with io.TextIOWrapper(file, _codec(start, encoding)) as stream:
            try:
                yield stream
            except UnicodeDecodeError:
                raise ValueError(
                    f"{path.name} is not {stream.encoding} text (line {_bad_line(stream)}). Save "
                    "it as 'CSV UTF-8', or name its encoding: Excel often writes "
                    "encoding='windows-1252', or 'gbk' in China."
                ) from None


def as_stream(text: str) -> TextIO:
    """Text as a stream. io.StringIO would take four bytes for each character."""
    return io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8")


def rewind(stream: TextIO) -> TextIO:
    """The stream from its start, after any byte-order mark."""
    stream.seek(0)
    if stream.read(1) != "\ufeff":
        stream.seek(0)
    return stream


def lines(stream: TextIO, name: str) -> Iterator[str]:
    """The lines of a stream, from its start."""
    for number, line in enumerate(rewind(stream), 1):
        check_size(name, number, MAX_LINES, "rows")
        if "\0" in line:
            raise ValueError(
                f"{name} is not text: line {number} holds zero bytes. Save it as 'CSV UTF-8', "
                "or pass encoding='utf-16' if that is what it is."
            )
        yield line


def whole_text(stream: TextIO, name: str) -> str:
    """All the text of a stream."""
    return composed("".join(lines(stream, name)))


def read_text(path: Path, encoding: str = "utf-8", sheet: str | None = None) -> str:
    """All the text of a file that `open_text` can open."""
    with open_text(path, encoding, sheet) as stream:
        return whole_text(stream, path.name)


def check_size(name: str, size: int, limit: int, unit: str) -> None:
    """Refuse a file that is past a limit."""
    if size > limit:
        raise ValueError(
            f"{name} is too large: the limit is {limit:,} {unit}. "
            "Keep only the samples and genes that you need."
        )


def gzip_chunks(path: Path, name: str) -> Iterator[bytes]:
    """The contents of a gzip file, which must be whole and within the limit."""
    with path.open("rb") as file:  # the last four bytes state the size, unless they are lost
        packed = file.seek(max(path.stat().st_size - 4, 0))
        stated = int.from_bytes(file.read(), "little")
    if MAX_BYTES < stated <= 1032 * packed:  # gzip cannot pack more tightly than this
        raise ValueError(
            f"{name} is either cut off, and must be fetched again, or too large: "
            f"the limit is {MAX_BYTES:,} bytes once unpacked."
        )
    try:
        with gzip.open(path) as stream:
            while chunk := stream.read(2**22):
                check_size(name, stream.tell(), MAX_BYTES, "bytes once unpacked")
                yield chunk
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(f"{name} is cut off or damaged ({error}). Fetch it again.") from None


def _unpacked(path: Path) -> BinaryIO:
    if not path.is_file():
        raise FileNotFoundError(f"There is no file {path}. The working folder is {Path.cwd()}.")
    check_size(path.name, path.stat().st_size, MAX_BYTES, "bytes")
    with path.open("rb") as file:
        zipped = file.read(2) == b"\x1f\x8b"
    return io.BytesIO(b"".join(gzip_chunks(path, path.name))) if zipped else path.open("rb")


def _codec(start: bytes, encoding: str) -> str:
    """Python's name for the encoding. A byte-order mark at the start overrides the user's."""
    try:
        return str(webencodings.decode(start, encoding)[1].codec_info.name)
    except (LookupError, AttributeError):
        raise ValueError(f"encoding={encoding!r} is unknown; try 'windows-1252'.") from None


def _bad_line(stream: io.TextIOWrapper) -> int:
    """The number of the first line that cannot be decoded."""
    stream.seek(0)
    stream.reconfigure(errors="replace")
    return next(number for number, line in enumerate(stream, 1) if "\ufffd" in line)


def _worksheet(path: Path, file: BinaryIO, sheet: str | None) -> str:
    import openpyxl  # slow to import

    try:
        members = zipfile.ZipFile(file).infolist()
        check_size(path.name, sum(m.file_size for m in members), MAX_BYTES, "bytes once unpacked")
        with warnings.catch_warnings():  # about styles and other things that hold no values
            warnings.filterwarnings("ignore", module="openpyxl")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            return _tab_separated(path.name, _chosen_sheet(path.name, book, sheet))
    except (zipfile.BadZipFile, zlib.error, KeyError, OSError, SyntaxError):
        raise ValueError(
            f"{path.name} is damaged, or is an archive but not an xlsx workbook. "
            "Unpack it, or save it again as xlsx or CSV."
        ) from None


def _chosen_sheet(name: str, book: Any, sheet: str | None) -> Any:
    for each in book.worksheets:
        each.reset_dimensions()  # some programs state them wrongly
    used = {s.title: s for s in book.worksheets if any(map(any, s.iter_rows(values_only=True)))}
    visible = [title for title, s in used.items() if s.sheet_state == "visible"]
    visible = [title for title in visible if _is_table(used[title])] or visible
    if not used:
        raise ValueError(f"{name} is empty.")
    if sheet is None and len(visible) == 1:
        return used[visible[0]]
    if sheet not in used:
        raise ValueError(
            f"{name} has the sheets {listing(map(repr, used), 20)}. Name one with sheet=."
        )
    return used[sheet]


def _is_table(sheet: Any) -> bool:
    """Whether a sheet is more than a column of notes."""
    rows = islice(sheet.iter_rows(values_only=True), 100)
    return sum(len(row) - row.count(None) > 1 for row in rows) > 1


def _tab_separated(name: str, sheet: Any) -> str:
    rows, width = [], 0
    for row in sheet.iter_rows():
        cells = [_shown(cell) for cell in row]
        if any(cells):
            line = io.StringIO()
            csv.writer(line, delimiter="\t").writerow(cells)
            rows.append((line.getvalue().removesuffix("\r\n"), len(cells)))
            width = max(width, len(cells))
            check_size(name, len(rows) * width, MAX_CELLS, "cells")
    return "".join(line + "\t" * (width - length) + "\n" for line, length in rows)


def _shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    if isinstance(cell.value, int) and set(cell.number_format) == {"0"}:  # 7 shown as 007
        return str(cell.value).zfill(len(cell.number_format))
    return str(cell.value).removesuffix(" 00:00:00")
