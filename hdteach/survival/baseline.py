"""The baseline hazard: the part of a Cox model that turns a prognostic index into a curve."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.core.cox import WIDEST, RiskSets
from hdteach.core.families.cox import CoxFamily
from hdteach.core.frames import by_sample
from hdteach.core.outcome import check_survival, check_times
from hdteach.survival.curves import step
from hdteach.survival.metrics import brier_score

BRIER_STEPS = 20
STILL_FOLLOWED = 0.2  # the share of new patients who outlast the default horizon


def breslow(eta: Array, risk: RiskSets) -> Array:
    """The log cumulative hazard at eta = 0, after each event: its jumps are 1 / sum exp(eta)."""
    r = np.exp(risk.shifted(eta))
    return np.log(np.cumsum(1 / risk.sums(r))) - eta.max()


class BaselineHazard:
    """Breslow's estimate of H0(t), from the training patients' outcomes and linear predictors.

    A stratified model has one curve for each stratum. Otherwise there is one, labelled None.
    """

    def __init__(self, outcome: CoxFamily, eta: Array) -> None:
        labels = [None] if outcome.strata is None else np.unique(outcome.strata).tolist()
        self.event_times: dict[Any, Array] = {}
        self.log_hazard: dict[Any, Array] = {}
        self.follow_up: dict[Any, float] = {}
        for label, (rows, risk) in zip(labels, outcome.risk_sets, strict=True):
            self.event_times[label] = risk.times
            self.log_hazard[label] = breslow(eta[rows], risk)
            self.follow_up[label] = float(outcome.y["time"][rows].max())

    def cumulative_hazard(self, eta: Array, times: Any, strata: Array | None = None) -> Array:
        """H0(t) exp(eta), samples by times, up to the end of follow-up."""
        t = check_times(times)
        if t.max() > (horizon := self.horizon(strata)):
            whose = "" if strata is None else f" of stratum {self._shortest(strata)}"
            raise ValueError(
                f"The training patients{whose} were followed only to {horizon:g}, so the model has "
                f"no prediction at {t.max():g}. Use earlier times."
            )
        log_H = np.empty((len(eta), len(t)))
        for label in self._labels(strata):
            rows = slice(None) if strata is None else strata == label
            log_H0 = step(self.event_times[label], self.log_hazard[label], t, -np.inf)
            log_H[rows] = eta[rows, None] + log_H0
        return np.exp(np.minimum(log_H, WIDEST))

    def horizon(self, strata: Array | None = None) -> float:
        """The time to which training patients of all these strata were followed."""
        return self.follow_up[self._shortest(strata)]

    def _shortest(self, strata: Array | None) -> Any:
        return min(self._labels(strata), key=self.follow_up.__getitem__)

    def _labels(self, strata: Array | None) -> list[Any]:
        labels = [None] if strata is None else np.unique(strata).tolist()
        if unseen := [label for label in labels if label not in self.follow_up]:
            raise ValueError(
                f"No training patient was in the strata {listing(unseen)}, so they have no "
                f"baseline hazard. The strata are {listing(self.follow_up)}."
            )
        return labels


def brier_table(model: Any, X: Any, y: Any, times: Any, horizon: float) -> pd.Series:
    """A model's `brier_score` by time, at times that it can predict and that y can judge."""
    if times is None:
        time = check_survival(y, need_events=False)["time"]
        share_gone = np.searchsorted(np.sort(time), time, "right") / len(time)
        last = min(time[share_gone <= 1 - STILL_FOLLOWED].max(initial=0), horizon)
        times = np.linspace(0, last, BRIER_STEPS + 1)[1:]
    t = check_times(times)
    scores = brier_score(y, by_sample(X, model.predict_survival(X, t)), t)
    return pd.Series(scores, pd.Index(t, name="time"), name="brier")
