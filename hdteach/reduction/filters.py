"""Filters that keep the genes which score best, one gene at a time (chapter 1)."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.classify.gaussian import class_means
from hdteach.core.checks import (
    Array,
    check_choice,
    check_count,
    check_range,
    share_of,
    with_contrast,
)
from hdteach.core.estimator import at_most
from hdteach.core.folds import class_folds, row_order
from hdteach.core.groups import TakesGroups, check_groups, one_per_patient
from hdteach.core.linalg import centre, spread
from hdteach.core.random import own_stream
from hdteach.core.selector import Selector
from hdteach.core.tuning import best_row, tune
from hdteach.reduction.gene_tests import (
    check_replicated,
    check_two_classes,
    moderated,
    p_values,
    welch,
)

STATISTICS = {"welch": welch, "moderated": moderated}
SIZES = [2, 4, 10, 20, 50, 100, 200, 500]  # the numbers of genes that tuning tries


def rank_genes(t: Array, balanced: bool) -> Array:
    """Gene numbers, best first. Row k of t compares class k with the other samples."""
    if not balanced:
        strength = np.abs(t).max(axis=0)
        return np.argsort(-strength, kind="stable")
    # Each class ranks the genes, and its highest gene gets place 0. For two classes t[0] = -t[1],
    # so the two rankings start from the two ends of one sorted list.
    place = np.argsort(np.argsort(-t, axis=1, kind="stable"), axis=1)
    best_place = place.min(axis=0)
    t_at_best_place = np.where(place == best_place, t, -np.inf).max(axis=0)
    # Sort by the best place, and break ties by the larger t. lexsort takes its main key last.
    return np.lexsort([-t_at_best_place, best_place])


class TFilter(TakesGroups, Selector):
    r"""Keep the genes with the most extreme t (:ref:`chapter 1 <ch-high-dimensions>`).

    It learns from the labels, so in cross-validation it belongs inside the pipeline. With more
    than two classes, each is compared with the rest. A constant gene is never kept.

    Parameters
    ----------
    n_features : int or None
        The number :math:`m` to keep. None tunes it, by the cross-validated error of the rule that
        picks the nearest class mean in standardised units.
    statistic : {"welch", "moderated"}
        See `welch_t` and `moderated_t`.
    balanced : bool
        True keeps the :math:`m/2` largest and the :math:`m/2` smallest :math:`t_j`; if :math:`m`
        is odd, the stronger end gets one more. False keeps the :math:`m` largest :math:`|t_j|`.
    cv, random_state
        The folds used for tuning.

    Attributes
    ----------
    n_features_, tuning_
        The number of genes kept, and if it was tuned, the held-out error of each number.
    classes_, levels_ : arrays
        The sorted labels, and the labels in a Categorical's order if y is one.
    t_ : array
        One statistic per gene, positive where the second of ``levels_`` is higher. With more than
        two classes, one row per level.

    Examples
    --------
    >>> X = [[0, 5, 9], [1, 7, 8], [8, 6, 1], [9, 5, 0]]
    >>> TFilter(2).fit(X, [0, 0, 1, 1]).get_support()
    array([ True, False,  True])
    """

    def __init__(
        self,
        n_features: int | None = 20,
        statistic: str = "welch",
        balanced: bool = True,
        cv: Any = 10,
        random_state: Any = 0,
    ) -> None:
        self.n_features = n_features
        self.statistic = statistic
        self.balanced = balanced
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Score and rank the genes. `groups` holds each sample's patient, for tuning."""
        check_choice("statistic", self.statistic, STATISTICS)
        values = self._learn_genes(X, y)
        groups = check_groups(X, groups)
        self.levels_, codes = check_replicated(y)
        self.classes_ = np.sort(self.levels_)
        m = self._tune(values, codes, groups) if self.n_features is None else self.n_features
        t, best = self._best(values, codes, check_count("n_features", m))
        self.n_features_ = (
            len(best) if self.n_features is None else at_most("n_features", m, len(best))
        )
        self.t_ = t[1] if len(t) == 2 else t
        self.support_ = np.zeros(self.n_features_in_, dtype=bool)
        self.support_[best] = True
        return self

    def summary(self) -> pd.DataFrame:
        """The t statistics, and whether each gene was kept."""
        genes = self._genes()
        columns = ["t"] if self.t_.ndim == 1 else [f"t_{k}" for k in self.levels_]
        table = pd.DataFrame(self.t_.T, index=genes, columns=columns)
        return with_contrast(table.assign(selected=self.support_), self.levels_)

    def _best(self, X: Array, codes: Array, m: int) -> tuple[Array, Array]:
        """The statistics, and up to m genes, best first."""
        K = codes.max() + 1
        statistic = STATISTICS[self.statistic]
        t = np.array([statistic(X, codes == k)["t"] for k in ([1] if K == 2 else range(K))])
        t = np.vstack([-t, t]) if K == 2 else t
        eligible = np.count_nonzero(t, axis=0) > 0
        eligible[~eligible] = np.ptp(X[:, ~eligible], axis=0) > 0  # t = 0 need not mean constant
        if m < eligible.sum():  # only a class's first m can be taken, so sort no others
            size = np.where(eligible, t if self.balanced else np.abs(t), -np.inf)
            eligible &= np.any(size >= np.partition(size, -m)[:, [-m]], axis=0)
        genes = np.flatnonzero(eligible)
        return t, genes[rank_genes(t[:, genes], self.balanced)[:m]]

    def _tune(self, X: Array, codes: Array, groups: Array | None) -> int:
        grid = [m for m in SIZES if m <= X.shape[1]] or [1]

        def errors(train: Array, test: Array) -> list[int]:
            genes = self._best(X[train], codes[train], grid[-1])[1]
            Xc, mean = centre(X[np.ix_(train, genes)])
            gaps = X[np.ix_(test, genes)][:, None] - mean - class_means(Xc, codes[train])
            squares = (gaps / spread(Xc)) ** 2  # test samples by classes by genes
            return [np.sum(squares[..., :m].sum(-1).argmin(1) != codes[test]) for m in grid]

        # With four of a class, every training fold has the two that a t statistic needs.
        if np.bincount(codes).min() < 4:
            raise ValueError("Tuning n_features needs at least 4 samples of each class.")
        splits = class_folds(X, codes, self.cv, self.random_state, groups)
        self.tuning_ = tune(pd.Index(grid, name="n_features"), errors, splits)
        return grid[best_row(self.tuning_)]


class FDRFilter(TakesGroups, Selector):
    """Keep the genes that `benjamini_hochberg` rejects (:ref:`chapter 1 <ch-high-dimensions>`).

    It compares two classes, so in cross-validation it belongs inside the pipeline.

    Parameters
    ----------
    fdr : float
        The target false discovery rate. A gene is kept if its adjusted p-value is at most this.
    statistic : {"welch", "moderated"}
        See `welch_t` and `moderated_t`. The moderated t has more power in a very small study, but
        it pools the variances, and so keeps many false genes if the smaller class is the noisier.
    min_features : int
        If fewer genes are rejected, the best this many are kept, so that the next step of a
        pipeline has something to work on. They carry no guarantee; 0 keeps rejections only.
    random_state
        The tests need independent samples, so given ``groups``, they use one sample of each
        patient, drawn at random.

    Attributes
    ----------
    classes_, levels_ : arrays
        As in `TFilter`.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.classes(n=60, p=100, n_active=2, shift=3, random_state=0)
    >>> FDRFilter(fdr=0.001).fit(data.X, data.y).get_support(indices=True)
    array([0, 1])
    """

    def __init__(
        self,
        fdr: float = 0.05,
        statistic: str = "welch",
        min_features: int = 0,
        random_state: Any = 0,
    ) -> None:
        self.fdr = fdr
        self.statistic = statistic
        self.min_features = min_features
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Test every gene. `groups` holds each sample's patient."""
        check_choice("statistic", self.statistic, STATISTICS)
        values = self._learn_genes(X, y)
        groups = check_groups(X, groups)
        self.levels_, codes = check_two_classes(y)
        self.classes_ = np.sort(self.levels_)
        rng = own_stream(self.random_state)
        if groups is not None:
            rows = one_per_patient(row_order(values, after=[codes]), groups, rng)
            values, codes = values[rows], codes[rows]
            if np.bincount(codes, minlength=2).min() < 2:
                raise ValueError(
                    "A t statistic needs two patients per class, and groups has fewer."
                )
        self._table = table = p_values(STATISTICS[self.statistic](values, codes == 1))
        best = table["p"].rank(method="first") <= check_count("min_features", self.min_features, 0)
        rejected = table["p_bh"] <= check_range("fdr", self.fdr, 0, 1, "()")
        self.support_ = (rejected | (best & (table["t"] != 0))).to_numpy()
        return self

    def summary(self) -> pd.DataFrame:
        """The tests, and whether each gene was kept."""
        genes = self._genes()
        table = self._table.set_axis(genes).assign(selected=self.support_)
        return with_contrast(table, self.levels_)


class IQRFilter(Selector):
    """Keep the genes with the largest interquartile range (:ref:`chapter 1 <ch-high-dimensions>`).

    It never looks at the outcome. A constant gene is never kept.

    Parameters
    ----------
    fraction : float
        The share of genes to keep, rounded up.
    min_iqr : float
        Also drop any gene whose interquartile range is below this.

    Attributes
    ----------
    iqr_ : array
        Each gene's 75th percentile minus its 25th, over all the samples.

    Examples
    --------
    >>> IQRFilter(0.5).fit([[0, 0], [1, 5], [2, 10]]).get_support()
    array([False,  True])
    """

    _needs_y = False

    def __init__(self, fraction: float = 0.5, min_iqr: float = 0.0) -> None:
        self.fraction = fraction
        self.min_iqr = min_iqr

    def fit(self, X: Any, y: Any = None) -> Self:
        """Measure each gene's spread. y is ignored."""
        fraction = check_range("fraction", self.fraction, 0, 1, "(]")
        min_iqr = check_range("min_iqr", self.min_iqr, 0, np.inf)
        X = self._learn_genes(X)
        q1, q3 = np.quantile(X, [0.25, 0.75], axis=0)
        self.iqr_ = q3 - q1
        varies = np.any(X != X[0], axis=0)
        eligible = np.flatnonzero(varies & (self.iqr_ >= min_iqr))
        if eligible.size == 0:
            raise ValueError(f"No gene varies with an interquartile range of {min_iqr} or more.")
        m = share_of(X.shape[1], fraction)
        widest_first = eligible[np.argsort(-self.iqr_[eligible], kind="stable")]
        self.support_ = np.zeros(X.shape[1], dtype=bool)
        self.support_[widest_first[:m]] = True
        return self

    def summary(self) -> pd.DataFrame:
        """The interquartile ranges, and whether each gene was kept."""
        genes = self._genes()
        return pd.DataFrame({"iqr": self.iqr_, "selected": self.support_}, index=genes)
