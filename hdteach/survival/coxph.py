"""Cox regression for a few columns: the partial likelihood, handed to Newton's method."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_paired, listing, warn
from hdteach.core.families.cox import CoxFamily
from hdteach.core.frames import sample_ids
from hdteach.core.linalg import aliased, spread, thin_svd
from hdteach.core.newton import newton
from hdteach.survival.base import CoxModel, hazard_ratios
from hdteach.survival.curves import kaplan_meier, step
from hdteach.survival.diagnostics import separating, trend_tests

RESCUE_RIDGE = 0.1  # if there is no maximum; on standardised genes, a normal prior with sd about 3
REMEDY = "Use fewer columns, or RidgeCox, SuperPCCox or PLSCox."


class CoxPH(CoxModel):
    r"""Cox's proportional hazards model (:ref:`chapter 4 <ch-cox>`).

    Maximises :math:`\sum_i \delta_i \{x_i^\top\beta - \log \sum_{k \in R_i} e^{x_k^\top\beta}\}`,
    where :math:`R_i` holds the patients still followed at time :math:`Y_i`, and y is from `surv`.
    If the columns order the events perfectly there is no maximum. The model then warns, sets
    ``converged_`` to False and returns a finite fit with a small ridge penalty.

    It is for a few columns. It refuses to fit more columns than there are events, and a model of
    several columns gives probabilities only if there were five events for each. With more
    columns, use `RidgeCox`, `SuperPCCox` or `PLSCox`.

    Parameters
    ----------
    ties : {"efron", "breslow"}
        The rule for tied events. Efron's is the less biased.
    strata : name or list of names, optional
        Columns of X whose values divide the patients into strata. Each stratum has a baseline
        hazard of its own, and all share the coefficients. These columns get no coefficient, and
        may hold text. New data need them for ``score`` and for survival curves.

    Attributes
    ----------
    coef_, mean_, converged_, loglik_, loglik_null_
        Log hazard ratios; the columns' means; whether there is a maximum; and the partial
        log-likelihood at the fit and at zero.
    se_, covariance_
        NaN if the fit did not converge, and for a column that is an exact combination of others.
        ``se_`` is infinite for a column that is constant, or constant within each stratum.
    tests_ : DataFrame
        The score, Wald and likelihood-ratio tests of :math:`\beta = 0`.
    median_index_, follow_up_
        The median index, and the longest time, of the training patients.

    Examples
    --------
    >>> from hdteach import surv
    >>> model = CoxPH().fit([[1], [0], [1]], surv([1, 2, 3], [1, 1, 1]))
    >>> np.exp(model.coef_ * 2).round(6)  # the hazard ratio is 1 / sqrt(2)
    array([0.5])
    """

    def __init__(self, ties: str = "efron", strata: Any = None) -> None:
        self.ties = ties
        self.strata = strata

    def fit(self, X: Any, y: Any) -> Self:
        """Maximise the partial likelihood."""
        X, outcome = self._learn(X, y)
        if X.shape[1] >= len(X):
            raise ValueError(
                f"CoxPH cannot fit {X.shape[1]} feature(s) to {len(X)} samples: the likelihood has "
                f"no single maximum. {REMEDY}"
            )
        likelihood = outcome.likelihood
        Z, B, redundant = _basis(outcome.anchor(X))
        self._n_unpenalised = Z.shape[1]
        if Z.shape[1] > (events := outcome.y["event"].sum()):
            raise ValueError(
                f"CoxPH cannot estimate {Z.shape[1]} coefficients from {events} events. {REMEDY}"
            )

        fit = newton(likelihood, Z)
        self.converged_ = bool(fit.converged)
        if self.converged_:
            covariance = np.linalg.inv(fit.information)
        else:
            warn(self._no_maximum(X, outcome), ConvergenceWarning)
            fit = newton(likelihood, Z, RESCUE_RIDGE)
            covariance = np.full_like(fit.information, np.nan)
        self.covariance_ = B @ covariance @ B.T
        self.covariance_[redundant] = self.covariance_[:, redundant] = np.nan
        unseen = ~B.any(axis=1)  # constant in every risk set
        self.se_ = np.where(unseen, np.inf, np.sqrt(self.covariance_.diagonal()))

        null = likelihood(np.zeros(len(Z)))
        self.loglik_null_ = float(null.value)
        self.loglik_ = float(likelihood(Z @ fit.beta).value)
        U = Z.T @ null.gradient
        statistics = [
            U @ np.linalg.lstsq(null.information(Z), U)[0],
            fit.beta @ fit.information @ fit.beta if self.converged_ else np.nan,
            max(2 * (self.loglik_ - self.loglik_null_), 0) if self.converged_ else np.nan,
        ]
        self.tests_ = _chi_squares(statistics, Z.shape[1], ["score", "wald", "lrt"])
        self._keep(X, outcome, B @ fit.beta)
        return self

    def summary(self) -> pd.DataFrame:
        """By column: the coefficient, its Wald test, and the hazard ratio with a 95% interval."""
        table = super().summary()
        z = self.coef_ / self.se_
        ratios = hazard_ratios(self.coef_, self.se_)
        return table.assign(**ratios, se=self.se_, z=z, p=chdtrc(1, z**2))

    def residuals(self, X: Any, y: Any) -> pd.DataFrame:
        """The ``martingale`` residuals, observed minus expected events, and ``deviance`` ones.

        Give the training data: the baseline hazard is estimated from these patients.
        """
        eta = self.predict(X)
        check_paired(X, y, eta.shape)
        likelihood = self._outcome(X, y).likelihood
        delta = likelihood.delta
        M = likelihood(eta).gradient
        deviance = np.sign(M) * np.sqrt(np.maximum(-2 * (M + xlogy(delta, delta - M)), 0))
        return pd.DataFrame({"martingale": M, "deviance": deviance}, index=sample_ids(X))

    def proportional_hazards_test(self, X: Any, y: Any) -> pd.DataFrame:
        """Score tests that each coefficient, and all together, are constant in time.

        The alternative is a straight-line trend in 1 - S(t-), with S the Kaplan-Meier curve of all
        strata together, as in R's ``cox.zph``. Give the training data. The result has
        ``statistic``, ``df`` and ``p``.
        """
        values = self._match_genes(X)
        check_paired(X, y, values.shape)
        if not np.isfinite(self.se_).all():
            unusable = listing(self._genes()[~np.isfinite(self.se_)])
            raise ValueError(f"The test needs a standard error for {unusable}; drop or merge them.")
        outcome = self._outcome(X, y)
        risk = outcome.likelihood.risk
        S = kaplan_meier(outcome.y)["survival"]
        g = 1 - step(S.index, S, risk.times, 1.0, left=True)
        Z = (values - self.mean_) * self.se_  # any units will do, and these are all alike
        if not np.allclose(Z.mean(axis=0), 0, atol=1e-6):
            raise ValueError("The test holds only for the training data; fit a model to these.")
        each, overall = trend_tests(risk, Z, self._index(values), g - g.mean())
        df = np.r_[np.ones(len(each), dtype=int), len(each)]
        return _chi_squares([*each, overall], df, [*self._genes(), "all"])

    def _no_maximum(self, X: Array, outcome: CoxFamily) -> str:
        genes = listing(self._genes()[separating(X, outcome)])
        return (
            f"Cox regression did not converge: {genes or 'a combination of columns'} orders the "
            "events perfectly, so the likelihood has no maximum. The fit returned is finite; "
            "choose its penalty with RidgeCox."
        )


def _basis(X: Array) -> tuple[Array, Array, Array]:
    """Independent columns Z = X B, which leave out constant and duplicated genes."""
    sd = spread(X)
    U, d, V = thin_svd(X / sd)
    return U * d, V / sd[:, None], aliased(V)


def _chi_squares(statistics: Any, df: Any, names: list[Any]) -> pd.DataFrame:
    p = np.where(df > 0, chdtrc(df, statistics), 1.0)
    return pd.DataFrame({"statistic": statistics, "df": df, "p": p}, index=names)
