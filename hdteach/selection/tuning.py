"""Choosing a point on a path: by cross-validation, or by the extended BIC."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import gammaln

from hdteach.core.checks import Array
from hdteach.core.families import Family
from hdteach.core.linalg import centre
from hdteach.core.newton import newton
from hdteach.selection.path import Path


def cross_validate(
    refit: Callable[[Array], Path], X: Array, outcome: Family, splits: list[tuple[Array, Array]]
) -> pd.DataFrame:
    """The held-out deviance per sample and its standard error, at lambdas that all folds reach.

    A fold's deviance is what its samples add to that of the training set. For Cox this is Verweij
    and van Houwelingen's criterion; for the other families it is the fold's own deviance.
    """
    losses = []
    for train, test in splits:
        path, rows = refit(train), np.r_[train, test]
        used = path.coef.any(axis=0)
        eta = path.intercept[:, None] + path.coef[:, used] @ X[:, used][rows].T
        both = outcome.take(rows)
        losses.append((both.deviance(both.likelihood(eta).value) - path.deviance) / len(test))
    table = np.array([loss[: min(map(len, losses))] for loss in losses])
    sizes = [len(test) for _, test in splits]
    mean = np.average(table, axis=0, weights=sizes)
    variance = np.average((table - mean) ** 2, axis=0, weights=sizes)
    return pd.DataFrame({"criterion": mean, "se": np.sqrt(variance / max(len(splits) - 1, 1))})


def extended_bic(
    path: Path, X: Array, outcome: Family, free: Array, p: int, gamma: float
) -> pd.DataFrame:
    """-2 loglik + k log n + 2 gamma log C(p, k) for each set of k genes that the path visits.

    The likelihood is maximised over the set, without the penalty. p counts every gene that had the
    chance to enter, including those that a screen removed. A set is `bounded` if its maximum is at
    finite coefficients.
    """
    n, values = len(X), {}
    supports = [np.flatnonzero((coef != 0) | free) for coef in path.coef]
    for columns in supports:
        if (key := columns.tobytes()) not in values:
            Z = np.hstack([outcome.intercept, centre(X[:, columns])[0]])
            refit = newton(outcome.likelihood, Z, tol=1e-4)
            fit, bounded = outcome.deviance(refit.value), bool(refit.converged)
            if outcome.name == "gaussian":  # the variance is unknown: profile it out
                fit, bounded = n * np.log(max(fit / n, 1e-20 * outcome.y.var())), True
            k = len(columns) - free.sum()
            models = gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1)
            values[key] = fit + k * np.log(n) + 2 * gamma * models, bounded
    return pd.DataFrame([values[s.tobytes()] for s in supports], columns=["criterion", "bounded"])


def choose(table: pd.DataFrame, tune: str) -> int:
    """The row of the path that a rule prefers."""
    criterion = table["criterion"].to_numpy()
    best = int(criterion.argmin())
    if tune == "cv1se":  # the sparsest fit within one standard error of the best
        return int(np.argmax(criterion <= criterion[best] + table["se"].iloc[best]))
    if tune == "cv":
        return best
    return int(np.flatnonzero(criterion == criterion[best])[-1])  # the set's least shrunken fit
