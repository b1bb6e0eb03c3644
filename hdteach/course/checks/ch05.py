"""Checks for chapter 5: supervised principal components."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.cox import Cox
from hdteach.core.families import CoxFamily
from hdteach.core.linalg import centre, leading_axes
from hdteach.core.outcome import surv
from hdteach.course.checking import Answer, checker, compare
from hdteach.data import simulate
from hdteach.reduction.superpc import SuperPCCox
from hdteach.survival.coxph import CoxPH
from hdteach.survival.curves import censoring_survival
from hdteach.survival.metrics import brier_score, nagelkerke_r2


def _study(n: int, p: int) -> tuple[Array, Array]:
    """Correlated genes with unequal means and spreads, and effects of both signs."""
    data = simulate.survival(n, p, [1.0, 0.5, 0.0, -1.0], rho=0.5, random_state=n)
    return data.X.to_numpy() * np.linspace(1, 2, p) + np.linspace(1, 3, p), data.y


@checker("5.1")
def _coefficients(superpc_coef: Answer) -> None:
    for n, m, K in [(60, 10, 2), (50, 5, 1)]:
        X, y = _study(n, 40)
        beta = SuperPCCox(m / 40, K).fit(X, y).coef_
        kept = beta != 0
        _, d, V = leading_axes(centre(X[:, kept])[0], K)
        undivided, uncentred = np.zeros((2, 40))
        undivided[kept] = V @ (d * (V.T @ beta[kept]))
        U, d, V = leading_axes(X[:, kept], K)
        uncentred[kept] = V / d @ CoxPH().fit(U, y).coef_
        compare(
            superpc_coef(X, y, m, K),
            beta,
            "Keep the m largest score tests, centre without scaling, and put V D⁻¹ γ in the "
            "places of the kept genes.",
            (undivided, "This is V γ. The columns of U have length 1, so divide γ by d."),
            (uncentred, "Centre the kept genes before the SVD."),
            tol=1e-4,
        )


@checker("5.3")
def _term(cvl_term: Answer) -> None:
    for n in (30, 45):
        X, y = _study(n, 4)
        eta, held = 0.5 * X[:, 0], np.arange(n) % 5 == 0
        everyone, without = Cox(y)(eta).value, Cox(y[~held])(eta[~held]).value
        compare(
            cvl_term(eta, y, held),
            everyone - without,
            "Subtract the log partial likelihood of the training patients from that of everyone.",
            (Cox(y[held])(eta[held]).value, "This is the fold's own likelihood."),
            (without - everyone, "The sign is reversed: everyone, minus the training patients."),
            (everyone - Cox(y[held])(eta[held]).value, "`held` marks the patients to leave out."),
        )


def _gain(X: Array, y: Array, share: float, splits: list[tuple[Array, Array]]) -> float:
    model = SuperPCCox([share], 1, min_gain=None, cv=splits).fit(X, y)
    return float(model.cv_results_["gain"].iloc[1])


@checker("5.4")
def _honest_gain(honest_gain: Answer) -> None:
    X, y = _study(60, 200)
    splits = CoxFamily(y).folds(X, 4, 0)
    zero = np.zeros(60)
    null = sum(Cox(y)(zero).value - Cox(y[a])(zero[a]).value for a, _ in splits)
    for share in (0.05, 0.2):
        gain, whole = _gain(X, y, share, splits), SuperPCCox(share, 1).fit(X, y)
        eta = np.tile(whole.predict(X), (2, 1)) * [[1], [0]]
        terms = [Cox(y)(eta).value - Cox(y[a])(eta[:, a]).value for a, _ in splits]
        compare(
            honest_gain(X, y, share, splits),
            gain,
            "In each fold, fit to the training rows alone and predict for every patient.",
            (_gain(X[:, whole.get_support()], y, 1.0, splits), "The genes are still ranked once."),
            (np.sum(terms, axis=0) @ [1, -1], "The model was fitted to all the patients."),
            (gain + null, "This is the CVL. Subtract that of the null model."),
            tol=1e-4,
        )


@checker("5.5")
def _r2(both_r2: Answer) -> None:
    for n, scale in [(50, 2.0), (70, -0.4)]:
        X, y = _study(n, 4)
        eta = scale * X[:, 0]
        r2, rescaled = (
            np.array([nagelkerke_r2(y, eta, refit, rescale) for refit in (False, True)])
            for rescale in (False, True)
        )
        compare(
            both_r2(y, eta),
            r2,
            "Each is 1 - exp(-2 (l(s eta) - l(0)) / N), first with s = 1, then with s fitted.",
            (r2[::-1], "Return the fixed slope first."),
            (np.maximum(r2, 0), "Do not clip: the fixed-slope R² can be negative."),
            (rescaled, "These are rescaled. Do not divide by the largest possible value."),
            (1 - (1 - r2) ** (n / y["event"].sum()), "Divide by the patients, not the events."),
            (1 - np.sqrt(1 - r2), "The factor 2 is missing from the exponent."),
            tol=1e-4,
        )


@checker("5.6")
def _brier(weighted_brier: Answer) -> None:
    for n, quantile in [(60, 0.5), (80, 0.7)]:
        X, y = _study(n, 4)
        t, S = float(np.quantile(y["time"], quantile)), 1 / (1 + np.exp(X[:, 0] - 1))
        alive = y["time"] > t
        squares = ((alive - S) ** 2)[alive | y["event"]]
        compare(
            weighted_brier(y, S, t),
            brier_score(y, S, t),
            "Weight a death by 1 / G at its own time, and a survivor by 1 / G(t). Divide by the "
            "number of all the patients.",
            (squares.mean(), "This drops the censored patients without weighting the rest."),
            (squares.sum() / n / censoring_survival(y, t), "A death is weighted at its own time."),
            (brier_score(y, 1 - S, t), "S is the probability of survival, not of death."),
            (
                brier_score(surv(y["time"], np.ones(n)), S, t),
                "A patient censored before t is not a death.",
            ),
        )


@checker("5.7")
def _ridge_limit(ridge_limit: Answer) -> None:
    for n in (30, 40):
        X, y = _study(n, 50)
        U, naive = Cox(y)(np.zeros(n)).gradient @ X, y["event"] @ centre(X)[0]
        compare(
            ridge_limit(X, y),
            U,
            "Put β = 0 in X'(δ - μ), where μ is the Nelson-Aalen estimate at each patient's time.",
            (naive, "This ignores the times. Subtract each patient's expected number of events."),
            (-U, "The sign is reversed: use observed minus expected events."),
            tol=1e-3,
        )
