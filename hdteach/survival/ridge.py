"""Ridge Cox regression, fitted in the span of the patients."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize

from hdteach.core.checks import Array, check_range
from hdteach.core.cox import Cox
from hdteach.core.linalg import spread
from hdteach.core.newton import newton
from hdteach.survival.training import Path, Training, null_model
from hdteach.survival.tuned import MIN_GAIN, TunedCox, choices

PENALTIES = 14
FOLD_TOLERANCE = 1e-4  # about how many standard errors a fold's fit may be from its maximum


def ridge_fit(likelihood: Cox, Z: Array, rows: Array, ridge: Array, start: Array) -> Array:
    """Maximise l(Z theta) - sum_j ridge_j theta_j^2 / 2, where l is the likelihood of some rows.

    The quasi-Newton method L-BFGS needs only gradients, which cost n^2 where a Newton step costs
    n^3. The genes' columns of Z are orthogonal, so the information is nearly diagonal, and
    measuring each coefficient in its rough standard error makes the method converge quickly.
    """
    unit = 1 / np.sqrt(likelihood.delta.sum() * spread(Z) ** 2 + ridge)

    def loss(scaled: Array) -> tuple[Array, Array]:
        theta = unit * scaled
        at = likelihood((Z @ theta)[rows])
        residual = np.zeros(len(Z))  # the folds share Z, and the other rows add nothing
        residual[rows] = at.gradient
        value = at.value - ridge @ theta**2 / 2
        score = residual @ Z - ridge * theta
        return -value, -unit * score

    options = {"gtol": FOLD_TOLERANCE, "ftol": 0}
    return unit * minimize(loss, start / unit, jac=True, method="L-BFGS-B", options=options).x


class RidgeCox(TunedCox):
    r"""Cox regression on all genes, with a ridge penalty (:ref:`chapter 5 <ch-superpc>`).

    Maximises :math:`\ell(X\beta) - \tfrac\lambda2 \lVert\beta\rVert^2`. Genes are centred, not
    scaled. It predicts like `CoxPH`.

    Parameters
    ----------
    ridge : float, list or None
        :math:`\lambda`. A list is tuned over by cross-validated partial likelihood, and None tries
        14 values that follow the scale of X. The search starts from the largest, and stops when
        the best is two values back and a standard error better than the latest.
    covariates : list, optional
        Columns of X, by name or by number, that always enter and are not penalised.
        As in `CoxPH`, survival probabilities need five events for each.
    min_gain : float or None
        When tuning, genes are used only if they raise the cross-validated log-likelihood by more
        than this, and pass a permutation test at the 5% level. Otherwise the model keeps the
        covariates alone, and raises a `NullModelWarning`. None drops both conditions.
    ties, strata
        As in `CoxPH`.
    cv : int, splitter or list of (train, test) rows
        An integer gives folds stratified by event, and fewer of them if there are fewer events.
    random_state
        The folds, and the shuffles of the permutation test.

    Attributes
    ----------
    coef_, ridge_, null_model_, converged_
        A log hazard ratio for each column; the penalty used; whether the genes were left out;
        and whether the final fit has a maximum.
    tuning_ : DataFrame
        Only after tuning. For the null model and then each setting tried: the held-out deviance
        per sample, ``criterion``, and its ``se``. It is infinite if the fit diverged in some fold.
    cv_results_ : DataFrame
        The same rows as the fall-back sees them: the setting, the cross-validated log-likelihood
        ``cvl``, and its ``gain`` over the null model.
    global_p_ : float
        The p-value of the permutation test that no gene adds to the covariates, if it was needed.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.blocks(n=200, random_state=0)
    >>> model = RidgeCox(ridge=100.0).fit(data.X[:100], data.y[:100])
    >>> model.score(data.X[100:], data.y[100:]) > 0.8
    True
    """

    _patience = 2

    def __init__(
        self,
        ridge: Any = None,
        covariates: Any = None,
        min_gain: float | None = MIN_GAIN,
        ties: str = "efron",
        cv: Any = 10,
        random_state: Any = 0,
        strata: Any = None,
    ) -> None:
        self.ridge = ridge
        self.covariates = covariates
        self.min_gain = min_gain
        self.ties = ties
        self.cv = cv
        self.random_state = random_state
        self.strata = strata

    def _settings(self) -> list[Any]:
        return [self.ridge]

    def _grid(self, data: Training) -> pd.Index:
        # From leaving a typical direction almost free, to shrinking every one almost away.
        d2 = data.axes[1] ** 2 if data.X.any() else np.ones(1)
        default = np.geomspace(np.median(d2) / 300, 10 * d2[0], PENALTIES)
        ridges = choices("ridge", self.ridge, default)[::-1]
        checked = [check_range("ridge", ridge, 0, np.inf, "()") for ridge in ridges]
        return pd.Index([np.inf, *checked], name="ridge")

    def _record(self, setting: Any) -> None:
        self.ridge_ = float(setting)

    def _losses(
        self, data: Training, settings: pd.Index, train: Array, test: Array
    ) -> Iterator[float]:
        """One decomposition serves every fold.

        A fold's solution lies in the span of its patients, and so in that of all the patients.
        Rotating the genes changes neither the likelihood nor the penalty, so nothing leaks.
        """
        likelihood = data.outcome.take(train).likelihood
        null = null_model(likelihood, data.C[train])
        Z = data.compact
        zeros = np.zeros(Z.shape[1] - len(null.gamma))
        theta = np.r_[null.gamma, zeros]
        yield float(data.outcome.held_out_deviance(Z @ theta, train, test))
        for ridge in settings:  # each fit starts from the one before
            theta = ridge_fit(likelihood, Z, train, np.r_[null.ridge, zeros + ridge], theta)
            yield float(data.outcome.held_out_deviance(Z @ theta, train, test))

    def _final(self, data: Training, settings: pd.Index) -> Path:
        V = data.axes[2]
        zeros = np.zeros(V.shape[1])
        ridge = np.r_[data.null.ridge, zeros + settings[0]]
        everyone = np.arange(len(data.X))
        near = ridge_fit(
            data.likelihood, data.compact, everyone, ridge, np.r_[data.null.gamma, zeros]
        )
        fit = newton(data.likelihood, data.compact, ridge, start=near)  # a step or two finishes it
        gamma, alpha = np.split(fit.beta, [data.C.shape[1]])
        return Path(np.array([np.r_[gamma, V @ alpha]]), np.array([fit.converged]))
