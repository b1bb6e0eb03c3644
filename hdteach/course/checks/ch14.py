"""Checks for the exercises of chapter 14."""

import numpy as np
from scipy.special import ndtr

from hdteach.classify.roc import auc
from hdteach.core.checks import Array
from hdteach.course.checking import Answer, checker, compare, expect


@checker("14.1")
def _log_cpm(log_cpm: Answer) -> None:
    counts = np.random.default_rng(0).poisson(np.outer([1, 3, 10, 2], [0.3, 5, 40, 900, 12, 70]))
    cpm = 1e6 * counts / counts.sum(axis=1, keepdims=True)
    compare(
        log_cpm(counts),
        np.log2(1 + cpm),
        "Divide each row by its total, multiply by a million, add 1, and take log2.",
        (np.log2(1 + counts), "This ignores depth; divide each sample by its total."),
        (np.log2(1 + 1e6 * counts / counts.sum(axis=0)), "These totals are by gene; sum each row."),
        (np.log1p(cpm), "This is the natural logarithm; use base 2."),
    )


@checker("14.2")
def _impute(impute: Answer) -> None:
    rng = np.random.default_rng(0)
    train, test = rng.normal(5, 1, (9, 4)), rng.normal(8, 1, (5, 4))
    train[[0, 3, 4], [0, 0, 2]] = test[[1, 2, 4], [0, 1, 3]] = np.nan

    def fill(values: Array | float) -> Array:
        return np.where(np.isnan(test), values, test)

    got = impute(train, test)
    expect(not np.isnan(got).any(), "Gaps remain. The training rows have gaps too: use np.nanmean.")
    compare(
        got,
        fill(np.nanmean(train, axis=0)),
        "Keep the observed values, and fill each gap with its gene's training mean.",
        (fill(np.nanmean(test, axis=0)), "These are the test rows' means; use the training rows."),
        (fill(np.nanmean(np.r_[train, test], axis=0)), "The test rows helped to make these means."),
        (fill(0), "On a log scale zero is an extreme value; use the training mean."),
    )


@checker("14.3")
def _within_batches(estimate: Answer) -> None:
    rng = np.random.default_rng(0)
    batch = np.repeat([2, 5, 7], [10, 14, 6])
    y = np.r_[np.arange(10) < 2, np.arange(14) < 9, np.ones(6)].astype(float)
    X, B = rng.standard_normal((30, 5)) + batch[:, None] + y[:, None], batch[:, None] == [2, 5, 7]
    centred = X - B @ np.linalg.lstsq(B.astype(float), X)[0]

    def difference(values: Array) -> Array:
        return values[y == 1].mean(axis=0) - values[y == 0].mean(axis=0)

    compare(
        estimate(X, y, batch),
        np.linalg.lstsq(np.column_stack([y, B]), X)[0][0],
        "Subtract from y its mean in each batch, and regress each gene on the result.",
        (difference(X), "This is the plain difference of means, which includes the batch shifts."),
        (difference(centred), "Centring the genes shrinks the effect; centre y within batches."),
    )


@checker("14.5")
def _patient_folds(make_folds: Answer) -> None:
    rng = np.random.default_rng(0)
    for seed in range(5):
        who = rng.permutation(np.repeat(np.arange(23), rng.integers(1, 5, 23)))
        y = rng.permutation(np.arange(23) < 5)[who].astype(int)
        fold = np.asarray(make_folds(100 + 7 * who, y, 5, np.random.default_rng(seed)))
        expect(fold.shape == y.shape, "Return one fold number for each sample, not each patient.")
        pairs = np.unique(np.column_stack([who, y, fold]), axis=0)
        expect(len(pairs) == 23, "A patient is split between folds. Deal patients, not rows.")
        expect(set(fold) == set(range(5)), "Number the folds from 0 to n_folds - 1, and use all.")
        for k in 0, 1:
            sizes = np.bincount(pairs[pairs[:, 1] == k, 2].astype(int), minlength=5)
            expect(np.ptp(sizes) <= 1, "The folds are not stratified. Sort by class, then deal.")


@checker("14.6")
def _within_fold_auc(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    fold = np.repeat([0, 1, 2], [6, 10, 14])
    y = np.r_[np.arange(6) < 2, np.arange(10) < 5, np.arange(14) < 4].astype(int)
    score = np.round(y * fold + rng.standard_normal(30)) + 2 * fold
    each = [auc(y[fold == v], score[fold == v]) for v in range(3)]
    pairs = (y[:, None] > y) & (fold[:, None] == fold)
    compare(
        answer(y, score, fold),
        np.average(each, weights=[8, 25, 40]),
        "Count the case-control pairs that share a fold, and the share in the right order.",
        (auc(y, score), "This pools the folds, and so compares scores from different models."),
        (np.mean(each), "This weights the folds equally; weight each by its number of pairs."),
        (np.mean((score[:, None] > score)[pairs]), "A tie counts one half."),
    )


@checker("14.7")
def _jackknife(answer: Answer) -> None:
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.repeat(np.arange(8) * 3, [1, 2, 3, 4, 1, 2, 3, 4]))
    values = np.sin(patient) + 0.1 * rng.standard_normal(20)
    for statistic in np.mean, np.std:
        without = np.array([statistic(values[patient != g]) for g in np.unique(patient)])
        by_row = np.array([statistic(np.delete(values, i)) for i in range(20)])
        compare(
            answer(statistic, values, patient),
            np.sqrt(7 * without.var()),
            "The variance is (G - 1)/G times the sum of squared deviations of the G values.",
            (np.sqrt(19 * by_row.var()), "This leaves out rows; leave out whole patients."),
            (7 * without.var(), "This is the variance; take its square root."),
            (without.std(), "The G values share most of their data; scale up by sqrt(G - 1)."),
        )


@checker("14.8")
def _selective(answer: Answer) -> None:
    z = np.array([3.1, -3.6, 5.0])
    for cut in 3.0, 2.0:
        P = 2 * ndtr(-np.abs(z))
        compare(
            answer(z, cut),
            P / (2 * ndtr(-cut)),
            "Divide the chance that |Z| exceeds |z| by the chance that it exceeds the cut.",
            (P, "This is the ordinary p-value, which ignores the selection."),
            (P / ndtr(-cut), "Selection is two-sided, so count both tails below the line too."),
            (ndtr(-z) / ndtr(-cut), "Take the absolute value of z."),
        )
