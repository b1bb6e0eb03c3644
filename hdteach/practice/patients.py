"""Which samples come from one patient: what the user declares, checked against the data."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hdteach.core.checks import Array, listing
from hdteach.core.linalg import centre, spread
from hdteach.core.per_gene import blocks
from hdteach.practice.gaps import filled, most_variable, usable_spread
from hdteach.practice.inputs import as_table, check_order, id_codes, two_class_or_survival

NEIGHBOURS = 5  # the distance to this neighbour is a sample's usual distance
CLOSE = 0.6  # look-alikes are nearer than this share of the usual distance of each
PROFILE_GENES = 5000
FEWEST_GENES, FEWEST_SAMPLES = 100, 12  # to tell a twin from a chance neighbour
BLOCK = 128  # samples whose distances to all the others are held at one time
SAMPLE_ID = "sample id"  # the name by which the index of the clinical table can be chosen
PATIENT_WORDS = re.compile(
    r"(.*[\W_])?(patient|subject|individual|donor|participant|person|case|pt|pat|pid|mrn)"
    r"[\W_]?(id|no|nr|number|code|barcode|name|identifier)?\W?",
    re.IGNORECASE,
)
ANY_ID = re.compile(r"(?i:(.*[\W_])?(id|code))|.*[a-z]I[Dd]")  # its numbers measure nothing
# Ways in which an id holds a patient: a TCGA barcode, 039A or P7_tumour, and P7_2.
TCGA_STEM = r"^(TCGA.\w\w.\w{4})"
STEMS = [r"^(.*\d)[-_. ]?[A-Za-z]+\d?$", r"^(.*\d)[-_.]\d$"]


def find_patients(
    X: Any,
    clinical: Any,
    column: str | None = None,
    pattern: str | None = None,
    ignore: Collection[str] = (),
    placeholders: Collection[Any] = (),
) -> tuple[pd.Series, list[list[Any]]]:
    """Each sample's patient, and the sets of samples that were joined because they look alike.

    It raises an error if another column seems to name patients and would join further samples.
    No check can find every repeat. See :ref:`chapter 14 <ch-own-data>`.

    Parameters
    ----------
    X, clinical : DataFrame
        Log expression values and the clinical table, with the same rows.
    column : str, optional
        The column of patient ids, or "sample id" for the index. None claims that no patient has
        two samples.
    pattern : str, optional
        A regular expression, whose first group is the part of that column that names the patient.
    ignore : list
        Columns that look like patient ids and are not.
    placeholders : list
        Values of the column, such as "control" or "", whose samples are all from different people.

    Returns
    -------
    patients : Series
        Each sample's patient, as text in lower case.
    joined : list of lists
        The sample ids in each set that was joined by likeness.

    Examples
    --------
    >>> clinical = pd.DataFrame({"biopsy": ["039A", "039B", "040A"]})
    >>> X = pd.DataFrame({"TP53": [7.1, 7.3, 8.4]})
    >>> find_patients(X, clinical, "biopsy", pattern=r"(.*)[AB]")[0].tolist()
    ['039', '039', '040']
    """
    check_order(X, clinical=clinical)
    X, clinical = as_table(X), as_table(clinical)
    if len(X) != len(clinical):
        raise ValueError(f"X has {len(X)} samples but clinical has {len(clinical)}.")
    table = clinical.assign(**{SAMPLE_ID: clinical.index})
    text = table.astype(str).where(table.notna(), "").map(str.strip)
    blank = text.isin([str(value) for value in placeholders])
    ids = _declared(text, blank, SAMPLE_ID if column is None else column, pattern)
    for name in table.columns.difference(list(ignore), sort=False):
        _refuse_if_repeats(name, text[name][~blank[name] & (text[name] != "")], ids)
    declared = pd.factorize(ids)[0]
    first, second = declared[look_alikes(X)].T
    new = first != second  # the pairs that were not declared
    links = coo_array((np.ones(new.sum()), (first[new], second[new])), shape=(len(X), len(X)))
    group = connected_components(links, directed=False)[1][declared]
    was_joined = np.isin(declared, np.r_[first[new], second[new]])
    joined = [list(part.index) for _, part in ids[was_joined].groupby(group[was_joined])]
    return ids.groupby(group).transform("min").rename("patient"), joined


def _declared(
    table: pd.DataFrame, blank: pd.DataFrame, column: str, pattern: str | None
) -> pd.Series:
    if column not in table:
        raise ValueError(f"There is no column {column!r}; there are {listing(table.columns, 40)}.")
    ids = table[column].str.casefold()
    if pattern is not None:
        ids = ids.str.extract(pattern, flags=re.IGNORECASE)[0]
    ids = ids.mask(blank[column], "sample " + table[SAMPLE_ID])
    if (unknown := ids.isna() | (ids == "")).any():
        why = "is empty" if pattern is None else f"is empty or does not match {pattern!r}"
        raise ValueError(f"The patient column {column!r} {why} for {listing(ids.index[unknown])}.")
    return ids


def _refuse_if_repeats(name: str, values: pd.Series, ids: pd.Series) -> None:
    """Stop if a column that looks like an id, or its stem, is shared by different patients."""
    named = PATIENT_WORDS.fullmatch(str(name))
    numeric = pd.to_numeric(values, errors="coerce").notna().mean() > 0.5
    if numeric and not named and (name == SAMPLE_ID or not ANY_ID.fullmatch(str(name))):
        return  # a measurement
    is_barcode = values.str.match(TCGA_STEM).mean() > 0.5  # A4SW and A4SV are different patients
    for pattern in [None, TCGA_STEM] if is_barcode else [None, *STEMS]:
        keys = (values if pattern is None else values.str.extract(pattern)[0]).dropna()
        sharing = ids[keys.index].groupby(keys).nunique()
        # Any repeat counts in a column of ids. Other text must repeat often, in many small sets.
        if named or (name == SAMPLE_ID and pattern):
            suspect = len(sharing) >= max(5, len(ids) / 20) and sharing.max() > 1
        else:
            suspect = len(sharing) >= max(6, len(ids) / 4) and np.mean(sharing > 1) >= 0.25
        if suspect:
            shared = keys.index[keys == sharing.idxmax()]
            how = "" if pattern is None else f' with the pattern r"{pattern}"'
            raise ValueError(
                f"Patients seem to repeat: samples {listing(shared)} share {sharing.idxmax()!r} in "
                f"{name!r}. Give {name!r} as the patient column{how}. If it does not name "
                "patients, list it among the columns to ignore."
            )


def look_alikes(X: pd.DataFrame) -> Array:
    """The pairs of rows that are much closer to each other than to their fifth neighbours."""
    values = X.to_numpy(dtype=float)
    genes = most_variable(usable_spread(values), PROFILE_GENES)
    if len(genes) < FEWEST_GENES or len(X) < FEWEST_SAMPLES:
        return np.zeros((0, 2), dtype=int)
    centred_genes = centre(filled(values[:, genes])[0])[0]
    profiles = centre(centred_genes.T)[0]  # one column for each sample
    profiles /= spread(profiles)
    neighbour, distance = _nearest(profiles)
    usual = distance[:, -1]
    row, place = np.nonzero(distance < CLOSE * np.minimum(usual[:, None], usual[neighbour]))
    return np.column_stack([row, neighbour[row, place]])


def _nearest(profiles: Array) -> tuple[Array, Array]:
    """Each sample and its nearest neighbours, the furthest last, and one minus the correlations."""
    p, n = profiles.shape
    neighbour = np.empty((n, NEIGHBOURS + 1), dtype=int)
    distance = np.empty((n, NEIGHBOURS + 1))
    for rows in blocks(n, BLOCK):
        to_all = 1 - profiles[:, rows].T @ profiles / p
        neighbour[rows] = np.argpartition(to_all, NEIGHBOURS, axis=1)[:, : NEIGHBOURS + 1]
        distance[rows] = np.take_along_axis(to_all, neighbour[rows], axis=1)
    return neighbour, distance


def one_each(y: Any, patients: Any) -> Array:
    """One row number for each patient, for methods that need independent samples.

    Patients with samples of both classes give them in turn. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> one_each([0, 0, 1, 1], list("aabc")).tolist()
    [0, 2, 3]
    """
    kind = two_class_or_survival(y).fold_strata
    patient = id_codes(patients, y)
    share = np.bincount(patient, kind) / np.bincount(patient)
    has_both = (share > 0) & (share < 1)
    wanted = np.cumsum(has_both) % 2  # 1, 0, 1, ... along the patients who have both kinds
    order = np.lexsort((kind != wanted[patient], patient))  # by patient, the wanted kind first
    first = np.unique(patient[order], return_index=True)[1]
    return np.sort(order[first])
