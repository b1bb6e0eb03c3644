"""The text formats of the Gene Expression Omnibus: series matrices and platform annotations."""

import csv
import re
from collections import Counter

import pandas as pd

from hdteach.data.readers.cells import distinct
from hdteach.data.readers.tables import Table, parse_table

SERIES_END, PLATFORM_END = "!series_matrix_table_end", "!platform_table_end"
SERIES_HEAD = 10_000  # characters in which a series matrix shows what it is
FIELDS = {"title": "title", "source_name_ch1": "source name", "platform_id": "platform"}
FIELDS |= {"source_name_ch2": "source name (ch2)"}


def is_series(text: str) -> bool:
    """Whether this is the text of a series matrix."""
    return (
        re.search(r'^"?!(Series|Sample)_\w+"?[\t,;]', text[:SERIES_HEAD], re.MULTILINE) is not None
    )


def parse_series(text: str, name: str) -> tuple[Table, pd.DataFrame]:
    """The expression table, and the text of what is said about each sample."""
    if not is_series(text):
        raise ValueError(
            f"{name} is not a GEO series matrix, whose name ends in _series_matrix.txt.gz. "
            "For an ordinary table use hd.read_dataset."
        )
    above, inside = _section(text, "series_matrix", name)
    if "\n" not in inside.strip():
        raise ValueError(
            f"{name} describes its samples but holds no expression values, as is usual for "
            "RNA-seq. Download the counts from the supplementary files on the series' GEO page, "
            "and pass them to hd.read_dataset with this file as the clinical table."
        )
    table = parse_table(inside, name, numeric=True)
    return table, _samples(above, table.header[1:], table.separator, name)


def parse_samples(text: str, name: str) -> pd.DataFrame:
    """What is said about each sample, in a series that may have no expression values."""
    return _samples(_section(text, "series_matrix", name)[0], [], "\t", name)


def parse_platform(text: str, name: str) -> pd.DataFrame | None:
    """The table in a platform annotation, as text; or None if this is some other file."""
    if "!platform_table_begin" not in text:
        return None
    lines = _section(text, "platform", name)[1].strip("\n").split("\n")
    header, *rows = (line.split("\t") for line in lines)  # quotation marks mean nothing here
    cells = [row[: len(header)] + [""] * (len(header) - len(row)) for row in rows]
    return pd.DataFrame(cells, columns=distinct(header))


def _section(text: str, kind: str, name: str) -> tuple[str, str]:
    """The text above a table, and the table."""
    begin, end = text.find(f"!{kind}_table_begin"), text.rfind(f"!{kind}_table_end")
    if not 0 <= begin < end:
        raise ValueError(f"{name} is cut off: it has no line !{kind}_table_end. Fetch it again.")
    return text[:begin], text[text.find("\n", begin) + 1 : text.rfind("\n", 0, end) + 1]


def _samples(above: str, ids: list[str], separator: str, name: str) -> pd.DataFrame:
    lines = [_cells(line, separator) for line in above.split("\n") if "!Sample_" in line[:9]]
    rows = [(cells[0].removeprefix("!Sample_"), cells[1:]) for cells in lines]
    ids = next(([c for c in cells if c] for key, cells in rows if key == "geo_accession"), ids)
    columns: dict[str, list[str]] = {}
    notes: list[list[tuple[str, str, str]]] = [[] for _ in ids]
    for key, cells in rows:
        if key in FIELDS or key.startswith("characteristics"):
            if len(cells) < len(ids) or any(cells[len(ids) :]):
                raise ValueError(
                    f"A line !Sample_{key} of {name} has {len(cells)} cells for {len(ids)} "
                    "samples. Fetch the file again."
                )
            if key in FIELDS:
                columns[FIELDS[key]] = cells[: len(ids)]
                continue
            for pairs, cell in zip(notes, cells, strict=False):
                pairs += [(*pair, " (ch2)" if key.endswith("ch2") else "") for pair in _pairs(cell)]
    frame = pd.concat([pd.DataFrame(columns), _characteristics(notes)], axis=1).fillna("")
    return frame.set_axis(distinct(frame), axis=1).set_axis(pd.Index(ids, name="sample"))


def _cells(line: str, separator: str) -> list[str]:
    if separator != "\t":  # saved again by a spreadsheet
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
    return [re.sub(r'^"(.*)"$', r"\1", cell.strip()).strip() for cell in line.split("\t")]


def _pairs(cell: str) -> list[tuple[str, str]]:
    """'age: 54' as a key and a value. A cell may hold several pairs, or text with no key."""
    parts = [part for part in cell.split(";") if part.strip()]
    parts = parts if all(": " in part for part in parts) else [cell]
    splits = [part.split(":", 1) if ":" in part else ["characteristics", part] for part in parts]
    return [(key.strip(), value.strip()) for key, value in splits]


def _characteristics(notes: list[list[tuple[str, str, str]]]) -> pd.DataFrame:
    """A column for each key, since one line of the file may hold different keys."""
    counts = [Counter((key, channel) for key, _, channel in pairs) for pairs in notes]
    headings = {key for count in counts for (key, _), n in count.items() if n > 1}
    spelling: dict[str, str] = {}
    records = []
    for pairs in notes:
        keys, values = [], []
        for key, value, channel in pairs:
            if key in headings and ":" in value:  # "Clinical info: Stage: 2"
                key, value = (part.strip() for part in value.split(":", 1))
            keys.append(spelling.setdefault(key.casefold(), key) + channel)
            values.append(value)
        records.append(dict(zip(distinct(keys), values, strict=True)))
    return pd.DataFrame(records, index=range(len(notes)))
