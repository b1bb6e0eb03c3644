"""How often a method picks each gene. Neither tool here carries an error guarantee."""

from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from hdteach.core.checks import Array, check_count, check_genes, check_paired, gene_names
from hdteach.core.families import guess_family
from hdteach.core.selector import FamilySelector


def support_of(model: Any, p: int) -> Array:
    """The mask of genes that survive a fitted selector, or every selector of a pipeline."""
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    columns = np.arange(p)
    for step in steps:
        if hasattr(step, "get_support"):
            if len(kept := step.get_support()) != len(columns):
                raise ValueError(f"{step!r} selects among an earlier step's outputs, not genes.")
            columns = columns[kept]
    if not any(hasattr(step, "get_support") for step in steps):
        raise ValueError(f"{model!r} does not select genes: it has no get_support.")
    return np.isin(np.arange(p), columns)


def _fitted_support(model: Any, X: Any, y: Any) -> Array:
    return support_of(model.fit(X, y), np.shape(X)[1])


def selection_frequencies(
    selector: Any, X: Any, y: Any, n_repeats: int = 50, random_state: Any = 0, n_jobs: int = 1
) -> pd.Series:
    """The share of reruns, each with a new ``random_state``, that select each gene.

    For `CRKnockoff` each rerun has its own split and knockoffs. This shows how much of an answer is
    luck; a list made by cutting it has no false discovery rate. The result does not depend on
    `n_jobs`. See :ref:`chapter 10 <ch-crknockoff>`.

    `selector` is an estimator or pipeline with ``get_support`` and a ``random_state``. It is fitted
    to X and y `n_repeats` times, and the result is a Series by gene. The patients are not
    resampled, so a selector that draws nothing, such as ``TFilter(20)``, gives only 0 and 1. For
    the luck of sampling, see `~hdteach.practice.list_stability`.

    Examples
    --------
    >>> from hdteach import CRKnockoff, simulate
    >>> data = simulate.screening(model=5, n=600, p=200, random_state=0)
    >>> float(selection_frequencies(CRKnockoff(), data.X, data.y, n_repeats=3)["x4"])
    1.0
    """
    shape = check_genes(X).shape
    check_paired(X, y, shape)
    names = [name for name in selector.get_params() if name.endswith("random_state")]
    if not names:
        raise ValueError(f"{selector!r} has no random_state, so every rerun would be the same.")
    seeds = np.random.default_rng(random_state).integers(
        2**32, size=check_count("n_repeats", n_repeats)
    )
    models = (clone(selector).set_params(**dict.fromkeys(names, int(seed))) for seed in seeds)
    masks = Parallel(n_jobs)(delayed(_fitted_support)(model, X, y) for model in models)
    return pd.Series(np.mean(masks, axis=0), gene_names(X, shape[1]), name="frequency")


class Consensus(FamilySelector):
    """Keep the genes that a selector picks in more than half of the training folds.

    This is the non-local priors paper's rule (:ref:`chapter 13 <ch-search>`). Every sample has a
    part in the result, so judging it needs another, outer cross-validation.

    Parameters
    ----------
    selector : estimator or pipeline
        It, or one of its steps, must have ``get_support``.
    cv, random_state
        As in `RidgeCox`.
    n_jobs : int
        The number of folds fitted at once.

    Attributes
    ----------
    votes_, n_folds_
        The number of folds that picked each gene, and the number of folds.

    Examples
    --------
    >>> from hdteach import TFilter, simulate
    >>> data = simulate.classes(n=60, p=100, n_active=1, shift=3, random_state=0)
    >>> Consensus(TFilter(1)).fit(data.X, data.y).get_support(indices=True)
    array([0])
    """

    def __init__(self, selector: Any, cv: Any = 10, random_state: Any = 0, n_jobs: int = 1) -> None:
        self.selector = selector
        self.cv = cv
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Run the selector on each training fold, and count."""
        values = self._learn_genes(X, y)
        X, y = (X if isinstance(X, pd.DataFrame) else values), _rows_of(y)
        splits = guess_family(y).read(y).folds(values, self.cv, self.random_state)
        parts = ([_safe_indexing(part, train) for part in (X, y)] for train, _ in splits)
        run = delayed(_fitted_support)
        masks = Parallel(self.n_jobs)(run(clone(self.selector), *part) for part in parts)
        self.votes_, self.n_folds_ = np.sum(masks, axis=0), len(splits)
        self.support_ = self.votes_ > self.n_folds_ / 2
        return self

    def summary(self) -> pd.DataFrame:
        """The votes, and whether each gene was kept."""
        genes = self._genes()
        return pd.DataFrame({"votes": self.votes_, "selected": self.support_}, index=genes)


def _rows_of(y: Any) -> Any:
    return y if isinstance(y, pd.Series | pd.DataFrame) else np.asarray(y)
