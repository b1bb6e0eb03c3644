"""Every estimator, with its defaults and a DataFrame, on small, tall, tied, real and huge data."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import timed, workload
from sklearn.base import clone

import hdteach as hd

MODELS = {
    "logistic": [
        hd.TFilter(),
        hd.PCA(),
        hd.PLS(),
        hd.SparsePLS(),
        hd.LDA(shrinkage=0.5),
        hd.Logistic(1.0),
        hd.LinearSVM(),
        hd.Penalized(),
        hd.Penalized(penalty="scad"),
        hd.ISIS(),
        hd.NonLocal(progress=False),
    ],
    "cox": [
        hd.Screen("psis"),
        hd.Screen("cris"),
        hd.RidgeCox(),
        hd.SuperPCCox(),
        hd.PLSCox(),
        hd.Penalized(),
        hd.CRKnockoff(),
        hd.NonLocal(progress=False),
    ],
}
TUNED = {
    "logistic": [
        hd.LDA(),
        hd.Logistic(),
        hd.SparsePLS(),
        hd.Penalized(),
        hd.Penalized(penalty="scad"),
        hd.ISIS(),
    ],
    "cox": [hd.RidgeCox(), hd.SuperPCCox(), hd.PLSCox(), hd.Penalized()],
}


def data_sets(family: str, rng: np.random.Generator) -> dict[str, Any]:
    tiny, tall, (X, y) = (
        workload(n, p, family, rng) for n, p in [(30, 50), (5000, 200), (300, 2000)]
    )
    real = hd.datasets.load_dlbcl("class" if family == "logistic" else "survival")
    sets = {"30 x 50": tiny, "5000 x 200": tall, "lymphoma": (real.X, real.y)}
    if family == "cox":
        sets["300 x 2000, 5 times"] = X, hd.surv(y["time"].argsort().argsort() // 60, y["event"])
    return sets


def rows(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    for family, models in MODELS.items():
        sets = data_sets(family, rng)
        for model in models:
            times = {name: timed(partial(model.fit, *data), 0.3)[0] for name, data in sets.items()}
            yield {"outcome": family, "estimator": _name(model)} | times


def tuned(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """The wait for each estimator that tunes itself, with all ten folds and 20,000 genes."""
    for family, models in TUNED.items():
        sets = {f"n = {n}": workload(n, 20_000, family, rng) for n in (400, 2000)}
        for model in models:
            times = {name: timed(partial(model.fit, *data), 1e-9)[0] for name, data in sets.items()}
            yield {"outcome": family, "estimator": _name(model)} | times


def huge(rng: np.random.Generator) -> Iterator[dict[str, Any]]:
    """1000 patients. Memory is the peak beyond the larger matrix, in multiples of it.

    To keep this section to minutes, a tuned estimator runs only the first of ten folds.
    """
    fold = [(np.arange(100, 1000), np.arange(100))]
    for family, models in MODELS.items():
        X, y = workload(1000, 50_000, family, rng)
        for model in models:
            fit = clone(model).set_params(**{"cv": fold} if hasattr(model, "cv") else {}).fit
            row = {"outcome": family, "estimator": _name(model)}
            row["p = 10,000"] = timed(partial(fit, X.iloc[:, :10_000].copy(), y), 1e-9)[0]
            tracemalloc.start()
            row["p = 50,000"] = timed(partial(fit, X, y), 1e-9)[0]
            row["memory"] = tracemalloc.get_traced_memory()[1] / (8 * X.size)
            tracemalloc.stop()
            yield row


def _name(model: Any) -> str:
    return repr(model).replace("progress=False", "")
