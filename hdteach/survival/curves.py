"""Kaplan-Meier, Nelson-Aalen and the log-rank test: all from counts at each time."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from hdteach.core.checks import Array, check_choice, check_labels, check_paired, check_range
from hdteach.core.outcome import check_survival

ROUNDING = 1e-10  # a product of fractions this near to one half is one half


def counts(y: Array, times: Array) -> tuple[Array, Array, Array]:
    """The numbers at risk, of events and of censorings at each time. `times` includes y's."""
    slot = np.searchsorted(times, y["time"])
    leaving = np.bincount(slot, minlength=len(times))
    events = np.bincount(slot[y["event"]], minlength=len(times))
    return leaving[::-1].cumsum()[::-1], events, leaving - events


def step(times: Array, values: Array, at: Any, before: float, left: bool = False) -> Array:
    """A right-continuous step function at the points `at`, or its limit from the left."""
    return np.r_[before, values][np.searchsorted(times, at, "left" if left else "right")]


def censoring_survival(y: Array, at: Any, left: bool = False) -> Array:
    """The Kaplan-Meier estimate of P(C > t), or of P(C >= t). At a tie, events come first."""
    times = np.unique(y["time"])
    n, d, c = counts(y, times)
    return step(times, np.cumprod(1 - c / np.maximum(n - d, 1)), at, 1.0, left)


def kaplan_meier(y: Any, level: float = 0.95, interval: str = "log-log") -> pd.DataFrame:
    r"""The Kaplan-Meier survival curve (:ref:`chapter 4 <ch-cox>`).

    :math:`\hat S(t) = \prod_{t_k \le t} (1 - d_k / n_k)`, with Greenwood's variance
    :math:`\hat S(t)^2 \sum_{t_k \le t} d_k / (n_k (n_k - d_k))`.

    Parameters
    ----------
    y : structured array
        See `surv`.
    level : float
        The coverage of the pointwise interval.
    interval : {"log-log", "log", "plain"}
        The scale on which the interval is symmetric.

    Returns
    -------
    DataFrame
        By observed time: ``at_risk``, ``events``, ``censored``, ``survival``, ``se``, ``lower``
        and ``upper``. The last three are NaN once the curve reaches zero.

    Examples
    --------
    >>> from hdteach import surv
    >>> kaplan_meier(surv([1, 2, 3, 4], [1, 0, 1, 0]))["survival"].tolist()
    [0.75, 0.75, 0.375, 0.375]
    """
    y = check_survival(y, need_events=False)
    check_choice("interval", interval, ["log-log", "log", "plain"])
    z = ndtri((1 + check_range("level", level, 0, 1, "()")) / 2) * np.array([[-1], [1]])
    times = np.unique(y["time"])
    n, d, c = counts(y, times)
    S = np.cumprod(1 - d / n)
    sigma = np.sqrt(np.cumsum(d / (n * np.where(n > d, n - d, np.nan))))  # the error of log S
    if interval == "log-log":
        bounds = S ** np.exp(z * sigma / np.log(np.where((S > 0) & (S < 1), S, 0.5)))
    else:
        bounds = S * np.exp(z * sigma) if interval == "log" else S * (1 + z * sigma)
    lower, upper = np.clip(bounds, 0, 1)
    columns = {"at_risk": n, "events": d, "censored": c, "survival": S, "se": S * sigma}
    return pd.DataFrame(columns | {"lower": lower, "upper": upper}, pd.Index(times, name="time"))


def median_survival(y: Any) -> float:
    """The time at which `kaplan_meier` crosses one half; infinite if it never reaches it.

    Where the curve sits at exactly one half and then falls, this is the middle of that stretch. If
    it stays there to the end, this is the start. These are the medians that R's ``survfit`` prints.
    `y` is an outcome from `surv`. See :ref:`chapter 4 <ch-cox>`.

    Examples
    --------
    >>> from hdteach import surv
    >>> median_survival(surv([1, 2, 3, 4], [1, 0, 1, 0]))
    3.0
    >>> median_survival(surv([1, 2, 3, 4], [1, 1, 1, 1]))
    2.5
    """
    S = kaplan_meier(y)["survival"]
    reaches_half = min(S.index[S <= 0.5 + ROUNDING], default=np.inf)
    falls_below = min(S.index[S < 0.5 - ROUNDING], default=reaches_half)
    return float((reaches_half + falls_below) / 2)


def nelson_aalen(y: Any) -> pd.DataFrame:
    r"""The cumulative hazard :math:`\sum_{t_k \le t} d_k / n_k` (:ref:`chapter 4 <ch-cox>`).

    `y` is an outcome from `surv`, with :math:`d_k` events among :math:`n_k` at risk at :math:`t_k`.

    Returns
    -------
    DataFrame
        By observed time: ``cumulative_hazard``, and ``se``, the root of :math:`\sum d_k / n_k^2`.

    Examples
    --------
    >>> from hdteach import surv
    >>> nelson_aalen(surv([1, 2, 3, 4], [1, 0, 1, 0]))["cumulative_hazard"].tolist()
    [0.25, 0.25, 0.75, 0.75]
    """
    table = kaplan_meier(y)
    jump = table["events"] / table["at_risk"]
    se = np.sqrt((jump / table["at_risk"]).cumsum())
    return pd.DataFrame({"cumulative_hazard": jump.cumsum(), "se": se})


class LogRank(NamedTuple):
    """The result of `logrank`. The last three are by group."""

    statistic: float
    df: int
    p: float
    observed: pd.Series
    expected: pd.Series
    variance: pd.DataFrame


def logrank(y: Any, groups: Any, rho: float = 0.0) -> LogRank:
    r"""The log-rank test that two or more groups share one hazard (:ref:`chapter 4 <ch-cox>`).

    It sums observed minus expected events over the event times, and refers
    :math:`(O - E)^\top V^- (O - E)` to chi-square. Each time has weight :math:`\hat S(t-)^\rho`,
    so ``rho=1`` stresses early differences.

    Parameters
    ----------
    y : structured array
        See `surv`.
    groups : array-like
        One label for each patient.
    rho : float
        0 gives the usual test.

    Returns
    -------
    LogRank
        With fields ``statistic``, ``df``, ``p``, ``observed``, ``expected`` and ``variance``.

    Examples
    --------
    >>> from hdteach import surv
    >>> round(logrank(surv([1, 2, 3, 4], [1, 1, 1, 1]), ["a", "a", "b", "b"]).statistic, 3)
    2.882
    """
    check_range("rho", rho, 0, np.inf, "[)")
    check_paired(groups, y, np.shape(groups), "groups")
    y, (labels, codes) = check_survival(y), check_labels(groups, "groups")
    times = np.unique(y["time"])
    by_group = np.array([counts(y[codes == k], times) for k in range(len(labels))])
    n, d = by_group[:, 0].sum(axis=0), by_group[:, 1].sum(axis=0)
    share = by_group[:, 0] / n  # each group's part of the risk set, groups by times
    w = np.r_[1, np.cumprod(1 - d / n)[:-1]] ** rho
    observed, expected = by_group[:, 1] @ w, share @ (w * d)
    v = w**2 * d * (n - d) / np.maximum(n - 1, 1)  # hypergeometric
    V = np.diag(share @ v) - (share * v) @ share.T

    solution, _, df, _ = np.linalg.lstsq(V[1:, 1:], (observed - expected)[1:], rcond=1e-10)
    statistic = float((observed - expected)[1:] @ solution)
    p = float(chdtrc(df, statistic)) if df else 1.0
    tables = (
        pd.Series(observed, labels),
        pd.Series(expected, labels),
        pd.DataFrame(V, labels, labels),
    )
    return LogRank(statistic, int(df), p, *tables)
