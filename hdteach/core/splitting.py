"""Letting scikit-learn stratify its folds for an estimator whose family is left to be guessed."""

import inspect
from typing import Any


def outcome_being_split() -> Any:
    """The y of the scikit-learn cross-validation that is calling, or None if there is none.

    scikit-learn stratifies only for a classifier, and asks whether an estimator is one without
    showing it y. Without stratification, rows that are sorted by class give folds of one class, and
    scores far below chance. Always answering yes would make it stratify survival times, which
    fails. So the estimator looks at the y that its caller holds.
    """
    frame = inspect.currentframe()
    while frame:
        module = frame.f_globals.get("__name__", "")
        if module.startswith("sklearn.model_selection") and "y" in frame.f_locals:
            return frame.f_locals["y"]
        frame = frame.f_back
    return None
