"""From probes to genes."""

import re
from collections.abc import Mapping

import pandas as pd

from hdteach.core.checks import listing
from hdteach.data.readers.cells import NO_SYMBOL, distinct, folded
from hdteach.data.readers.files import File, as_path, read_text
from hdteach.data.readers.genes import SYMBOL
from hdteach.data.readers.geo import parse_platform
from hdteach.data.readers.matching import find_column, first_column
from hdteach.data.readers.tables import parse_table


def read_annotation(path: File, *, column: str | None = None, encoding: str = "utf-8") -> pd.Series:
    """The gene symbol of each probe, from a GEO platform file such as ``GPL97.annot.gz``.

    Any table with the probe ids in a column "ID", or in its first column, will also do. ``column``
    names the symbols, if they are not under "Gene symbol" or the like. A probe with none gets NaN.
    See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import mkdtemp
    >>> path = Path(mkdtemp()) / "probes.csv"
    >>> _ = path.write_text("ID,Gene symbol\\n201746_at,TP53\\n211300_s_at,TP53\\n")
    >>> read_annotation(path).to_dict()
    {'201746_at': 'TP53', '211300_s_at': 'TP53'}
    """
    path = as_path("path", path)
    text = read_text(path, encoding)
    cells = parse_platform(text, path.name)
    if cells is None:
        table = parse_table(text, path.name, numeric=False)
        cells = table.body.set_axis(distinct(table.header), axis=1).iloc[:, first_column(table) :]
    ids = [name for name in cells if re.fullmatch(r"(probe(set)?)?id(ref)?|probe", folded(name))]
    cells = cells.set_index([*ids, cells.columns[0]][0]).reset_index()
    likely = [name for name in cells.columns[1:] if SYMBOL.fullmatch(folded(name))]
    likely.sort(key=lambda name: "symbol" not in folded(name))
    if column is None and not likely:
        raise ValueError(
            f"{path.name} has no column called 'Gene symbol' or the like. Name one of "
            f"{listing(map(repr, cells), 40)} with hd.read_annotation(path, column=)."
        )
    column = find_column(cells, column or likely[0], "column", path.name)
    pairs = pd.DataFrame({"probe": cells.iloc[:, 0], "symbol": cells[column].str.strip()})
    pairs = pairs.drop_duplicates()
    symbols = pairs[~pairs["symbol"].isin(NO_SYMBOL)].set_index("probe")["symbol"]
    if not symbols.index.is_unique:  # one row for each gene of a probe
        symbols = symbols.groupby("probe").agg("///".join)
    return symbols.reindex(pd.Index(pairs["probe"].unique(), name="probe"))


def symbols_of(X: pd.DataFrame, annotation: pd.Series) -> pd.Series:
    """The symbol of each column of X, from an annotation that must be for its platform."""
    listed = X.columns.isin(annotation.index)
    if listed.mean() < 0.5:
        raise ValueError(
            f"The annotation lists only {listed.sum()} of the {len(listed)} probes, and lacks "
            f"{listing(X.columns[~listed], 3)}. Is it for this platform?"
        )
    return annotation.reindex(X.columns)


def collapse_probes(X: pd.DataFrame, symbols: pd.Series | Mapping[str, str]) -> pd.DataFrame:
    """One column for each gene: the mean of its probes, which should be on a log scale.

    The mean uses neither the outcome nor the other samples, so it may be taken before
    cross-validation, and is the same in a second cohort. Probes with no symbol, or with several
    (``A///B``), are left out. A gene is missing wherever one of its probes is, since probes differ
    in level; a probe with no values at all is ignored. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> X = pd.DataFrame({"p1": [1.0, 2.0], "p2": [3.0, 6.0], "p3": [5.0, 5.0], "p4": [0.0, 9.0]})
    >>> collapse_probes(X, {"p1": "TP53", "p2": "TP53", "p3": "MYC"}).to_dict("list")
    {'MYC': [5.0, 5.0], 'TP53': [2.0, 4.0]}
    """
    if not isinstance(X, pd.DataFrame) or not isinstance(symbols, pd.Series | Mapping):
        raise ValueError(
            "X must be a DataFrame with probes as columns, and symbols a Series or dict from "
            "probe to gene, such as hd.read_annotation returns."
        )
    symbols = pd.Series(symbols, dtype=object).rename(index=str)
    if len(repeated := symbols.index[symbols.index.duplicated()]):
        raise ValueError(f"symbols lists some probes more than once: {listing(repeated)}.")
    genes = symbols.reindex(X.columns.map(str)).fillna("").astype(str).str.strip()
    keep = (~genes.isin(NO_SYMBOL) & ~genes.str.contains("///")).to_numpy()
    keep = keep & X.notna().any().to_numpy()
    if not keep.any():
        raise ValueError(
            f"No probe of X ({listing(X.columns, 3)}) has a gene in symbols "
            f"({listing(symbols.index, 3)}). Is the annotation for this platform?"
        )
    probes, names = X.loc[:, keep].T.astype(float), genes.to_numpy()[keep]
    means = probes.groupby(names).mean().mask(probes.isna().groupby(names).any())
    return means.T.rename_axis(columns="gene")
