"""Supervised principal components against PLS Cox, judged by R squared on new patients."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from hdteach.core.checks import Array
from hdteach.core.outcome import surv
from hdteach.data import datasets, simulate
from hdteach.data.dataset import Dataset
from hdteach.reduction.plscox import PLSCox
from hdteach.reduction.superpc import SuperPCCox
from hdteach.studies.study import Design, Part, Row, attempt, draw_seed, grid
from hdteach.survival.coxph import CoxPH
from hdteach.survival.curves import kaplan_meier, logrank
from hdteach.survival.metrics import calibration_slope, concordance, nagelkerke_r2
from hdteach.survival.ridge import RidgeCox

REPEATS = 200
PAPER: dict[str, Any] = {"SuperPC": SuperPCCox.paper, "PLS Cox": PLSCox.paper}
DEFAULT: dict[str, Any] = {"SuperPC default": SuperPCCox, "PLS Cox default": PLSCox}
BLOCKS = {"variance": [0.5, 1.0, 2.0], "rho": [0.3, 0.6, 0.9]}


def judge(y: Array, index: Array) -> Row:
    """Both kinds of R squared, with Breslow's ties as in the paper's recipe."""
    return {
        "r2": nagelkerke_r2(y, index, ties="breslow"),
        "r2_refit": nagelkerke_r2(y, index, refit=True, ties="breslow"),
        "slope": calibration_slope(y, index, ties="breslow"),
        "concordance": concordance(y, index),
    }


def evaluate(model: Any, X: Array, y: Array, n: int, risk_groups: bool = False) -> Row:
    """Tune and fit on the first n patients, and judge on the rest."""
    model.fit(X[:n], y[:n])
    row = judge(y[n:], model.predict(X[n:]))
    row |= {"fraction": getattr(model, "fraction_", None)}
    row |= {"components": getattr(model, "n_components_", None)}
    row |= {"null": model.null_model_, "converged": model.converged_}
    if risk_groups and not model.null_model_:
        risk = model.risk_group(X[n:])
        row["logrank_p"] = logrank(y[n:], risk).p if len(set(risk)) == 2 else None
    return row


def compare(data: Dataset, methods: dict[str, Any], rng: Generator) -> Iterator[Row]:
    """Each method on the same 100 training patients and folds, and the true coefficients too."""
    X, seed = data.X.to_numpy(), draw_seed(rng)
    for name, make in methods.items():
        yield from attempt(name, evaluate, make(random_state=seed), X, data.y, 100)
    yield from attempt("oracle", judge, data.y[100:], X[100:] @ data.coef)


def simulation(rng: Generator, variance: float, rho: float, censoring: float) -> Iterator[Row]:
    """The paper's design, in which a coin decides who is censored."""
    data = simulate.blocks(200, 1000, rho, variance, censoring, "coin", random_state=rng)
    return compare(data, PAPER | DEFAULT, rng)


def equal_signal(rng: Generator, variance: float, rho: float) -> Iterator[Row]:
    """The same, with beta scaled to give x'beta the variance that it has in the middle setting."""
    signal = np.sqrt((0.395 + 30.855 * 0.6) / (variance * (0.395 + 30.855 * rho)))
    data = simulate.blocks(200, 1000, rho, variance, 0.2, "coin", signal, random_state=rng)
    return compare(data, PAPER, rng)


def splits(rng: Generator, data: Dataset) -> Iterator[Row]:
    """Two thirds of the patients train and one third tests, wholly at random."""
    order = rng.permutation(len(data.y))
    seed = draw_seed(rng)
    X, y = data.X.to_numpy()[order], data.y[order]
    n = round(2 * len(order) / 3)  # training patients
    for name, make in (PAPER | DEFAULT | {"ridge": RidgeCox}).items():
        for row in attempt(name, evaluate, make(random_state=seed), X, y, n, True):
            yield row | {"test_events": y["event"][n:].sum()}


def noise(rng: Generator) -> Iterator[Row]:
    """What each R squared says of genes that know nothing, at the size of the breast data."""
    data = simulate.blocks(78, signal=0, censoring=0.56, mechanism="coin", random_state=rng)
    X, y = data.X.to_numpy(), data.y
    index = SuperPCCox(0.05, 1).fit(X[:52], y[:52]).predict(X)
    yield from attempt("training", judge, y[:52], index[:52])
    yield from attempt("test", judge, y[52:], index[52:])


def coin(rng: Generator, censoring: float) -> Iterator[Row]:
    """Censoring by a coin against censoring times: beta is 1, and half survive the median."""
    data = simulate.survival(500, 1, [1.0], censoring=censoring, random_state=rng)
    T = data.clinical["event_time"].to_numpy()
    for name, y in {"times": data.y, "coin": surv(T, rng.random(500) >= censoring)}.items():
        curve = kaplan_meier(y)["survival"]
        beta = CoxPH().fit(data.X, y).coef_[0]
        yield {"method": name, "beta": beta, "survival": curve.loc[: np.median(T)].iloc[-1]}


def settling(rng: Generator) -> Iterator[Row]:
    """Whether the passes of PLS Cox settle within 100, with full and with partial updates."""
    data = simulate.blocks(mechanism="coin", random_state=rng)
    for setting in grid(n_components=[1, 2, 3], damping=[1.0, 0.5]):
        changes = PLSCox(max_iter=100, tol=1e-4, **setting).fit(data.X, data.y).changes_
        yield {"method": "PLS Cox"} | setting | {"settled": changes[-1] < 1e-4}


def design(source: str) -> Design:
    breast = datasets.fetch_breast if source == "paper" else datasets.load_breast
    data: dict[str, Any] = {"breast": breast, "lung": datasets.fetch_lung, "aml": datasets.load_aml}
    parts = {
        "simulation": Part(simulation, grid(**BLOCKS, censoring=[0.2, 0.5])),
        "splits": Part(splits, grid(data=data)),
        "equal_signal": Part(equal_signal, grid(**BLOCKS), every=5),
        "noise": Part(noise, grid()),
        "coin": Part(coin, grid(censoring=[0.2, 0.5])),
        "settling": Part(settling, grid(), every=4),
    }
    return Design(parts, data)
