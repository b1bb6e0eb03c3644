"""CR-Knockoff: screen on some patients, and run the knockoff filter on the others (chapter 10)."""

import math
from html import escape
from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_count, check_range
from hdteach.core.families import Family, check_family
from hdteach.core.folds import row_order
from hdteach.core.groups import TakesGroups, check_groups, one_per_patient
from hdteach.core.random import own_stream
from hdteach.core.selector import FamilySelector
from hdteach.selection.duplicates import distinct_genes, duplicates_of
from hdteach.selection.knockoff_s import MAX_GENES
from hdteach.selection.knockoffs import (
    Sampler,
    check_rule,
    check_score,
    contrast,
    e_bh,
    e_values,
    knockoff_threshold,
    most_genes,
)
from hdteach.selection.screening import default_size, top_genes

TWINS = 0.05  # with s below this, a gene and its knockoff are hard to tell apart
FEWEST = 3  # patients in each part of a split
MOST_SPLITS = 20  # to try, since a small study may put all its events in one part


class CRKnockoff(TakesGroups, FamilySelector):
    r"""Gene selection that controls the false discovery rate (:ref:`chapter 10 <ch-crknockoff>`).

    A random part of the patients screens the genes down to :math:`d`. The knockoff+ filter then
    tests those on the other patients. The outcome may be censored, binary, continuous or a count.
    Print ``summary()`` to see what the result does and does not claim. With one draw, it selects
    the genes with :math:`W_j \ge T`, from `knockoff_statistics` and `knockoff_threshold`.

    The guarantee needs independent samples. If patients have several, call
    ``fit(X, y, groups=patient_ids)``, which uses one sample of each patient, drawn at random.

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
    family : str, optional
        As in `Penalized`. By default it is found from y; counts need "poisson".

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
        The rows of X in each of the two parts, by number.
    family_ : str
        The name of the family that was used.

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
        family: str | None = None,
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
        self.family = family

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The source paper's recipe: correlation ranks to screen and to test, and SDP knockoffs."""
        return cls(screen="cr", s="sdp", statistic="cr").set_params(**settings)

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Split, screen and test. `groups` gives each sample's patient."""
        X, outcome, patients = self._check(X, y, groups)
        rng = own_stream(self.random_state)

        # 1. Split the patients, with one sample for each.
        rows = one_per_patient(row_order(X, after=[outcome.y]), patients, rng)
        first, second, d = self._split(rows, outcome, rng)

        # 2. Screen on the first part.
        self.screened_ = self._screen(X, outcome, first, second, d)

        # 3. Hold the contests on the second part, once for each draw.
        sampler = Sampler(X[np.ix_(second, self.screened_)], self.s, self.construction)
        draws = []
        for _ in range(self.n_draws):
            K = sampler.draw(rng)
            W = contrast(sampler.X, K, outcome.take(second), self.statistic, rng)
            if self.statistic == "lasso":
                W *= np.minimum(1, sampler.s / TWINS)
            draws.append(W)
        self.W_ = np.mean(draws, axis=0)

        # 4. Select by knockoff+, or by e-BH if there are several draws.
        if self.n_draws == 1:
            self.threshold_ = knockoff_threshold(self.W_, self.fdr, self.plus)
            chosen = self.W_ >= self.threshold_
        else:
            self.e_values_ = np.mean([e_values(W, self.fdr / 2) for W in draws], axis=0)
            chosen = e_bh(self.e_values_, self.fdr)

        self.s_ = sampler.s
        self.screening_rows_ = first
        self.testing_rows_ = second
        self._select_with_duplicates(X, chosen)
        return self

    def _check(self, X: Any, y: Any, groups: Any) -> tuple[Array, Family, Array | None]:
        """Check the data and the settings, before any work is done."""
        check_range("fdr", self.fdr, 0, 1, "()")
        check_count("n_draws", self.n_draws)
        check_rule(self.s, self.construction)
        values = self._learn_genes(X, y)
        outcome = check_family(y, self.family)
        check_score("screen", self.screen, outcome, [None])
        check_score("statistic", self.statistic, outcome, ["lasso", None])
        self.family_ = outcome.name
        self._censored = outcome.task == "survival"
        self._n_samples = len(values)
        return values, outcome, check_groups(X, groups)

    def _split(self, rows: Array, outcome: Family, rng: Any) -> tuple[Array, Array, int]:
        """The screening rows, the testing rows, and the number of genes to test."""
        p = self.n_features_in_
        n1, d = self._sizes(len(rows), p)
        if not outcome.take(rows).informative:
            raise ValueError(
                "With one sample for each patient in groups, y has no events or only one value."
            )
        if p <= d:  # there is nothing to screen
            return rows[:0], rng.permutation(rows), p
        for _ in range(MOST_SPLITS):
            first, second = np.split(rng.permutation(rows), [n1])
            if outcome.take(first).informative and outcome.take(second).informative:
                return first, second, d
        raise ValueError("There are too few events, or samples of one class, to split the study.")

    def _sizes(self, n: int, p: int) -> tuple[int, int]:
        """How many of n patients screen, and how many genes they keep."""
        size = check_range("screen_size", self.screen_size, 0, n, "[)")
        if size == 0:
            return 0, p
        n1 = round(size * n if size < 1 else size)
        if min(n1, n - n1) < FEWEST:
            raise ValueError(
                f"{n} patients are too few to split into {n1} and {n - n1} (screen_size={size:g})."
            )
        if self.n_features is None:
            return n1, min(default_size(n1), most_genes(n - n1, "fixed"))
        return n1, check_count("n_features", self.n_features)

    def _screen(self, X: Array, outcome: Family, first: Array, second: Array, d: int) -> Array:
        """The d best genes on the first rows, with no two of them duplicates."""
        rows = first if len(first) else second
        self._scores, ranked = top_genes(X[rows], outcome.take(rows), self.screen)
        if not len(ranked):
            raise ValueError("Every gene is constant in the screening samples.")
        if not len(first):
            ranked = np.sort(ranked)  # the testing outcomes must not choose between duplicates

        d = min(d, len(ranked))
        most = most_genes(len(second), self.construction)
        if d <= MAX_GENES:
            kept = distinct_genes(X[rows], ranked, min(d, most + 1))  # one too many is proof
            if len(kept) <= most:
                return kept
        raise ValueError(self._too_many_genes(d, most, len(second)))

    def _too_many_genes(self, d: int, most: int, n2: int) -> str:
        if self.screen_size == 0:
            cause = f"screen_size=0 would test all {d} genes"
            remedy = "Screen them first, by leaving screen_size at its default."
        else:
            cause = f"n_features={self.n_features} would test {d} genes"
            remedy = "Lower n_features, or leave it at its default."
        return f"{cause}, but knockoffs on {n2} patients allow at most {most}. {remedy}"

    def _select_with_duplicates(self, X: Array, chosen: Array) -> None:
        """Select the chosen ones of the tested genes, and the genes that duplicate them."""
        self._chosen = chosen
        self._tested_as = duplicates_of(X, self.screened_)
        self.support_ = np.isin(self._tested_as, np.flatnonzero(chosen))

    def explain(self) -> str:
        """What was tested, what a false discovery is, and why an empty answer is empty."""
        self._require_fit()
        n1, n2 = len(self.screening_rows_), len(self.testing_rows_)
        text = [
            f"{self._chosen.sum()} of {len(self.screened_)} tested genes selected at a target "
            f"false discovery rate of {self.fdr:g}; {n1} samples screened and {n2} tested."
        ]
        if n1 + n2 < self._n_samples:
            text.append(
                f"The {self._n_samples} samples came from {n1 + n2} patients. The filter needs "
                "independent samples, so one of each patient's was drawn at random, and the "
                "others were not used to screen or to test."
            )
        text.append(
            "A tested gene is null if it says nothing about the outcome given the other tested "
            "genes. So a stand-in for a gene that the screen dropped is not null, and nothing is "
            "claimed about untested genes. The rate is an average over studies, not a promise "
            "about this list, and is exact when the genes are jointly normal."
        )
        if self._censored:
            text.append("The exact guarantee is for the observed time and status together.")
        if not self._chosen.any():
            text.append(self._why_empty())
        return "\n".join(text)

    def _why_empty(self) -> str:
        least = math.ceil(1 / self.fdr - 1e-9)
        if len(self.screened_) < least and self.plus:
            return f"Nothing could be selected: the filter needs ceil(1/fdr) = {least} genes."
        lead = np.sum(self.W_ > -self.W_.min(initial=0))
        draws = ", on average over draws that did not agree enough" if self.n_draws > 1 else ""
        return (
            f"Nothing was selected. Knockoff+ needs at least ceil(1/fdr) = {least} genes, and "
            f"about {least} more for each knockoff that wins by as much; here {lead} genes "
            f"lead the best knockoff{draws}. This is not evidence that no gene matters."
        )

    def summary(self) -> pd.DataFrame:
        """By gene: its screening score, the gene it was tested as, and the test. See `explain`."""
        genes = self._genes()
        tested = self._tested_as >= 0
        columns = {"tested_as": genes[self.screened_], "s": self.s_, "W": self.W_}
        if self.n_draws > 1:
            columns["e_value"] = self.e_values_
        table = _Explained({"score": self._scores, "tested": tested}, index=genes)
        for name, values in columns.items():
            table[name] = np.where(tested, np.asarray(values)[self._tested_as], np.nan)
        table["selected"] = self.support_
        table.attrs["notes"] = self.explain()
        return table


class _Explained(pd.DataFrame):
    """A table that shows its notes above itself."""

    def __repr__(self) -> str:
        return f"{self.attrs['notes']}\n\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(line)}</p>" for line in self.attrs["notes"].splitlines())
        return notes + (super()._repr_html_() or "")
