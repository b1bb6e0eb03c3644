"""Your own files, as a `Dataset`."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import check_choice
from hdteach.data.dataset import Dataset
from hdteach.data.readers.cells import distinct, folded
from hdteach.data.readers.clinical import OutcomeColumns, join, take_outcome, without_clinical
from hdteach.data.readers.expression import matrix
from hdteach.data.readers.files import File, as_path, open_text, read_text, rewind, whole_text
from hdteach.data.readers.geo import SERIES_HEAD, is_series, parse_samples, parse_series
from hdteach.data.readers.matching import find_column, first_column, match_ids
from hdteach.data.readers.probes import read_annotation, symbols_of
from hdteach.data.readers.report import Report
from hdteach.data.readers.tables import Table, parse_table, read_table

MAX_CLINICAL_COLUMNS = 5000


def read_dataset(
    expression: File,
    clinical: File | None = None,
    *,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    label: str | None = None,
    id_column: str | None = None,
    genes_in: str | None = None,
    sheet: str | tuple[str | None, str | None] | None = None,
    encoding: str | tuple[str, str] = "utf-8",
) -> Dataset:
    """Read an expression table and a clinical table, and join them by sample id.

    Each may be CSV, TSV or xlsx, gzipped or not, up to 2 GB unpacked and 200 million cells. Genes
    may be in rows or in columns: the clinical table's sample ids settle which. Samples that are in
    only one table, or have no outcome, are dropped. Missing expression values stay NaN. The
    result's ``description`` says what was done, and anything dropped or odd also gives one
    warning. See :ref:`chapter 14 <ch-own-data>`.

    Summaries such as STAR's ``N_unmapped`` are left out of ``X``. If the first column repeats
    names or is a description, a unique column of ids names the genes. Failing that, each repeat
    is marked with a checksum, so that it cannot be taken for another probe in a second cohort;
    `collapse_probes` averages them.

    Parameters
    ----------
    expression, clinical : path
        For a GEO series matrix, ``clinical`` may be None or the same file.
    time, event, event_value : optional
        The columns of a survival outcome, and the value that marks an event, as in `surv`. A
        column of 0 and 1 whose name suggests that 1 is no event, such as "alive", "censored" or
        "overall_survival", needs ``event_value``. It is an error if times are missing mostly
        for one status, as "days_to_death" is for the living.
    label : str, optional
        The column of class labels. With no outcome named, ``y`` is None.
    id_column : str, optional
        The clinical column of sample ids, if more than one could be.
    genes_in : {"rows", "columns"}, optional
        Needed only if the ids cannot tell, as when there is no clinical table.
    sheet, encoding : str, or a pair for (expression, clinical)
        The worksheet, if there are several; and the encoding of text that is not UTF-8.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import mkdtemp
    >>> folder = Path(mkdtemp())
    >>> _ = (folder / "genes.csv").write_text("gene,007,008\\nTP53,1.5,2.5\\nMYC,3.0,4.0\\n")
    >>> _ = (folder / "patients.csv").write_text("id;group\\n008;tumour\\n007;normal\\n")
    >>> data = read_dataset(folder / "genes.csv", folder / "patients.csv", label="group")
    >>> data.X["TP53"].to_dict(), data.y.to_dict()
    ({'007': 1.5, '008': 2.5}, {'007': 'normal', '008': 'tumour'})
    """
    outcome = OutcomeColumns(time, event, event_value, label)
    check_choice("genes_in", genes_in, [None, "rows", "columns"])
    sheets, encodings = _pair("sheet", sheet), _pair("encoding", encoding)
    path = as_path("expression", expression)
    other = None if clinical is None else as_path("clinical", clinical)
    if other and other.resolve() == path.resolve() and sheets[0] == sheets[1]:
        other = None
    patients = None if other is None else _clinical_table(other, encodings[1], sheets[1])
    table, samples = _expression_table(path, encodings[0], sheets[0])
    report, genes_in = Report(), genes_in if samples is None else "rows"
    if patients is not None:
        if samples is None:  # a series may hold the outcome itself
            outcome.columns(pd.DataFrame(columns=distinct(patients.header)), patients.name)
        cells, place = _identify(table, patients, outcome, id_column, genes_in, report)
        cells = cells if samples is None else _with_characteristics(cells, samples)
        return _assemble(path, table, place, cells, patients, outcome, report)
    if samples is None and (genes_in is None or outcome != OutcomeColumns()):
        raise ValueError(
            f"{path.name} is not a GEO series matrix, so it needs a separate clinical table, with "
            "the sample ids and the outcome. To read the expression values alone, name no outcome "
            "and pass genes_in='rows' or genes_in='columns'."
        )
    place = None if genes_in == "rows" else first_column(table)
    return _assemble(path, table, place, samples, table, outcome, report)


def read_geo(
    path: File,
    *,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    label: str | None = None,
    annotation: File | None = None,
    encoding: str = "utf-8",
) -> Dataset:
    """Read a GEO series matrix, such as ``GSE10846_series_matrix.txt.gz``.

    ``clinical`` has each sample's "title", "source name" and "platform", and a column for each key
    of its characteristics. Read the file with no outcome to see them, then name the outcome as in
    `read_dataset`. ``annotation`` is the path of a platform file: X stays in probes, and
    ``symbols`` holds their genes, ready for `collapse_probes`. See
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import mkdtemp
    >>> path = Path(mkdtemp()) / "GSE1_series_matrix.txt"
    >>> _ = path.write_text(
    ...     "!Sample_characteristics_ch1\\ttissue: tumour\\ttissue: normal\\n"
    ...     "!series_matrix_table_begin\\nID_REF\\tGSM1\\tGSM2\\n1007_s_at\\t6.5\\t7.5\\n"
    ...     "!series_matrix_table_end\\n"
    ... )
    >>> read_geo(path, label="tissue").y.to_dict()
    {'GSM1': 'tumour', 'GSM2': 'normal'}
    """
    outcome = OutcomeColumns(time, event, event_value, label)
    path = as_path("path", path)
    symbols = None
    if annotation is not None:
        symbols = read_annotation(as_path("annotation", annotation), encoding=encoding)
    table, samples = parse_series(read_text(path, encoding), path.name)
    return _assemble(path, table, None, samples, table, outcome, Report(), symbols)


def _pair(name: str, value: Any) -> tuple[Any, Any]:
    if value is None or isinstance(value, str):
        return value, value
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise ValueError(f"{name} must be a name, or a pair for (expression, clinical).")
    return value[0], value[1]


def _expression_table(
    path: Path, encoding: str, sheet: str | None
) -> tuple[Table, pd.DataFrame | None]:
    with open_text(path, encoding, sheet) as stream:
        if is_series(rewind(stream).read(SERIES_HEAD)):
            return parse_series(whole_text(stream, path.name), path.name)
        return read_table(stream, path.name, numeric=True), None


def _clinical_table(path: Path, encoding: str, sheet: str | None) -> Table:
    text = read_text(path, encoding, sheet)
    if not is_series(text):
        return parse_table(text, path.name, numeric=False, widest=MAX_CLINICAL_COLUMNS)
    cells = parse_samples(text, path.name).reset_index()
    body = cells.set_axis(range(cells.shape[1]), axis=1)
    return Table(path.name, list(cells), body, "\t", ".", 0)


def _identify(
    table: Table,
    patients: Table,
    outcome: OutcomeColumns,
    id_column: str | None,
    genes_in: str | None,
    report: Report,
) -> tuple[pd.DataFrame, int | None]:
    """The clinical table indexed by sample id, and where those ids are in the expression table."""
    cells = patients.body.set_axis(distinct(patients.header), axis=1)
    asked = {folded(name) for name in (outcome.time, outcome.event, outcome.label) if name}
    columns = [name for name in cells if folded(name) in asked]
    if id_column is not None:
        candidates = cells[[find_column(cells, id_column, "id_column", patients.name)]]
    elif (candidates := cells.drop(columns=columns)).empty:
        raise ValueError(f"{patients.name} has no column of sample ids. Add one.")
    match = match_ids(table, candidates, genes_in, patients.name)
    report.note(f"Joined to {patients.name} by its column {match.column!r}.")
    for each in (table, patients):
        if each.skipped:
            report.note(f"Lines passed over above the header of {each.name}: {each.skipped}.")
    return cells.set_index(match.column).rename_axis("sample"), match.place


def _with_characteristics(cells: pd.DataFrame, samples: pd.DataFrame) -> pd.DataFrame:
    extra = samples.drop(columns=cells.columns, errors="ignore")
    return cells.join(extra).fillna("")


def _assemble(
    path: Path,
    table: Table,
    place: int | None,
    cells: pd.DataFrame | None,
    source: Table,
    outcome: OutcomeColumns,
    report: Report,
    annotation: pd.Series | None = None,
) -> Dataset:
    X, symbols = matrix(table, place, None if cells is None else set(cells.index), report)
    cells = pd.DataFrame(index=X.index) if cells is None else cells
    X, cells = join(X, cells, (table.name, source.name), report)
    y, clinical = take_outcome(cells, outcome, source.separator, source.name, report)
    X = X if len(X) == len(clinical) else X.loc[clinical.index]
    X = without_clinical(X, clinical, outcome.columns(cells, source.name), report)
    _describe(X, "rows" if place is None else "columns", report)
    if annotation is not None:
        symbols = symbols_of(X, annotation)
        report.note(f"{symbols.count()} probes have a gene symbol.")
    symbols = None if symbols is None else symbols.reindex(X.columns)
    return Dataset(X, y, clinical, report.finish(path), symbols=symbols)


def _describe(X: pd.DataFrame, genes_in: str, report: Report) -> None:
    report.lines.insert(0, f"{len(X)} samples by {X.shape[1]} genes, with genes in {genes_in}.")
    if np.isfinite(X.to_numpy()).all():
        return
    missing, infinite = np.isnan(X.to_numpy()), np.isinf(X.to_numpy())
    advice = f"In all {missing.sum():,} values are NaN; impute them inside a pipeline."
    report.flag("Genes with missing values", X.columns[missing.any(axis=0)], advice)
    report.flag("Genes with no values at all", X.columns[missing.all(axis=0)])
    report.flag("Samples with no values at all", X.index[missing.all(axis=1)])
    report.flag("Genes with infinite values", X.columns[infinite.any(axis=0)], "Is it log(0)?")
