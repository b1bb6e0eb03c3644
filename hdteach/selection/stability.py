"""How often a method picks each gene. Neither tool here carries an error guarantee."""

from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, get_tags, indexable

from hdteach.core.checks import (
    Array,
    check_count,
    check_genes,
    check_outcome,
    check_paired,
    gene_names,
)
from hdteach.core.families import guess_family
from hdteach.core.folds import Splits, class_folds
from hdteach.core.frames import is_frame
from hdteach.core.groups import TakesGroups, check_groups, fit_with_groups
from hdteach.core.random import generator
from hdteach.core.selector import Selector


def selecting_steps(selector: Any) -> list[Any]:
    """The selector itself, or the steps of a pipeline that select."""
    steps = [step for _, step in selector.steps] if isinstance(selector, Pipeline) else [selector]
    selecting = [step for step in steps if hasattr(step, "get_support")]
    if not selecting:
        raise ValueError(f"selector={selector!r} does not select genes: it has no get_support.")
    return selecting


def support_of(model: Any, p: int) -> Array:
    """The mask of genes that survive a fitted selector, or every selector of a pipeline."""
    columns = np.arange(p)
    for step in selecting_steps(model):
        kept = step.get_support()
        if len(kept) != len(columns):
            raise ValueError(f"{step!r} selects among an earlier step's outputs, not genes.")
        columns = columns[kept]
    return np.isin(np.arange(p), columns)


def _fitted_support(model: Any, X: Any, y: Any, groups: Array | None) -> Array:
    return support_of(fit_with_groups(model, X, y, groups), np.shape(X)[1])


def selection_frequencies(
    selector: Any,
    X: Any,
    y: Any,
    n_repeats: int = 50,
    random_state: Any = 0,
    n_jobs: int = 1,
    groups: Any = None,
) -> pd.Series:
    """The share of reruns, each with a new ``random_state``, that select each gene.

    For `CRKnockoff` each rerun has its own split and knockoffs. This shows how much of an answer is
    luck; a list made by cutting it has no false discovery rate. The result does not depend on
    `n_jobs`. See :ref:`chapter 10 <ch-crknockoff>`.

    `selector` is an estimator or pipeline with ``get_support`` and a ``random_state``. It is fitted
    to X and y `n_repeats` times, and the result is a Series by gene. The patients are not
    resampled, so a selector that draws nothing, such as ``TFilter(20)``, gives only 0 and 1. For
    the luck of sampling, see `~hdteach.practice.list_stability`. `groups` gives each sample's
    patient, and is passed to every part of the selector that takes it.

    Examples
    --------
    >>> from hdteach import CRKnockoff, simulate
    >>> data = simulate.screening(model=5, n=600, p=200, random_state=0)
    >>> float(selection_frequencies(CRKnockoff(), data.X, data.y, n_repeats=3)["x4"])
    1.0
    """
    shape = check_genes(X).shape
    check_paired(X, y, shape)
    patients = check_groups(X, groups)
    selecting_steps(selector)  # refuse before the first fit
    names = [name for name in selector.get_params() if name.endswith("random_state")]
    if not names:
        raise ValueError(f"{selector!r} has no random_state, so every rerun would be the same.")
    seeds = generator(random_state).integers(2**32, size=check_count("n_repeats", n_repeats))
    models = (clone(selector).set_params(**dict.fromkeys(names, int(seed))) for seed in seeds)
    masks = Parallel(n_jobs)(delayed(_fitted_support)(model, X, y, patients) for model in models)
    return pd.Series(np.mean(masks, axis=0), gene_names(X, shape[1]), name="frequency")


class Consensus(TakesGroups, Selector):
    """Keep the genes that a selector picks in more than half of the training folds.

    This is the non-local priors paper's rule (:ref:`chapter 13 <ch-search>`). Every sample has a
    part in the result, so judging it needs another, outer cross-validation. y is any outcome that
    the selector takes. With ``fit(X, y, groups=patient_ids)`` the folds keep each patient whole,
    and the selector gets the groups too.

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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags = get_tags(self.selector).classifier_tags  # the classes that it takes
        return tags

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Run the selector on each training fold, and count."""
        selecting_steps(self.selector)  # refuse before the first fit
        values = self._learn_genes(X, y)
        patients = check_groups(X, groups)
        splits = self._folds(values, y, patients)

        # Rows are taken from the user's own objects, which carry names, ids and the classes' order.
        data = indexable(X if is_frame(X) else values, y, patients)
        masks = Parallel(self.n_jobs)(
            delayed(_fitted_support)(clone(self.selector), *_take_rows(data, train))
            for train, _ in splits
        )
        self.votes_ = np.sum(masks, axis=0)
        self.n_folds_ = len(splits)
        self.support_ = self.votes_ > self.n_folds_ / 2
        return self

    def _folds(self, X: Array, y: Any, patients: Array | None) -> Splits:
        family = guess_family(y)
        if family.task == "classifier":  # it is for the selector to limit the number of classes
            codes = pd.factorize(check_outcome(y), sort=True)[0]
            return class_folds(X, codes, self.cv, self.random_state, patients)
        return family.read(y).folds(X, self.cv, self.random_state, patients)

    def summary(self) -> pd.DataFrame:
        """The votes, and whether each gene was kept."""
        genes = self._genes()
        return pd.DataFrame({"votes": self.votes_, "selected": self.support_}, index=genes)


def _take_rows(data: list[Any], rows: Array) -> list[Any]:
    return [None if part is None else _safe_indexing(part, rows) for part in data]
