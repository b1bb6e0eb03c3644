"""Several samples from one patient: the ``groups`` argument of `fit`."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.utils.metadata_routing import get_routing_for_object

from hdteach.core.checks import Array, check_outcome, check_paired


class TakesGroups:
    """Marks an estimator with ``fit(X, y, groups=None)``, so that scikit-learn routes them."""

    __metadata_request__fit = {"groups": True}


def check_groups(X: Any, groups: Any, name: str = "groups") -> Array | None:
    """Each sample's patient as a number, or None if `groups` is None. X is as the user gave it."""
    if groups is None:
        return None
    if np.ndim(groups) != 1:
        raise ValueError(f"{name} must hold one patient id for each sample; got {groups!r}.")
    check_paired(X, groups, np.shape(X)[:1], other=name)
    return pd.factorize(check_outcome(groups, name))[0]


def numbered_patients(order: Array, groups: Array | None) -> Array:
    """Each sample's patient as 0, 1, ..., in the order in which the rows `order` meet them.

    The numbers therefore depend neither on the order of the rows nor on how ids are spelled.
    """
    patient = np.empty(len(order), dtype=int)
    patient[order] = np.arange(len(order)) if groups is None else pd.factorize(groups[order])[0]
    return patient


def one_per_patient(order: Array, groups: Array | None, rng: np.random.Generator) -> Array:
    """One row at random for each patient, for a method that needs independent samples.

    The rows come in the given order. If no patient repeats, nothing is drawn.
    """
    if groups is None or len(np.unique(groups)) == len(groups):
        return order
    shuffled = rng.permutation(order)
    first = np.unique(groups[shuffled], return_index=True)[1]
    return order[np.isin(order, shuffled[first])]


def fit_with_groups(model: Any, X: Any, y: Any, groups: Any) -> Any:
    """Fit an estimator or pipeline, handing the groups to each of its parts that takes them."""
    if groups is not None:
        with config_context(enable_metadata_routing=True):
            if get_routing_for_object(model).consumes("fit", ["groups"]):
                return model.fit(X, y, groups=groups)
    return model.fit(X, y)
