"""Logistic regression: the Bernoulli or multinomial likelihood, handed to Newton's method."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import helmert
from scipy.special import log_softmax, ndtr
from sklearn.exceptions import ConvergenceWarning

from hdteach.classify.base import (
    ProbabilisticClassifier,
    by_class,
    can_be_tuned,
    check_setting,
    count_patients,
    is_ample,
)
from hdteach.classify.platt import CHANCE, platt_targets
from hdteach.core.checks import Array, listing, warn
from hdteach.core.folds import class_folds
from hdteach.core.likelihoods import Bernoulli, Multinomial
from hdteach.core.linalg import aliased, centre, spread, thin_svd
from hdteach.core.newton import Fit, newton, standard_errors
from hdteach.core.tuning import tune

RESCUE_RIDGE = 0.1  # under separation; on standardised genes, a normal prior with sd about 3
RIDGES = np.logspace(1, -5, 13)  # as multiples of the genes' total sum of squares
PATIENCE = 3  # penalties past the best, after which tuning may stop


def logistic_fit(Z: Array, codes: Array, ridge: float, start: Any = 0.0) -> tuple[Array, Fit]:
    """Regress the classes on the columns of Z. Each row of the result is (intercept, slopes)."""
    Z = np.column_stack([np.ones(len(Z)), Z])
    penalty = np.r_[0.0, np.full(Z.shape[1] - 1, ridge)]  # never the intercept
    K = codes.max() + 1
    if K == 2:
        fit = newton(Bernoulli(codes), Z, penalty, start)
        return fit.beta[None], fit
    # Adding one vector to all K coefficient vectors changes nothing, so make them sum to zero.
    C = helmert(K).T  # K by K - 1, with orthonormal columns that sum to zero
    fit = newton(Multinomial(codes), np.kron(Z, C), np.repeat(penalty, K - 1), start)
    return C @ fit.beta.reshape(-1, K - 1).T, fit


def log_probabilities(theta: Array, Z: Array) -> Array:
    """Samples by classes, for the coefficients that `logistic_fit` returns."""
    return log_softmax(by_class(theta[:, 0] + Z @ theta[:, 1:].T), axis=1)


class Logistic(ProbabilisticClassifier):
    r"""Logistic regression, multinomial beyond two classes (:ref:`chapter 2 <ch-classifiers>`).

    The second of ``levels_`` has log odds :math:`\beta_0 + x^\top \beta`. The fit maximises
    :math:`\ell(\beta_0, \beta) - \tfrac{\lambda}{2} \lVert\beta\rVert^2`. If the classes can be
    separated, :math:`\ell` alone has no maximum. With `ridge` "auto" or 0 the model then warns,
    sets ``converged_`` to False and returns a penalised fit.

    After a step that used y, ``predict_proba`` asks for `Calibrated` unless the patients are ample
    or `ridge` is a number, as in `LDA`.

    Parameters
    ----------
    ridge : "auto", None or float
        A number is :math:`\lambda` on the genes' own scale, which is ``1 / C`` in scikit-learn; 0
        is maximum likelihood. None takes the largest penalty whose cross-validated deviance is
        within 2 of the least. "auto" is 0 if the maximum exists and the patients are ample (see
        `LDA`), and otherwise is tuned in the same way on standardised genes.
    cv, random_state
        The folds used for tuning.

    Attributes
    ----------
    coef_, intercept_ : arrays
        ``levels_`` by genes. Two classes have one row: the log odds of the second.
    classes_, levels_
        As in `LDA`.
    ridge_, converged_
        The penalty used, and whether there is a maximum.
    loglik_ : float
        The log-likelihood at the fit, without the penalty.
    se_, intercept_se_
        Standard errors, one for each gene. They are NaN unless this is a maximum likelihood fit of
        two classes with one sample a patient, and NaN for a gene that is a combination of others.
    tuning_ : DataFrame
        If :math:`\lambda` was tuned, the held-out log-loss of each value that was tried, against
        Platt's targets.

    Examples
    --------
    >>> model = Logistic(ridge=0).fit([[0], [0], [0], [1], [1], [1]], [0, 0, 1, 0, 1, 1])
    >>> np.exp(model.coef_).round(6)  # the odds ratio of the 2 by 2 table
    array([[4.]])
    """

    def __init__(
        self, ridge: float | str | None = "auto", cv: Any = 10, random_state: Any = 0
    ) -> None:
        self.ridge = ridge
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Maximise the penalised likelihood. `groups` holds each sample's patient."""
        ridge = check_setting("ridge", self.ridge, 0, np.inf, "[)")
        X, codes, groups = self._learn(X, y, groups)
        Xc, mean = centre(X)
        sd = spread(Xc) if ridge in ("auto", 0) else np.ones_like(mean)  # these ignore units
        Xc /= sd
        U, d, V = thin_svd(Xc)
        Z = U * d  # fit on Z = (X - mean) B, which has at most n - 1 columns
        B = V / sd[:, None]

        if ridge is None:
            self.ridge_ = self._tune(X, Z, codes, groups)
        else:
            self.ridge_ = 0.0 if ridge == "auto" else ridge
        theta, fit = logistic_fit(Z, codes, self.ridge_)
        self.converged_ = bool(fit.converged)
        is_enough = self.converged_ and is_ample(len(d) + 1, codes, groups)
        if ridge == "auto" and not is_enough and can_be_tuned(codes, groups):
            self.ridge_ = self._tune(X, Z, codes, groups)
            theta, _ = logistic_fit(Z, codes, self.ridge_)
        elif self.ridge_ == 0 and not self.converged_:
            theta, _ = logistic_fit(Z, codes, RESCUE_RIDGE)
        if not self.converged_:
            warn(self._separation(X, codes), ConvergenceWarning)
        self.coef_ = theta[:, 1:] @ B.T
        self.intercept_ = theta[:, 0] - self.coef_ @ mean
        self.loglik_ = float(log_probabilities(theta, Z)[np.arange(len(Z)), codes].sum())

        se = np.full(len(mean) + 1, np.nan)
        are_independent = count_patients(codes, groups)[0] == len(X)
        if self.converged_ and self.ridge_ == 0 and len(theta) == 1 and are_independent:
            to_genes = np.block([[1, -mean @ B], [np.zeros((len(B), 1)), B]])
            se = standard_errors(fit.information, to_genes)
            se[1:][aliased(V)] = np.nan
        self.intercept_se_, self.se_ = se[0], se[1:]
        self._vet_probabilities("ridge", codes, groups)
        return self

    def summary(self) -> pd.DataFrame:
        """The coefficients by gene, with Wald tests for a maximum likelihood fit of two classes."""
        table = super().summary()
        if np.isfinite(self.intercept_se_):
            table["se"] = self.se_
            table["z"] = (table["coef"] / table["se"]).mask(table["se"] == 0, 0.0)
            table["p"] = 2 * ndtr(-table["z"].abs())
        return table

    def _tune(self, X: Array, Z: Array, codes: Array, groups: Array | None) -> float:
        grid = RIDGES * (np.sum(Z**2) or 1.0)
        targets = platt_targets(codes)  # or a few lucky predictions would justify certainty

        def losses(train: Array, test: Array) -> Iterator[float]:
            start: Any = 0.0
            for ridge in grid:
                theta, fit = logistic_fit(Z[train], codes[train], ridge, start)
                start = fit.beta
                yield -np.sum(targets[test] * log_probabilities(theta, Z[test]))

        splits = class_folds(X, codes, self.cv, self.random_state, groups)
        self.tuning_ = tune(pd.Index(grid, name="ridge"), losses, splits, PATIENCE)
        deviance = 2 * len(X) * self.tuning_["criterion"].to_numpy()
        as_good = deviance <= deviance.min() + CHANCE
        return float(grid[np.argmax(as_good)])  # the largest such penalty

    def _separation(self, X: Array, codes: Array) -> str:
        """The warning for a fit that ran off to infinity, naming any gene that does it alone."""
        alone = np.zeros(X.shape[1], dtype=bool)
        for k in range(len(self.classes_)):
            own, rest = X[codes == k], X[codes != k]
            alone |= (own.min(axis=0) >= rest.max(axis=0)) | (own.max(axis=0) <= rest.min(axis=0))
        genes = listing(self._genes()[alone & (np.ptp(X, axis=0) > 0)])
        remedy = "was tuned" if hasattr(self, "tuning_") else "is arbitrary; ridge=None tunes it"
        return (
            f"Logistic regression did not converge: the classes are separated by "
            f"{genes or 'a combination of genes'}, so the likelihood has no maximum. The fit "
            f"returned has a ridge penalty, which {remedy}."
        )
