"""From a table to a matrix of samples by genes."""

import re
from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.data.readers.cells import NO_SYMBOL, folded, to_numbers
from hdteach.data.readers.genes import (
    GENE_ID,
    is_summary,
    name_genes,
    naming_column,
    symbol_column,
)
from hdteach.data.readers.matching import first_column
from hdteach.data.readers.report import Report
from hdteach.data.readers.tables import Table

GENE_FACT = re.compile(rf"{GENE_ID.pattern}|(gene)?length|start|end|chr(om|omosome)?")
SAMPLE_FACT = re.compile(r"(sample|patient|subject|case)(id|no)?|id")
ANNOTATION = "Columns left out, as annotation"
SUMMARIES = "Left out, as totals or summaries of reads, and not genes"


class Numbers(NamedTuple):
    """A table's cells as numbers."""

    values: pd.DataFrame  # NaN where there is none
    bad: pd.DataFrame  # in the columns of text, the cells that are neither numbers nor missing
    words: list[int]  # the columns that are mostly such cells


def matrix(
    table: Table, place: int | None, wanted: Collection[str] | None, report: Report
) -> tuple[pd.DataFrame, pd.Series | None]:
    """X and the gene symbols. The sample ids are in column ``place``, or else in the header.

    ``wanted`` holds the ids of the clinical table, if there is one.
    """
    if place is None:
        X, symbols = _genes_in_rows(table, wanted, report)
    else:
        X, symbols = _genes_in_columns(table, place, wanted, report), None
    blank = X.columns == ""
    blank[blank] = X.loc[:, blank].isna().all()  # as in a row of units
    if blank.any():
        X = X.loc[:, ~blank]
        symbols = None if symbols is None else symbols[~blank]
    if not X.size:
        raise ValueError(f"The expression table {table.name} has no columns of numbers.")
    return name_genes(X.rename_axis(index="sample"), symbols, report)


def check_unique(ids: pd.Index, where: str) -> None:
    """Refuse sample ids that occur twice."""
    if len(repeated := ids[ids.duplicated() & (ids != "")].unique()):
        raise ValueError(
            f"{where} has duplicate sample ids: {listing(repeated)}. Give each sample its own id, "
            "and keep the patient's id in another column."
        )


def _genes_in_rows(
    table: Table, wanted: Collection[str] | None, report: Report
) -> tuple[pd.DataFrame, Array | None]:
    header, numbers = table.header, _numbers(table)
    known = set(wanted or []) - {""}
    first = _first_names(table, numbers, known)
    columns = [j for j in range(first_column(table), len(header)) if j != first]
    annotation = [
        j
        for j in columns
        if header[j] not in known and (j in numbers.words or GENE_FACT.fullmatch(folded(header[j])))
    ]
    samples = sorted(set(columns) - set(annotation))

    labels = _row_labels(table, first, annotation)
    summary = is_summary(labels.tolist())
    report.flag(SUMMARIES, labels[summary])
    if summary.any():
        table = replace(table, body=table.body[~summary])

    names = naming_column(table, first, annotation)
    if names != first:
        report.note(f"The genes are named by the column {header[names]!r}, which is unique.")
    others = sorted({first, *annotation} - {names})
    symbol = symbol_column(table, first, others)
    report.flag(ANNOTATION, dict.fromkeys(header[j] for j in others if j != symbol))

    checked = [j for j in samples if j in numbers.bad and (wanted is None or header[j] in known)]
    _check_numbers(table, numbers.bad.loc[~summary, checked], names)
    values = numbers.values[samples].to_numpy(float)
    values = values[~summary] if summary.any() else values
    X = pd.DataFrame(
        values.T, [header[j] for j in samples], table.body[names].to_numpy(), copy=False
    )
    return X, None if symbol is None else table.body[symbol].to_numpy()


def _genes_in_columns(
    table: Table, place: int, wanted: Collection[str] | None, report: Report
) -> pd.DataFrame:
    header, numbers = table.header, _numbers(table)
    columns = [j for j in range(first_column(table), len(header)) if j != place]
    annotation = {j for j in numbers.words if numbers.values[j].isna().all()} & set(columns)
    annotation |= {j for j in columns if SAMPLE_FACT.fullmatch(folded(header[j]))}
    report.flag(ANNOTATION, [header[j] for j in sorted(annotation)])
    summary = is_summary(header)
    report.flag(SUMMARIES, [header[j] for j in columns if summary[j]])
    genes = [j for j in columns if j not in annotation and not summary[j]]

    ids = table.body[place]
    bad = numbers.bad if wanted is None else numbers.bad[ids.isin(wanted)]
    _check_numbers(table, bad[bad.columns.intersection(genes)], place)
    values = numbers.values[genes].to_numpy(float)
    return pd.DataFrame(values, ids.to_numpy(), [header[j] for j in genes], copy=False)


def _row_labels(table: Table, first: int, annotation: list[int]) -> pd.Series:
    """Each row's first name. STAR's summaries have an id but no symbol, which may come first."""
    labels = table.body[first]
    for j in annotation:
        if j in table.text:
            labels = labels.mask(labels.isin(NO_SYMBOL), table.body[j])
    return labels


def _first_names(table: Table, numbers: Numbers, samples: Collection[str]) -> int:
    """The first column of gene names: the table's first, unless that holds measurements."""
    first = first_column(table)
    fractions = numbers.values[first] % 1 > 0
    if first in numbers.words or not (table.header[first] in samples or fractions.mean() > 0.5):
        return first
    if not numbers.words:
        raise ValueError(f"{table.name} has no column of gene names. Put them in the first column.")
    return numbers.words[0]


def _numbers(table: Table) -> Numbers:
    text = table.body[table.text]
    cells = pd.Series(text.to_numpy().ravel())
    numbers, bad = (
        pd.DataFrame(each.to_numpy().reshape(text.shape), columns=text.columns)
        for each in to_numbers(cells, table.decimal)
    )
    values = pd.concat([table.body.drop(columns=table.text), numbers], axis=1)
    return Numbers(values, bad, text.columns[bad.sum() > numbers.count()].tolist())


def _check_numbers(table: Table, bad: pd.DataFrame, names: int) -> None:
    """Refuse the first of these cells that is not a number. Column `names` names the rows."""
    cells = bad.to_numpy(bool)
    if cells.any():
        row, column = np.unravel_index(cells.argmax(), cells.shape)
        i, j = bad.index[row], bad.columns[column]
        raise ValueError(
            f"{table.name} has {table.body.at[i, j][:40]!r} in row {table.body.at[i, names]!r}, "
            f"column {table.header[j]!r}, which is not a number ({cells.sum()} such cells). Leave "
            f"a missing value empty or write NA; use {table.decimal!r} as the decimal mark "
            "throughout, with no thousands separators; and keep to one row of headings."
        )
