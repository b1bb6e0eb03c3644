"""Experiments for chapter 13: where a search goes, two chains coupling, and genes with copies."""

from collections import Counter
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from scipy.special import softmax

from hdteach.bayes import search
from hdteach.bayes.priors import PiMOM, Prior
from hdteach.bayes.space import Model, Posterior, log_model_prior
from hdteach.core.checks import Array
from hdteach.core.families import check_family
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, RED, SKY, panels

GENES, PATIENTS = 10, 150  # the small study
PAIRS, SWEEPS = 200, 25  # the runs of `two_chains`
PRIOR = PiMOM(0.25)


def small_study(rho: float = 0.0, seed: int = 0) -> tuple[Array, Array]:
    """Genes 0 and 1 have correlation rho and act through their difference.

    Gene 2 has a strong effect, gene 3 is a noisy copy of it, and gene 4 has a weak effect.
    """
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((PATIENTS, GENES))
    contrast, common = X[:, :2].T.copy()
    for j, sign in enumerate([1, -1]):
        X[:, j] = np.sqrt((1 + rho) / 2) * common + sign * np.sqrt((1 - rho) / 2) * contrast
    X[:, 3] = 0.95 * X[:, 2] + np.sqrt(1 - 0.95**2) * X[:, 3]
    eta = 1.5 * contrast + X[:, 2] + 0.4 * X[:, 4]
    return X, (rng.logistic(size=PATIENTS) < eta).astype(int)


def posterior_of(X: Any, y: Any, prior: Prior = PRIOR) -> Posterior:
    """A logistic posterior on standardised genes, with the (1, 1) model prior and no scores yet."""
    X, outcome = np.asarray(X), check_family(y, "logistic")
    n, p = X.shape
    sizes = log_model_prior(np.arange(min(p, int(n / np.log(n))) + 1), p)
    return Posterior((X - X.mean(axis=0)) / X.std(axis=0), outcome.intercept, outcome, prior, sizes)


def exact(posterior: Posterior) -> tuple[list[Model], Array]:
    """Every model, the most probable first, and their probabilities."""
    models = [m for k in range(posterior.p + 1) for m in combinations(range(posterior.p), k)]
    scores = posterior(models)
    order = np.argsort(-scores, kind="stable")
    return [models[i] for i in order], softmax(scores[order])


def members(models: list[Model], p: int = GENES) -> Array:
    """Models by genes: whether the model holds the gene."""
    table = np.zeros((len(models), p), dtype=bool)
    for row, model in zip(table, models, strict=True):
        row[list(model)] = True
    return table


@cache
def solved(rho: float) -> tuple[Posterior, list[Model], Array]:
    """The small study's posterior, and its `exact` models and probabilities."""
    posterior = posterior_of(*small_study(rho))
    return posterior, *exact(posterior)


@cache
def _walk(method: str) -> list[Model]:
    posterior, rng = solved(0.0)[0], np.random.default_rng(0)
    if method == "S5":
        return [model for _ in range(10) for run, model in search.s5(posterior, 1, rng) if run == 0]
    return list(search.birth_death(posterior, 4000, rng))


@experiment(
    question="Both searches prefer probable models. If each runs for long enough, will the share "
    "of its time in a model approach that model's posterior probability?",
    caption="The chain's shares settle on the probabilities. Those of S5 settle somewhere else, "
    "and no number of steps removes the error.",
    alt="Bars for exact probabilities and dots for shares of visits: on the left for the eight "
    "best models, and on the right for the ten genes.",
    method=Slider("Search", ["Markov chain", "S5"]),
    steps=Slider("Sweeps, or steps of S5", [10, 50, 400, 4000], extra=[25, 100, 1200]),
)
def visits(method: str = "Markov chain", steps: int = 50) -> Figure:
    fig, (left, right) = panels(2)
    (_, models, chance), walk = solved(0.0), _walk(method)[:steps]
    counts = Counter(walk)
    share = np.array([counts[model] for model in models]) / steps
    left.bar(range(1, 9), chance[:8], color=SKY, label="Posterior")
    left.plot(range(1, 9), share[:8], "o", color=RED, label="Share of visits", clip_on=False)
    left.set(ylim=(0, 0.55), xticks=range(1, 9), xlabel="Rank of the model", ylabel="Probability")
    left.set_title(f"The eight best models\nDistance over all: {abs(share - chance).sum() / 2:.2f}")
    left.legend(loc="upper right")
    true, seen = chance @ members(models), members(walk).mean(axis=0)
    right.bar(range(GENES), true, color=SKY)
    right.plot(seen, "o", color=RED, clip_on=False)
    right.set(ylim=(0, 1.05), xticks=range(GENES), xlabel="Gene", ylabel="Inclusion probability")
    right.set_title(f"The ten genes\nLargest error: {abs(seen - true).max():.2f}")
    return fig


@cache
def coupled_runs(rho: float, start: str) -> Array:
    """Whether a chain holds a gene: pairs by sweeps (from 0) by the two chains by genes."""
    posterior, rng = solved(rho)[0], np.random.default_rng(0)
    pool = np.arange(0 if start == "any genes" else 2, GENES)
    states: list[Model] = []
    for _ in range(PAIRS):
        chains = [tuple(sorted(rng.choice(pool, 3, replace=False).tolist())) for _ in range(2)]
        states += chains
        for _ in range(SWEEPS):
            chains = search.sweep(posterior, chains, rng)
            states += chains
    return members(states).reshape(PAIRS, SWEEPS + 1, 2, GENES)


@experiment(
    question="Genes 0 and 1 matter together, but the more alike they are, the less either shows "
    "alone. If neither chain starts with one of them, will that delay the meeting?",
    caption="No, it hastens it. At ρ = 0.99, most pairs that start without genes 0 and 1 meet "
    "within five sweeps, long before they find those genes. When the starts may hold any genes, "
    "one chain often finds the two first, and the pairs that stay apart give a warning.",
    alt="Left: a grid of genes by sweeps, coloured by which of two chains holds the gene. Right: "
    "the share of pairs that have met, and of chains that hold genes 0 and 1, against the sweep.",
    rho=Slider("Correlation ρ of genes 0 and 1", [0.0, 0.9, 0.99], extra=[0.6, 0.95]),
    start=Slider("Starts hold", ["any genes", "neither 0 nor 1"]),
    pair=Slider("Pair shown", ["typical", "slowest"], extra=["quickest"]),
)
def two_chains(rho: float = 0.0, start: str = "any genes", pair: str = "typical") -> Figure:
    fig, (left, right) = panels(2)
    runs, (_, models, chance) = coupled_runs(rho, start), solved(rho)
    met = (runs[:, :, 0] == runs[:, :, 1]).all(axis=2)
    rank = {"slowest": 0, "typical": PAIRS // 2, "quickest": -1}[pair]
    chosen = np.argsort(met.sum(axis=1), kind="stable")[rank]
    colours = ListedColormap(["white", "#B5DCF5", RED, BLACK])
    grid = (runs[chosen, :, 0] + 2 * runs[chosen, :, 1]).T
    left.imshow(grid, colours, vmin=0, vmax=3, aspect="auto", origin="lower")
    keys = [Patch(color=colours(i + 1), label=s) for i, s in enumerate(["First", "Second", "Both"])]
    left.legend(handles=keys, ncols=3, loc="upper center", columnspacing=1, handlelength=1)
    left.set(ylim=(-0.5, 11.2), yticks=range(GENES), xlabel="Sweep", ylabel="Gene")
    when = f"meet at sweep {met[chosen].argmax()}" if met[chosen, -1] else "have not met"
    left.set_title(f"Which chain holds each gene\nThese two {when}")
    right.plot(met.mean(axis=0), color=BLUE, label="Pairs that have met")
    found = runs[..., :2].all(axis=3).mean(axis=(0, 2))
    right.plot(found, "--", color=RED, label="Chains with genes 0 and 1")
    right.set(ylim=(0, 1.3), yticks=np.linspace(0, 1, 6), xlabel="Sweep", ylabel="Share")
    right.legend(loc="upper left", borderaxespad=0)
    true = chance @ members(models)[:, :2].all(axis=1)
    right.set_title(f"{PAIRS} pairs of chains\nPosterior of 0 and 1 together: {true:.2f}")
    return fig


def study_with_copies(copies: int, rho: float) -> tuple[Array, Array]:
    """Six genes. The first few measure the one cause of the outcome, and have correlation rho."""
    rng = np.random.default_rng(0)
    cause, X = rng.standard_normal(PATIENTS), rng.standard_normal((PATIENTS, 6))
    X[:, :copies] = np.sqrt(rho) * cause[:, None] + np.sqrt(1 - rho) * X[:, :copies]
    return X, (rng.logistic(size=PATIENTS) < cause).astype(int)


@experiment(
    question="Several probes measure the same strong signal almost perfectly. Does each have a "
    "higher inclusion probability than one probe would have alone, or a lower one?",
    caption="Lower: the probes share the probability. With four close copies none reaches one "
    "half, so the median model is empty, although it is almost certain that one of them belongs.",
    alt="Left: inclusion probabilities of six genes, with a dashed line at one half. Right: the "
    "probabilities of the five best models.",
    copies=Slider("Probes for the signal", [1, 2, 4], extra=[3, 5, 6]),
    rho=Slider("Their correlation", [0.9, 0.999], extra=[0.7, 0.99]),
)
def shared_credit(copies: int = 1, rho: float = 0.999) -> Figure:
    fig, (left, right) = panels(2)
    models, chance = exact(posterior_of(*study_with_copies(copies, rho)))
    held = members(models, 6)
    inclusion, some = chance @ held, chance @ held[:, :copies].any(axis=1)
    left.bar(range(6), inclusion, color=[BLUE] * copies + [SKY] * (6 - copies))
    left.axhline(0.5, color=BLACK, ls="--", lw=1)
    left.set(ylim=(0, 1.05), xlabel="Gene (probes are dark)", ylabel="Inclusion probability")
    median = _braces(np.flatnonzero(inclusion >= 0.5))
    left.set_title(f"Median model: {median}\nP(at least one probe) = {some:.2f}")
    right.bar(range(5), chance[:5], color=BLUE, tick_label=[_braces(m) for m in models[:5]])
    right.set(ylim=(0, 1), xlabel="Model", ylabel="Posterior probability")
    right.set_title(f"Highest-posterior model: {_braces(models[0])}")
    return fig


def _braces(genes: Any) -> str:
    return "{" + ",".join(map(str, genes)) + "}"
