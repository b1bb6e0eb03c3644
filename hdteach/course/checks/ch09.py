"""Checks for the exercises of chapter 9."""

import numpy as np

from hdteach.core.checks import Array
from hdteach.course.checking import Answer, checker, close, compare, expect
from hdteach.data.simulate.designs import autoregressive
from hdteach.selection.knockoff_s import knockoff_s
from hdteach.selection.knockoffs import Sampler, knockoff_threshold, tail_counts


def _unit_genes(n: int, d: int, rho: float) -> Array:
    X = autoregressive(n, d, rho, np.random.default_rng(9))
    X -= X.mean(axis=0)
    return X / np.linalg.norm(X, axis=0)


@checker("9.1")
def _threshold(threshold: Answer) -> None:
    rng = np.random.default_rng(0)
    cases = [(np.array([3.0, -2, 1]), 0.2)]  # first, because only the missing 1 can fail it
    cases += [(rng.normal(1.5, 2, 40), q) for q in (0.1, 0.2, 0.3, 0.2, 0.1)]
    cases += [(np.round(rng.normal(2, 2.5, 30)), q) for q in (0.1, 0.2, 0.3, 0.25)]
    cases += [(np.array([5.0, 4, 3, 2, -1, 0]), 0.25)]
    cases += [(np.r_[np.arange(1.0, 13), 0], 0.2), (np.zeros(4), 0.2)]
    for W, q in cases:
        t, above, below = tail_counts(W)
        good = t[(1 + below) / np.maximum(above, 1) <= q]
        strict = t[(1 + np.sum(W < -t[:, None], axis=1)) / np.maximum(above, 1) <= q]
        compare(
            threshold(W, q),
            knockoff_threshold(W, q),
            "Take the smallest non-zero |W| with (1 + #{W <= -t}) / max(1, #{W >= t}) <= q, "
            "or np.inf if there is none.",
            (strict.min(initial=np.inf), "Ties count: a gene with W = -t is among the negatives."),
            (
                knockoff_threshold(W, q, plus=False),
                "This is the knockoff threshold; knockoff+ adds 1 to the numerator.",
            ),
            (good.max(initial=-1), "This is the largest t that qualifies; take the smallest."),
            (0.0, "Zero is not a candidate: it would select genes that drew their contest."),
        )


@checker("9.2")
def _construction(build: Answer) -> None:
    for n, d in (30, 4), (11, 5):
        X = _unit_genes(n, d, 0.5)
        Sigma = X.T @ X
        s = knockoff_s(Sigma) * np.linspace(0.5, 1, d)
        K = np.asarray(build(X, s, np.random.default_rng(1)))
        expect(K.shape == X.shape, "Return a matrix of the same shape as X.")
        compare(
            X.T @ K,
            Sigma - np.diag(s),
            "X'K is not Σ - S. Check the order in Σ⁻¹S, and make U orthogonal to every gene.",
            (Sigma, "X'K is Σ, as for an exact copy. Subtract X Σ⁻¹S."),
        )
        compare(
            K.T @ K,
            Sigma,
            "X'K is right, but K'K is not Σ. U must be orthonormal, and C'C must be M; "
            "NumPy's Cholesky factor L has L L' = M, so transpose it.",
        )
        hint = "The knockoffs are not centred. Make U orthogonal to the constant too."
        expect(close(K.sum(axis=0), np.zeros(d)), hint)


@checker("9.3")
def _least_squares_statistic(statistic: Answer) -> None:
    X, rng = _unit_genes(40, 4, 0.6), np.random.default_rng(0)
    K = Sampler(X).draw(rng)  # true knockoffs, since an answer may rely on their Gram matrix
    Z = np.hstack([X, K])
    y = Z @ rng.normal(0, 5, 8) + rng.standard_normal(40)
    b = np.linalg.lstsq(Z, y)[0]
    apart = [np.abs(np.linalg.lstsq(half, y)[0]) for half in (X, K)]
    wanted = np.abs(b[:4]) - np.abs(b[4:])
    compare(
        statistic(X, K, y),
        wanted,
        "Regress y on all 2d columns at once, and take |b_j| - |b_(j+d)|.",
        (-wanted, "The sign is reversed: W is positive when the real gene wins."),
        (b[:4] - b[4:], "Compare sizes, or a gene with a negative effect will lose."),
        (apart[0] - apart[1], "Two separate fits are not antisymmetric; fit [X, K] together."),
        (np.abs(X.T @ y) - np.abs(K.T @ y), "This is a marginal statistic; fit [X, K] together."),
    )


@checker("9.4")
def _entropy_rule(entropy_s: Answer) -> None:
    for rho in 0.5, 0.9:
        X = _unit_genes(40, 6, rho)
        Sigma = X.T @ X
        s, wanted = np.asarray(entropy_s(Sigma), dtype=float), knockoff_s(Sigma)
        expect(s.shape == (6,), "Return one value for each gene.")
        inside = s.min() > 0 and np.linalg.eigvalsh(2 * Sigma - np.diag(s))[0] > -1e-8
        expect(inside, "This s is not feasible: every s_j must be positive, and S ⪯ 2Σ.")
        compare(
            s / wanted,
            np.ones(6),
            "This s is feasible, but 1/s_j is not yet D_jj. Sweep until nothing changes, "
            "and recompute D after each update.",
            (np.full(6, 0.5), "This is the answer for Σ - S; the constraint has 2Σ."),
            (knockoff_s(Sigma, "equi") / wanted, "This is the equicorrelated rule."),
            tol=1e-3,
        )


def _any_discovery(d: int, q: float, plus: bool) -> float:
    """The share of sign patterns of d null genes for which the filter selects something."""
    signs = 2 * ((np.arange(2**d)[:, None] >> np.arange(d)) & 1) - 1
    patterns = signs * np.arange(1, d + 1)
    return float(np.mean([np.any(W >= knockoff_threshold(W, q, plus)) for W in patterns]))


@checker("9.6")
def _global_null(null_fdr: Answer) -> None:
    for d, q, plus in (9, 0.5, True), (9, 0.5, False), (10, 0.25, True), (3, 0.2, True):
        compare(
            null_fdr(d, q, plus),
            _any_discovery(d, q, plus),
            "With no active gene the FDP is 1 if anything is selected, and 0 if not. "
            "Average it over all 2^d patterns of signs.",
            (_any_discovery(d, q, not plus), "This is the other threshold; pass plus on."),
            (q, "The theorem gives only a bound. Compute the exact value."),
            (0.5 ** np.ceil(1 / q), "A list can also qualify after a negative sign."),
        )
