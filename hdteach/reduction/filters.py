"""Filters that keep the genes which score best, one gene at a time (chapter 1)."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.classify.discriminant import class_means
from hdteach.core.checks import Array, check_choice, check_count, check_range, share_of
from hdteach.core.estimator import at_most
from hdteach.core.folds import class_folds
from hdteach.core.linalg import centre, spread
from hdteach.core.selector import Selector
from hdteach.core.tuning import best_row, tune
from hdteach.reduction.gene_tests import check_replicated, moderated, moderated_t, welch, welch_t

STATISTICS = {"welch": welch, "moderated": moderated}


def rank_genes(t: Array, balanced: bool) -> Array:
    """Gene numbers, best first. Row k of t compares class k with the other samples."""
    if not balanced:
        return np.argsort(-np.abs(t).max(axis=0), kind="stable")
    # The classes take turns to name their highest gene. For two classes t[0] = -t[1], so this
    # takes genes from the two ends of one sorted list. Within a turn, the larger t goes first.
    turns = np.argsort(-t, axis=1, kind="stable")
    first = np.argsort(-np.take_along_axis(t, turns, axis=1), axis=0, kind="stable")
    return pd.unique(np.take_along_axis(turns, first, axis=0).T.ravel())


class TFilter(Selector):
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
    n_features_, classes_
        The number of genes kept, and the sorted labels.
    t_ : array
        One statistic per gene, positive where the second class is higher. With more than two
        classes, one row per class.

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
        cv: int = 10,
        random_state: Any = 0,
    ) -> None:
        self.n_features = n_features
        self.statistic = statistic
        self.balanced = balanced
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Score and rank the genes."""
        check_choice("statistic", self.statistic, STATISTICS)
        X = self._learn_genes(X, y)
        self.classes_, codes = check_replicated(y)
        m = self._tune(X, codes) if self.n_features is None else self.n_features
        t, best = self._best(X, codes, check_count("n_features", m))
        self.n_features_ = (
            len(best) if self.n_features is None else at_most("n_features", m, len(best))
        )
        self.t_ = t[1] if len(t) == 2 else t
        self.support_ = np.zeros(X.shape[1], dtype=bool)
        self.support_[best] = True
        return self

    def summary(self) -> pd.DataFrame:
        """The t statistics, and whether each gene was kept."""
        genes = self._genes()
        columns = ["t"] if self.t_.ndim == 1 else [f"t_{k}" for k in self.classes_]
        return pd.DataFrame(self.t_.T, index=genes, columns=columns).assign(selected=self.support_)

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

    def _tune(self, X: Array, codes: Array) -> int:
        grid = [m for m in (2, 4, 10, 20, 50, 100, 200, 500) if m <= X.shape[1]] or [1]

        def errors(train: Array, test: Array) -> list[int]:
            genes = self._best(X[train], codes[train], grid[-1])[1]
            Xc, mean = centre(X[np.ix_(train, genes)])
            gaps = X[np.ix_(test, genes)][:, None] - mean - class_means(Xc, codes[train])
            squares = (gaps / spread(Xc)) ** 2  # test samples by classes by genes
            return [np.sum(squares[..., :m].sum(-1).argmin(1) != codes[test]) for m in grid]

        # With four of a class, every training fold has the two that a t statistic needs.
        if np.bincount(codes).min() < 4:
            raise ValueError("Tuning n_features needs at least 4 samples of each class.")
        splits = class_folds(X, codes, self.cv, self.random_state)
        self.tuning_ = tune(pd.Index(grid, name="n_features"), errors, splits)
        return grid[best_row(self.tuning_)]


class FDRFilter(Selector):
    """Keep the genes that `benjamini_hochberg` rejects (:ref:`chapter 1 <ch-high-dimensions>`).

    It compares two classes, so in cross-validation it belongs inside the pipeline.

    Parameters
    ----------
    fdr : float
        The target false discovery rate. A gene is kept if its adjusted p-value is at most this.
    statistic : {"moderated", "welch"}
        See `moderated_t` and `welch_t`.
    min_features : int
        If fewer genes are rejected, the best this many are kept, so that the next step of a
        pipeline has something to work on. They carry no guarantee; 0 keeps rejections only.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.classes(n=60, p=100, n_active=2, shift=3, random_state=0)
    >>> FDRFilter(fdr=0.001).fit(data.X, data.y).get_support(indices=True)
    array([0, 1])
    """

    def __init__(
        self, fdr: float = 0.05, statistic: str = "moderated", min_features: int = 0
    ) -> None:
        self.fdr = fdr
        self.statistic = statistic
        self.min_features = min_features

    def fit(self, X: Any, y: Any) -> Self:
        """Test every gene."""
        check_choice("statistic", self.statistic, STATISTICS)
        test = moderated_t if self.statistic == "moderated" else welch_t
        self._table = table = test(self._learn_genes(X, y), y)
        best = table["p"].rank(method="first") <= check_count("min_features", self.min_features, 0)
        rejected = table["p_bh"] <= check_range("fdr", self.fdr, 0, 1, "()")
        self.support_ = (rejected | (best & (table["t"] != 0))).to_numpy()
        return self

    def summary(self) -> pd.DataFrame:
        """The tests, and whether each gene was kept."""
        genes = self._genes()
        return self._table.set_axis(genes).assign(selected=self.support_)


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
        eligible = np.flatnonzero((self.iqr_ >= min_iqr) & (X != X[0]).any(axis=0))
        if not eligible.size:
            raise ValueError(f"No gene varies with an interquartile range of {min_iqr} or more.")
        m = share_of(X.shape[1], fraction)
        self.support_ = np.zeros(X.shape[1], dtype=bool)
        self.support_[eligible[np.argsort(-self.iqr_[eligible], kind="stable")[:m]]] = True
        return self

    def summary(self) -> pd.DataFrame:
        """The interquartile ranges, and whether each gene was kept."""
        genes = self._genes()
        return pd.DataFrame({"iqr": self.iqr_, "selected": self.support_}, index=genes)
