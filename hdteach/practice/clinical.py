"""The clinical score: one number that sums up the covariates without overfitting them."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.core.families import Family
from hdteach.core.folds import Splits
from hdteach.core.linalg import centre, ratio, spread
from hdteach.practice.covariates import (
    Batch,
    Category,
    Measurement,
    decoded,
    indicator_sets,
    learn_coding,
    levels_of,
)
from hdteach.practice.gaps import filled, gap_rate, unmeasured

FIRST_VARIANCE = 0.25  # of a log odds ratio or log hazard ratio, before the data are seen
VARIANCE_RANGE = (1e-4, 9.0)  # the upper end keeps the fit finite if the classes are separated
ROUNDS = 15
MANY_LEVELS = 6
SCEPTICISM = 0.5
TOLERANCE = 1e-4  # of Newton's method, in units of the linear predictor
MAX_BATCHES = 300


def ridge_penalties(outcome: Family, Z: Array, block: Array) -> Array:
    """Each column's ridge penalty, by empirical Bayes. The columns of one block share theirs.

    The coefficients of block b have the prior N(0, tau_b^2), which is the penalty 1 / tau_b^2.
    Where Laplace's approximation to the marginal likelihood is largest, tau_b^2 is the block's sum
    of squared coefficients over its effective number of coefficients. So we iterate that equation.

    By luck alone, that leaves a little weight on twenty idle batches, and their noise disorders the
    patients. So a block of many levels has the prior tau_b^-nu, which adds nu to the divisor.
    """
    k = Z.shape[1]
    ridge = np.full(k, 1 / FIRST_VARIANCE)
    nu = np.where(np.bincount(block) >= MANY_LEVELS, SCEPTICISM, 0.0)
    for _ in range(ROUNDS):
        fit = outcome.fit(Z, ridge, TOLERANCE)
        beta = fit.beta[-k:]  # the intercept, if there is one, comes first
        variance = np.linalg.inv(fit.information).diagonal()[-k:]
        effective = (
            1 - ridge * variance
        )  # near 1 if the data decide beta_j, and 0 if the prior does
        tau2 = ratio(np.bincount(block, beta**2), np.bincount(block, effective) + nu)
        ridge = 1 / np.clip(tau2, *VARIANCE_RANGE)[block]
    return ridge


def coefficients(outcome: Family, Z: Array, ridge: Array) -> Array:
    """The ridge estimate, without the intercept."""
    return outcome.fit(Z, ridge, TOLERANCE).beta[-Z.shape[1] :]


def cross_fitted(outcome: Family, Z: Array, ridge: Array, splits: Splits) -> Array:
    """Each sample's score, from coefficients that were fitted without its patient."""
    score = np.empty(len(Z))
    for train, test in splits:
        score[test] = Z[test] @ coefficients(outcome.take(train), Z[train], ridge)
    return score


class Design:
    """The coding of the covariates of a training table X, which can be applied to another.

    `names` are raw columns, or those of `clinical_columns`, and `batch` is one of them or None.
    """

    def __init__(self, X: pd.DataFrame, names: list[Any], batch: Any) -> None:
        self.sets = indicator_sets(X[names])
        self.known_sets = indicator_sets(X)
        coded = {column for columns in self.sets.values() for column in columns}
        self.codings: list[Measurement | Category] = []
        for name in [*(name for name in names if name not in coded), *self.sets]:
            values = self._values(X, name)
            if _is_batch(self.sets.get(name, [name]), batch):
                self.codings.append(_batches(name, values))
            else:
                self.codings.append(learn_coding(name, values))
        blocks = self._blocks(X)
        self.block = np.repeat(np.arange(len(blocks)), [part.shape[1] for part in blocks])
        self.mean = filled(np.hstack(blocks))[1]
        self.gap_rate = gap_rate(self._missing(X))

    def columns(self, X: pd.DataFrame) -> Array:
        """The centred columns. A gap, or a level that training lacked, is an average patient."""
        return np.nan_to_num(np.hstack(self._blocks(X)) - self.mean)

    def check(self, X: pd.DataFrame) -> None:
        """Refuse new patients whose covariates cannot be matched to the training patients'."""
        for name, columns in indicator_sets(X).items():
            added = [column for column in columns if column not in self.known_sets.get(name, [])]
            if added and name in self.sets and not self._is_batch(name):
                raise ValueError(
                    f"The covariate {name!r} has values that no training patient had: X has the "
                    f"extra columns {listing(added)}. Before clinical_columns, spell each value as "
                    "in training, or merge a new one with the nearest known one."
                )
        empty = unmeasured(self._missing(X), self.gap_rate)
        for coding, is_empty in zip(self.codings, empty, strict=True):
            if is_empty and not isinstance(coding, Batch):
                raise ValueError(
                    f"The covariate {coding.name!r} is missing for every sample. Supply it, or fit "
                    "the model again without it."
                )
            coding.check(self._values(X, coding.name))

    def _is_batch(self, name: Any) -> bool:
        return any(isinstance(coding, Batch) and coding.name == name for coding in self.codings)

    def _values(self, X: pd.DataFrame, name: Any) -> pd.Series:
        wanted = self.sets.get(name, [name])
        if absent := [column for column in wanted if column not in X.columns]:
            if self._is_batch(name):
                return pd.Series(np.nan, X.index)
            raise ValueError(f"X lacks covariates that the model needs: {listing(absent)}.")
        return decoded(X[wanted]) if name in self.sets else X[name]

    def _blocks(self, X: pd.DataFrame) -> list[Array]:
        return [
            block
            for coding in self.codings
            for block in coding.blocks(self._values(X, coding.name))
        ]

    def _missing(self, X: pd.DataFrame) -> Array:
        return np.column_stack([self._values(X, coding.name).isna() for coding in self.codings])


def _is_batch(columns: list[Any], batch: Any) -> bool:
    return batch in columns or (batch is None and "batch" in str(columns[0]).lower())


def _batches(name: Any, values: pd.Series) -> Batch:
    levels = levels_of(values)
    if len(levels) > MAX_BATCHES:
        raise ValueError(
            f"The batch column {name!r} has {len(levels)} different values, and the limit is "
            f'{MAX_BATCHES}. If it does not name batches, pass batch="".'
        )
    return Batch(name, levels)


def clinical_score(outcome: Family, Z: Array, block: Array, splits: Splits) -> tuple[Array, Array]:
    """The weights of the score, and the training samples' cross-fitted scores, of variance 1.

    Both are zero if the cross-fitted scores do not rise with the outcome, for then the covariates
    predict nothing.
    """
    if Z.any():
        ridge = ridge_penalties(outcome, Z, block)
        score = cross_fitted(outcome, Z, ridge, splits)
        residual = outcome.likelihood(outcome.intercept @ outcome.null_intercept).gradient
        if residual @ score > 0:
            sd = spread(centre(score[:, None])[0])
            return coefficients(outcome, Z, ridge) / sd, score / sd
    return np.zeros(Z.shape[1]), np.zeros(len(Z))
