"""How well a prognostic index, or a predicted curve, fits patients it has not seen."""

from typing import Any

import numpy as np

from hdteach.core.checks import Array, check_paired
from hdteach.core.cox import WIDEST, Cox
from hdteach.core.families import CoxFamily
from hdteach.core.newton import Fit, newton
from hdteach.core.outcome import check_survival, check_times
from hdteach.survival.curves import censoring_survival


def concordance(y: Any, risk: Any) -> float:
    """Harrell's C: of the pairs whose order is known, the share in which the riskier fails first.

    A tie in risk counts one half. Two events at one time are not compared, and a censoring at the
    time of an event counts as later. Guessing scores 0.5. See :ref:`chapter 4 <ch-cox>`.

    Parameters
    ----------
    y : structured array
        See `surv`.
    risk : array-like
        One number for each patient; a higher one predicts an earlier event.

    Examples
    --------
    >>> from hdteach import surv
    >>> concordance(surv([1, 2, 3, 4], [1, 0, 1, 0]), risk=[3, 4, 2, 1])
    0.75
    """
    y, risk = _paired(y, risk)
    return CoxFamily(y).concordance(risk)


def nagelkerke_r2(
    y: Any, risk: Any, refit: bool = False, rescale: bool = False, ties: str = "efron"
) -> float:
    r"""The likelihood :math:`R^2` of a prognostic index (:ref:`chapter 5 <ch-superpc>`).

    For :math:`N` patients it is :math:`1 - \exp(-\tfrac2N (\ell(s \cdot \text{risk}) - \ell(0)))`.

    Parameters
    ----------
    y : structured array
        See `surv`.
    risk : array-like
        Log hazard ratios, such as a model's ``predict``.
    refit : bool
        False fixes :math:`s = 1`: that judges order and scale together, and can be negative. True
        uses the `calibration_slope`: that is never negative, and is blind to the sign of the index.
    rescale : bool
        Divide by the largest possible value, :math:`1 - \exp(2 \ell(0) / N)`.
    ties : {"efron", "breslow"}
        As in `CoxPH`.

    Examples
    --------
    >>> from hdteach import surv
    >>> round(nagelkerke_r2(surv([1, 2], [1, 1]), risk=[np.log(3), 0]), 3)
    0.333
    """
    y, risk = _paired(y, risk)
    if not refit and np.ptp(risk) > WIDEST:
        raise ValueError(
            f"risk spans {np.ptp(risk):.3g}, which is too wide for log hazard ratios. "
            "Pass the prognostic index, or use refit=True."
        )
    with np.errstate(over="ignore"):  # a wild index can score minus infinity
        return likelihood_r2(Cox(y, ties), risk, refit, rescale)


def likelihood_r2(likelihood: Cox, eta: Array, refit: bool, rescale: bool) -> float:
    """R2(s) of the index eta, with s fixed at 1 or refitted."""
    N = len(eta)
    loglik_null = likelihood(np.zeros(N)).value  # l(0)
    loglik = fit_slope(likelihood, eta).value if refit else likelihood(eta).value  # l(s eta)
    r2 = 1 - np.exp(-2 / N * (loglik - loglik_null))
    r2_max = 1 - np.exp(2 / N * loglik_null)
    if rescale and r2_max > 0:
        return float(r2 / r2_max)
    return float(r2)


def calibration_slope(y: Any, risk: Any, ties: str = "efron") -> float:
    r"""The Cox coefficient of a prognostic index on new patients (:ref:`chapter 5 <ch-superpc>`).

    It is the :math:`s` that maximises :math:`\ell(s \cdot \text{risk})`. 1 is right; less means
    that the index exaggerates, as an overfitted one does. It is 0 for a constant index, and
    infinite for one that orders the events perfectly. The arguments are as in `nagelkerke_r2`.

    Examples
    --------
    >>> from hdteach import surv
    >>> round(calibration_slope(surv([1, 2, 3], [1, 1, 1]), risk=[1, 0, 1]), 3)
    -0.347
    """
    y, risk = _paired(y, risk)
    fit = fit_slope(Cox(y, ties), risk)
    return float(fit.beta[0] if fit.converged else np.copysign(np.inf, fit.beta[0]))


def fit_slope(likelihood: Cox, risk: Array) -> Fit:
    """The Cox model whose one column is the index."""
    return newton(likelihood, likelihood.risk.anchor(risk[:, None]))


def brier_score(y: Any, survival: Any, times: Any) -> Any:
    r"""The squared error of predicted survival probabilities (:ref:`chapter 5 <ch-superpc>`).

    At time :math:`t`, a patient with an earlier event adds :math:`\hat S_i(t)^2 / \hat G(Y_i-)`,
    one still followed adds :math:`(1 - \hat S_i(t))^2 / \hat G(t)`, and one censored earlier adds
    nothing. :math:`\hat G` is the Kaplan-Meier curve of censoring in `y`, so censoring must not
    depend on the genes. A model's ``brier`` method picks supported times for you.

    Parameters
    ----------
    y : structured array
        See `surv`.
    survival : array-like
        Samples by times, as from ``predict_survival(X, times)``.
    times : float or array-like
        Each must be before the end of follow-up in `y`.

    Returns
    -------
    float or array
        The mean over patients, at each time.

    Examples
    --------
    >>> from hdteach import surv
    >>> brier_score(surv([1, 3], [1, 0]), survival=[0.5, 0.5], times=2)
    0.25
    """
    t, S = check_times(times), np.asarray(survival, dtype=float)
    S = S[:, None] if S.ndim == 1 else S
    if S.ndim != 2 or S.shape[1] != len(t) or not np.all((S >= 0) & (S <= 1)):
        raise ValueError(f"survival must be probabilities, samples by {len(t)} times.")
    check_paired(survival, y, S.shape, "survival")
    y = check_survival(y, need_events=False)
    if t.max() >= y["time"].max():
        raise ValueError(
            f"No patient is followed beyond {y['time'].max():g}, so the Brier score at "
            f"{t.max():g} cannot be estimated. Use earlier times."
        )
    scores = weighted_brier(y, S, t)
    return scores if np.ndim(times) else float(scores[0])


def weighted_brier(y: Array, pi: Array, t: Array) -> Array:
    """The Brier score at each time t, of predictions pi with a row for each patient."""
    Y = y["time"][:, None]
    delta = y["event"][:, None]
    alive = t < Y  # patients by times
    dead = delta & ~alive
    w = np.zeros(alive.shape)  # a patient who was censored before t has no weight
    w = np.where(dead, 1 / censoring_survival(y, Y, left=True), w)  # 1 / G(Y-)
    w = np.where(alive, 1 / censoring_survival(y, t), w)  # 1 / G(t)
    squared_error = np.where(alive, (1 - pi) ** 2, pi**2)
    return np.mean(w * squared_error, axis=0)


def _paired(y: Any, risk: Any) -> tuple[Array, Array]:
    values = np.asarray(risk)
    if values.ndim != 1 or values.dtype.kind not in "biuf" or not np.isfinite(values).all():
        raise ValueError("risk, the second argument, must be one finite number per patient.")
    check_paired(risk, y, values.shape, "risk")
    return check_survival(y), values.astype(float)
