"""Checks for chapter 6: PLS Cox regression."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.core.cox import Cox
from hdteach.core.linalg import centre
from hdteach.core.outcome import surv
from hdteach.course.checking import Answer, checker, compare, expect
from hdteach.data import simulate
from hdteach.reduction.nipals import nipals
from hdteach.reduction.plscox import PLSCox
from hdteach.survival.coxph import CoxPH
from hdteach.survival.marginal import marginal_cox


def _study(n: int, p: int) -> tuple[Array, Array]:
    """Correlated genes with unequal means and scales, and tied times. The first is a death."""
    data = simulate.survival(n, p, rho=0.5, random_state=n)
    time = np.ceil(10 * data.y["time"])
    y = surv(time, data.y["event"] | (time == time.min()))
    return data.X.to_numpy() * np.linspace(0.7, 2, p) + np.linspace(1, 3, p), y


def _expected(y: Array, eta: Array) -> Array:
    return y["event"] - Cox(y, "breslow")(eta).gradient


@checker("6.2")
def _expected_deaths(expected_deaths: Answer) -> None:
    for n in (25, 40):
        X, y = _study(n, 2)
        eta, time, event = X @ [0.6, -0.3], y["time"], y["event"]
        mu = _expected(y, eta)
        jumps = event / ((time >= time[:, None]) @ np.exp(eta))
        compare(
            expected_deaths(time, event, eta),
            mu,
            "Each death adds 1 / (the sum of exp(eta) over patients with that time or later).",
            (mu / np.exp(eta), "This is the baseline. Multiply by each patient's exp(eta)."),
            (_expected(y, 0 * eta) * np.exp(eta), "Weight the risk sets by exp(eta)."),
            ((time < time[:, None]) @ jumps * np.exp(eta), "Include the jump at the time itself."),
        )


def _pls(X: Array, z: Array, K: int) -> Array:
    components = nipals(X, z[:, None], K)
    return components.R @ components.Q[0]


@checker("6.3")
def _weighted_pls(weighted_pls: Answer) -> None:
    for n, p, K in [(30, 8, 2), (20, 50, 3)]:
        X, _ = _study(n, p)
        rng = np.random.default_rng(n)
        z, mu = X[:, 0] + rng.standard_normal(n), rng.exponential(size=n)
        E, f, root = X - mu @ X / mu.sum(), z - mu @ z / mu.sum(), np.sqrt(mu)
        plain, rescaled = (centre(X)[0], z - z.mean()), (root[:, None] * E, root * f)
        compare(
            weighted_pls(X, z, mu, K),
            _pls(*rescaled, K),
            "Centre by the weighted means, rescale the rows, run nipals, and return R q.",
            (_pls(*plain, K), "The weights have not been used."),
            (_pls(mu[:, None] * E, mu * f, K), "Multiply the rows by the square root of mu."),
            (_pls(root[:, None] * plain[0], root * plain[1], K), "Use the weighted means."),
            (_pls(centre(rescaled[0])[0], rescaled[1], K), "Do not centre again after rescaling."),
        )


@checker("6.4")
def _factor(slowest_factor: Answer) -> None:
    for n, p, c in [(60, 3, 1.0), (80, 4, 0.5)]:
        X, y = _study(n, p)
        eta = X @ CoxPH(ties="breslow").fit(X, y).coef_
        mu, exact = _expected(y, eta), Cox(y, "breslow")(eta).information(X)
        ratios, uncentred = (
            np.linalg.eigvals(np.linalg.solve(E.T * mu @ E, exact)).real
            for E in (X - mu @ X / mu.sum(), X)
        )
        compare(
            slowest_factor(X, mu, exact, c),
            1 - c * ratios.min(),
            "The factor is 1 - c times the smallest eigenvalue of inv(B) @ information.",
            (1 - c * ratios.max(), "That is the fastest direction. Use the smallest eigenvalue."),
            (1 - ratios.min(), "Allow for the damping c."),
            (1 - c * uncentred.min(), "Centre the genes by their weighted means before forming B."),
        )


@checker("6.6")
def _signal(signal_variance: Answer) -> None:
    for blocks, size, rho, v in [(3, 4, 0.3, 2.0), (2, 7, 0.8, 0.5)]:
        beta = np.random.default_rng(size).normal(0.3, 1, (blocks, size))
        flat, within = beta.ravel(), (1 - rho) * np.eye(size) + rho
        wanted = v * flat @ np.kron(np.eye(blocks), within) @ flat
        one_block = v * ((1 - rho) * flat @ flat + rho * flat.sum() ** 2)
        compare(
            signal_variance(beta, rho, v),
            wanted,
            "Each block has covariance v ((1 - rho) I + rho 11').",
            (v * flat @ flat, "This ignores the correlation within a block."),
            (one_block, "Different blocks are independent: square each block's sum separately."),
            (v * wanted, "v is already a variance. Do not square it."),
        )


@checker("6.8")
def _supervised(supervised_pls: Answer) -> None:
    for n, p, m, K in [(60, 40, 8, 2), (50, 70, 15, 1)]:
        X, y = _study(n, p)
        got = np.asarray(supervised_pls(X, y, m, K), dtype=float)
        expect(got.shape == (p,), "Return one coefficient for every gene, with zeros for the rest.")
        expect(np.count_nonzero(got) == m, "Exactly m genes should have a coefficient.")
        best = np.argsort(-marginal_cox(X, y)["score"].to_numpy())[:m]
        expect(got[best].all(), "Keep the genes with the largest score statistics.")
        fit = PLSCox(K).fit(X[:, best], y)
        compare(
            got[best],
            fit.coef_,
            "Fit PLSCox(K) to the kept genes, and put each coefficient back in its own place.",
            (fit.weights_[:, 0], "These are the first weights. Return the coefficients."),
        )
