"""Iterated sure independence screening: screen, select, and screen again given the selection."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np

from hdteach.core.checks import Array, check_count
from hdteach.core.families import Family
from hdteach.selection.penalized import Penalized, widened
from hdteach.selection.screening import conditional_scores, default_size


class ISIS(Penalized):
    r"""Iterated screening with a penalised fit (:ref:`chapter 8 <ch-screening>`).

    It takes the :math:`2d/3` genes with the largest score tests and selects among them. It then
    refills the list to :math:`d` with the genes that add most to the selection, and repeats until
    a selection recurs or fills the list. A gene is judged by its score test :math:`U_j^2/I_j` for
    joining the model of those already selected.

    Parameters
    ----------
    family, penalty, gamma, covariates, ties, cv, random_state
        As in `Penalized`.
    tune : {"ebic", "bic", "cv", "cv1se"}
        The extended BIC counts all :math:`p` genes. Cross-validation here sees only genes that were
        screened with the held-out outcomes, so it tends to fill the list with false ones.
    n_features : int, optional
        :math:`d`. By default :math:`n / \log n` for a Gaussian outcome and a quarter of that
        otherwise; under the extended BIC it then doubles whenever the list fills, up to
        :math:`n / \log n`. A list that ends full raises a warning.
    max_rounds : int
        1 is plain sure independence screening, which takes all :math:`d` genes at once.

    Attributes
    ----------
    n_features_
        The final :math:`d`. The attributes of `Penalized` come from the last round.
    rounds_ : list
        For each round, the column numbers that were screened in, and those selected.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=200, p=2000, coef=[1, -1], random_state=0)
    >>> ISIS("cox").fit(data.X, data.y).get_support(indices=True)
    array([0, 1])
    """

    lam = None

    def __init__(
        self,
        family: str | None = None,
        penalty: str = "scad",
        tune: str = "ebic",
        n_features: int | None = None,
        max_rounds: int = 10,
        gamma: float | None = None,
        covariates: Any = None,
        ties: str = "efron",
        cv: Any = 10,
        random_state: Any = 0,
    ) -> None:
        self.family = family
        self.penalty = penalty
        self.tune = tune
        self.n_features = n_features
        self.max_rounds = max_rounds
        self.gamma = gamma
        self.covariates = covariates
        self.ties = ties
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The non-local priors paper's recipe: logistic, tuned by ten-fold cross-validation."""
        return cls("logistic", tune="cv").set_params(**settings)

    def fit(self, X: Any, y: Any) -> Self:
        """Alternate between screening and selection."""
        X, outcome, free = self._learn(X, y)
        p, d = int(np.sum(~free)), self._size(outcome)
        most = default_size(len(X)) if self.n_features is None and self.tune == "ebic" else d
        room = d if check_count("max_rounds", self.max_rounds) == 1 else max(2 * d // 3, 1)
        chosen = np.flatnonzero(free)
        self.rounds_: list[tuple[Array, Array]] = []
        for _ in range(self.max_rounds):
            scores = conditional_scores(X, outcome, chosen)
            outside = np.setdiff1d(np.arange(X.shape[1]), chosen)
            added = outside[np.argsort(-scores[outside], kind="stable")[:room]]
            listed = np.sort(np.r_[chosen, added])
            row = self._select(X[:, listed], outcome, free[listed], p)
            chosen = listed[(self.path_.coef[row] != 0) | free[listed]]
            recurs = any(np.array_equal(chosen, earlier) for _, earlier in self.rounds_)
            self.rounds_.append((listed, chosen))
            size = len(chosen) - free.sum()
            if size >= d and d < most and self.max_rounds > 1:
                d = min(2 * d, most)
            elif recurs or size >= d or len(listed) == X.shape[1]:
                break
            room = d - size
        if min(d, default_size(len(X))) <= size < p:
            message = f"ISIS filled its list with {size} genes, so it may have left real ones out."
            warnings.warn(f"{message} Raise n_features to see.", stacklevel=2)
        self.n_features_ = d
        self.path_ = replace(widened(self.path_, listed, X.shape[1]), genes=self._genes())
        self._keep_row(X, outcome, row)
        return self

    def _size(self, outcome: Family) -> int:
        if self.n_features is not None:
            return check_count("n_features", self.n_features)
        return max(default_size(len(outcome)) // (1 if outcome.name == "gaussian" else 4), 2)
