"""Cox's partial likelihood, in the same form as the likelihoods of `core.likelihoods`."""

from typing import Any

import numpy as np

from hdteach.core.checks import Array, check_choice
from hdteach.core.likelihoods import Expansion, gram, product

WIDEST = 600  # exp(-600) is still a float; a predictor further below the largest is raised to it


class RiskSets:
    """Products with A, where A[e, i] is 1 if patient i is at risk at event e, and otherwise 0.

    Events are in order of time. Among d tied events, Efron's rule has each of the d patients count
    1, 1 - 1/d, ..., 1/d in turn. A is never formed: sorted by time, its products are running sums.
    """

    def __init__(self, y: Array, ties: str = "efron") -> None:
        check_choice("ties", ties, ["efron", "breslow"])
        time, event = y["time"], y["event"]
        self.order = np.lexsort((event, -time))  # latest first; at a tie, the censored first
        self.events = self.order[event[self.order]][::-1]
        self.times = t = time[self.events]
        self.size = len(time) - np.searchsorted(np.sort(time), t)  # patients at risk
        first = np.searchsorted(t, t)
        self.tied = np.searchsorted(t, t, "right") - first  # events at the same time
        self.gone = (np.arange(len(t)) - first) / self.tied * (ties == "efron")
        self.seen = np.searchsorted(t, time, "right")  # events for which a patient is at risk
        self.before = np.where(event, np.searchsorted(t, time), self.seen)  # and fully so
        self.efron = self.gone.any()

    def sums(self, v: Array) -> Array:
        """A v: for each event, the sum of v over its risk set."""
        running = running_sum(v, self.order)
        total = running[..., self.size]
        if self.efron:
            total -= self.gone * (total - running[..., self.size - self.tied])
        return total

    def totals(self, u: Array) -> Array:
        """A'u: for each patient, the sum of u over the events at which they are at risk."""
        total = running_sum(u)[..., self.seen]
        if self.efron:
            part = running_sum(self.gone * u)
            total -= part[..., self.seen] - part[..., self.before]
        return total

    def anchor(self, X: Array) -> Array:
        """X with the same likelihood, but exactly zero for a gene that no risk set can see."""
        shifted = X - X[self.order[0]]
        shifted[self.seen == 0] = 0
        return shifted


def running_sum(v: Array, order: Array | None = None) -> Array:
    """Entry m is the sum of the first m entries of v, taken in the given order."""
    rows = v.T
    out = np.empty((len(rows) + 1, *rows.shape[1:]))
    out[0] = 0
    if out[0].size < 150:
        np.cumsum(rows if order is None else rows[order], axis=0, out=out[1:])
    else:  # cumsum waits for each addition to end; across many models, they can run side by side
        rows = np.ascontiguousarray(rows)
        before = out[0]
        for i, after in zip(
            range(len(rows)) if order is None else order.tolist(), out[1:], strict=True
        ):
            before = np.add(before, rows[i], after)
    return out.T


class Cox:
    """l(eta) = the sum over events of eta_i - log(the sum of exp(eta) over the risk set)."""

    def __init__(self, y: Array, ties: str = "efron") -> None:
        self.delta = y["event"].astype(float)
        self.risk = RiskSets(y, ties)

    def __call__(self, eta: Array) -> Expansion:
        eta = eta - eta.max(axis=-1, keepdims=True)  # a shift changes nothing
        if eta.min(initial=0) < -WIDEST:
            eta = np.maximum(eta, -WIDEST)
        r = np.exp(eta)
        S = self.risk.sums(r)
        mu = r * self.risk.totals(1 / S)  # each patient's expected number of events

        def information(Z: Array) -> Array:
            # the sum over events of the covariance of z in the risk set, weighted by r
            means = self.risk.sums(Z.mT * r[..., None, :]) / S[..., None, :]
            return gram(Z, mu) - product(means, means.mT)

        return Expansion(eta @ self.delta - np.log(S).sum(axis=-1), self.delta - mu, information)


class StratifiedCox:
    """Each stratum has a baseline hazard of its own, so the strata's log-likelihoods add."""

    def __init__(self, y: Array, strata: Array, ties: str = "efron") -> None:
        members = [np.flatnonzero(strata == s) for s in np.unique(strata)]
        self.parts = [(rows, Cox(y[rows], ties)) for rows in members]

    def __call__(self, eta: Array) -> Expansion:
        parts = [(rows, cox(eta[..., rows])) for rows, cox in self.parts]
        value = np.sum([at.value for _, at in parts], axis=0)
        gradient = np.empty_like(eta, dtype=float)
        for rows, at in parts:
            gradient[..., rows] = at.gradient

        def information(Z: Array) -> Any:
            return sum(at.information(Z[..., rows, :]) for rows, at in parts)

        return Expansion(value, gradient, information)
