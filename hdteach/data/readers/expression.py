"""From a table to a matrix of samples by genes."""

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.data.readers.cells import NO_SYMBOL, distinct, folded, to_numbers
from hdteach.data.readers.matching import first_column
from hdteach.data.readers.report import Report
from hdteach.data.readers.tables import Table, text_columns

SYMBOL = re.compile(r"(gene|hugo|hgnc)?symbols?|(external)?gene(name)?")
GENE_FACT = re.compile(r"entrez.*|geneid|(gene)?length|start|end|chr(om|omosome)?")
TOTAL = re.compile(r"(?i:(grand )?totals?|sum|mean|average)|__\w+")  # HTSeq's too
ID_NAME = re.compile(r"(sample|patient|subject|case)(id|no)?|id")
MONTH = "(jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez)"
DATE = re.compile(
    rf"\d\d?[-./ ]+{MONTH}\.?([-/ ]\d+)?|{MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d+",
    re.IGNORECASE,
)


def matrix(
    table: Table, place: int | None, wanted: Collection[str] | None, report: Report
) -> tuple[pd.DataFrame, pd.Series | None]:
    """X and the gene symbols. The sample ids are in column ``place``, or else in the header."""
    values, bad, words = _values(table)
    header = np.array(table.header, dtype=object)
    names = _gene_column(table, values, words, wanted or []) if place is None else place
    counter = np.arange(len(header)) < first_column(table)  # of the rows
    if place is None:
        facts = words | [bool(GENE_FACT.fullmatch(folded(name))) for name in header]
        facts &= ~pd.Index(header).isin(wanted or [])
    else:
        facts = words & np.isnan(values).all(axis=0)
        facts |= [bool(ID_NAME.fullmatch(folded(name))) and name != "" for name in header]
    others = [j for j in np.flatnonzero(facts & ~counter) if j != names]
    facts |= counter
    facts[names] = True
    _check_numbers(table, bad, facts, place, names, wanted)
    across, down = header[~facts], table.body[names].to_numpy()
    samples, genes = (across, down) if place is None else (down, across)
    symbol = next((j for j in others if SYMBOL.fullmatch(folded(header[j]))), None)
    symbol = symbol if place is None else None
    report.flag("Columns left out, as annotation", [header[j] for j in others if j != symbol])
    values = values[:, ~facts].T if place is None else values[:, ~facts]
    X = pd.DataFrame(values, pd.Index(samples, name="sample"), genes, copy=False)
    return _name_genes(X, None if symbol is None else table.body[symbol].to_numpy(), report)


def _gene_column(table: Table, values: Array, words: Array, samples: Collection[str]) -> int:
    """The column of gene names: the first, unless that holds measurements."""
    first = first_column(table)
    fractions = values[:, first] > np.floor(values[:, first])
    sample = table.header[first] and table.header[first] in samples
    if words[first] or not (sample or fractions.mean() > 0.5):
        return first
    if not words.any():
        raise ValueError(f"{table.name} has no column of gene names. Put them in the first column.")
    return int(words.argmax())


def _values(table: Table) -> tuple[Array, Array, Array]:
    """Every cell as a number; the cells that are not; and the columns that are mostly words."""
    body, text = table.body, text_columns(table.body)
    values, bad = np.empty(body.shape, order="F"), np.zeros(body.shape, dtype=bool)
    values[:, np.setdiff1d(np.arange(body.shape[1]), text)] = body.drop(columns=text).to_numpy(
        float
    )
    for some in np.array_split(text, 1 + len(text) * len(body) // 10**6):
        numbers, wrong = to_numbers(pd.Series(body[some].to_numpy().ravel()), table.decimal)
        values[:, some] = numbers.to_numpy().reshape(len(body), len(some))
        bad[:, some] = wrong.to_numpy().reshape(len(body), len(some))
    return values, bad, bad.sum(axis=0) > (~np.isnan(values)).sum(axis=0)


def _check_numbers(
    table: Table,
    bad: Array,
    facts: Array,
    place: int | None,
    column: int,
    wanted: Collection[str] | None,
) -> None:
    names = table.body[column]
    bad[:, facts] = False
    if wanted is not None:  # the other samples are about to be dropped
        if place is None:
            bad[:, ~pd.Index(table.header).isin(wanted)] = False
        else:
            bad[~names.isin(wanted)] = False
    if bad.any():
        i, j = np.unravel_index(bad.argmax(), bad.shape)
        raise ValueError(
            f"{table.name} has {table.body.iat[i, j][:40]!r} in row {names[i]!r}, column "
            f"{table.header[j]!r}, which is not a number ({bad.sum()} such cells). Leave a missing "
            f"value empty or write NA; use {table.decimal!r} as the decimal mark throughout, with "
            "no thousands separators; and keep to one row of headings."
        )


def _name_genes(
    X: pd.DataFrame, symbols: Array | None, report: Report
) -> tuple[pd.DataFrame, pd.Series | None]:
    spare = np.array([bool(TOTAL.fullmatch(name)) for name in X.columns], dtype=bool)
    report.flag("Left out, as totals and not genes", X.columns[spare])
    nameless = X.columns == ""
    spare[nameless] = X.loc[:, nameless].isna().all()  # as in a row of units
    if spare.any():
        X, symbols = X.loc[:, ~spare], None if symbols is None else symbols[~spare]
    if not X.size:
        raise ValueError("The expression table has no columns of numbers.")
    given = X.columns
    X.columns = pd.Index(distinct(name or "unnamed" for name in given), name="gene")
    report.flag("Genes with no name", X.columns[given == ""])
    repeated = given[given.duplicated() & (given != "")].unique()
    report.flag("Repeated gene names", repeated, "They are kept apart, as 'name (2)' and so on.")
    dates = filter(DATE.fullmatch, map(str, [*given, *([] if symbols is None else symbols)]))
    report.flag(
        "Gene names that look like dates",
        dates,
        "A spreadsheet does this to names such as SEPT2; restore them from the original file.",
    )
    if symbols is None and not len(repeated):
        return X, None
    names = pd.Series(given if symbols is None else symbols, X.columns, name="symbol")
    return X, names.mask(names.isin(NO_SYMBOL))


def check_unique(ids: pd.Index, where: str) -> None:
    """Refuse sample ids that occur twice."""
    if len(repeated := ids[ids.duplicated() & (ids != "")].unique()):
        raise ValueError(
            f"{where} has duplicate sample ids: {listing(repeated)}. Give each sample its own id, "
            "and keep the patient's id in another column."
        )
