"""Checks for the exercises of chapter 2."""

import numpy as np
from scipy.special import expit, ndtr
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from hdteach.classify.discriminant import LDA
from hdteach.classify.logistic import Logistic
from hdteach.classify.roc import auc
from hdteach.core.checks import Array
from hdteach.course.checking import Answer, checker, close, compare, expect, expect_parts
from hdteach.data import simulate
from hdteach.reduction.filters import TFilter

Splits = list[tuple[Array, Array]]


def _sample(n: int | tuple[int, int], p: int, shift: float, seed: int) -> tuple[Array, Array]:
    data = simulate.classes(n, p, n_active=2, shift=shift, rho=0.5, random_state=seed)
    return data.X.to_numpy(), data.y.to_numpy()


def _splits(y: Array) -> Splits:
    return list(StratifiedKFold(5, shuffle=True, random_state=0).split(y, y))


def _error(X: Array, y: Array, m: int, splits: Splits) -> float:
    model = make_pipeline(TFilter(m), LDA())
    return float(np.mean(cross_val_predict(model, X, y, cv=splits) != y))


@checker("2.2")
def _lda(lda: Answer) -> None:
    for sizes in [(15, 35), (30, 12)]:
        X, y = _sample(sizes, 3, 1.0, seed=0)
        answer, fit = lda(X, y), LDA(shrinkage=0).fit(X, y)
        expect_parts(answer, 2, "Return the pair w, b.")
        w, b, d = fit.coef_[0], fit.intercept_[0], fit.means_[1] - fit.means_[0]
        compare(
            answer[0],
            w,
            "w should solve S w = d. Pool the residuals about each class's own mean.",
            (-w, "The sign is reversed: d is the mean of class 1 minus that of class 0."),
            (w * len(y) / (len(y) - 2), "Divide the pooled scatter by n - 2, not by n."),
            (np.linalg.solve(np.cov(X.T), d), "This is the total covariance; pool within classes."),
        )
        prior = np.log(sizes[1] / sizes[0])
        compare(
            answer[1],
            b,
            "At the midpoint of the two class means, w'x + b should be log(n1 / n0).",
            (b - prior, "The log of the prior odds is missing from b."),
        )


@checker("2.3")
def _auc(pair_auc: Answer) -> None:
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [25, 15]))
    for score in [rng.normal(y), rng.normal(y).round(), rng.normal(-y)]:
        gaps = score[y == 1, None] - score[y == 0]
        compare(
            pair_auc(y, score),
            auc(y, score),
            "Compare every case with every control, and average over the n1 * n0 pairs.",
            (1 - auc(y, score), "This is 1 - AUC: count pairs in which the case scores higher."),
            (np.mean(gaps > 0), "A tie should count one half, not zero."),
            (np.mean(gaps >= 0), "A tie should count one half, not one."),
        )


@checker("2.4")
def _newton(ridge_logistic: Answer) -> None:
    for p, lam in [(3, 0.0), (3, 5.0), (40, 1.0)]:
        X, y = _sample((10, 20), p, 0.8, seed=1)
        Z, beta = np.column_stack([np.ones(len(y)), X]), np.asarray(ridge_logistic(X, y, lam))
        expect(beta.shape == (p + 1,), "Return p + 1 numbers, with the intercept first.")
        score, fit = Z.T @ (y - expit(Z @ beta)), Logistic(ridge=lam).fit(X, y)
        if close(beta, np.r_[fit.intercept_, fit.coef_[0]], 1e-4):
            continue
        expect(not close(score, lam * beta, 1e-4), "The intercept should not be penalised.")
        expect(
            not close(score, 0 * beta, 1e-4),
            "This is the unpenalised fit: the penalty must enter the score too.",
        )
        expect(False, "The penalised score is not zero here. Check its sign, and keep iterating.")


@checker("2.5")
def _repair(leaking_error: Answer, honest_error: Answer) -> None:
    for m, shift in [(10, 0.0), (4, 1.5), (6, 0.0)]:
        X, y = _sample(60, 400, shift, seed=m)
        splits, kept = _splits(y), TFilter(m).fit_transform(X, y)
        wanted, leak = _error(X, y, m, splits), _error(kept, y, m, splits)
        compare(
            leaking_error(X, y, m, splits),
            leak,
            "In leaking_error, filter once on all rows, then cross-validate hd.LDA() alone.",
            (wanted, "leaking_error is honest; here the filter should see every row."),
        )
        compare(
            honest_error(X, y, m, splits),
            wanted,
            "In each split, fit hd.TFilter(m) and hd.LDA() on the training rows only, and apply "
            "both to the test rows.",
            (leak, "honest_error still leaks: the filter has seen the test rows."),
            (1 - wanted, "This is the accuracy; return the error."),
        )


@checker("2.6")
def _leak_size(leak_error: Answer) -> None:
    rng = np.random.default_rng(0)
    for n, p, m in [(104, 1918, 20), (400, 500, 10), (60, 100, 50), (80, 40, 40)]:
        squares = np.sort(rng.standard_normal((300, p)) ** 2)[:, -m:]
        D2 = 4 / n * squares.sum(axis=1).mean()
        compare(
            leak_error(n, p, m),
            ndtr(-(D2 - 4 * m / n) / (2 * np.sqrt(D2))),
            "Each mean difference has variance 4 / n, and the filter keeps both tails.",
            (ndtr(-np.sqrt(D2) / 2), "Holding a patient out subtracts 4m / n from D squared."),
            tol=0.01,
        )


@checker("2.7")
def _nested(nested_error: Answer) -> None:
    grid = [2, 6, 12]
    for seed in range(3):
        X, y = _sample(60, 60, 0.4, seed)
        splits, wrong = _splits(y), 0
        for train, test in splits:
            inner = list(StratifiedKFold(3).split(train, y[train]))
            m = grid[int(np.argmin([_error(X[train], y[train], m, inner) for m in grid]))]
            model = make_pipeline(TFilter(m), LDA()).fit(X[train], y[train])
            wrong += np.sum(model.predict(X[test]) != y[test])
        compare(
            nested_error(X, y, grid, splits),
            wrong / len(y),
            "Choose m afresh in each training set, by StratifiedKFold(3) without shuffling and "
            "with ties to the first. Then refit on that whole training set.",
            (
                min(_error(X, y, m, splits) for m in grid),
                "This is the best of the outer errors, so the test rows have chosen m.",
            ),
        )
