"""How often the tuned Cox models report a signature when the genes add nothing.

python benchmarks/null_signatures.py FIRST_SEED STUDIES [STUDIES_FOR_THE_GAIN_ALONE]
"""

import sys
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator

import hdteach as hd
from hdteach.survival.tuned import LEVEL

METHODS = [hd.SuperPCCox, hd.PLSCox, hd.RidgeCox]


class Study(NamedTuple):
    X: Any
    y: Any
    covariates: Any = None  # numbers of columns
    groups: Any = None


def outcome(eta: Any, rng: Generator) -> Any:
    T = rng.exponential(size=len(eta)) / np.exp(eta)
    C = rng.exponential(1.5, len(eta))
    return hd.surv(np.minimum(T, C), T <= C)


def independent(n: int, p: int, rng: Generator) -> Study:
    return Study(rng.standard_normal((n, p)), outcome(np.zeros(n), rng))


def blocks(n: int, rng: Generator) -> Study:
    data = hd.simulate.blocks(n, signal=0, random_state=rng)
    return Study(data.X.to_numpy(), data.y)


@cache
def real(name: str) -> Any:
    return getattr(hd.datasets, f"load_{name}")()


def shuffled(name: str, rng: Generator) -> Study:
    return Study(real(name).X.to_numpy(), rng.permutation(np.asarray(real(name).y)))


def with_covariates(n: int, rng: Generator) -> Study:
    """Three covariates drive both the outcome and the genes."""
    C = rng.standard_normal((n, 3))
    X = blocks(n, rng).X + C @ rng.normal(0, 0.5, (3, 1000))
    return Study(np.hstack([C, X]), outcome(C @ [0.7, 0.5, 0], rng), [0, 1, 2])


def within_subtype(n: int, rng: Generator) -> Study:
    """Lymphoma patients, with outcomes shuffled among those of one subtype."""
    data = real("dlbcl")
    rows = rng.permutation(len(data.y))[:n]
    subtype = data.clinical["subtype"].to_numpy()[rows]
    y = np.asarray(data.y)[rows]
    for label in np.unique(subtype):
        y[subtype == label] = rng.permutation(y[subtype == label])
    C = np.column_stack([subtype == "ABC", subtype == "Unclassified"])
    return Study(np.hstack([C, data.X.to_numpy()[rows]]), y, [0, 1])


def sampled_twice(n: int, rng: Generator) -> Study:
    X, y, *_ = independent(n, 1000, rng)
    patient = np.repeat(np.arange(n), 2)
    return Study(X[patient] + rng.normal(0, 0.3, (2 * n, 1000)), y[patient], groups=patient)


NULLS: dict[str, Callable[[Generator], Study]] = {
    "independent, 50 x 1000": partial(independent, 50, 1000),
    "independent, 100 x 5000": partial(independent, 100, 5000),
    "independent, 400 x 1000": partial(independent, 400, 1000),
    "blocks, 50": partial(blocks, 50),
    "blocks, 100": partial(blocks, 100),
    "blocks, 400": partial(blocks, 400),
    "breast, shuffled": partial(shuffled, "breast"),
    "AML, shuffled": partial(shuffled, "aml"),
    "blocks and covariates, 50": partial(with_covariates, 50),
    "blocks and covariates, 200": partial(with_covariates, 200),
    "lymphoma within subtype, 150": partial(within_subtype, 150),
    "two samples each, 50 x 1000": partial(sampled_twice, 50),
}


def fit(method: Any, study: Study, **settings: Any) -> Any:
    model = method(covariates=study.covariates, **settings)
    return model.fit(study.X, study.y, groups=study.groups)


def verdicts(study: Study, with_gain_alone: bool) -> dict[str, bool]:
    """The models share one global test, so only a study that passes it needs their full fits."""
    passes = fit(hd.PLSCox, study, n_components=[1], cv=2).global_p_ <= LEVEL
    row = {"global test": passes} | {method.__name__: False for method in METHODS}
    for method in METHODS if passes or with_gain_alone else []:
        model = fit(method, study)
        row[method.__name__] = not model.null_model_
        if with_gain_alone:
            row[f"{method.__name__}, gain alone"] = model.cv_results_["gain"].max() > model.min_gain
    return row


def main(first_seed: int, studies: int, gain_alone: int = 0) -> None:
    warnings.simplefilter("ignore", hd.NullModelWarning)
    rates = {}
    for k, (name, draw) in enumerate(NULLS.items()):
        generators = (np.random.default_rng([k, first_seed + i]) for i in range(studies))
        rows = [verdicts(draw(rng), i < gain_alone) for i, rng in enumerate(generators)]
        rates[name] = 100 * pd.DataFrame(rows).astype(float).mean()
    table = pd.DataFrame(rates).T
    table.loc["all"] = table.mean()
    print(f"Per cent of {studies} studies\n{table.round(1).to_string()}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
