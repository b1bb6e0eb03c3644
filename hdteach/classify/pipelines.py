"""Whether a classifier is being fitted after a step that has already learned from the labels."""

import inspect
from typing import Any

from sklearn.base import BaseEstimator
from sklearn.utils import get_tags


def genes_searched_before(model: Any) -> int:
    """The genes given to the pipeline that is fitting `model`, if an earlier step uses y; else 0.

    Genes that were chosen for separating the training samples look like real markers, and a
    pipeline tells its last step nothing of the others. So the model looks for it among its callers.
    """
    frame = inspect.currentframe()
    while frame:
        if frame.f_code.co_qualname == "Pipeline.fit":
            *earlier, last = (step for _, step in frame.f_locals["self"].steps)
            if last is model and any(map(_uses_y, earlier)):
                return max(getattr(step, "n_features_in_", 0) for step in earlier)
        frame = frame.f_back
    return 0


def _uses_y(step: Any) -> bool:
    """Whether a step, or an estimator inside it, needs y."""
    if not isinstance(step, BaseEstimator):
        return False
    if get_tags(step).target_tags.required or hasattr(step, "score_func"):  # as in SelectKBest
        return True
    return any(map(_uses_y, step.get_params().values()))
