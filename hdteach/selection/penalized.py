"""Penalised regression that tunes itself, with or without a screen in front."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_choice, check_count, listing
from hdteach.core.families import Family
from hdteach.selection.model import SparseModel
from hdteach.selection.path import EXACT, Path, Problem, check_lambdas
from hdteach.selection.penalties import make_penalty
from hdteach.selection.screening import conditional_scores, default_size, top_genes
from hdteach.selection.tuning import choose, cross_validate, extended_bic

IN_FOLDS = 1e-4  # a fit that only ranks the lambdas need not be solved to nine digits


class Penalized(SparseModel):
    r"""Lasso, SCAD or MCP regression, with its penalty tuned (:ref:`chapter 7 <ch-penalties>`).

    See `penalized_path` for the objective. It predicts like a regressor, a classifier or `CoxPH`,
    according to the family, and ``transform`` keeps the selected columns.

    Parameters
    ----------
    family, penalty, gamma, ties
        As in `penalized_path`. Name the family if scikit-learn should stratify its own folds.
    tune : {"cv", "cv1se", "ebic", "bic"}
        The least cross-validated deviance; the largest penalty within a standard error of that; or
        the least :math:`-2\ell + k \log n + 2 \log\binom{p}{k}`, without the last term for "bic".
        Cross-validation aims at prediction and keeps many false genes; the extended BIC aims at
        the right genes. The last two consider models of up to :math:`n / \log n` genes.
    lam : float, list or None
        A fixed :math:`\lambda`, or a grid to tune over.
    covariates : list, optional
        Columns of X, by name or for an array by number, that always enter and are not penalised.
    cv, random_state
        As in `RidgeCox`.

    Attributes
    ----------
    coef_, intercept_, lambda_, family_
        The chosen fit. Its coefficients are penalised, and on the genes' own scale.
    path_ : Path
        The fits at every :math:`\lambda`.
    tuning_ : DataFrame
        By :math:`\lambda`: the ``criterion``, its ``se`` for cross-validation, and ``n_genes``.
        Under a BIC, ``bounded`` is False where the genes separate the outcomes, and choosing such a
        set raises a warning.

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

    def fit(self, X: Any, y: Any) -> Self:
        """Follow the path, and keep the point that the tuning rule prefers."""
        X, outcome, free = self._learn(X, y)
        row = self._select(X, outcome, free, int(np.sum(~free)))
        ended = self.path_.stopped or len(self.tuning_) < len(self.path_.lambdas)
        if ended and not self.tuning_["n_genes"].any():  # so the empty model had no rival
            best = self._genes()[conditional_scores(X, outcome, np.flatnonzero(free)).argmax()]
            raise ValueError(
                f"The fit diverges as soon as a gene enters: {best} predicts the outcome almost "
                'perfectly. Check that it is not derived from y, or use penalty="lasso".'
            )
        self._keep_row(X, outcome, row)
        capped = "more than" in self.path_.stopped and row == len(self.tuning_) - 1
        if capped or (np.isscalar(self.lam) and self.lambda_ != self.lam):
            message = f"The path ended at the fit that was kept, because {self.path_.stopped}."
            warnings.warn(message, stacklevel=2)
        return self

    def _keep_row(self, X: Array, outcome: Family, row: int) -> None:
        self._keep(X, outcome, self.path_.coef[row], self.path_.intercept[row])
        if "bounded" in self.tuning_ and not self.tuning_["bounded"].iloc[row]:
            warnings.warn(
                f"The outcomes are separated by {listing(self._genes()[self.support_])}, so only "
                "the penalty keeps the coefficients finite. With few samples, null genes can do "
                "this. Trust neither the coefficients' sizes nor the predicted probabilities.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _select(self, X: Array, outcome: Family, free: Array, p: int) -> int:
        """Set the path and its tuning table, and return the chosen row."""
        check_choice("tune", self.tune, ["cv", "cv1se", "ebic", "bic"])
        by_bic = self.tune.endswith("bic") and not np.isscalar(self.lam)
        given = None if self.lam is None else check_lambdas(self.lam)
        path = self._path(X, outcome, free, given, EXACT, default_size(len(X)) if by_bic else None)

        def refit(train: Array) -> Path:
            return self._path(X[train], outcome.take(train), free, path.lambdas, IN_FOLDS, None)

        if by_bic:
            table = extended_bic(path, X, outcome, free, p, gamma=self.tune == "ebic")
        elif len(path.lambdas) > 1:
            table = cross_validate(refit, X, outcome, outcome.folds(X, self.cv, self.random_state))
        else:
            table = pd.DataFrame({"criterion": path.deviance / len(X), "se": 0.0})
        row, reached = choose(table, self.tune), slice(len(table))
        table["n_genes"] = np.count_nonzero(path.coef[reached, ~free], axis=1)
        self.tuning_ = table.set_index(pd.Index(path.lambdas[reached], name="lambda"))
        self.path_, self.lambda_ = path, float(path.lambdas[row])
        if X.shape[1] == self.n_features_in_:
            self.path_ = replace(path, genes=self._genes())
        return row

    def _path(
        self, X: Array, outcome: Family, free: Array, lambdas: Any, tol: float, most: int | None
    ) -> Path:
        problem, penalty = Problem(X, outcome, free), make_penalty(self.penalty, self.gamma)
        return problem.path(
            penalty, problem.grid(penalty) if lambdas is None else lambdas, tol, most
        )


class ScreenedLasso(Penalized):
    """A screen followed by the lasso (:ref:`chapter 8 <ch-screening>`).

    The screen is redone in every tuning fold. ``make_pipeline(Screen(), Penalized())`` is the
    source paper's version: its folds all see genes chosen with their own outcomes, so it tunes the
    penalty too low.

    Parameters
    ----------
    method, n_features
        As in `Screen`.
    family, tune, lam, covariates, ties, cv, random_state
        As in `Penalized`, whose attributes it has.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=100, p=500, coef=[1.5], random_state=0)
    >>> bool(ScreenedLasso("fast", 20).fit(data.X, data.y).get_support()[0])
    True
    """

    penalty, gamma = "lasso", None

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

    def _path(
        self, X: Array, outcome: Family, free: Array, lambdas: Any, tol: float, most: int | None
    ) -> Path:
        d = default_size(len(X)) if self.n_features is None else self.n_features
        ranked = top_genes(X, outcome, self.method)[1]
        kept = np.r_[np.flatnonzero(free), ranked[~free[ranked]][: check_count("n_features", d)]]
        path = super()._path(X[:, kept], outcome, free[kept], lambdas, tol, most)
        return widened(path, kept, X.shape[1])


def widened(path: Path, columns: Array, p: int) -> Path:
    """A path over some of the columns, as a path over all p."""
    coef = np.zeros((len(path.lambdas), p))
    coef[:, columns] = path.coef
    return replace(path, coef=coef)
