"""Linear and quadratic discriminant analysis: the Bayes rule for Gaussian classes."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.classify.base import (
    ProbabilisticClassifier,
    can_be_tuned,
    check_setting,
    contrast,
    is_ample,
)
from hdteach.classify.gaussian import class_means, coordinates, lda_rule, qda_scores
from hdteach.classify.platt import log_loss, platt
from hdteach.core.checks import Array, listing, warn
from hdteach.core.folds import class_folds
from hdteach.core.tuning import best_row, tune

SHRINKAGES = np.array([1, 0.9, 0.7, 0.5, 0.3, 0.1, 0.01])


class Discriminant(ProbabilisticClassifier):
    """What LDA and QDA share: the priors, the choice of shrinkage, and the calibration."""

    def __init__(
        self,
        priors: Any = None,
        shrinkage: float | str | None = "auto",
        cv: Any = 5,
        random_state: Any = 0,
    ) -> None:
        self.priors = priors
        self.shrinkage = shrinkage
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Estimate the class means and covariances. `groups` holds each sample's patient."""
        gamma = check_setting("shrinkage", self.shrinkage, 0, 1)
        X, codes, groups = self._learn(X, y, groups)
        if len(X) == len(self.levels_):
            raise ValueError("Every class has one sample, so no variance can be estimated.")
        shares = np.bincount(codes) / len(codes)
        priors = shares if self.priors is None else _given_priors(self.priors, self.levels_)
        Z, mean, B = coordinates(X, codes)

        if gamma == "auto" and is_ample(self._coefficients(Z.shape[1]), codes, groups):
            gamma = 0.0
        elif gamma == "auto" and not can_be_tuned(codes, groups):
            gamma = 0.0 if self._is_invertible(Z.shape[1], codes) else 1.0
        offsets, self.slope_ = np.log(shares), 1.0
        if gamma in ("auto", None):
            gamma, offsets, self.slope_ = self._tune(X, codes, groups)
        self.shrinkage_ = gamma
        self._set_rule(Z, codes, mean, B, offsets + np.log(priors / shares))

        in_sorted_order = np.argsort(self.levels_)
        self.priors_ = priors[in_sorted_order]
        self.means_ = class_means(X, codes)[in_sorted_order]
        self._vet_probabilities("shrinkage", codes, groups)
        return self

    def _tune(self, X: Array, codes: Array, groups: Array | None) -> tuple[float, Array, float]:
        """The shrinkage whose calibrated held-out scores are best, and their offsets and slope."""

        def held_out_scores(train: Array, test: Array) -> Array:
            if np.bincount(codes[train]).min() < 2:
                raise ValueError("cv leaves one training sample of a class. Use more folds.")
            Z, mean, B = coordinates(X[train], codes[train])
            gammas = SHRINKAGES[:, None, None]  # a batch, which shares one eigendecomposition
            return self._new_scores(Z, codes[train], gammas, (X[test] - mean) @ B)

        splits = class_folds(X, codes, self.cv, self.random_state, groups)
        scores = {test.tobytes(): held_out_scores(train, test) for train, test in splits}
        pooled = np.concatenate([scores[test.tobytes()] for _, test in splits], axis=1)
        a, b = platt(pooled, np.concatenate([codes[test] for _, test in splits]))

        def losses(train: Array, test: Array) -> Array:
            return log_loss(a[:, None] + b[:, None, None] * scores[test.tobytes()], codes[test])

        self.tuning_ = tune(pd.Index(SHRINKAGES, name="shrinkage"), losses, splits)
        best = best_row(self.tuning_)
        return float(SHRINKAGES[best]), a[best], float(b[best])

    def _coefficients(self, p: int) -> int:
        """The number of estimates that go into the log odds of two classes."""
        raise NotImplementedError

    def _is_invertible(self, p: int, codes: Array) -> bool:
        """Whether there are enough samples for a covariance matrix with no shrinkage."""
        raise NotImplementedError

    def _new_scores(self, Z: Array, codes: Array, gamma: Array, new: Array) -> Array:
        """Shrinkages by new samples by classes, without the priors."""
        raise NotImplementedError

    def _set_rule(self, Z: Array, codes: Array, mean: Array, B: Array, offsets: Array) -> None:
        """Store what `_scores` needs."""
        raise NotImplementedError


class LDA(Discriminant):
    r"""Linear discriminant analysis (:ref:`chapter 2 <ch-classifiers>`).

    Picks the class with the largest
    :math:`x^\top S^{-1} m_k - \tfrac12 m_k^\top S^{-1} m_k + \log \pi_k`, where :math:`S` is the
    pooled covariance with divisor :math:`n - K`. The :math:`K` classes have sample means
    :math:`m_k` and prior probabilities :math:`\pi_k`.

    After a step that used y, such as `TFilter` or `PLS`, ``predict_proba`` asks you to wrap the
    pipeline in `Calibrated`, unless the patients are ample or `shrinkage` is a number.

    Parameters
    ----------
    priors : dict, Series or array-like, optional
        Class probabilities, by label or in sorted label order. By default, the training shares.
    shrinkage : "auto", None or float
        A number :math:`\gamma` uses :math:`(1 - \gamma) S + \gamma \operatorname{diag}(S)` in the
        formula as it stands: 0 is classical LDA, which needs :math:`p \le n - K`, and 1 is diagonal
        LDA. None tunes :math:`\gamma` and calibrates the scores, as `Calibrated` does. "auto" is 0
        if the patients are ample, and otherwise None. They are ample if there are 15 for each of
        the :math:`(K - 1)(p + 1)` coefficients, and :math:`5(p + 1)` in every class.
    cv, random_state
        The folds used for tuning.

    Attributes
    ----------
    coef_, intercept_ : arrays
        The scores, ``levels_`` by genes. Two classes have one row: the log odds of the second.
    levels_ : array
        The labels in a Categorical's order, and otherwise sorted.
    classes_, priors_, means_ : arrays
        The sorted labels, their probabilities, and their means, classes by genes.
    shrinkage_, slope_ : float
        The :math:`\gamma` used, and the factor by which calibration multiplied the scores.
    tuning_ : DataFrame
        If :math:`\gamma` was tuned, the held-out log-loss of each value.

    Examples
    --------
    >>> LDA().fit([[0.0], [1.0], [4.0], [5.0]], ["a", "a", "b", "b"]).predict([[3.0]]).tolist()
    ['b']
    """

    def _coefficients(self, p: int) -> int:
        return p + 1

    def _is_invertible(self, p: int, codes: Array) -> bool:
        return p <= len(codes) - len(self.levels_)

    def _new_scores(self, Z: Array, codes: Array, gamma: Array, new: Array) -> Array:
        slopes, intercepts = lda_rule(Z, codes, gamma)
        return new @ slopes.mT + intercepts[:, None]

    def _set_rule(self, Z: Array, codes: Array, mean: Array, B: Array, offsets: Array) -> None:
        if self.shrinkage_ == 0 and not self._is_invertible(Z.shape[1], codes):
            warn(
                f"With shrinkage=0, the pooled covariance of {len(B)} genes from {len(Z)} samples "
                "is singular, so LDA fits the training data exactly and its probabilities are 0 "
                "or 1. Leave shrinkage at its default."
            )
        slopes, intercepts = lda_rule(Z, codes, self.shrinkage_)
        self.coef_ = contrast(self.slope_ * slopes) @ B.T
        self.intercept_ = contrast(self.slope_ * intercepts + offsets) - self.coef_ @ mean


class QDA(Discriminant):
    r"""Quadratic discriminant analysis (:ref:`chapter 2 <ch-classifiers>`).

    Picks the class with the largest
    :math:`-\tfrac12 \log\det S_k - \tfrac12 (x - m_k)^\top S_k^{-1} (x - m_k) + \log \pi_k`,
    where class :math:`k` has sample mean :math:`m_k`, covariance :math:`S_k` with divisor
    :math:`n_k - 1`, and prior probability :math:`\pi_k`.

    Parameters
    ----------
    shrinkage : "auto", None or float
        As in `LDA`, with :math:`(1 - \gamma) S_k + \gamma \operatorname{diag}(S)` for each class
        and :math:`p(p + 3) + 1` in place of :math:`p + 1`. At 0, which is classical QDA, every
        class needs more samples than genes.
    priors, cv, random_state
        As in `LDA`.

    Attributes
    ----------
    classes_, levels_, priors_, means_, shrinkage_, slope_, tuning_
        As in `LDA`.

    Examples
    --------
    >>> model = QDA().fit([[-0.1], [0.1], [-5.0], [5.0]], ["narrow", "narrow", "wide", "wide"])
    >>> model.predict([[0.0], [2.0]]).tolist()
    ['narrow', 'wide']
    """

    def summary(self) -> pd.DataFrame:
        """The class means, by gene."""
        genes = self._genes()
        table = pd.DataFrame(self.means_.T, index=genes, columns=self.classes_)
        return table[list(self.levels_)].add_prefix("mean_")

    def _coefficients(self, p: int) -> int:
        return p * (p + 3) + 1  # each of two classes has p means and p (p + 1) / 2 covariances

    def _is_invertible(self, p: int, codes: Array) -> bool:
        return p < np.bincount(codes).min()

    def _new_scores(self, Z: Array, codes: Array, gamma: Array, new: Array) -> Array:
        return qda_scores(Z, codes, gamma, new)

    def _set_rule(self, Z: Array, codes: Array, mean: Array, B: Array, offsets: Array) -> None:
        sizes = np.bincount(codes)
        if sizes.min() == 1 or (
            self.shrinkage_ == 0 and not self._is_invertible(B.shape[1], codes)
        ):
            raise ValueError(
                f"Class {self.levels_[sizes.argmin()]} has {sizes.min()} samples, too few for a "
                f"covariance matrix of {len(B)} genes. Use LDA(), or with at least two samples in "
                "each class, QDA() with its default shrinkage."
            )
        self._rule = Z, codes, mean, B, offsets

    def _scores(self, X: Any) -> Array:
        X = self._match_genes(X)
        Z, codes, mean, B, offsets = self._rule
        return offsets + self.slope_ * qda_scores(Z, codes, self.shrinkage_, (X - mean) @ B)


def _given_priors(priors: Any, levels: Array) -> Array:
    """The user's priors, in the order of `levels`."""
    if isinstance(priors, dict | pd.Series):  # value_counts sorts by size, so go by label
        by_label = dict(priors.items())
        if set(by_label) != set(levels):
            raise ValueError(f"priors names {listing(by_label)}, but y has {listing(levels)}.")
        priors = [float(by_label[label]) for label in levels]
    elif not np.array_equal(levels, np.sort(levels)):
        raise ValueError(
            f"y declares the order {listing(levels)}, which is not the sorted order, so a list of "
            "priors could mean either. Give priors as a dict, by label."
        )
    given = np.asarray(priors, dtype=float)
    if given.shape != levels.shape or np.any(given <= 0) or not np.isclose(given.sum(), 1):
        raise ValueError(
            f"priors must be {len(levels)} positive numbers that sum to 1; got {priors!r}."
        )
    return given
