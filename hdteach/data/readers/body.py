"""The rows below a table's header: check their widths, and let pandas read them."""

import csv
import warnings
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple, TextIO

import pandas as pd

from hdteach.data.readers import files
from hdteach.data.readers.cells import NO_NUMBER, composed


class Layout(NamedTuple):
    """What pandas must be told of a table."""

    name: str
    separator: str
    above: int  # lines before the body
    length: int  # lines of the body
    width: int
    has_spaces: bool


def measure(stream: TextIO, separator: str, header: list[str], width: int, name: str) -> Layout:
    """Go through the lines once, and refuse ragged rows, which pandas would pad in silence."""
    number = 0
    has_spaces = False

    def numbered() -> Iterator[str]:
        nonlocal number
        for line in files.lines(stream, name):
            number += 1
            yield line

    lines = numbered()
    try:
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        next(row for row in rows if [cell.strip() for cell in row] == header)
        above = number
        for line in lines:
            files.check_size(name, (number - above) * width, files.MAX_CELLS, "cells")
            has_spaces = has_spaces or " " in line
            if not _is_plain(line, separator, width):  # a quoted cell may run on to later lines
                rows = csv.reader(chain([line], lines), delimiter=separator, skipinitialspace=True)
                _check_row(next(rows), separator, width, f"Line {number} of {name}")
    except (csv.Error, StopIteration):
        raise ValueError(f"{name} has an unclosed quotation mark by line {number}.") from None
    return Layout(name, separator, above, number - above, width, has_spaces)


def read_body(stream: TextIO, layout: Layout, decimal: str, text: list[int]) -> pd.DataFrame:
    """Numbered columns. Those in `text` stay text, as does any that is not all numbers."""
    body = _read_columns(stream, layout, decimal, list(range(layout.width)), text)
    if mixed := sorted(set(text_columns(body)) - set(text)):
        body[mixed] = _read_columns(stream, layout, decimal, mixed, mixed)
    unnamed = body[body[0] == ""]
    empty = [i for i, row in unnamed.iterrows() if not filled(row).any()]
    return body.drop(index=empty).reset_index(drop=True) if empty else body


def text_columns(body: pd.DataFrame) -> list[int]:
    """The numbers of the columns that hold text."""
    return [j for j, dtype in enumerate(body.dtypes) if dtype.kind not in "iuf"]


def filled(cells: pd.Series) -> pd.Series:
    """Which cells are not empty."""
    return cells.notna() & (cells != "")


def _is_plain(line: str, separator: str, width: int) -> bool:
    """Whether a line has `width` cells and closes its quotation marks. This is only a count."""
    if '"' not in line:
        return line.count(separator) == width - 1
    parts = line.split('"')
    unquoted = "".join(parts[::2])
    return len(parts) % 2 == 1 and unquoted.count(separator) == width - 1


def _check_row(row: list[str], separator: str, width: int, where: str) -> None:
    if (len(row) < width and "".join(row).strip()) or "".join(row[width:]).strip():
        raise ValueError(
            f"{where} ({row[0][:30]!r}) has {len(row)} cells, but the header has {width}. Look for "
            "a note that is not data, a stray separator or quotation mark, or a file that was "
            "cut off."
        )
    if any("\n" in cell and cell.count(separator) >= width - 1 for cell in row):
        raise csv.Error  # the cell has swallowed a whole row


def _read_columns(
    stream: TextIO, layout: Layout, decimal: str, columns: list[int], text: list[int]
) -> pd.DataFrame:
    files.rewind(stream)
    for _ in range(layout.above):
        stream.readline()
    try:
        # pandas warns of a column that is partly numbers, which `read_body` reads again.
        with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            body = pd.read_csv(
                stream,
                sep=layout.separator,
                decimal=decimal,
                names=range(layout.width),
                usecols=columns,
                index_col=False,
                # The space, stripped below, stops pandas 3 from reading a gene called NA as NaN.
                converters=dict.fromkeys(text, " ".__add__),
                na_values=NO_NUMBER,
                keep_default_na=False,
                skipinitialspace=layout.has_spaces,  # which slows pandas by a third
                low_memory=layout.length > layout.width,  # blocks of rows suit a tall table
            )
    except pd.errors.ParserError as error:
        raise ValueError(
            f"{layout.name} is not a regular table; check its quotes ({error})."
        ) from None
    for j in text:
        body[j] = pd.Series([composed(cell.strip()) for cell in body[j].tolist()], dtype=str)
    return body
