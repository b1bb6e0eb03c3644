"""Find the clinical table's sample ids in the expression table, and so which way round it is."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd

from hdteach.core.checks import listing
from hdteach.data.readers.cells import ID_LIKE, folded, is_words
from hdteach.data.readers.tables import Table

ROW_NUMBER = re.compile(r"0|[1-9]\d*")


class Match(NamedTuple):
    shared: int
    column: str  # of the clinical table
    place: int | None  # the expression table's column of ids, or None for its header


def find_column(frame: pd.DataFrame, wanted: str, keyword: str | None, where: str) -> str:
    """The column with this name, give or take case, spaces and punctuation.

    `keyword` is the argument in which the user gave the name, if they did.
    """
    close = [name for name in frame if folded(name) == folded(wanted)]
    if f"{wanted} (2)" in frame:
        raise ValueError(f"{where} has more than one column named {wanted!r}. Rename the others.")
    if wanted in frame or len(close) == 1:
        return wanted if wanted in frame else close[0]
    asked = f"{keyword}={wanted!r}" if keyword else repr(wanted)
    raise ValueError(
        f"{asked} does not name one column of {where}. "
        f"Its columns are {listing(map(repr, frame), 40)}."
    )


def id_places(table: Table, genes_in: str | None) -> dict[int | None, list[str]]:
    """Where sample ids might be: in the header, or down a column of text."""
    places: dict[int | None, list[str]] = {} if genes_in == "columns" else {None: table.header}
    if genes_in != "rows":
        first = first_column(table)
        for j in table.text:
            cells = table.body[j]
            if j == first or (j > first and (ID_LIKE.search(table.header[j]) or is_words(cells))):
                places[j] = cells.tolist()
    return places


def first_column(table: Table) -> int:
    """The column of row names. It is the second, if the first only counts the rows."""
    if len(table.header) < 3 or not _counts_rows(table.header[0], table.body[0]):
        return 0
    named = 1 in table.text and (is_words(table.body[1]) or ID_LIKE.search(table.header[1]))
    return 1 if named else 0


def match_ids(table: Table, clinical: pd.DataFrame, genes_in: str | None, where: str) -> Match:
    """The one way in which a column of the clinical table names the samples."""
    places = id_places(table, genes_in)
    known = {place: set(ids) - {""} for place, ids in places.items()}
    tiers = _id_columns(clinical)
    for columns in tiers:
        found = [
            Match(len(ids.intersection(clinical[column])), column, place)
            for column in columns
            for place, ids in known.items()
        ]
        if found := [match for match in found if match.shared]:
            best = max(found, key=lambda match: match.shared)
            _check_rivals(best, found, clinical, places, table.name, where)
            if (
                genes_in
                or is_words(clinical[best.column])
                or best.shared * 5 > len(known[best.place])
            ):
                return best  # a few numbers in common could be chance
    likeliest = next((c for columns in tiers for c in columns), clinical.columns[0])
    raise ValueError(_no_match(list(clinical[likeliest]), places, table.name, where))


def near_misses(ours: Iterable[str], theirs: Iterable[str]) -> list[str]:
    """Pairs of ids that differ only as R and spreadsheets change them."""

    def loosely(name: str) -> str:
        return re.sub(r"[\W_]", ".", name.removesuffix(".0").casefold()).lstrip("x0")

    known = {loosely(name): name for name in theirs if name}
    return [f"{name!r} and {known[loosely(name)]!r}" for name in ours if loosely(name) in known]


def _counts_rows(title: str, cells: pd.Series) -> bool:
    unnamed = folded(title) in ("", "index", "unnamed0", "x", "row", "no")
    return unnamed and all(ROW_NUMBER.fullmatch(cell) for cell in cells)


def _id_columns(clinical: pd.DataFrame) -> list[list[str]]:
    """Candidates, the surest first: numbers match by chance, so they come last."""
    named = [name for name in clinical if ID_LIKE.search(name)]
    varied = [name for name in clinical if clinical[name].nunique() > len(clinical) / 2]
    first = clinical.columns[0]
    words = [c for c in dict.fromkeys([*named, first, *varied]) if is_words(clinical[c])]
    has_ids = set(named) & set(varied) or (words and _counts_rows(first, clinical[first]))
    return [words, named, [] if has_ids and _counts_rows(first, clinical[first]) else [first]]


def _check_rivals(
    best: Match,
    found: list[Match],
    clinical: pd.DataFrame,
    places: dict[int | None, list[str]],
    name: str,
    where: str,
) -> None:
    for other in found:
        if other.column == best.column and (other.place is None) != (best.place is None):
            raise ValueError(
                f"The sample ids of {where} are in both the header and a column of {name}. "
                "Say which way round it is with genes_in='rows' or genes_in='columns'."
            )
        same = clinical[other.column].equals(clinical[best.column])
        if (
            2 * other.shared > best.shared
            and not same
            and places[other.place] == places[best.place]
        ):
            raise ValueError(
                f"Columns {best.column!r} and {other.column!r} of {where} both hold sample ids "
                f"of {name}, in different rows. Choose one with id_column=."
            )


def _no_match(ids: list[str], places: dict[int | None, list[str]], name: str, where: str) -> str:
    seen = [
        f"{'its header' if place is None else f'its column {place + 1}'} has {listing(names, 3)}"
        for place, names in list(places.items())[:2]
    ]
    near = any(len(near_misses(ids, names)) > len(ids) / 2 for names in places.values())
    return (
        f"The sample ids of {where} ({listing(ids, 3)}) are in neither the header nor a column of "
        f"{name}: {', and '.join(seen)}. "
        + (
            "They differ in case, punctuation or leading zeros; make them the same in both files."
            if near
            else "Make them the same in both files, or say where they are with id_column= and "
            "genes_in=."
        )
    )
