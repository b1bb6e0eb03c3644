"""Folds for tuning. They keep patients whole, and do not depend on the order of the rows."""

from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, check_cv

from hdteach.core.checks import Array, check_count
from hdteach.core.groups import numbered_patients
from hdteach.core.linalg import centre, spread
from hdteach.core.random import small_seed

Splits = list[tuple[Array, Array]]  # each fold's training rows and test rows

FEWEST = 3  # patients of a class, or with an event, that cross-validation needs


def row_order(X: Array, before: Any = (), after: Any = ()) -> Array:
    """The rows sorted by their contents. A random draw in this order ignores the given order.

    Samples are sorted by the arrays `before`, then by the sum of their standardised genes, then by
    the arrays `after`, and last by the genes one at a time.
    """
    Xc = centre(X)[0]
    total = np.round(Xc @ (1 / spread(Xc)), 8)  # rounded, so that equal sums count as equal
    _, level, count = np.unique(total, return_inverse=True, return_counts=True)
    tied = count[level] > 1
    profile = np.zeros(len(X), dtype=int)
    if tied.any():
        profile[tied] = np.unique(X[tied], axis=0, return_inverse=True)[1].ravel()
    return np.lexsort([*before, total, *after, profile][::-1])


def class_folds(
    X: Array, codes: Array, cv: Any, random_state: Any, groups: Array | None = None
) -> Splits:
    """`folds` that share out any number of classes."""
    needed = {"in each class": np.unique(codes)}
    return folds(codes, row_order(X, after=[codes]), needed, cv, random_state, groups)


def folds(
    strata: Array,
    order: Array,
    needed: dict[str, Any],
    cv: Any,
    random_state: Any,
    groups: Array | None = None,
) -> Splits:
    """`cv` folds that share out the strata, or fewer if there are too few patients for so many.

    `order` comes from `row_order`. `needed` lists the strata that every fold must have, under
    words for a message. `cv` may also be a scikit-learn splitter, or a list of (train, test) rows.
    """
    ((words, kinds),) = needed.items()
    patient = numbered_patients(order, groups)
    if not np.isscalar(cv):
        return _given_folds(cv, strata, kinds, words, groups)
    scarcest = min(len(np.unique(patient[strata == kind])) for kind in kinds)
    if scarcest < FEWEST:
        raise ValueError(
            f"Cross-validation needs at least {FEWEST} patients {words}, and there are only "
            f"{scarcest}. If the folds are for tuning a setting, give it a value instead."
        )
    count = min(check_count("cv", cv, least=2), scarcest)
    labels = _patient_strata(strata, patient, max(count, FEWEST))
    splitter = StratifiedKFold(count, shuffle=True, random_state=small_seed(random_state))
    held_out = [np.isin(patient[order], test) for _, test in splitter.split(labels, labels)]
    return [(order[~test], order[test]) for test in held_out]


def _patient_strata(strata: Array, patient: Array, least: int) -> Array:
    """One stratum for each patient. Any with fewer than `least` patients joins the largest."""
    _, first, codes, sizes = np.unique(
        strata[np.argsort(patient, kind="stable")],
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    # A patient with samples of several strata counts in the rarest, which needs them most.
    rarity = np.argsort(np.lexsort([first, -sizes]))[codes]
    labels = np.zeros(patient.max() + 1, dtype=int)
    np.maximum.at(labels, np.sort(patient), rarity)
    patients = np.bincount(labels)
    return np.where(patients[labels] < least, patients.argmax(), labels)


def _given_folds(cv: Any, strata: Array, kinds: Any, words: str, groups: Array | None) -> Splits:
    splitter = check_cv(cv)
    wants_groups = splitter.get_metadata_routing().consumes("split", ["groups"])
    pairs = splitter.split(strata, strata, groups if wants_groups else None)
    splits = [(np.asarray(train), np.asarray(test)) for train, test in pairs]
    if len(strata) <= max(np.max(np.r_[train, test]) for train, test in splits):
        raise ValueError(f"cv lists rows that X does not have: it has {len(strata)}.")
    for train, test in splits:
        if not np.isin(kinds, strata[train]).all():
            raise ValueError(f"Every training set in cv needs patients {words}, and one has none.")
        if groups is not None and np.isin(groups[test], groups[train]).any():
            raise ValueError(
                "cv puts samples of one patient on both sides of a split. Give cv a number of "
                "folds, or a splitter that uses groups, such as GroupKFold."
            )
    return splits
