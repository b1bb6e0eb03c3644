"""Cox's partial likelihood, in the same form as the likelihoods of `core.likelihoods`."""

import numpy as np

from hdteach.core.checks import Array, check_choice
from hdteach.core.likelihoods import Expansion, gram, product

WIDEST = 600  # exp(-600) is still a float; a predictor further below the largest is raised to it
MANY_MODELS = 150  # from this many, a loop over the patients is quicker than np.cumsum


class RiskSets:
    """Products with A, where A[e, i] is 1 if patient i is at risk at event e, and otherwise 0.

    Events are in order of time. Among d tied events, Efron's rule has each of the d patients count
    1, 1 - 1/d, ..., 1/d in turn. A is never formed: sorted by time, its products are running sums.
    """

    def __init__(self, y: Array, ties: str = "efron") -> None:
        check_choice("ties", ties, ["efron", "breslow"])
        time, event = y["time"], y["event"]
        self.order = np.lexsort((event, -time))  # latest first; at a tie, the censored first

        # One entry for each event
        self.events = self.order[event[self.order]][::-1]  # its patient
        self.times = t = time[self.events]
        self.size = len(time) - np.searchsorted(np.sort(time), t)  # patients at risk
        first = np.searchsorted(t, t)
        self.tied = np.searchsorted(t, t, "right") - first  # events at the same time
        self.survivors = self.size - self.tied  # patients at risk who have no event then
        self.gone = np.zeros(len(t))  # the share of the tied patients who have left
        if ties == "efron":
            self.gone = (np.arange(len(t)) - first) / self.tied
        self.efron = self.gone.any()

        # One entry for each patient
        self.seen = np.searchsorted(t, time, "right")  # events for which they are at risk
        self.before = np.where(event, np.searchsorted(t, time), self.seen)  # and fully so

    def sums(self, v: Array) -> Array:
        """A v: for each event, the sum of v over its risk set."""
        running = self.over_patients(v)  # entry m sums v over the m patients who stay longest
        total = running[..., self.size]
        if self.efron:
            tied_total = total - running[..., self.survivors]
            total -= self.gone * tied_total  # W - (s / d) W_dagger
        return total

    def totals(self, u: Array) -> Array:
        """A'u: for each patient, the sum of u over the events at which they are at risk."""
        total = self.over_events(u)[..., self.seen]
        if self.efron:
            part = self.over_events(self.gone * u)
            total -= part[..., self.seen] - part[..., self.before]
        return total

    def over_patients(self, v: Array) -> Array:
        """The running sum of v, from the latest time to the earliest."""
        return running_sum(v, self.order)

    def over_events(self, u: Array) -> Array:
        """The running sum of u, from the first event to the last."""
        return running_sum(u)

    def largest(self, eta: Array) -> Array:
        """The largest eta among the patients with whom each is compared."""
        return eta.max(axis=-1, keepdims=True)

    def shifted(self, eta: Array) -> Array:
        """eta less its largest value, so that exp(eta) is neither infinite nor zero."""
        eta = eta - self.largest(eta)
        return np.maximum(eta, -WIDEST, out=eta)

    def anchor(self, X: Array) -> Array:
        """X with the same likelihood, but exactly zero for a gene that no risk set can see."""
        anchored = X - X[self.order[0]]
        anchored[self.seen == 0] = 0
        return anchored


class StratifiedRiskSets(RiskSets):
    """Risk sets that hold only patients of one stratum.

    The strata are laid end to end on one time axis, and the running sums start afresh in each.
    A position in a running sum is that of the whole list, or 0 for a sum over nobody.
    """

    def __init__(self, y: Array, strata: Array, ties: str = "efron") -> None:
        self.stratum = np.unique(strata, return_inverse=True)[1]
        end_to_end = np.array(y)
        end_to_end["time"] = self.stratum * len(y) + np.unique(y["time"], return_inverse=True)[1]
        super().__init__(end_to_end, ties)
        self.times = y["time"][self.events]

        patients = np.bincount(self.stratum)
        events = np.bincount(self.stratum[self.events], minlength=len(patients))
        self.first_patient = len(y) - patients.cumsum()  # where each stratum starts in `order`
        first_event = events.cumsum() - events
        self.patient_runs = equal_runs(self.first_patient, patients)
        self.event_runs = equal_runs(first_event, events)
        self.survivors[self.survivors == self.first_patient[self.stratum[self.events]]] = 0
        self.seen[self.seen == first_event[self.stratum]] = 0
        self.before[self.before == first_event[self.stratum]] = 0

    def over_patients(self, v: Array) -> Array:
        return restarted_sum(v.T[self.order].T, self.patient_runs)

    def over_events(self, u: Array) -> Array:
        return restarted_sum(u, self.event_runs)

    def largest(self, eta: Array) -> Array:
        last_first = np.maximum.reduceat(eta.T[self.order], self.first_patient[::-1])
        return last_first[::-1][self.stratum].T

    def anchor(self, X: Array) -> Array:
        anchored = X[self.order[self.first_patient][self.stratum]]
        np.subtract(X, anchored, out=anchored)
        anchored[self.seen == 0] = 0
        return anchored


def running_sum(v: Array, order: Array | None = None) -> Array:
    """Entry m is the sum of the first m entries of v, taken in the given order."""
    rows = v.T
    out = np.empty((len(rows) + 1, *rows.shape[1:]))
    out[0] = 0
    if out[0].size < MANY_MODELS:
        np.cumsum(rows if order is None else rows[order], axis=0, out=out[1:])
    else:  # cumsum waits for each addition to end; across many models, they can run side by side
        rows = np.ascontiguousarray(rows)
        positions = range(len(rows)) if order is None else order.tolist()
        before = out[0]
        for i, after in zip(positions, out[1:], strict=True):
            before = np.add(before, rows[i], after)
    return out.T


def equal_runs(starts: Array, lengths: Array) -> list[Array]:
    """The positions in each run, as one table for each length, with a column for each run."""
    return [np.arange(m)[:, None] + starts[lengths == m] for m in np.unique(lengths[lengths > 0])]


def restarted_sum(v: Array, runs: list[Array]) -> Array:
    """A `running_sum` that starts afresh in each run. Runs of one length are summed together."""
    rows = v.T
    out = np.zeros((len(rows) + 1, *rows.shape[1:]))
    for positions in runs:
        out[positions + 1] = running_sum(rows[positions].T).T[1:]
    return out.T


class Cox:
    """l(eta) = the sum over events of eta_i - log(the sum of exp(eta) over the risk set)."""

    def __init__(self, y: Array, ties: str = "efron", strata: Array | None = None) -> None:
        self.delta = y["event"].astype(float)
        self.risk = RiskSets(y, ties) if strata is None else StratifiedRiskSets(y, strata, ties)

    def __call__(self, eta: Array) -> Expansion:
        eta = self.risk.shifted(eta)  # subtracting a constant changes no probability
        r = np.exp(eta)
        W = self.risk.sums(r)  # W = A r, the total weight at risk at each event
        mu = r * self.risk.totals(1 / W)  # each patient's expected number of events

        value = eta @ self.delta - np.log(W).sum(axis=-1)
        gradient = self.delta - mu

        def information(Z: Array) -> Array:
            # Column k of z_bar is the mean of z in risk set k, weighted by r.
            z_bar = self.risk.sums(Z.mT * r[..., None, :]) / W[..., None, :]
            # Z' H Z = Z' diag(mu) Z - sum_k z_bar_k z_bar_k'
            return gram(Z, mu) - product(z_bar, z_bar.mT)

        return Expansion(value, gradient, information)
