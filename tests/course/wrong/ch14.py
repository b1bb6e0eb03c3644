"""Plausible wrong answers to the exercises of chapter 14."""

import numpy as np
import pandas as pd
from scipy.stats import norm

from hdteach import auc


def difference(X, y):
    return X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)


def centred(X, y, batch):
    return difference(X - pd.DataFrame(X).groupby(batch).transform("mean").to_numpy(), y)


def fill(test, values):
    return np.where(np.isnan(test), values, test)


def unstratified(patient, y, n_folds, rng):
    ids, who = np.unique(patient, return_inverse=True)
    return (rng.permutation(len(ids)) % n_folds)[who]


def no_ties(y, score, fold):
    return np.mean((score[:, None] > score)[(y[:, None] > y) & (fold[:, None] == fold)])


def without(statistic, values, patient):
    return np.array([statistic(values[patient != g]) for g in np.unique(patient)])


WRONG = {
    "14.1": [
        (lambda Y: np.log2(1 + Y), "ignores depth"),
        (lambda Y: np.log2(1 + 1e6 * Y / Y.sum(axis=0)), "by gene"),
        (lambda Y: np.log1p(1e6 * Y / Y.sum(axis=1, keepdims=True)), "base 2"),
    ],
    "14.2": [
        (lambda train, test: fill(test, train.mean(axis=0)), "nanmean"),
        (lambda train, test: fill(test, np.nanmean(test, axis=0)), "test rows' means"),
        (lambda train, test: fill(test, np.nanmean(np.r_[train, test], axis=0)), "helped"),
        (lambda train, test: np.nan_to_num(test), "zero"),
    ],
    "14.3": [(lambda X, y, batch: difference(X, y), "plain"), (centred, "shrinks")],
    "14.5": [
        (lambda patient, y, k, rng: rng.permutation(len(y)) % k, "split between folds"),
        (lambda patient, y, k, rng: np.arange(len(set(patient))) % k, "each sample"),
        (unstratified, "not stratified"),
    ],
    "14.6": [
        (lambda y, s, fold: auc(y, s), "pools"),
        (lambda y, s, f: np.mean([auc(y[f == v], s[f == v]) for v in set(f)]), "equally"),
        (no_ties, "tie"),
    ],
    "14.7": [
        (lambda f, v, g: np.sqrt((len(v) - 1) * without(f, v, np.arange(len(v))).var()), "rows"),
        (lambda f, v, g: (len(set(g)) - 1) * without(f, v, g).var(), "square root"),
        (lambda f, v, g: without(f, v, g).std(), "scale up"),
    ],
    "14.8": [
        (lambda z, cut: 2 * norm.sf(np.abs(z)), "ignores the selection"),
        (lambda z, cut: 2 * norm.sf(np.abs(z)) / norm.sf(cut), "both tails"),
        (lambda z, cut: norm.sf(z) / norm.sf(cut), "absolute"),
    ],
}
