"""PLS against PCA for diagnosis: a filter, three components and a classifier, cross-validated."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr
from sklearn.model_selection import StratifiedKFold

from hdteach.classify.discriminant import LDA, QDA
from hdteach.classify.logistic import Logistic
from hdteach.classify.svm import LinearSVM
from hdteach.core.checks import Array
from hdteach.data import datasets, simulate
from hdteach.data.dataset import Dataset
from hdteach.reduction.filters import TFilter
from hdteach.reduction.pca import PCA
from hdteach.reduction.pls import PLS
from hdteach.studies.study import ONCE, Design, Part, Row, draw_seed, grid

REPEATS = 100
FOLDS = 10
SIZES = [20, 50]
REDUCTIONS = {"PLS": PLS, "PCA": PCA}
CLASSIFIERS = {  # the classical methods, as in the paper
    "logistic": partial(Logistic, ridge=0.0),
    "LDA": partial(LDA, shrinkage=0.0),
    "QDA": partial(QDA, shrinkage=0.0),
    "SVM": partial(LinearSVM, C=1.0),
}
COSTS = [0.005, 0.01, 1, 10]  # those in the paper's table; it does not say which cell has which
# What is fitted to all the samples, before the folds are drawn: (the filter, the reduction).
PROTOCOLS = {"honest": (False, False), "filter leaks": (True, False), "both leak": (True, True)}
SIMULATED: dict[str, Row] = {  # all of the paper's shape, 104 by 1918
    "noise": {"n_active": 0},
    "signal": {"n_active": 20},
    "factors": {"n_active": 20, "n_factors": 5},
}


def cross_validate(
    X: Array, y: Array, classifiers: dict[str, Any], protocols: list[str], rng: Generator
) -> Iterator[Row]:
    """One ten-fold cross-validation of every pipeline, all on the same folds."""
    everyone = np.arange(len(y))
    training: dict[Any, float] = defaultdict(float)  # these three have an entry for each pipeline
    testing: dict[Any, float] = defaultdict(float)
    seconds: dict[Any, float] = defaultdict(float)
    leaked = {m: TFilter(m).fit(X, y).get_support() for m in SIZES}
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=draw_seed(rng))
    for train, test in folds.split(X, y):
        honest = {m: TFilter(m).fit(X[train], y[train]).get_support() for m in SIZES}
        for protocol, m, reduction in product(protocols, SIZES, REDUCTIONS):
            filter_leaks, reduction_leaks = PROTOCOLS[protocol]
            kept = X[:, leaked[m] if filter_leaks else honest[m]]
            rows = everyone if reduction_leaks else train
            T = REDUCTIONS[reduction](3).fit(kept[rows], y[rows]).transform(kept)
            for name, make in classifiers.items():
                start = time.thread_time()
                wrong = make().fit(T[train], y[train]).predict(T) != y
                cell = protocol, m, reduction, name
                training[cell] += wrong[train].mean() / FOLDS
                testing[cell] += wrong[test].sum() / len(y)
                seconds[cell] += time.thread_time() - start
    for cell in testing:
        protocol, m, reduction, name = cell
        labels = {"method": name, "reduction": reduction, "m": m, "protocol": protocol}
        results = {"training": training[cell], "test": testing[cell]}
        yield labels | results | {"seconds": round(seconds[cell], 3)}


def errors(rng: Generator, data: Dataset) -> Iterator[Row]:
    """The paper's table, under each protocol. Replicates differ only in their folds."""
    return cross_validate(*_arrays(data), CLASSIFIERS, list(PROTOCOLS), rng)


def costs(rng: Generator, data: Dataset) -> Iterator[Row]:
    """The SVM at each of the paper's costs."""
    machines = {f"SVM {C:g}": partial(LinearSVM, C) for C in COSTS}
    return cross_validate(*_arrays(data), machines, ["honest"], rng)


def permuted(rng: Generator, data: Dataset) -> Iterator[Row]:
    """Real genes with shuffled labels, on which no rule can beat chance."""
    X, y = _arrays(data)
    return cross_validate(X, rng.permutation(y), {"LDA": CLASSIFIERS["LDA"]}, list(PROTOCOLS), rng)


def simulated(rng: Generator, design: str) -> Iterator[Row]:
    """A new data set for each replicate, with each pipeline's error on 416 fresh samples."""
    X, y = _arrays(simulate.classes(520, **SIMULATED[design], random_state=rng))
    own = np.r_[np.flatnonzero(y == 0)[:52], np.flatnonzero(y == 1)[:52]]
    new = np.setdiff1d(np.arange(len(y)), own)
    scores = {}
    for m in SIZES:
        kept = TFilter(m).fit(X[own], y[own]).transform(X)
        for name, make in REDUCTIONS.items():
            scores[m, name] = make(3).fit(kept[own], y[own]).transform(kept)
    for row in cross_validate(X[own], y[own], CLASSIFIERS, list(PROTOCOLS), rng):
        if row["protocol"] == "honest":  # the final rule is the same under every protocol
            T = scores[row["m"], row["reduction"]]
            rule = CLASSIFIERS[row["method"]]().fit(T[own], y[own])
            row["fresh"] = 1 - rule.score(T[new], y[new])
        yield row


def scores(rng: Generator, data: Dataset) -> Iterator[Row]:
    """The paper's score plots; the same for shuffled labels; and for a half that was held out."""
    X, y = data.X.to_numpy(), np.asarray(data.y)
    half, other = next(StratifiedKFold(2, shuffle=True, random_state=draw_seed(rng)).split(X, y))
    everyone = np.arange(len(y))
    for view, labels, fitted, shown in [
        ("all samples", y, everyone, everyone),
        ("shuffled labels", rng.permutation(y), everyone, everyone),
        ("held out", y, half, other),
    ]:
        kept = TFilter(20).fit(X[fitted], labels[fitted]).transform(X)
        T = PLS(3).fit(kept[fitted], labels[fitted]).transform(kept)
        for i in shown:
            yield {"method": view, "label": labels[i], "t1": T[i, 0], "t2": T[i, 1], "t3": T[i, 2]}


def angles(rng: Generator, rho: float) -> Iterator[Row]:
    """How far PLS is from Fisher's direction, and the true error along each, with 20 genes."""
    data = simulate.classes(104, 20, n_active=3, shift=1, rho=rho, random_state=rng)
    X, y = _arrays(data)
    pls = PLS(3).fit(X, y)
    fisher = LDA(shrinkage=0.0).fit(X, y).coef_[0]
    Sigma = rho ** np.abs(np.subtract.outer(range(20), range(20)))
    for name, w in {"first weight": pls.weights_[:, 0], "PLS": pls.coef_, "Fisher": fisher}.items():
        cosine = w @ fisher / (np.linalg.norm(w) * np.linalg.norm(fisher))
        error = ndtr(-(w @ data.coef) / (2 * np.sqrt(w @ Sigma @ w)))  # at the best threshold
        yield {"method": name, "angle": np.degrees(np.arccos(round(cosine, 12))), "true": error}


def _arrays(data: Dataset) -> tuple[Array, Array]:
    return np.ascontiguousarray(data.X), np.unique(data.y, return_inverse=True)[1]


def design(source: str) -> Design:
    data: dict[str, Any] = {
        "breast": partial(datasets.load_breast, "class"),
        "lymphoma": partial(datasets.load_dlbcl, "class"),
    }
    if source == "paper":
        data = {"oesophagus": datasets.fetch_escc}
    real = grid(data=data)
    parts = {
        "errors": Part(errors, real),
        "costs": Part(costs, real, every=4),
        "permuted": Part(permuted, real),
        "simulated": Part(simulated, grid(design=SIMULATED), every=2),
        "scores": Part(scores, real, every=ONCE),
        "angles": Part(angles, grid(rho=[0.0, 0.5, 0.9])),
    }
    return Design(parts, data)
