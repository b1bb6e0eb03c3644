"""From text to a table: find the separator and the header, and then read the body."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import mode, multimode
from typing import TextIO

import pandas as pd

from hdteach.data.readers import files
from hdteach.data.readers.body import filled, measure, read_body, text_columns
from hdteach.data.readers.cells import (
    ID_LIKE,
    NO_NUMBER,
    NUMBER,
    composed,
    decimal_mark,
    folded,
    is_words,
)

HEAD = 60  # lines that settle the layout
SAMPLED = 2000  # columns that settle the decimal mark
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

    @cached_property
    def text(self) -> list[int]:
        """The numbers of the columns that hold text."""
        return text_columns(self.body)


def parse_table(text: str, name: str, numeric: bool, widest: int = files.MAX_LINES) -> Table:
    """`read_table`, for text that is in memory."""
    return read_table(files.as_stream(text), name, numeric, widest)


def read_table(stream: TextIO, name: str, numeric: bool, widest: int = files.MAX_LINES) -> Table:
    """Read a table. Unless it is ``numeric``, every cell stays text."""
    head = list(islice((line for line in files.lines(stream, name) if line.strip(" ,;\t\n")), HEAD))
    separator = _separator(head, name)
    rows = _split(head, separator)
    skipped = _header_row(rows, name)
    first_rows = rows[skipped + 1 :]
    header = [composed(title) for title in _full_header(rows[skipped], first_rows, separator, name)]
    if len(header) > widest:
        raise ValueError(
            f"{name} has {len(header):,} columns, and the limit is {widest:,}. "
            "The expression table comes first, and the clinical table second."
        )
    layout = measure(stream, separator, rows[skipped], len(header), name)
    columns = list(islice(zip(*first_rows, strict=False), SAMPLED))
    decimal = decimal_mark(columns[1:], separator, name) if numeric else "."
    text = _name_columns(header, columns) if numeric else list(range(len(header)))
    body = read_body(stream, layout, decimal, text)
    used = [j for j, title in enumerate(header) if title or filled(body[j]).any()]
    if len(used) < len(header):
        body = body[used].set_axis(range(len(used)), axis=1)
    return Table(name, [header[j] for j in used], body, separator, decimal, skipped)


def _name_columns(header: list[str], columns: list[tuple[str, ...]]) -> list[int]:
    """The leading columns that may hold names, in which 007 must not become 7."""
    leading = enumerate(zip(header[:LEADING], columns, strict=False))
    return [
        j for j, (title, cells) in leading if j == 0 or ID_LIKE.search(title) or is_words(cells)
    ]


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
