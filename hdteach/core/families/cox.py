"""A right-censored time, under proportional hazards."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.cox import Cox, RiskSets
from hdteach.core.families.base import Family
from hdteach.core.folds import row_order
from hdteach.core.likelihoods import Expansion
from hdteach.core.outcome import check_survival
from hdteach.core.ranks import count_below


@dataclass(frozen=True)
class CoxFamily(Family):
    """A patient's hazard is h0(t) exp(eta). With `strata`, each label has an h0 of its own."""

    ties: str = "efron"
    strata: Array | None = None

    name = "cox"
    task = "survival"

    @classmethod
    def read(cls, y: Any) -> Self:
        return cls(check_survival(y))

    def with_options(self, ties: str, strata: Array | None) -> Self:
        return replace(self, ties=ties, strata=strata)

    def take(self, rows: Array) -> Self:
        strata = None if self.strata is None else self.strata[rows]
        return replace(self, y=self.y[rows], strata=strata)

    @cached_property
    def likelihood(self) -> Cox:
        return Cox(self.y, self.ties, self.strata)

    @cached_property
    def risk_sets(self) -> list[tuple[Any, RiskSets]]:
        """Each stratum's rows and risk sets, in the order of the sorted labels."""
        if self.strata is None:
            return [(slice(None), self.likelihood.risk)]
        sizes = np.unique(self.strata, return_counts=True)[1]
        members = np.split(np.argsort(self.strata, kind="stable"), sizes.cumsum()[:-1])
        return [(rows, RiskSets(self.y[rows], self.ties)) for rows in members]

    def anchor(self, X: Array) -> Array:
        """X with the same likelihood, but exactly zero for a gene that no risk set can see."""
        return self.likelihood.risk.anchor(X)

    def predict(self, eta: Array) -> Array:
        return eta

    def average(self, eta: Array, weights: Array) -> Array:
        return eta @ weights  # the average prognostic index

    def weights(self, gradient: Array) -> Array:
        return self.y["event"] - gradient  # mu, the expected number of events

    def weights_derivative(self, at: Expansion, V: Array, Z: Array) -> Array:
        # mu = delta - gradient, so its derivative in eta is H, and V' H Z is a block of this:
        both = at.information(np.hstack([V, Z]))
        return both[: V.shape[1], V.shape[1] :]

    @property
    def intercept(self) -> Array:
        """No column, since the partial likelihood cannot see a constant."""
        return np.ones((len(self), 0))

    @property
    def null_intercept(self) -> Array:
        return np.zeros(0)

    @cached_property
    def perfect_loglik(self) -> float:
        """Tied events can at best share the risk between them."""
        risk = self.likelihood.risk
        return -float(np.log(risk.tied * (1 - risk.gone)).sum())

    def held_out(self, train: Array, test: Array) -> Callable[[Array], Array]:
        """What the test rows add to the training rows' deviance (Verweij and van Houwelingen)."""
        both = np.r_[train, test]
        everyone, training = self.take(both), self.take(train)

        def added_deviance(eta: Array) -> Array:
            with_test = everyone.deviance(everyone.likelihood(eta[..., both]).value)
            without_test = training.deviance(training.likelihood(eta[..., train]).value)
            return with_test - without_test

        return added_deviance

    def score(self, eta: Array, y: Any, strata: Array | None = None) -> float:
        """The `concordance` of eta with new outcomes y, which may have `strata` of their own."""
        return self.read(y).with_options(self.ties, strata).concordance(eta)

    def concordance(self, eta: Array) -> float:
        """Of the pairs in one stratum whose order is known, the share that eta puts in order."""
        concordant, pairs = 0.0, 0
        for rows, risk in self.risk_sets:
            outlived_by = risk.survivors  # the first this many patients in risk.order
            rank = np.unique(eta[rows], return_inverse=True)[1][None]
            concordant += count_below(rank[:, risk.order], outlived_by, rank[:, risk.events]).sum()
            pairs += outlived_by.sum()
        if not pairs:
            raise ValueError("No patient is known to outlive another, so no pair can be compared.")
        return float(concordant / pairs)

    @property
    def informative(self) -> bool:
        return bool(self.y["event"].any())

    @property
    def fold_strata(self) -> Array:
        return self.y["event"].astype(int)

    @property
    def needed_strata(self) -> dict[str, list[int]]:
        return {"with events": [1]}

    def row_order(self, X: Array) -> Array:
        last = [] if self.strata is None else [self.strata]
        return row_order(X, before=[self.y["time"], self.y["event"]], after=last)
