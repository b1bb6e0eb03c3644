"""Three things that a safe default must know, and that scikit-learn does not tell an estimator.

Each is read from the call stack, and this is the only file that does so. None of them changes a
fit. They decide whether scikit-learn stratifies its folds, and whether a prediction is refused.
"""

import inspect
from collections.abc import Iterator
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags

CROSS_VALIDATORS = {
    "hdteach.practice.validation.out_of_fold",
    "hdteach.classify.calibrated.Calibrated.fit.<locals>.held_out_scores",
    "sklearn.model_selection._validation._fit_and_score",
    "sklearn.model_selection._validation._fit_and_predict",
    "sklearn.model_selection._validation._permutation_test_score",
    "sklearn.calibration._fit_classifier_calibrator_pair",
}


def callers() -> Iterator[tuple[str, Any]]:
    """The dotted name and the frame of each running function, from the caller outwards."""
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        yield f"{frame.f_globals.get('__name__')}.{frame.f_code.co_qualname}", frame


def outcome_being_split() -> Any:
    """The y of the scikit-learn cross-validation that is calling, or None if there is none.

    scikit-learn stratifies only for a classifier, and asks whether an estimator is one without
    showing it y. Without stratification, rows that are sorted by class give folds of one class, and
    scores far below chance. Always answering yes would make it stratify survival times, which
    fails. So an estimator whose family is left to be guessed looks at the y that its caller holds.
    """
    for name, frame in callers():
        if name.startswith("sklearn.model_selection") and "y" in frame.f_locals:
            return frame.f_locals["y"]
    return None


def genes_searched_before(model: Any) -> int:
    """The genes given to the pipeline that is fitting `model`, if an earlier step uses y; else 0.

    Genes that were chosen for separating the training samples look like real markers, and a
    pipeline tells its last step nothing of the others.
    """
    for name, frame in callers():
        if name == "sklearn.pipeline.Pipeline.fit":
            *earlier, last = (step for _, step in frame.f_locals["self"].steps)
            if last is model and any(map(_uses_y, earlier)):
                return max(getattr(step, "n_features_in_", 0) for step in earlier)
    return 0


def in_cross_validation() -> bool:
    """Whether the caller is a cross-validation, whose test patients are of the training cohort."""
    return any(name in CROSS_VALIDATORS for name, _ in callers())


def _uses_y(step: Any) -> bool:
    """Whether a step, or an estimator inside it, needs y."""
    if not isinstance(step, BaseEstimator):
        return False
    if get_tags(step).target_tags.required or hasattr(step, "score_func"):  # as in SelectKBest
        return True
    return any(map(_uses_y, step.get_params().values()))
