"""What every model of classes shares: its accuracy, and the order of its scores."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_outcome, listing


def accuracy(y: Any, predicted: Array, weights: Any = None) -> float:
    """The share of the predictions that agree with y."""
    y = check_outcome(y)
    if _kinds(y) != _kinds(predicted):
        raise ValueError(
            f"y has labels such as {listing(pd.unique(y))}, which are not of the kind that "
            f"the model was fitted on ({listing(pd.unique(predicted))})."
        )
    return float(np.average(predicted == y, weights=weights))


def in_sorted_order(scores: Array, levels: Array) -> Array:
    """Scores that follow `levels`, rearranged to follow the sorted labels.

    A model's effects follow the order that a Categorical declares. Its scores cannot, because
    scikit-learn's scorers take them to be in sorted order, and would report one minus the AUC.
    """
    order = np.argsort(levels)
    if scores.ndim == 2:
        return scores[:, order]
    return scores if order[1] == 1 else -scores  # the log odds of the second label


def _kinds(labels: Array) -> set[Any]:
    """Whether there is text, and whether there are numbers that are whole or are not."""
    return {"text" if isinstance(v, str) else v % 1 == 0 for v in set(labels.tolist())}
