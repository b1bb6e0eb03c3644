"""Selection by a non-local prior against iterated screening with SCAD and MCP."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import expit
from sklearn.model_selection import train_test_split

from hdteach.bayes.estimator import NonLocal
from hdteach.bayes.priors import NormalPrior, PiMOM
from hdteach.classify.logistic import Logistic
from hdteach.classify.roc import auc
from hdteach.core.checks import Array, check_labels
from hdteach.data import datasets, simulate
from hdteach.data.dataset import Dataset
from hdteach.reduction.filters import FDRFilter, IQRFilter, TFilter
from hdteach.selection.isis import ISIS
from hdteach.selection.stability import Consensus
from hdteach.studies.study import ONCE, Design, Part, Row, attempt, draw_seed, grid, words

REPEATS = 50
TEST = 500  # fresh patients on whom each simulated fit is judged
DESIGNS = ["independent", "equicorrelated", "autoregressive"]

# The paper predicts from the best model alone. Its beta-binomial prior's values were not available;
# "sparse" is that of the method that it follows.
bayes = partial(NonLocal, "logistic", model_prior="sparse", average=False, progress=False)
PAPER: dict[str, Any] = {
    "piMOM": bayes,
    "ISIS-SCAD": ISIS.paper,
    "ISIS-MCP": partial(ISIS.paper, penalty="mcp"),
}
LOCAL = partial(bayes, NormalPrior())
VARIANTS: dict[str, Any] = {
    f"{name}, {model_prior}": partial(bayes, prior, model_prior=choice)
    for name, prior in {"piMOM": PiMOM(), "normal": NormalPrior()}.items()
    for model_prior, choice in {"sparse": "sparse", "(1, 1)": (1, 1), "uniform": "uniform"}.items()
} | {f"piMOM r = {r}, sparse": partial(bayes, PiMOM(r=r)) for r in (2, 4)}


def evaluate(model: Any, data: Dataset, n: int) -> Row:
    """Fit to the first n patients. Compare with the truth, and predict for the rest."""
    X, y, active = data.X.to_numpy(), data.y.to_numpy(), np.asarray(data.coef) != 0
    chosen = model.fit(X[:n], y[:n]).get_support()
    pi = expit(model.decision_function(X))  # every method by the same logistic formula
    return {
        "tp": np.sum(chosen & active),
        "fp": np.sum(chosen & ~active),
        "coef_error": np.sum((model.coef_ - data.coef) ** 2),
        "pmse": np.mean((y[n:] - pi[n:]) ** 2),
        "auc": auc(y[n:], pi[n:]),
        "training_auc": auc(y[:n], pi[:n]),
        "tau": model.prior_.tau if isinstance(model, NonLocal) else None,
    }


def compare(data: Dataset, n: int, methods: dict[str, Any], rng: Generator) -> Iterator[Row]:
    seed = draw_seed(rng)
    for name, make in methods.items():
        yield from attempt(name, evaluate, make(random_state=seed), data, n)


def simulation(rng: Generator, design: str, p: int, n: int) -> Iterator[Row]:
    """The paper's figures and tables of tau. We add our ISIS, and for p = 1000 a local prior."""
    methods = PAPER | {"ISIS default": ISIS} | ({"normal": LOCAL} if p == 1000 else {})
    return compare(simulate.sparse(n + TEST, p, design, random_state=rng), n, methods, rng)


def priors(rng: Generator, n: int, signal: str) -> Iterator[Row]:
    """What the model prior, the prior's shape and r each do, among 1000 independent genes."""
    effects = (1, 1.25, 1.5, 1.75, 2) if signal == "five effects" else ()
    return compare(simulate.sparse(n + TEST, effects=effects, random_state=rng), n, VARIANTS, rng)


def recipe(selector: Any, data: Dataset, train: Array, test: Array) -> Row:
    """The paper's analysis of the training patients: two filters, a vote of ten folds, a refit."""
    X, y = data.X.iloc[train], data.y.iloc[train]
    significant = FDRFilter(statistic="moderated").fit(X, y).get_support()
    kept = X.loc[:, significant & IQRFilter().fit(X).get_support()]
    vote = Consensus(selector, random_state=selector.random_state).fit(kept, y)
    genes = kept.columns[vote.get_support()]
    row = {"filtered": kept.shape[1], "size": len(genes), "genes": words(genes)}
    row["votes"] = words(vote.votes_[vote.get_support()])
    return row | _refit(data, genes, train, test)


def _refit(data: Dataset, genes: Any, train: Array, test: Array) -> Row:
    X = data.X[genes].to_numpy()
    y = check_labels(data.y)[1]  # 0 and 1
    score = np.zeros(len(y))
    if len(genes):
        score = Logistic(ridge=0.0).fit(X[train], y[train]).decision_function(X)
    held_out = auc(y[test], score[test]) if len(test) else None
    return {"training_auc": auc(y[train], score[train]), "auc": held_out}


def lymphoma(rng: Generator, data: Dataset, held_out: float) -> Iterator[Row]:
    """Table 4, on every patient as in the paper, or with a share kept from the whole recipe."""
    train, test, seed = np.arange(len(data.y)), np.arange(0), draw_seed(rng)
    if held_out:
        train, test = train_test_split(
            train, test_size=held_out, stratify=data.y, random_state=seed
        )
    for name, make in PAPER.items():
        yield from attempt(name, recipe, make(random_state=seed), data, train, test)


def noise(rng: Generator) -> Iterator[Row]:
    """The apparent and true AUC of the best five of 54,675 useless genes, in 350 patients."""
    data = simulate.noise(350, 54_675, random_state=rng)
    best = TFilter(5, balanced=False).fit_transform(data.X, data.y).to_numpy()
    rule = Logistic(0.0).fit(best, data.y)
    fresh = rule.decision_function(rng.standard_normal((TEST, 5)))
    apparent = auc(data.y, rule.decision_function(best))
    yield {"method": "best five", "training_auc": apparent, "auc": auc(np.arange(TEST) % 2, fresh)}


def design(source: str) -> Design:
    cases = grid(n=[100, 200], signal=["five effects"]) + grid(n=[200], signal=["none"])
    parts = {
        "simulation": Part(
            simulation, grid(design=DESIGNS, p=[1000, 3000], n=[50, 100, 200, 400, 600])
        ),
        "priors": Part(priors, cases, every=2),
        "lymphoma": Part(lymphoma, grid(data=["lymphoma"], held_out=[0]), every=ONCE),
        "lymphoma_splits": Part(lymphoma, grid(data=["lymphoma"], held_out=[0.4]), every=5),
        "noise": Part(noise, grid(), every=5),
    }
    loader = datasets.fetch_dlbcl if source == "paper" else datasets.load_dlbcl
    return Design(parts, {"lymphoma": partial(loader, "class")})
