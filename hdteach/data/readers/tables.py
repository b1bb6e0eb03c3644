"""From text to a table: find the separator and the header, and let pandas read the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from statistics import mode, multimode

import pandas as pd

from hdteach.data.readers import files
from hdteach.data.readers.cells import NO_NUMBER, NUMBER, decimal_mark, folded

HEAD = 60  # lines that settle the layout
LEADING = 5  # columns that may hold ids, and so are read as text
ID_NAME = re.compile(r"(sample|patient|subject|case|gene|probe|p)?(id|name|no)?|barcode")


@dataclass(frozen=True)
class Table:
    """A header, and a body whose columns are numbered. Each holds either numbers or text."""

    name: str
    header: list[str]
    body: pd.DataFrame
    separator: str
    decimal: str
    skipped: int  # lines of title above the header


def parse_table(text: str, name: str, numeric: bool, widest: int = files.MAX_LINES) -> Table:
    """Read a table. Unless it is ``numeric``, every cell stays text."""
    files.check_size(name, text.count("\n"), files.MAX_LINES, "rows")
    head = list(islice((line for line in _lines(text) if line.strip(" ,;\t\n")), HEAD))
    separator = _separator(head, name)
    files.check_size(name, text.count(separator), files.MAX_CELLS, "cells")
    rows = _split(head, separator)
    skipped = _header_row(rows, name)
    header = _full_header(rows[skipped], rows[skipped + 1 :], separator, name)
    if len(header) > widest:
        raise ValueError(
            f"{name} has {len(header):,} columns, and the limit is {widest:,}. "
            "The expression table comes first, and the clinical table second."
        )
    start = _check_widths(text, separator, rows[skipped], len(header), name)
    sample = islice(zip(*rows[skipped + 1 :], strict=False), 1, 2000)
    decimal = decimal_mark(sample, separator, name) if numeric else "."
    body = _body(text[start:], separator, decimal, len(header), numeric, name)
    used = [j for j, title in enumerate(header) if title or _filled(body[j]).any()]
    if len(used) < len(header):
        body = body[used].set_axis(range(len(used)), axis=1)
    return Table(name, [header[j] for j in used], body, separator, decimal, skipped)


def text_columns(body: pd.DataFrame) -> list[int]:
    """The numbers of the columns that hold text."""
    return [j for j, dtype in enumerate(body.dtypes) if dtype.kind not in "iuf"]


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _split(lines: list[str], separator: str) -> list[list[str]]:
    try:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        rows = [[cell.strip() for cell in row] for row in reader]
    except csv.Error:  # a cell too long to be one
        return []
    return [row for row in rows if any(row)]


def _separator(head: list[str], name: str) -> str:
    """The separator that cuts most lines into the same number of cells, give or take one."""

    def agreement(separator: str) -> int:
        files.check_size(name, max(s.count(separator) for s in head), files.MAX_LINES, "columns")
        widths = Counter(len(row) for row in _split(head, separator) if len(row) > 1)
        return max((n + widths[width - 1] for width, n in widths.items()), default=0)

    if not head:
        raise ValueError(f"{name} is empty.")
    scores = {separator: agreement(separator) for separator in "\t;,|"}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < 2 and agreement(" ") > len(head) / 2:  # as R's write.table does
        return " "
    if not scores[best]:
        raise ValueError(
            f"{name} is not a table: no tabs, commas or semicolons divide it into columns. "
            f"It begins {head[0][:60]!r}."
        )
    return best


def _header_row(rows: list[list[str]], name: str) -> int:
    """The first row that is nearly as full as any. Titles and comments above it are passed over."""
    filled = [sum(map(bool, row)) for row in rows]
    width = mode(len(row) for row in rows[::-1] if len(row) > 1)
    comments = next((i for i, row in enumerate(rows) if not row[0].startswith("#")), 0)
    if comments < 2 or any(map(NUMBER.fullmatch, rows[comments])):
        comments = 0  # a header may itself begin with "#"
    for i in range(comments, len(rows) - 1):
        corner = rows[i][0] == "" and len(rows[i]) == 2  # the index of pandas has no name
        title = len(rows[i]) < len(rows[i + 1]) == width and _is_header(rows[i + 1 :])
        if (filled[i] > max(filled) / 2 or corner) and not title:
            return i
    raise ValueError(f"{name} needs a header with rows of data below it, and has none.")


def _is_header(rows: list[list[str]]) -> bool:
    """Whether the first row is all words, and the next is not."""
    numbers = [any(NUMBER.fullmatch(c) or c in NO_NUMBER for c in row[1:]) for row in rows[:2]]
    return numbers == [False, True]


def _full_header(header: list[str], rows: list[list[str]], separator: str, name: str) -> list[str]:
    """The header, with one name for each cell of a row."""
    if sum(bool(re.fullmatch(r"-?\d+[.,]\d+", cell)) for cell in header) > len(header) / 2:
        raise ValueError(f"{name} has no header: its first row is numbers. Add a row of names.")
    width = min(multimode(map(len, rows)), key=lambda width: abs(width - len(header)))
    if not any(any(row[len(header) :]) for row in rows) and not any(header[width:]):
        return (header + [""] * width)[:width]  # separators at the ends of lines
    named = header[0] and ID_NAME.fullmatch(folded(header[0]))
    stray_comma = separator == "," and named and all(row[1].isdigit() for row in rows if row[1:])
    if width == len(header) + 1 and not stray_comma:  # R gives the row names no heading
        return ["", *header]
    return header


def _check_widths(text: str, separator: str, header: list[str], width: int, name: str) -> int:
    """Refuse ragged rows, which pandas would pad in silence. Return where the body starts."""
    lines, start, number = _lines(text), 0, 0

    def counted() -> Iterator[str]:
        nonlocal start, number
        for line in lines:
            start, number = start + len(line), number + 1
            yield line

    reader = csv.reader(counted(), delimiter=separator, skipinitialspace=True)
    try:
        next(row for row in reader if [cell.strip() for cell in row] == header)
        body = start
        if all(_plain(line, separator, width) for line in _lines(text[body:])):
            return body
        for row in reader:
            if (len(row) < width and "".join(row).strip()) or "".join(row[width:]).strip():
                raise ValueError(
                    f"Line {number} of {name} ({row[0][:30]!r}) has {len(row)} cells, but the "
                    f"header has {width}. Look for a note that is not data, a stray separator "
                    "or quotation mark, or a file that was cut off."
                )
            if any("\n" in cell and cell.count(separator) >= width - 1 for cell in row):
                raise csv.Error
    except (csv.Error, StopIteration):
        raise ValueError(f"{name} has an unclosed quotation mark by line {number}.") from None
    return body


def _plain(line: str, separator: str, width: int) -> bool:
    return line.count(separator) == width - 1 and line.count('"') % 2 == 0


def _body(
    text: str, separator: str, decimal: str, width: int, numeric: bool, name: str
) -> pd.DataFrame:
    try:
        body = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=separator,
            decimal=decimal,
            names=range(width),
            usecols=range(width),
            # The space, stripped below, stops pandas 3 from taking a gene called NA for missing.
            converters=dict.fromkeys(range(min(width, LEADING) if numeric else width), " ".__add__),
            na_values=NO_NUMBER,
            keep_default_na=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        raise ValueError(f"{name} is not a regular table; check its quotes ({error}).") from None
    for j in text_columns(body):
        body[j] = body[j].astype(object).where(body[j].notna(), "").astype(str).str.strip()
    unnamed = body[body[0] == ""]
    empty = [i for i, row in unnamed.iterrows() if not _filled(row).any()]
    return body.drop(index=empty).reset_index(drop=True) if empty else body


def _filled(cells: pd.Series) -> pd.Series:
    return cells.notna() & (cells != "")
