"""Inner folds of whole patients, for scikit-learn's estimators that tune themselves."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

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

    def __init__(self, n_folds: int = FOLDS, random_state: Any = 0) -> None:
        self.n_folds = n_folds
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Array, Array]]:
        """Training and test rows. Without `groups`, each sample is a patient."""
        family = guess_family(y)
        settings = self.n_folds, self.random_state, check_groups(X, groups)
        if family is LogisticFamily or (family is not CoxFamily and _holds_codes(y)):
            yield from class_folds(contents(X), np.unique(y, return_inverse=True)[1], *settings)
        else:
            yield from family.read(y).folds(contents(X), *settings)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds, which is smaller than `n_folds` if the patients cannot fill them."""
        return self.n_folds if y is None else len(list(self.split(X, y, groups)))


def _holds_codes(y: Any) -> bool:
    return np.asarray(y).dtype.kind in "iu" and len(np.unique(y)) <= MOST_CODES


def grouped_splitters(model: Any, random_state: Any) -> dict[str, PatientFolds]:
    """A splitter for each ``cv`` setting, at any depth of a model, that would ignore the groups."""
    settings = model.get_params()
    splitters = {}
    for name, cv in settings.items():
        path, _, last = name.rpartition("__")
        if last == "cv" and not _uses_groups(settings[path] if path else model, cv):
            n_folds = int(cv) if isinstance(cv, Integral) else getattr(cv, "n_splits", FOLDS)
            splitters[name] = PatientFolds(n_folds, small_seed(random_state))
    return splitters


def _uses_groups(estimator: Any, cv: Any) -> bool:
    if cv is None or isinstance(cv, Integral):
        return isinstance(estimator, TakesGroups)
    splits_nothing = isinstance(cv, str)  # "prefit"
    return splits_nothing or bool(get_routing_for_object(cv).consumes("split", ["groups"]))
