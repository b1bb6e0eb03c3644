"""From the text of cells to numbers, missing values and names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

MISSING = {"", "NA", "N/A", "n/a", "na", "NaN", "nan", "null", "NULL", "#N/A", "<NA>"}
MISSING |= {"[Not Available]", "[Not Applicable]", "[Unknown]", "'--"}  # as TCGA writes them
NO_NUMBER = MISSING | {".", "-", "--", "?", "None", "#DIV/0!", "#NUM!", "#VALUE!"}
NO_SYMBOL = NO_NUMBER | {"---"}
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # a decimal, or thousands
ID_LIKE = re.compile(r"(?i:sample|patient|subject|barcode|^case|^p?id|[\W_]id$)|I[Dd]$")
PUNCTUATION = re.compile(r"[\W_]+")


def decimal_mark(columns: Iterable[Sequence[str]], separator: str, where: str) -> str:
    """The point or the comma. It is an error if the mark could be separating thousands."""
    numbers = [[cell for cell in column if NUMBER.fullmatch(cell)] for column in columns]
    joined = "".join(map("".join, numbers))
    mark = "," if joined.count(",") > joined.count(".") else "."
    if mark == "." and separator != ";":
        return mark
    if all(GROUPED.fullmatch(cell) for column in numbers for cell in column if mark in cell):
        for column in numbers:
            marked = [cell for cell in column if mark in cell]
            if 0 < len(marked) < len(column):
                raise ValueError(
                    f"In {where}, {marked[0]!r} could be a decimal or a number in the thousands. "
                    "Save the file with commas between cells, decimal points, and no "
                    "thousands separators."
                )
    return mark


def to_numbers(cells: pd.Series, mark: str) -> tuple[pd.Series, pd.Series]:
    """The cells as numbers, and which of them are neither a number nor a missing value."""
    swap = {",": ".", ".": ","} if mark == "," else {}
    plain = cells.str.translate(str.maketrans(swap | {"−": "-"}))
    numbers = pd.to_numeric(plain, errors="coerce").astype(float)
    return numbers, numbers.isna() & ~cells.isin(NO_NUMBER)


def typed(cells: pd.Series, separator: str) -> pd.Series:
    """A clinical column as numbers or booleans if every cell is one, and otherwise as text."""
    text = cells.where(~cells.isin(MISSING), np.nan)
    known = cells[text.notna()]
    if len(known) and known.str.lower().isin(["true", "false"]).all():
        return cells.str.lower().map({"true": True, "false": False})
    try:
        numbers, bad = to_numbers(cells, decimal_mark([list(cells)], separator, ""))
    except ValueError:
        return text
    if bad.any() or known.str.match(r"0\d+$").any() or (numbers.abs() > 2**53).any():
        return text
    return numbers.astype(int) if (numbers == numbers.round()).all() else numbers


def composed(text: str) -> str:
    """The text with each accented letter spelt in one way, of the two that Unicode has."""
    return unicodedata.normalize("NFC", text)


def is_words(cells: Iterable[str]) -> bool:
    """Whether most of a column is text, to judge by its first cells."""
    head = [cell for cell in islice(cells, 200) if cell not in ("", "NA")]
    return sum(not NUMBER.fullmatch(cell) for cell in head) > len(head) / 2


def folded(name: object) -> str:
    """A name without its case, spaces and punctuation."""
    return PUNCTUATION.sub("", str(name)).casefold()


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with repeats numbered: TP53, TP53 (2), ..."""
    names = list(names)
    taken, seen, result = set(names), Counter[str](), []
    for name in names:
        seen[name] += 1
        while seen[name] > 1 and f"{name} ({seen[name]})" in taken:
            seen[name] += 1
        result.append(f"{name} ({seen[name]})" if seen[name] > 1 else name)
    return result
