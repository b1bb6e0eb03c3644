"""The names of the genes: which column holds them, and which of them are not genes."""

import re
import zlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from hdteach.core.checks import Array
from hdteach.data.readers.cells import NO_SYMBOL, distinct, folded
from hdteach.data.readers.report import Report
from hdteach.data.readers.tables import Table

# Headings, folded.
SYMBOL = re.compile(r"(gene|hugo|hgnc)?symbols?|(external)?gene(name)?")
GENE_ID = re.compile(
    r"id(ref)?|(gene|transcript|feature)id|probe(set)?(id|name)?|(ensembl|entrez).*|.*accession.*"
)
DESCRIPTION = re.compile(r".*(description|title|definition|annotation)")

SUMMARY = re.compile(
    r"""(grand.)?totals?(.(counts?|reads))? | sum | mean | average | lib(rary)?.?size
    | (n.)?(unmapped | multimapping | no.?feature | ambiguous)  # STAR
    | x?__\w.* | too.low.aqual | not.aligned | alignment.not.unique  # HTSeq
    | assigned | unassigned(_\w+)?  # featureCounts
    | \*  # samtools idxstats
    """,
    re.IGNORECASE | re.VERBOSE,
)
MONTH = "(jan|feb|mar|mär|mrz|apr|may|jun|jul|aug|sep|sept|oct|okt|nov|dec|dez)"
DATE = re.compile(
    rf"\d\d?[-./ ]+{MONTH}\.?([-/ ]\d+)?|{MONTH}[- ]\d\d|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d+",
    re.IGNORECASE,
)


def naming_column(table: Table, first: int, annotation: list[int]) -> int:
    """The column that names the genes: `first`, unless it has repeats or is a description.

    Then a column of annotation that tells every gene apart is better, and best if it holds ids.
    """

    def is_key(j: int) -> bool:
        cells = table.body[j]
        described = DESCRIPTION.fullmatch(folded(table.header[j]))
        return not described and cells.is_unique and not (cells == "").any()

    others = [j for j in annotation if j in table.text]
    if not others or is_key(first):
        return first
    others.sort(key=lambda j: not GENE_ID.fullmatch(folded(table.header[j])))
    return next(filter(is_key, others), first)


def symbol_column(table: Table, first: int, others: list[int]) -> int | None:
    """The column of gene symbols among `others`: one so headed, or else the table's first."""
    titles = {j: folded(table.header[j]) for j in others if j in table.text}
    symbols = [j for j, title in titles.items() if SYMBOL.fullmatch(title)]
    if first in titles and not DESCRIPTION.fullmatch(titles[first]):
        symbols.append(first)
    return symbols[0] if symbols else None


def is_summary(names: Iterable[str]) -> Array:
    """Which names are those of totals, or of reads that a counting program gave to no gene."""
    return np.array([bool(SUMMARY.fullmatch(name)) for name in names], dtype=bool)


def name_genes(
    X: pd.DataFrame, symbols: Array | None, report: Report
) -> tuple[pd.DataFrame, pd.Series | None]:
    """X with a name of its own for each column, and the gene symbols if there are any."""
    given = X.columns
    repeated = given.duplicated(keep=False) & (given != "")
    X.columns = _own_names(X, repeated | (given == ""))
    report.flag("Genes with no name", X.columns[given == ""])
    report.flag(
        "Repeated gene names",
        given[repeated].unique(),
        "Nothing in the file tells their probes apart, so each is marked with a checksum of its "
        "values, and matches no column of another cohort. To compare cohorts, add a column of "
        "probe ids, or average the probes with hd.collapse_probes(data.X, data.symbols).",
    )
    dates = filter(DATE.fullmatch, [*given.tolist(), *([] if symbols is None else symbols)])
    report.flag(
        "Gene names that look like dates",
        dates,
        "A spreadsheet does this to names such as SEPT2; restore them from the original file.",
    )
    if symbols is None and not repeated.any():
        return X, None
    names = pd.Series(given if symbols is None else symbols, X.columns, name="symbol")
    return X, names.mask(names.isin(NO_SYMBOL))


def _own_names(X: pd.DataFrame, unclear: Array) -> pd.Index:
    """The column names, with a checksum of the samples and values after each unclear one.

    Numbering them by position would give one name to different probes in files sorted differently.
    """
    if not unclear.any():
        return X.columns.rename("gene")
    probes = X.loc[:, unclear].sort_index()
    samples = zlib.crc32("\n".join(probes.index).encode())
    checksums = [zlib.crc32(values.tobytes(), samples) for values in probes.to_numpy().T]
    names = X.columns.to_numpy(dtype=object, copy=True)
    names[unclear] = [
        f"{name or 'unnamed'} ({checksum:08x})"
        for name, checksum in zip(probes.columns, checksums, strict=True)
    ]
    return pd.Index(distinct(names), name="gene")  # only exact copies are left to number
