"""Inner folds of whole patients, for scikit-learn's estimators that tune themselves."""

from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.metadata_routing import get_routing_for_object

from hdteach.core.checks import Array
from hdteach.core.families import MOST_CODES, CoxFamily, LogisticFamily, guess_family
from hdteach.core.folds import class_folds
from hdteach.core.groups import TakesGroups, check_groups
from hdteach.core.random import small_seed
from hdteach.practice.inputs import contents

FOLDS = 5  # scikit-learn's default


class PatientFolds(BaseCrossValidator):
    """The stratified folds by which our estimators tune, as a splitter that takes ``groups``."""

    __metadata_request__split = {"groups": True}

    def __init__(self, n_splits: int = FOLDS, random_state: Any = 0, patients: Any = None) -> None:
        self.n_splits = n_splits
        self.random_state = random_state
        self.patients = patients

    def __sklearn_clone__(self) -> Self:
        return self  # so that no clone of the model keeps a copy of the patients

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Training and test rows. With no `groups` or `patients`, each sample is a patient."""
        if groups is None and self.patients is not None:
            if len(self.patients) != len(y):
                raise ValueError(
                    "A part of the model splits a subset of the samples without passing on their "
                    "groups, so its patients cannot be kept whole. Move it out of the outer search."
                )
            groups = self.patients
        family = guess_family(y)
        settings = self.n_splits, self.random_state, check_groups(X, groups)
        if family is LogisticFamily or (family is not CoxFamily and _holds_codes(y)):
            yield from class_folds(contents(X), np.unique(y, return_inverse=True)[1], *settings)
        else:
            yield from family.read(y).folds(contents(X), *settings)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds: fewer than `n_splits` if the patients cannot fill them."""
        return self.n_splits if y is None else len(list(self.split(X, y, groups)))


def _holds_codes(y: Any) -> bool:
    return np.asarray(y).dtype.kind in "iu" and len(np.unique(y)) <= MOST_CODES


@contextmanager
def grouped_splitters(model: Any, patient: Array, random_state: Any) -> Iterator[None]:
    """Give `PatientFolds` to each ``cv``, at any depth of a model, that would ignore the groups.

    Some estimators, such as StackingClassifier, pass no groups to their splitter. So the splitters
    hold the patients inside the ``with`` block, and forget them when it ends.
    """
    settings = model.get_params()
    splitters = {}
    for name, cv in settings.items():
        path, _, last = name.rpartition("__")
        if last == "cv" and not _uses_groups(settings[path] if path else model, cv):
            n_folds = int(cv) if isinstance(cv, Integral) else getattr(cv, "n_splits", FOLDS)
            splitters[name] = PatientFolds(n_folds, small_seed(random_state), patient)
    model.set_params(**splitters)
    try:
        yield
    finally:
        for splitter in splitters.values():
            splitter.patients = None


def _uses_groups(estimator: Any, cv: Any) -> bool:
    if cv is None or isinstance(cv, Integral):
        return isinstance(estimator, TakesGroups)
    if isinstance(cv, PatientFolds):  # from an earlier fit; this one needs its own
        return False
    splits_nothing = isinstance(cv, str)  # "prefit"
    return splits_nothing or bool(get_routing_for_object(cv).consumes("split", ["groups"]))
