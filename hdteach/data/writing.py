"""Tables that are safe to open in a spreadsheet."""

import io
import os
import re
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")  # a workbook cannot hold these
AXIS_NAMES = {"gene", "sample"}  # those of Dataset.X, which are not contrasts


def write_table(
    frame: pd.DataFrame | pd.Series, path: str | os.PathLike[str], *, overwrite: bool = False
) -> Path:
    """Save a table as ``.csv`` or ``.xlsx``, so that text stays text, and return the path.

    A spreadsheet runs a cell that begins with ``=``, ``+``, ``-`` or ``@`` as a formula. In CSV
    such text gets an apostrophe in front. In xlsx it is stored unchanged and marked as text, which
    also keeps the gene ``SEPT2`` from becoming a date; CSV has no way to do that. Numbers stay
    numbers. The index is written unless it is the default 0, 1, 2, ... A contrast between classes,
    such as "case minus control", which the tests of genes give as ``frame.columns.name``, becomes a
    last column, ``contrast``. An existing file is an error unless ``overwrite=True``.
    See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> genes = pd.DataFrame({"gene": ["TP53", "=1+1"], "coef": [0.5, -1.0]})
    >>> with TemporaryDirectory() as folder:
    ...     write_table(genes, f"{folder}/genes.csv").read_text("utf-8-sig").splitlines()
    ['gene,coef', 'TP53,0.5', "'=1+1,-1.0"]
    """
    path = Path(path).expanduser()
    encode = {".csv": _csv, ".xlsx": _xlsx}.get(path.suffix.lower())
    if encode is None:
        raise ValueError(f"path must end in .csv or .xlsx; got {path.name!r}.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path.name}: there is no folder {path.parent}.")
    content = encode(_flat(_with_contrast(pd.DataFrame(frame))))
    if overwrite:
        replace_file(path, content)
    else:
        _create(path, content)
    return path


def _create(path: Path, content: bytes) -> None:
    try:
        with path.open("xb") as file:
            file.write(content)
    except FileExistsError:
        raise FileExistsError(
            f"{path} exists, and was left as it is. Choose another name, or pass overwrite=True."
        ) from None


def replace_file(path: Path, content: bytes) -> None:
    """The old file goes only once the new one is whole."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)


def _with_contrast(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with `columns.name` as a column, since a file has no other place for it."""
    name = frame.columns.name
    if not isinstance(name, str) or name in AXIS_NAMES or "contrast" in frame:
        return frame
    return frame.assign(contrast=name)


def _flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The table with one row of headings, and its index as ordinary columns."""
    frame = frame.set_axis(
        [" ".join(map(str, c)).strip() if isinstance(c, tuple) else c for c in frame], axis=1
    )
    default = frame.index.names == [None] and frame.index.equals(pd.RangeIndex(len(frame)))
    return frame if default else frame.reset_index(allow_duplicates=True)


def _csv(frame: pd.DataFrame) -> bytes:
    def guard(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell

    cells = [[guard(cell) for cell in row] for row in frame.itertuples(index=False, name=None)]
    table = pd.DataFrame(cells, columns=[guard(name) for name in frame], dtype=object)
    return table.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")  # as Excel expects


def _xlsx(frame: pd.DataFrame) -> bytes:
    def clean(cell: Any) -> Any:
        return CONTROL.sub("\ufffd", cell) if isinstance(cell, str) else cell

    buffer = io.BytesIO()
    with pd.ExcelWriter(buffer, engine="openpyxl") as writer:
        frame.astype(object).map(clean).rename(columns=clean).to_excel(writer, index=False)
        for row in writer.book.active.iter_rows():
            for cell in row:
                if isinstance(cell.value, str) and cell.value:
                    cell.data_type, cell.number_format = "s", "@"
    return buffer.getvalue()
