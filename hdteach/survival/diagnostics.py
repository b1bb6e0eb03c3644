"""Checks of a Cox fit: hazard ratios that drift with time, and genes that leave no maximum."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.cox import RiskSets
from hdteach.core.families.cox import CoxFamily
from hdteach.core.likelihoods import gram


def trend_tests(risk: RiskSets, Z: Array, eta: Array, g: Array) -> tuple[Array, float]:
    """Score tests of theta = 0 in beta(t) = beta + theta g(t): each column's, and the joint one.

    eta is the fitted predictor, and g has one value for each event.
    """
    r = np.exp(risk.shifted(eta))
    S = risk.sums(r)
    means = (risk.sums(Z.T * r) / S).T  # of Z in each risk set
    U = g @ (Z[risk.events] - means)  # the Schoenfeld residuals, weighted by g
    # Sums over events of the covariance in the risk set, weighted by 1, g and g^2.
    I0, I1, I2 = (gram(Z, r * risk.totals(w / S)) - gram(means, w) for w in (g**0, g, g**2))
    V = I2 - I1 @ np.linalg.solve(I0, I1)  # the variance of U, given that beta was estimated
    if np.linalg.eigvalsh(V)[0] <= 1e-10 * np.trace(I0):
        raise ValueError("There are too few distinct event times to test for a trend.")
    return U**2 / V.diagonal(), float(U @ np.linalg.solve(V, U))


def separating(X: Array, outcome: CoxFamily) -> Array:
    """Which genes are, at every event, highest in the risk set (or, at every event, lowest)."""
    always_highest = np.ones((2, X.shape[1]), dtype=bool)  # for X, and for -X
    for rows, risk in outcome.risk_sets:
        for side, signed in enumerate([X[rows], -X[rows]]):
            highest = np.maximum.accumulate(signed[risk.order])[risk.size - 1]
            always_highest[side] &= np.all(signed[risk.events] >= highest, axis=0)
    return (always_highest[0] | always_highest[1]) & outcome.anchor(X).any(axis=0)
