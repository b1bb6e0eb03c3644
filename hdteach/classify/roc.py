"""The ROC curve and the area under it."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import check_labels, check_paired, listing
from hdteach.core.frames import declared_order


def roc_curve(y: Any, score: Any, positive: Any = None) -> pd.DataFrame:
    """The error rates of the rule "positive if score >= threshold", at every threshold.

    See :ref:`chapter 2 <ch-classifiers>`.

    Parameters
    ----------
    y : array-like
        Labels of two classes.
    score : array-like
        One number per sample, larger for the positive class.
    positive : optional
        The positive label. By default the larger of two numbers, True, or a Categorical's later
        category. Other text needs it. For a model's ``decision_function`` or the second column of
        its ``predict_proba``, it is ``model.classes_[1]``.

    Returns
    -------
    DataFrame
        ``threshold``, ``fpr`` (1 - specificity) and ``tpr`` (sensitivity), from (0, 0) to (1, 1).

    Examples
    --------
    >>> roc_curve([0, 1, 1], [0.2, 0.1, 0.9])["tpr"].tolist()
    [0.0, 0.5, 0.5, 1.0]
    """
    try:
        values = np.asarray(score, dtype=float)
    except ValueError:
        raise ValueError("score, the second argument, must be numbers and not labels.") from None
    if values.ndim != 1 or not np.isfinite(values).all():
        raise ValueError("score must be one finite number per sample, such as proba[:, 1].")
    check_paired(score, y, values.shape, "score")
    classes, codes = check_labels(y)
    if len(classes) != 2:
        raise ValueError(f"A ROC curve compares two classes; y has {listing(classes)}.")
    if positive is not None and positive not in classes.tolist():
        raise ValueError(f"positive={positive!r} is not one of the labels {listing(classes)}.")
    ask = (
        f"Say which of {listing(map(repr, classes.tolist()))} a large score points to, with "
        "positive=. For a model's decision_function it is model.classes_[1]."
    )
    if positive is None and isinstance(classes[0], str) and declared_order(y) is None:
        raise ValueError(f"y is text with no declared order. {ask}")
    case = codes == (1 if positive is None else classes.tolist().index(positive))

    negated, level = np.unique(-values, return_inverse=True)  # tied scores cross together
    tp = np.bincount(level, case).cumsum()
    fp = np.bincount(level, ~case).cumsum()
    curve = pd.DataFrame(
        {
            "threshold": np.r_[np.inf, -negated],
            "fpr": np.r_[0, fp / fp[-1]],
            "tpr": np.r_[0, tp / tp[-1]],
        }
    )
    if positive is None and classes[0] > classes[1] and _area(curve) < 0.5:
        raise ValueError(
            f"The score is lower in {classes[1]}, the later category of y. A model's scores follow "
            f"the sorted labels and not the categories, so it may be pointing the other way. {ask}"
        )
    return curve


def auc(y: Any, score: Any, positive: Any = None) -> float:
    """The area under the ROC curve, with the arguments of `roc_curve`.

    It is the share of (positive, negative) pairs in which the positive sample has the larger
    score, a tie counting one half. See :ref:`chapter 2 <ch-classifiers>`.

    Examples
    --------
    >>> auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    return _area(roc_curve(y, score, positive))


def _area(curve: pd.DataFrame) -> float:
    return float(np.trapezoid(curve["tpr"], curve["fpr"]))
