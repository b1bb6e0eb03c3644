"""Checks for chapter 3: PCA, PLS and Fisher's direction."""

import numpy as np

from hdteach.classify.gaussian import class_means
from hdteach.core.checks import Array
from hdteach.core.folds import class_folds
from hdteach.core.linalg import centre
from hdteach.course.checking import Answer, checker, compare, expect
from hdteach.data import simulate
from hdteach.reduction.filters import TFilter
from hdteach.reduction.nipals import soft_threshold
from hdteach.reduction.pca import PCA
from hdteach.reduction.pls import PLS


def _study(sizes: tuple[int, ...], p: int) -> tuple[Array, Array]:
    """Unequal classes and correlated genes, with means that are not zero."""
    data = simulate.classes(sizes, p, n_active=2, shift=1.5, rho=0.6, random_state=p)
    return data.X.to_numpy() + np.linspace(1, 3, p), data.y.to_numpy()


def _unit(w: Array) -> Array:
    return w / np.linalg.norm(w)


def _upright(vectors: Array) -> Array:
    """Remove the arbitrary sign of a vector, or of each column."""
    vectors = np.asarray(vectors, dtype=float)
    return vectors * np.sign(vectors[0])


@checker("3.1")
def _gram_scores(gram_scores: Answer) -> None:
    for p, K in [(40, 3), (25, 2)]:
        X, _ = _study((7, 11), p)
        T = _upright(PCA(K).fit_transform(X))
        lengths = np.linalg.norm(T, axis=0)
        compare(
            _upright(gram_scores(X, K)),
            T,
            "Use the K largest eigenvalues, largest first; eigh lists them in increasing order.",
            (T / lengths, "These have length 1. Multiply each by its singular value."),
            (T * lengths, "A singular value is the square root of an eigenvalue."),
            (T / np.sqrt(len(X) - 1), "Use the eigenvalues of X X' itself, not divided by n - 1."),
            (_upright(X @ np.linalg.svd(X)[2][:K].T), "Centre the genes first."),
        )


@checker("3.3")
def _weights(pls_weights: Answer) -> None:
    for p, K in [(8, 3), (50, 4)]:
        X, y = _study((12, 19), p)
        fit = PLS(K).fit(X, y)
        compare(
            pls_weights(centre(X)[0], y - y.mean(), K),
            fit.weights_,
            "Normalise each weight, and deflate by t p' with p = X't / t't, not by t w'.",
            (np.tile(fit.weights_[:, :1], K), "Every weight is the same. Deflate X at each step."),
            (fit.loadings_, "These are the loadings P. Return the weights W."),
        )


@checker("3.4")
def _new_scores(new_scores: Answer) -> None:
    X, y = _study((15, 25), 12)
    fit = PLS(3).fit(X[:30], y[:30])
    new, mean, W, P = X[30:], fit.mean_, fit.weights_, fit.loadings_
    compare(
        new_scores(new, mean, W, P),
        fit.transform(new),
        "For each component, score with w, then subtract the score times the training loading p.",
        ((new - mean) @ W, "Only the first score is right. Later weights act on deflated rows."),
        (centre(new)[0] @ fit.rotation_, "Centre by the training mean, not the new patients'."),
        (new @ fit.rotation_, "Subtract the training mean first."),
    )


@checker("3.5")
def _krylov(krylov_coef: Answer) -> None:
    for p, K in [(8, 3), (30, 2), (8, 1)]:
        X, y = _study((12, 19), p)
        Xc, yc = centre(X)[0], y - y.mean()
        compare(
            krylov_coef(Xc, yc, K),
            PLS(K).fit(X, y).coef_,
            "Regress y on X V, where V spans the Krylov space, and return V times the result.",
            (PLS(K + 1).fit(X, y).coef_, "One vector too many: the last power of A is K - 1."),
            (np.linalg.pinv(Xc) @ yc, "This is unrestricted least squares. Confine b to V's span."),
            tol=1e-5,
        )


@checker("3.7")
def _sparse(sparse_weight: Answer) -> None:
    for m in (4, 11):
        z = np.random.default_rng(m).normal(size=30)
        sizes = np.sort(np.abs(z))[::-1]
        u = soft_threshold(z, sizes[m])
        compare(
            sparse_weight(z, m),
            _unit(u),
            "Threshold the absolute values at the (m + 1)th largest, and restore the signs.",
            (_unit(z * (u != 0)), "This is hard thresholding. Shrink the survivors as well."),
            (_unit(soft_threshold(z, sizes[m - 1])), "Only m - 1 genes survive this threshold."),
            (u, "Scale the weight to length 1."),
        )


@checker("3.8")
def _classes(first_weight: Answer) -> None:
    for sizes in [(30, 18, 6), (5, 20, 12, 9)]:
        X, y = _study(sizes, 10)
        gaps = class_means(centre(X)[0], y)
        usual, equal = (
            _upright(np.linalg.eigh(gaps.T * np.power(sizes, power) @ gaps)[1][:, -1])
            for power in (1, 0)
        )
        compare(
            _upright(first_weight(X, y)),
            _upright(PLS(1).fit(X, y).weights_[:, 0]),
            "Centre the class means at the mean of all patients; take the leading eigenvector.",
            (usual, "This weights each class by its size. PLS uses the square of the size."),
            (equal, "This weights the classes equally. PLS uses the square of the size."),
            (_upright(_unit(centre(X)[0].T @ y)), "The codes are not numbers. Use indicators."),
        )


def _first_scores(X: Array, y: Array, m: int, filter_rows: Array, pls_rows: Array) -> Array:
    kept = X[:, TFilter(m).fit(X[filter_rows], y[filter_rows]).support_]
    return PLS(1).fit(kept[pls_rows], y[pls_rows]).transform(kept)[:, 0]


@checker("3.9")
def _held_out(held_out_scores: Answer) -> None:
    X, y = _study((18, 22), 100)
    splits, everyone, m = class_folds(X, y, 4, 0), np.arange(len(y)), 10
    honest, leaky, recentred = np.zeros((3, len(y)))
    for train, test in splits:
        honest[test] = _first_scores(X, y, m, train, train)[test]
        leaky[test] = _first_scores(X, y, m, everyone, train)[test]
        recentred[test] = honest[test] - honest[test].mean()
    got = held_out_scores(X, y, m, splits)
    expect(np.shape(got) == y.shape, "Return one score for each patient, as a flat array.")
    compare(
        got,
        honest,
        "Fit both stages on the training rows, and store the test scores in the patients' order.",
        (leaky, "The filter saw the held-out labels. Refit it in each fold."),
        (recentred, "Centre the held-out patients by the training mean, not by their own."),
        (_first_scores(X, y, m, everyone, everyone), "These are training scores. Use the splits."),
    )
