"""Checks for the exercises of chapter 1."""

import numpy as np
from scipy import stats
from scipy.optimize import brentq

from hdteach.core.checks import Array
from hdteach.core.fdr import benjamini_hochberg
from hdteach.course.checking import Answer, checker, close, compare, expect
from hdteach.reduction.gene_tests import welch


@checker("1.1")
def _exact_fit(exact_fit: Answer) -> None:
    rng = np.random.default_rng(0)
    y = np.arange(12) % 3 == 0
    for p in 40, 11:
        X = rng.standard_normal((12, p))
        intercept, beta = exact_fit(X, y.astype(float))
        expect(np.shape(beta) == (p,), "Return the intercept, then one coefficient for each gene.")
        residual = y - intercept - X @ beta
        offset = close(residual - residual.mean(), np.zeros(12)) and not close(residual.mean(), 0)
        expect(not offset, "Only the intercept is wrong. If you centred X, allow for its means.")
        hint = "The fit is not exact. With more genes than samples X'X is singular; try lstsq."
        if p == 11:
            hint = "With p = n - 1 the genes alone are not enough. Add a column of ones."
        expect(close(intercept + X @ beta, y), hint)


def _correlation_cut(n: int, tail: float) -> float:
    """The |r| that one null gene exceeds with this probability."""
    return float(np.sqrt(stats.beta.isf(tail, 0.5, (n - 2) / 2)))


@checker("1.2")
def _critical_correlation(critical: Answer) -> None:
    for n, p, alpha in (20, 50, 0.5), (104, 1918, 0.05), (10, 1, 0.1):
        wanted = _correlation_cut(n, 1 - (1 - alpha) ** (1 / p))
        compare(
            critical(n, p, alpha),
            wanted,
            "Solve F(x²)^p = 1 - alpha, where F is the Beta(1/2, (n - 2)/2) distribution function.",
            (wanted**2, "This is the threshold for r²; take its square root."),
            (_correlation_cut(n, alpha), "This is the threshold for one gene, and there are p."),
            (_correlation_cut(n, alpha / p), "This is Bonferroni's bound; use the exact law."),
            (np.sqrt(2 * np.log(p) / n), "This is the rule of thumb; use the exact law."),
            tol=1e-4,
        )


@checker("1.3")
def _welch(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    case = rng.permutation(14) < 4
    X = rng.standard_normal((14, 6)) * np.where(case, 3, 1)[:, None]
    wanted, (t, df) = welch(X, case), answer(X, case)
    biased = np.sqrt(X[case].var(axis=0) / 4 + X[~case].var(axis=0) / 10)
    compare(
        t,
        wanted["t"],
        "Divide the difference of means by the square root of s0²/n0 + s1²/n1, gene by gene.",
        (-wanted["t"], "The sign is reversed: take class 1 minus class 0."),
        (wanted["difference"] / biased, "NumPy's var divides by n; pass ddof=1."),
        (stats.ttest_ind(X[case], X[~case]).statistic, "This is the pooled t; do not pool."),
    )
    hint = "t is right. For the degrees of freedom, 1/f = (1 - w)²/(n0 - 1) + w²/(n1 - 1)."
    compare(df, wanted["df"], hint, (np.full(6, 12), "n - 2 belongs to the pooled t."))


@checker("1.4")
def _adjusted(adjust: Answer) -> None:
    distinct = np.random.default_rng(0).uniform(size=30) ** 3
    for p in distinct, np.array([0.04, 0.9, 0.04, 0.001, 0.04, 1.0]):
        m, wanted = len(p), benjamini_hochberg(p)
        rank = stats.rankdata(p, "ordinal").astype(int)
        raw = m * p / rank
        upwards = np.maximum.accumulate(raw[np.argsort(p)])[rank - 1]
        monotone = "Take the running minimum of m P / rank, from the largest p-value down."
        compare(
            adjust(p),
            wanted,
            "The value at rank i is the smallest m P / k over the ranks k from i upwards.",
            (np.minimum(1, m * p), "This is Bonferroni; divide by the rank."),
            (np.sort(wanted), "The values are right but sorted. Restore the order of the input."),
            *[(v, monotone) for v in (raw, np.minimum(raw, 1), upwards, np.minimum(upwards, 1))],
        )


def _selected_mean(theta: float, cut: float) -> float:
    """E(Z given |Z| > cut), for Z normal with mean theta and variance 1."""
    density, tail = stats.norm.pdf, stats.norm.sf
    shift = (density(cut - theta) - density(cut + theta)) / (tail(cut - theta) + tail(cut + theta))
    return float(theta + shift)


@checker("1.6")
def _corrected(corrected: Answer) -> None:
    for z, cut in (3.3, 3.0), (2.1, 2.0), (8.0, 4.0), (-4.5, 4.0):
        wanted = brentq(lambda theta, z=z, cut=cut: _selected_mean(theta, cut) - z, -10, 10)
        compare(
            corrected(z, cut),
            wanted,
            "Find the theta at which E(Z given |Z| > cut) equals z. Count both tails.",
            (z, "This is z itself, which ignores the selection."),
            (-wanted, "The estimate should have the sign of z."),
            (2 * z - _selected_mean(z, cut), "Evaluate the bias at theta, not at z."),
            tol=2e-3,
        )


def _share_at_least(null: Array, t: Array, extra: int = 1) -> Array:
    return (extra + np.sum(null >= t, axis=0)) / (extra + len(null))


@checker("1.7")
def _max_t(adjust: Answer) -> None:
    shuffled = np.random.default_rng(0).standard_normal((39, 6))
    largest = np.abs(shuffled).max(axis=1, keepdims=True)
    t = np.array([0.3, -2.2, 1.6, 9.0, -1.2, largest[0, 0]])
    size, signed = np.abs(t), shuffled.max(axis=1, keepdims=True)
    two_sided = "The test is two-sided: take absolute values of t and of the shuffled statistics."
    compare(
        adjust(t, shuffled),
        _share_at_least(largest, size),
        "Compare each |t| with the largest |t| of every shuffle, which is a maximum along a row.",
        (_share_at_least(largest, size, 0), "Count the real labels too: add 1 above and below."),
        (_share_at_least(np.abs(shuffled), size), "These are unadjusted: use each row's maximum."),
        (_share_at_least(largest, size + 1e-9), "A tie counts as at least as large."),
        (_share_at_least(signed, size), two_sided),
        (_share_at_least(signed, t), two_sided),
        (_share_at_least(largest, t), two_sided),
    )
