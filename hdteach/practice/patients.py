"""Which samples come from one patient: what the user declares, checked against the data."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse.csgraph import connected_components

from hdteach.core.checks import Array, listing
from hdteach.core.linalg import centre, spread
from hdteach.practice.prepare import filled, usable_spread
from hdteach.practice.validation import check_order, id_codes, two_class_or_survival

SAMPLE_ID = "sample id"  # the name by which the index of the clinical table can be chosen
PATIENT_WORDS = re.compile(
    r"(.*[\W_])?(patient|subject|individual|donor|participant|person|case|pt|pat|pid|mrn)"
    r"[\W_]?(id|no|nr|number|code|barcode|name|identifier)?\W?",
    re.IGNORECASE,
)
ANY_ID = re.compile(r"(?i:(.*[\W_])?(id|code))|.*[a-z]I[Dd]")  # its numbers measure nothing
# Ways in which an id holds a patient: a TCGA barcode, 039A or P7_tumour, and P7_2.
STEMS = [r"^(TCGA.\w\w.\w{4})", r"^(.*\d)[-_. ]?[A-Za-z]+\d?$", r"^(.*\d)[-_.]\d$"]


def find_patients(
    X: pd.DataFrame,
    clinical: pd.DataFrame,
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
    if len(X) != len(clinical):
        raise ValueError(f"X has {len(X)} samples but clinical has {len(clinical)}.")
    table = clinical.assign(**{SAMPLE_ID: clinical.index})
    text = table.astype(str).where(table.notna(), "").map(str.strip)
    blank = text.isin([str(value) for value in placeholders])
    ids = _declared(text, blank, SAMPLE_ID if column is None else column, pattern)
    for name in table.columns.difference(list(ignore), sort=False):
        _refuse_if_repeats(name, text[name][~blank[name] & (text[name] != "")], ids)
    declared = ids.to_numpy()[:, None] == ids.to_numpy()
    alike = look_alikes(pd.DataFrame(X)) & ~declared
    group = connected_components(declared | alike)[1]
    joined = [list(ids.index[group == g]) for g in np.unique(group[alike.any(axis=1)])]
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
    for pattern in [None, *STEMS]:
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
    """Which pairs of samples are much closer to each other than to their fifth neighbours."""
    values = X.to_numpy(dtype=float)
    variance = usable_spread(values)
    genes = np.argsort(-variance)[: min(5000, np.count_nonzero(variance))]
    if len(genes) < 100 or len(X) < 12:  # too few to tell a twin from a chance neighbour
        return np.zeros((len(X), len(X)), dtype=bool)
    profiles = centre(centre(filled(values[:, genes])[0])[0].T)[0]
    profiles /= spread(profiles)
    distance = 1 - profiles.T @ profiles / len(genes)
    usual = np.sort(distance, axis=1)[:, 5]
    return distance < 0.6 * np.minimum.outer(usual, usual)


def one_each(y: Any, patients: Any) -> Array:
    """One row number for each patient, for methods that need independent samples.

    Patients with samples of both classes give them in turn. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> one_each([0, 0, 1, 1], list("aabc")).tolist()
    [0, 2, 3]
    """
    strata, patient = two_class_or_survival(y).fold_strata, id_codes(patients, y)
    mixed = np.bincount(patient, strata) % np.bincount(patient) > 0
    order = np.lexsort((strata != (np.cumsum(mixed) % 2)[patient], patient))
    return np.sort(order[np.unique(patient[order], return_index=True)[1]])
