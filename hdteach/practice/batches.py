"""Looking for batches: how much of the genes and of the outcome each clinical category explains."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_genes, check_paired
from hdteach.core.linalg import centre
from hdteach.practice.covariates import MAX_LEVELS, labels
from hdteach.practice.inputs import as_table, check_order, two_class_or_survival

NOT_RECORDED = "(not recorded)"


def category_labels(values: Any) -> pd.Series:
    """A column as text, in which the empty cells form a category of their own.

    See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> category_labels([1.0, None, 2.0]).tolist()
    ['1', '(not recorded)', '2']
    """
    return labels(pd.Series(values)).fillna(NOT_RECORDED)


def confounding_table(components: Any, y: Any, clinical: Any) -> pd.DataFrame:
    """The share of variance that each clinical category explains (:ref:`chapter 14 <ch-own-data>`).

    Parameters
    ----------
    components : array-like
        Samples by principal components.
    y
        Two classes, or a survival outcome, of which only the event is used.
    clinical : DataFrame
        Its columns with 2 to 30 values, and three samples to a value, are the categories. Empty
        cells count as one more value.

    Returns
    -------
    DataFrame
        By category, the strongest first: its share in the ``components`` and in the ``outcome``,
        and the share that so many groups explain ``by chance``.

    Examples
    --------
    >>> clinical = pd.DataFrame({"site": list("aaabbb")})
    >>> confounding_table([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1], clinical).round(2)
          components  outcome  by chance
    site         1.0     0.11        0.2
    """
    values = check_genes(components, "components")
    check_paired(components, y, values.shape, "components")
    check_paired(clinical, y, np.shape(clinical), "clinical")
    check_order(components, clinical=clinical)
    event = two_class_or_survival(y).fold_strata[:, None].astype(float)
    n, rows = len(values), {}
    for name, column in as_table(clinical).items():
        groups, levels = pd.factorize(category_labels(column))
        if 2 <= len(levels) <= min(MAX_LEVELS, n / 3):
            by_chance = (len(levels) - 1) / (n - 1)
            rows[name] = _explained(values, groups), _explained(event, groups), by_chance
    table = pd.DataFrame.from_dict(rows, "index", float, ["components", "outcome", "by chance"])
    return table.sort_values("components", ascending=False, kind="stable")


def _explained(values: Array, groups: Array) -> float:
    """The sum of squares between the groups, as a share of the total; 0 if nothing varies."""
    centred = centre(values)[0]
    means = pd.DataFrame(centred).groupby(groups).transform("mean").to_numpy()
    return float(np.sum(means**2) / np.sum(centred**2)) if centred.any() else 0.0
