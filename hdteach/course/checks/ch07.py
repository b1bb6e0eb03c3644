"""Checks for the exercises of chapter 7."""

import numpy as np
from scipy.special import comb, expit
from scipy.stats import zscore

from hdteach.core.checks import Array
from hdteach.course.checking import Answer, checker, compare, expect
from hdteach.data.simulate.designs import autoregressive
from hdteach.selection.path import penalized_path
from hdteach.selection.penalties import make_penalty


def _study(n: int, p: int, rho: float = 0.5) -> tuple[Array, Array]:
    """Standardised genes, and a centred outcome that depends on the first three."""
    rng = np.random.default_rng(0)
    X = zscore(autoregressive(n, p, rho, rng))
    y = X[:, :3] @ [1.5, -1, 0.5] + rng.standard_normal(n)
    return X, y - y.mean()


@checker("7.1")
def _elastic_threshold(threshold: Answer) -> None:
    z = np.linspace(-4, 4, 33)
    for lam, ridge in (1.0, 0.5), (0.3, 2.0), (2.0, 0.0):
        soft = make_penalty("lasso").threshold
        wanted = soft(z, lam) / (1 + ridge)
        compare(
            threshold(z, lam, ridge),
            wanted,
            "For b > 0 set the derivative b - z + lam + ridge b to zero. When is the root > 0?",
            (soft(z, lam), "This is the lasso's rule; the ridge term shrinks it further."),
            (soft(z / (1 + ridge), lam), "Threshold first, and then divide."),
            (soft(z, lam) / (1 + 2 * ridge), "The ridge term has a factor of one half."),
            (np.abs(wanted), "A negative z should give a negative estimate."),
            (np.maximum(wanted, 0), "A negative z should give a negative estimate."),
        )


def _failures(g: Array, b: Array, lam: float) -> Array:
    return np.where(b != 0, np.abs(g - lam * np.sign(b)), np.maximum(np.abs(g) - lam, 0))


@checker("7.2")
def _violation(violation: Answer) -> None:
    design, latent = _study(60, 20)
    y, lam = (latent > 0.5).astype(float), 0.05
    path = penalized_path(design, y, lambdas=lam)
    b0, best = path.intercept[0], path.coef[0]
    fits = [(b0, 0 * best), (b0, -0.1 * best), (b0, best), (b0 + 2, best), (b0 - 2, best)]
    # Reversing the genes reverses every gradient, so a missing absolute value shows.
    for X, start, b in [(s * design, start, s * b) for s in (1, -1) for start, b in fits]:
        residual = y - expit(start + X @ b)
        g, level = X.T @ residual / len(y), abs(residual.mean())
        genes = _failures(g, b, lam)
        unsigned = np.where(b != 0, np.abs(np.abs(g) - lam), genes)
        compare(
            violation(X, y, start, b, lam),
            max(level, genes.max()),
            "Take the largest failure, with g = X'(y - pi)/n. A zero gene may have any |g| <= lam.",
            (genes[b != 0].max(initial=level), "Check the genes at zero too, using |g|."),
            (genes.max(), "The intercept has a condition too: the mean residual is zero."),
            (unsigned.max(initial=level), "A selected gene's gradient must have the sign of b."),
            (len(y) * np.abs(g).max() - lam, "Divide the gradient by n."),
        )


@checker("7.3")
def _coordinate_descent(descend: Answer) -> None:
    for n, p, lam in (40, 8, 0.1), (30, 60, 0.25):
        X, y = _study(n, p)
        wanted = penalized_path(X, y, lambdas=lam).coef[0]
        b = descend(X, y, lam)
        compare(
            b,
            wanted,
            "The optimality conditions fail. Use z = b[j] + X[:, j] @ residual / n, update the "
            "residual after each gene, and sweep until nothing moves.",
            (
                make_penalty("lasso").threshold(X.T @ y / n, lam),
                "This treats the genes as uncorrelated. Update the residual after each gene.",
            ),
            (penalized_path(X, y, lambdas=lam / 2).coef[0], "The loss is RSS/(2n), not RSS/n."),
            tol=1e-3,
        )
        expect(np.all(np.asarray(b)[wanted == 0] == 0), "The genes left out should be exactly 0.")


@checker("7.4")
def _irrepresentable(theta: Answer) -> None:
    X = _study(50, 7, rho=0.7)[0]
    Sigma = X.T @ X / 50
    for A, s in ([1, 2, 5], np.array([1.0, -1, 1])), ([6, 0], np.array([-1.0, 1])):
        weights = Sigma[:, A] @ np.linalg.inv(Sigma[np.ix_(A, A)])
        compare(
            theta(X, np.array(A), s),
            weights @ s,
            "Solve Sigma[A, A] w = signs, and return Sigma[:, A] @ w, with Sigma = X'X/n.",
            (Sigma[:, A] @ s, "The active genes are correlated: use the inverse of their block."),
            (weights.sum(axis=1), "Use the signs of the coefficients."),
            (weights @ s[np.argsort(np.argsort(A))], "The signs are in the order of `active`."),
            (np.abs(weights @ s), "Return theta itself, without absolute values."),
        )


@checker("7.5")
def _ebic(ebic: Answer) -> None:
    X, y = _study(40, 100)
    y = y + 3
    for genes in [0, 1, 7], [50], []:
        (n, p), k = X.shape, len(genes)
        Z = np.column_stack([np.ones(n), X[:, genes]])
        rss = np.sum((y - Z @ np.linalg.lstsq(Z, y)[0]) ** 2)
        origin = np.sum((y - Z[:, 1:] @ np.linalg.lstsq(Z[:, 1:], y)[0]) ** 2)
        bic, search = n * np.log(rss / n) + k * np.log(n), 2 * np.log(comb(p, k))
        compare(
            ebic(X, y, np.array(genes, dtype=int)),
            bic + search,
            "Use n log(RSS/n) + k log n + 2 log C(p, k), with k the number of genes in the set.",
            (bic, "This is BIC. Add the term for the search, in which p counts all the genes."),
            (bic + search / 2, "The term for the search has a factor of 2."),
            (bic + 2 * k * np.log(p), "p^k counts ordered lists; use the binomial coefficient."),
            (bic + search + n * np.log(origin / rss), "Fit an intercept."),
        )


@checker("7.6")
def _rescaled_mcp(descend: Answer) -> None:
    X, latent = _study(150, 8, rho=0.2)
    y, mcp = (latent > 0.7).astype(float), make_penalty("mcp")
    for lam in 0.12, 0.06:
        b0, b = descend(X, y, lam)
        expect(np.shape(b) == (8,), "Return the intercept, then one coefficient for each gene.")
        b = np.asarray(b, dtype=float)
        pi, A = expit(b0 + X @ b), b != 0
        g, v = X.T @ (y - pi) / 150, (pi * (1 - pi)) @ X**2 / 150
        expect(abs(np.mean(y - pi)) < 1e-3, "The mean residual is not zero: update the intercept.")
        expect(np.all(np.abs(g[~A]) < lam + 1e-3), "A gene left at zero has |g| above lam.")
        pull, size = (g * np.sign(b))[A], np.abs(b[A])
        compare(
            pull,
            mcp.slope(v[A] * size, lam),
            "The rescaled conditions fail. Set b[j] = T(g + v b[j]) / v until nothing moves.",
            (np.full(len(size), lam), "This is the lasso; use MCP's thresholding rule."),
            (mcp.slope(size, lam), "This is the textbook penalty; rescale it by v."),
            (mcp.slope(size / 4, lam), "Compute v from the fitted probabilities; 1/4 is a bound."),
            tol=1e-3,
        )
