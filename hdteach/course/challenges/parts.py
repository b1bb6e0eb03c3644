"""The four challenges: how the data arise, and how the course and a naive analyst would answer.

Sizes and effects are the same for every student. Only the patients, the signs and the positions of
the genes differ.
"""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit
from scipy.stats import chi2
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach.core.checks import Array
from hdteach.data.simulate.designs import autoregressive

HELD_BACK = 500
FILTERED = 50  # the genes that the method of Part I keeps


class Study(NamedTuple):
    """Simulated patients. Past the first n, they are held back."""

    X: Array
    outcome: dict[str, Array]  # "case", or "time" and "event"
    active: Array  # a mask of the genes that matter
    risk: Array  # the true linear predictor


class Part(NamedTuple):
    title: str
    n: int
    simulate: Callable[[int, np.random.Generator], Study]
    predicts: bool  # otherwise the answer is a list of genes
    methods: dict[str, Callable[..., Array]]  # the course's, then the naive one


def response(outcome: Any) -> Any:
    """An outcome's columns, as the estimators take them."""
    return outcome["case"] if "case" in outcome else hd.surv(outcome["time"], outcome["event"])


def _effects(p: int, count: int, size: float, rng: np.random.Generator) -> Array:
    """Effects of one size, too far apart to be correlated. The genes are shuffled later."""
    beta = np.zeros(p)
    beta[10 : 10 + 20 * count : 20] = size * rng.choice([-1, 1], count)
    return beta


def _batches(n: int, p: int, sd: float, rng: np.random.Generator) -> Array:
    """Three factors that move every gene, and have nothing to do with the outcome."""
    return rng.standard_normal((n, 3)) @ rng.normal(0, sd, (3, p))


def _survival(risk: Array, rng: np.random.Generator) -> dict[str, Array]:
    death = 5 * rng.exponential(size=len(risk)) * np.exp(-risk)
    last_seen = rng.uniform(5, 30, len(risk))
    time = np.minimum(death, last_seen) * 365
    return {"time": np.round(time + 0.01, 2), "event": (death <= last_seen).astype(int)}


def _diagnosis(n: int, rng: np.random.Generator) -> Study:
    case = np.r_[rng.permutation(n) % 2, rng.integers(2, size=HELD_BACK)]
    shift = _effects(1000, 30, 0.5, rng)
    X = rng.standard_normal((len(case), 1000)) + np.outer(case - 0.5, shift)
    return Study(X + _batches(len(X), 1000, 0.3, rng), {"case": case}, shift != 0, X @ shift)


def _prognosis(n: int, rng: np.random.Generator) -> Study:
    pathway, loadings = rng.standard_normal(n + HELD_BACK), _effects(1000, 40, 0.5, rng)
    X = rng.standard_normal((len(pathway), 1000)) + np.outer(pathway, loadings)
    return Study(
        X + _batches(len(X), 1000, 0.3, rng), _survival(pathway, rng), loadings != 0, pathway
    )


def _discovery(n: int, rng: np.random.Generator) -> Study:
    X, beta = autoregressive(n, 800, 0.3, rng), _effects(800, 10, 0.7, rng)
    return Study(X, _survival(X @ beta, rng), beta != 0, X @ beta)


def _signature(n: int, rng: np.random.Generator) -> Study:
    X, beta = autoregressive(n, 500, 0.5, rng), _effects(500, 5, 1.2, rng)
    case = (rng.uniform(size=n) < expit(X @ beta)).astype(int)
    return Study(X, {"case": case}, beta != 0, X @ beta)


def _pls_lda(X: Array, y: Array, new: Array) -> Array:
    return (
        make_pipeline(hd.TFilter(FILTERED), hd.PLS(3), hd.LDA(shrinkage=0))
        .fit(X, y)
        .decision_function(new)
    )


def _best_gene(X: Array, y: Array, new: Array) -> Array:
    return make_pipeline(hd.TFilter(1), hd.LDA(shrinkage=0)).fit(X, y).decision_function(new)


def _superpc(X: Array, y: Array, new: Array) -> Array:
    return hd.SuperPCCox(min_gain=None).fit(X, y).predict(new)


def _pca_cox(X: Array, y: Array, new: Array) -> Array:
    return make_pipeline(hd.PCA(3), hd.CoxPH()).fit(X, y).predict(new)


def _knockoffs(X: Array, y: Array) -> Array:
    return hd.CRKnockoff(fdr=0.2).fit(X, y).get_support()


def _unadjusted(X: Array, y: Array) -> Array:
    return hd.marginal_cox(X, y)["score"].to_numpy() > chi2.isf(0.05, 1)


def _nonlocal(X: Array, y: Array) -> Array:
    return hd.NonLocal("logistic", progress=False).fit(X, y).get_support()


def _lasso(X: Array, y: Array) -> Array:
    return hd.Penalized("logistic", cv=5).fit(X, y).get_support()


PARTS = {
    1: Part("Diagnosis", 120, _diagnosis, True, {"course": _pls_lda, "naive": _best_gene}),
    2: Part("Prognosis", 200, _prognosis, True, {"course": _superpc, "naive": _pca_cox}),
    3: Part("Discovery", 750, _discovery, False, {"course": _knockoffs, "naive": _unadjusted}),
    4: Part("A short signature", 250, _signature, False, {"course": _nonlocal, "naive": _lasso}),
}


def draw(part: Part, data_seed: int, order_seed: int) -> Study:
    """A study as the student gets it: rounded, and with its genes in a random order."""
    study = part.simulate(part.n, np.random.default_rng(data_seed))
    order = np.random.default_rng(order_seed).permutation(study.X.shape[1])
    return study._replace(X=study.X[:, order].round(2), active=study.active[order])


def solve(part: Part, study: Study) -> dict[str, Array]:
    """Each method's answer, from no more than the student sees."""
    y = response({name: values[: part.n] for name, values in study.outcome.items()})
    new = [study.X[part.n :]] if part.predicts else []
    with warnings.catch_warnings():  # advice for an analyst, which the instructor cannot act on
        warnings.simplefilter("ignore")
        return {name: method(study.X[: part.n], y, *new) for name, method in part.methods.items()}
