"""Cross-validation over a grid of settings: the one routine by which every estimator tunes."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from hdteach.core.checks import Array
from hdteach.core.folds import Splits

Losses = Callable[[Array, Array], Iterable[float]]

TIE = 1e-10  # criteria that agree to this many parts are equal


def tune(
    grid: pd.Index, losses: Losses, splits: Splits, patience: int | None = None
) -> pd.DataFrame:
    """By setting: the held-out loss per sample, ``criterion``, and its standard error, ``se``.

    The grid runs from the simplest setting to the most flexible. ``losses(train, test)`` learns
    from the training rows, and gives each setting's loss in turn, summed over the test rows.

    The folds advance together, so if `losses` is a generator, a setting that is never reached is
    never fitted. The table ends when a fold does, or when the minimum is `clearly_past`.
    """
    sizes = np.array([len(test) for _, test in splits])
    by_fold = [losses(train, test) for train, test in splits]
    criterion, se = [], []
    for fold_losses in zip(*by_fold, strict=False):
        mean, error = mean_and_error(np.array(fold_losses) / sizes, sizes)
        criterion.append(mean)
        se.append(error)
        if patience is not None and clearly_past(criterion, se, patience):
            break
    return pd.DataFrame({"criterion": criterion, "se": se}, index=grid[: len(criterion)])


def mean_and_error(fold_means: Array, sizes: Array) -> tuple[float, float]:
    """The mean over all held-out samples, and its standard error from the spread of the folds."""
    mean = np.average(fold_means, weights=sizes)
    if np.isinf(mean):  # the fit diverged in some fold
        return mean, np.nan
    variance = np.average((fold_means - mean) ** 2, weights=sizes)
    return mean, np.sqrt(variance / max(len(sizes) - 1, 1))


def clearly_past(criterion: list[float], se: list[float], patience: int) -> bool:
    """Whether the best is `patience` settings back, and the latest a standard error above it."""
    best = int(np.argmin(criterion))
    since_best = len(criterion) - 1 - best
    return since_best >= patience and criterion[-1] > criterion[best] + se[best]


def best_row(table: pd.DataFrame) -> int:
    """The position of the least criterion. A tie goes to the simpler setting."""
    criterion = table["criterion"].to_numpy()
    least = criterion.min()
    return int(np.argmax(criterion <= least + TIE * abs(least)))


def one_standard_error_row(table: pd.DataFrame) -> int:
    """The position of the simplest setting that is within a standard error of the best."""
    best = table.iloc[best_row(table)]
    return int(np.argmax(table["criterion"].to_numpy() <= best["criterion"] + best["se"]))
