"""Penalised regression that tunes itself, with or without a screen in front."""

from typing import Any, Self

import numpy as np

from hdteach.core.checks import Array, check_count
from hdteach.core.families import Family
from hdteach.selection.path import check_factors
from hdteach.selection.penalties import Lasso, make_penalty
from hdteach.selection.problem import Problem
from hdteach.selection.screening import default_size, top_genes
from hdteach.selection.tuned import TunedModel

PATIENCE = 10  # benchmarks/early_stopping.py measures how often it finds the whole search's lambda


class Penalized(TunedModel):
    r"""Lasso, elastic net, SCAD or MCP regression, tuned (:ref:`chapter 7 <ch-penalties>`).

    See `penalized_path` for the objective. It predicts like a regressor, a classifier or `CoxPH`,
    according to the family, and ``transform`` keeps the selected columns.

    Parameters
    ----------
    family, penalty, gamma, ties, l1_ratio, penalty_factor
        As in `penalized_path`.
    tune : {"cv", "cv1se", "ebic", "bic"}
        The least cross-validated deviance; the largest penalty within a standard error of that; or
        the least :math:`-2\ell + k \log n + 2 \log\binom{p}{k}`, without the last term for "bic".
        Cross-validation aims at prediction and keeps many false genes; the extended BIC aims at
        the right genes. The last two consider models of up to :math:`n / \log n` genes. Except in
        least squares, they give each gene a normal prior worth one patient, so that a set which
        separates the outcomes has a finite fit.
    lam : float, list or None
        A fixed :math:`\lambda`, or a grid to tune over.
    covariates : list, optional
        Columns of X, by name or by number, that always enter and are not penalised.
    cv, random_state
        As in `RidgeCox`.
    strata : str or list, optional
        For a Cox model, columns of X whose groups of patients each have their own baseline hazard.
    patience : int or None
        Cross-validation stops once the best :math:`\lambda` is this many values back, and the
        criterion is a standard error above it. None tries the whole grid.

    Attributes
    ----------
    coef_, intercept_, lambda_, family_
        The chosen fit, on the genes' own scale. Under cross-validation it is a row of ``path_``.
        Under a BIC it is the chosen genes' refit, shrunk to allow for the winner's curse.
    path_ : Path
        The fits at every :math:`\lambda` that was tried.
    tuning_ : DataFrame
        By :math:`\lambda`: the ``criterion``, its ``se`` for cross-validation, and ``n_genes``.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=200, p=500, coef=[1, -1], random_state=0)
    >>> Penalized("cox", "mcp", tune="ebic").fit(data.X, data.y).get_support(indices=True)
    array([0, 1])
    """

    def __init__(
        self,
        family: str | None = None,
        penalty: str = "lasso",
        tune: str = "cv",
        lam: Any = None,
        gamma: float | None = None,
        covariates: Any = None,
        ties: str = "efron",
        cv: Any = 10,
        random_state: Any = 0,
        l1_ratio: float = 1.0,
        penalty_factor: Any = None,
        strata: Any = None,
        patience: int | None = PATIENCE,
    ) -> None:
        self.family = family
        self.penalty = penalty
        self.tune = tune
        self.lam = lam
        self.gamma = gamma
        self.covariates = covariates
        self.ties = ties
        self.cv = cv
        self.random_state = random_state
        self.l1_ratio = l1_ratio
        self.penalty_factor = penalty_factor
        self.strata = strata
        self.patience = patience

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Follow the path, and keep the point that the tuning rule prefers.

        `groups` gives each sample's patient. Folds then keep a patient's samples together, and a
        BIC uses one sample from each patient.
        """
        penalty = make_penalty(self.penalty, self.gamma, self.l1_ratio)
        X, outcome, covariates, patients = self._learn_samples(X, y, groups, self.lam)
        factors = check_factors(self.penalty_factor, X, outcome, self._genes())
        factors[covariates] = 0
        p = int(np.count_nonzero(factors))
        tuner = self._tuner(X, outcome, patients, penalty, p, self.lam, self.patience)
        tuned = tuner.select(Problem(X, outcome, factors))
        self._keep_tuned(X, outcome, tuned)
        self._warn_if_at_end(tuner, tuned)
        return self


class ScreenedLasso(TunedModel):
    """A screen followed by the lasso (:ref:`chapter 8 <ch-screening>`).

    The screen is redone in every tuning fold. ``make_pipeline(Screen(), Penalized())`` is the
    source paper's version: its folds all see genes chosen with their own outcomes, so it tunes the
    penalty too low.

    Parameters
    ----------
    method, n_features
        As in `Screen`.
    family, tune, lam, covariates, ties, cv, random_state, patience
        As in `Penalized`, whose attributes it has.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=100, p=500, coef=[1.5], random_state=0)
    >>> bool(ScreenedLasso("fast", 20).fit(data.X, data.y).get_support()[0])
    True
    """

    def __init__(
        self,
        method: str | None = None,
        n_features: int | None = None,
        family: str | None = None,
        tune: str = "cv",
        lam: Any = None,
        covariates: Any = None,
        ties: str = "efron",
        cv: Any = 10,
        random_state: Any = 0,
        patience: int | None = PATIENCE,
    ) -> None:
        self.method = method
        self.n_features = n_features
        self.family = family
        self.tune = tune
        self.lam = lam
        self.covariates = covariates
        self.ties = ties
        self.cv = cv
        self.random_state = random_state
        self.patience = patience

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Screen, and tune the lasso on the genes that pass. `groups` is as in `Penalized`."""
        X, outcome, covariates, patients = self._learn_samples(X, y, groups, self.lam)
        factors = np.where(covariates, 0.0, 1.0)
        p = int(np.count_nonzero(factors))
        tuner = self._tuner(X, outcome, patients, Lasso(), p, self.lam, self.patience)

        def in_fold(train: Array) -> Problem:
            kept = self._screen(X[train], outcome.take(train), covariates)
            return Problem(X[:, kept], outcome, factors[kept]).fold(train)

        kept = self._screen(X, outcome, covariates)
        tuned = tuner.select(Problem(X[:, kept], outcome, factors[kept]), in_fold)
        self._keep_tuned(X, outcome, tuned.widened(kept, X.shape[1]))
        self._warn_if_at_end(tuner, tuned)
        return self

    def _screen(self, X: Array, outcome: Family, covariates: Array) -> Array:
        """The columns of the covariates, and of the d best genes."""
        d = default_size(len(X)) if self.n_features is None else self.n_features
        ranked = top_genes(X, outcome, self.method)[1]
        genes = ranked[~covariates[ranked]]
        return np.r_[np.flatnonzero(covariates), genes[: check_count("n_features", d)]]
