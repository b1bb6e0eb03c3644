"""Iterated sure independence screening: screen, select, and screen again given the selection."""

from typing import Any, Self

import numpy as np

from hdteach.core.checks import Array, check_count, warn
from hdteach.core.families import Family
from hdteach.selection.penalties import make_penalty
from hdteach.selection.problem import Problem
from hdteach.selection.screening import conditional_scores, default_size
from hdteach.selection.tuned import TunedModel
from hdteach.selection.tuning import Tuned, Tuner


class ISIS(TunedModel):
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
        The final :math:`d`. It also has the attributes of `Penalized`, from the last round.
    rounds_ : list
        For each round, the column numbers that were screened in, and those selected.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=200, p=2000, coef=[1, -1], random_state=0)
    >>> ISIS("cox").fit(data.X, data.y).get_support(indices=True)
    array([0, 1])
    """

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

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Alternate between screening and selection. `groups` is as in `Penalized`."""
        check_count("max_rounds", self.max_rounds)
        penalty = make_penalty(self.penalty, self.gamma)
        X, outcome, covariates, patients = self._learn_samples(X, y, groups)
        p = int(np.count_nonzero(~covariates))
        tuner = self._tuner(X, outcome, patients, penalty, p)
        tuned = self._iterate(X, outcome, covariates, tuner)
        self._keep_tuned(X, outcome, tuned)
        size = np.count_nonzero(self.support_ & ~covariates)
        if min(self.n_features_, default_size(len(X))) <= size < p:
            warn(
                f"ISIS filled its list with {size} genes, so it may have left real ones out. "
                "Raise n_features to see."
            )
        return self

    def _iterate(self, X: Array, outcome: Family, covariates: Array, tuner: Tuner) -> Tuned:
        """The penalised fit of the last round."""
        d, largest_d = self._list_sizes(outcome)
        room = d if self.max_rounds == 1 else max(2 * d // 3, 1)
        M = np.flatnonzero(covariates)
        self.rounds_: list[tuple[Array, Array]] = []
        for _ in range(self.max_rounds):
            # Screen: list M, and the genes that add most to it.
            listed = np.union1d(M, best_additions(X, outcome, M, room))
            # Select: M becomes the genes that the penalised fit keeps.
            tuned = select_among(X, outcome, listed, covariates, tuner)
            M = np.flatnonzero(covariates | (tuned.coef != 0))

            seen_before = any(np.array_equal(M, earlier) for _, earlier in self.rounds_)
            self.rounds_.append((listed, M))
            size = int(np.count_nonzero(~covariates[M]))
            if size >= d and d < largest_d:
                d = min(2 * d, largest_d)
            elif seen_before or size >= d or len(listed) == X.shape[1]:
                break
            room = d - size
        self.n_features_ = d
        return tuned

    def _list_sizes(self, outcome: Family) -> tuple[int, int]:
        """The first d, and the largest to which it may grow."""
        if self.n_features is not None:
            d = check_count("n_features", self.n_features)
            return d, d
        customary = default_size(len(outcome))
        d = max(customary if outcome.unknown_variance else customary // 4, 2)
        may_grow = self.tune == "ebic" and self.max_rounds > 1
        return d, customary if may_grow else d


def best_additions(X: Array, outcome: Family, M: Array, count: int) -> Array:
    """The `count` genes outside M with the largest score tests for joining it."""
    scores = conditional_scores(X, outcome, M)
    outside = np.delete(np.arange(X.shape[1]), M)
    return outside[np.argsort(-scores[outside], kind="stable")[:count]]


def select_among(
    X: Array, outcome: Family, listed: Array, covariates: Array, tuner: Tuner
) -> Tuned:
    """The tuned fit to the listed columns, with a zero coefficient for each of the others."""
    factors = np.where(covariates[listed], 0.0, 1.0)
    return tuner.select(Problem(X[:, listed], outcome, factors)).widened(listed, X.shape[1])
