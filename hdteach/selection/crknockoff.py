"""CR-Knockoff: screen on some patients, and run the knockoff filter on the others (chapter 10)."""

import math
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_count, check_range
from hdteach.core.families import Family, check_family
from hdteach.core.folds import row_order
from hdteach.core.linalg import centre, spread
from hdteach.core.random import own_stream
from hdteach.core.selector import FamilySelector
from hdteach.selection.knockoffs import Sampler, contrast, e_bh, e_values, knockoff_threshold
from hdteach.selection.screening import default_size, top_genes

DUPLICATE = 0.999  # genes at least this correlated are one hypothesis
TWINS = 0.05  # with s below this, a gene and its knockoff are hard to tell apart


def distinct_genes(X: Array, ranked: Array, d: int) -> Array:
    """The best d genes, passing over any that duplicates a better one."""
    Z = _unit_columns(X)
    kept: list[int] = []
    for j in ranked:
        if len(kept) == d:
            break
        if np.abs(Z[:, j] @ Z[:, kept]).max(initial=0) < DUPLICATE:
            kept.append(j)
    if not kept:
        raise ValueError("Every gene is constant in the screening samples.")
    return np.array(kept)


def duplicates_of(X: Array, kept: Array) -> Array:
    """For each gene, the position in `kept` of the gene that it is or duplicates, or else -1."""
    Z = _unit_columns(X)
    closeness = np.abs(Z[:, kept].T @ Z)
    group = np.where(closeness.max(axis=0) >= DUPLICATE, closeness.argmax(axis=0), -1)
    group[kept] = np.arange(len(kept))
    return group


def _unit_columns(X: Array) -> Array:
    Z = centre(X)[0]
    Z /= spread(Z) * np.sqrt(len(Z))
    return Z


class CRKnockoff(FamilySelector):
    r"""Gene selection that controls the false discovery rate (:ref:`chapter 10 <ch-crknockoff>`).

    A random part of the patients screens the genes down to :math:`d`. The knockoff+ filter then
    tests those on the other patients. The outcome may be censored, binary or continuous. Print
    ``summary()`` to see what the result does and does not claim. With one draw, it selects the
    genes with :math:`W_j \ge T`, from `knockoff_statistics` and `knockoff_threshold`.

    Parameters
    ----------
    fdr : float
        The target. The answer is empty, or has at least :math:`\lceil 1/\text{fdr} \rceil` genes.
    screen_size : float or int
        The share, or the number, of patients that screen. 0 tests every gene on every patient, and
        so does a matrix that already has at most :math:`d` genes.
    n_features : int, optional
        :math:`d`. By default :math:`n_1 / \log n_1` for :math:`n_1` screening patients, and at most
        what the other :math:`n_2` allow, which is :math:`(n_2 - 1)/2`.
    screen : str, optional
        A method of `screening_scores`.
    s, construction
        As in `make_knockoffs`.
    statistic : str
        As in `knockoff_statistics`. A marginal statistic loses control when the genes drive the
        censoring, which is why the default is the family's lasso. Its :math:`W_j` is multiplied by
        :math:`\min(1, s_j / 0.05)`, so that one nearly collinear pair cannot block the rest.
    plus : bool
        False is the plain knockoff threshold, which does not control the false discovery rate.
    n_draws : int
        More than 1 averages e-values over that many sets of knockoffs, each filtered at half the
        target, on one split. This keeps the guarantee and steadies the answer, but can cost power.
    random_state
        The split and the knockoffs. Fix it before you look; trying several voids the guarantee.

    Attributes
    ----------
    screened_ : array
        The column numbers of the tested genes. Duplicates, with correlation 0.999 or more in size,
        are tested once and selected together.
    W_, s_ : arrays
        For the tested genes; ``W_`` is the mean over draws.
    threshold_ : float
        Only with one draw. It is infinite when nothing is selected.
    e_values_ : array
        Only with several draws: the tested genes' mean e-values.
    screening_rows_, testing_rows_ : arrays
        The row numbers of the two parts.
    family_ : str
        "cox", "logistic" or "gaussian", as found from y.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.screening(model=5, p=1000, random_state=0)
    >>> bool(CRKnockoff(fdr=0.2).fit(data.X, data.y).get_support()[:10].all())
    True
    """

    def __init__(
        self,
        fdr: float = 0.2,
        screen_size: float = 1 / 3,
        n_features: int | None = None,
        screen: str | None = None,
        s: str = "entropy",
        construction: str = "fixed",
        statistic: str = "lasso",
        plus: bool = True,
        n_draws: int = 1,
        random_state: Any = 0,
    ) -> None:
        self.fdr = fdr
        self.screen_size = screen_size
        self.n_features = n_features
        self.screen = screen
        self.s = s
        self.construction = construction
        self.statistic = statistic
        self.plus = plus
        self.n_draws = n_draws
        self.random_state = random_state

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The source paper's recipe: correlation ranks to screen and to test, and SDP knockoffs."""
        return cls(screen="cr", s="sdp", statistic="cr").set_params(**settings)

    def fit(self, X: Any, y: Any) -> Self:
        """Split, screen and test."""
        fdr = check_range("fdr", self.fdr, 0, 1, "()")
        X, outcome = self._learn_genes(X, y), check_family(y, None)
        rng = own_stream(self.random_state)
        first, second, d = self._split(X, outcome, rng)
        rows = first if len(first) else second
        self._scores, ranked = top_genes(X[rows], outcome.take(rows), self.screen)
        ranked = ranked if len(first) else np.sort(ranked)  # unscreened: y must not pick the copy
        self.screened_ = distinct_genes(X[rows], ranked, d)
        self._group = duplicates_of(X, self.screened_)  # only for reporting

        sampler = Sampler(X[np.ix_(second, self.screened_)], self.s, self.construction)
        tested, draws = outcome.take(second), range(check_count("n_draws", self.n_draws))
        W = [contrast(sampler.X, sampler.draw(rng), tested, self.statistic, rng) for _ in draws]
        if self.statistic == "lasso":
            # Between near twins the lasso tosses a coin, and one large negative W can block every
            # discovery. Such a W is shrunk; s does not change when a pair is swapped.
            W = [w * np.minimum(sampler.s / TWINS, 1) for w in W]
        self.W_, self.s_ = np.mean(W, axis=0), sampler.s
        if self.n_draws == 1:
            self.threshold_ = knockoff_threshold(self.W_, fdr, self.plus)
            self._chosen = self.W_ >= self.threshold_
        else:
            self.e_values_ = np.mean([e_values(w, fdr / 2) for w in W], axis=0)
            self._chosen = e_bh(self.e_values_, fdr)
        self.support_ = (self._group >= 0) & self._chosen[self._group]
        self.screening_rows_, self.testing_rows_, self.family_ = first, second, outcome.name
        return self

    def _split(self, X: Array, outcome: Family, rng: Any) -> tuple[Array, Array, int]:
        """The screening rows, the testing rows, and the number of genes to test."""
        n, p = X.shape
        size = check_range("screen_size", self.screen_size, 0, n, "[)")
        n1 = round(size * n if size < 1 else size)
        if size and min(n1, n - n1) < 3:
            raise ValueError(f"{n} samples are too few to split into {n1} and {n - n1}.")
        d = min(default_size(n1), (n - n1 - 1) // 2) if size else p
        if size and self.n_features is not None:
            d = check_count("n_features", self.n_features)
        ordered = row_order(X, after=[outcome.y])
        if p <= d:
            return ordered[:0], rng.permutation(ordered), p
        for _ in range(20):  # a small study may need another draw
            first, second = np.split(rng.permutation(ordered), [n1])
            if outcome.take(first).informative and outcome.take(second).informative:
                return first, second, d
        raise ValueError("There are too few events, or samples of one class, to split the study.")

    def explain(self) -> str:
        """What was tested, what a false discovery is, and why an empty answer is empty."""
        self._require_fit()
        d, k, least = len(self.screened_), self._chosen.sum(), math.ceil(1 / self.fdr - 1e-9)
        text = [
            f"{k} of {d} tested genes selected at a target false discovery rate of {self.fdr:g}; "
            f"{len(self.screening_rows_)} samples screened and {len(self.testing_rows_)} tested.",
            "A tested gene is null if it says nothing about the outcome given the other tested "
            "genes. So a stand-in for a gene that the screen dropped is not null, and nothing is "
            "claimed about untested genes. The rate is an average over studies, not a promise "
            "about this list, and is exact when the genes are jointly normal.",
        ]
        if self.family_ == "cox":
            text.append("The exact guarantee is for the observed time and status together.")
        if not k and d < least and self.plus:
            text.append(f"Nothing could be selected: the filter needs ceil(1/fdr) = {least} genes.")
        elif not k:
            lead = np.sum(self.W_ > -self.W_.min(initial=0))
            text.append(
                f"Nothing was selected. Knockoff+ needs at least ceil(1/fdr) = {least} genes, and "
                f"about {least} more for each knockoff that wins by as much; here {lead} genes "
                "lead the best knockoff"
                + (", on average over draws that did not agree enough" * (self.n_draws > 1))
                + ". This is not evidence that no gene matters."
            )
        return "\n".join(text)

    def summary(self) -> pd.DataFrame:
        """By gene: its screening score, the gene it was tested as, and the test. See `explain`."""
        genes, tested = self._genes(), self._group >= 0
        columns = {"tested_as": genes[self.screened_], "s": self.s_, "W": self.W_}
        if self.n_draws > 1:
            columns["e_value"] = self.e_values_
        table = _Explained({"score": self._scores, "tested": tested}, index=genes)
        for name, values in columns.items():
            table[name] = np.where(tested, np.asarray(values)[self._group], np.nan)
        table["selected"], table.attrs["notes"] = self.support_, self.explain()
        return table


class _Explained(pd.DataFrame):
    """A table that shows its notes above itself."""

    def __repr__(self) -> str:
        return f"{self.attrs['notes']}\n\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(line)}</p>" for line in self.attrs["notes"].splitlines())
        return notes + (super()._repr_html_() or "")
