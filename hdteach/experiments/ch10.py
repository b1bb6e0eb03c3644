"""Experiments for chapter 10: reusing the screening rows, the cliff at 1/k, and averaged draws."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.optimize import brentq
from scipy.stats import sem

from hdteach.core.checks import Array
from hdteach.core.families import check_family
from hdteach.data import simulate
from hdteach.data.simulate.survival_models import censor
from hdteach.experiments.discoveries import fdp  # the lab calls it as ch10.fdp
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREY, RED, panels
from hdteach.selection.knockoffs import Sampler, contrast, e_bh, e_values, knockoff_threshold
from hdteach.selection.screening import mean_product, rank_scores

STUDIES, RERUNS = 80, 10
TARGETS = 1 / np.array([50, 30, 24, 22, 21, 20, 16, 14, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3])


def cox_outcome(eta: Array, rng: np.random.Generator) -> Array:
    """Survival with hazard exp(eta), of which about a fifth is censored at random."""
    T = rng.exponential(size=len(eta)) / np.exp(eta)
    return censor(T, T, 0.2, rng)


def plant(X: Array, effect: float, rng: np.random.Generator, k: int = 10) -> tuple[Array, Array]:
    """An outcome driven by k random genes, each by ±effect per standard deviation, and its mask."""
    active = rng.permutation(X.shape[1]) < k
    Z = X[:, active]
    eta = (Z - Z.mean(axis=0)) / Z.std(axis=0) @ rng.choice([-effect, effect], k)
    return cox_outcome(eta, rng), active


def cliff_bound(q: float, k: int) -> float:
    """The most that P(knockoff+ selects anything) can be, with k non-null genes."""
    theta = brentq(lambda t: 1 + t ** (1 + 1 / q) - 2 * t, 0.5, 1 - 1e-6)
    return float(min(1, theta ** (1 / q - k)))


@cache
def _screened_noise(p: int) -> list[tuple[Array, Array]]:
    """Studies of 200 patients, cut to the 20 noise genes that look best in the first 100."""
    rng, studies = np.random.default_rng(0), []
    for _ in range(STUDIES):
        X, y = rng.standard_normal((100, p)), cox_outcome(np.zeros(200), rng)
        best = np.argsort(-np.abs(mean_product(X, rank_scores(y[:100]))))[:20]
        # The screen never saw the other 100 patients, so only their 20 values need be drawn.
        studies.append((np.vstack([X[:, best], rng.standard_normal((100, 20))]), y))
    return studies


@cache
def reused_statistics(shared: int, p: int) -> Array:
    """W, studies by genes, when `shared` of the 100 testing patients also screened."""
    rng, rows, W = np.random.default_rng(1), slice(100 - shared, 200 - shared), []
    for X, y in _screened_noise(p):
        sampler, outcome = Sampler(X[rows], "equi"), check_family(y[rows], None)
        W.append(contrast(sampler.X, sampler.draw(rng), outcome, "cr-imputed", rng))
    return np.array(W)


@experiment(
    question="All genes are noise. One set of 100 patients keeps the best 20, and knockoff+ tests "
    "them on 100 patients at q = 0.2. How many patients can the two sets share before it fails?",
    caption="With none shared, a gene beats its knockoff half the time, and lists are rare. Every "
    "shared patient tilts the coin, and more so when the screen had more genes to choose from. "
    "With all shared and thousands of genes, nearly every study reports a list, all of it false.",
    alt="Left: bars above and below zero for the 20 statistics of one study. Right: the share of "
    "studies in which each gene beats its knockoff, against its rank in the screen.",
    shared=Slider("Patients used twice", [0, 25, 50, 100], extra=[10, 75]),
    p=Slider("Genes p", [50, 2000], extra=[20, 200]),
)
def reusing_rows(shared: int = 0, p: int = 2000) -> Figure:
    fig, (left, right) = panels(2)
    W, rank = reused_statistics(shared, p), np.arange(1, 21)
    counts = np.array([np.sum(w >= knockoff_threshold(w, 0.2)) for w in W])
    colours = [BLUE if w > 0 else RED for w in W[0]]
    left.vlines(rank, 0, W[0] / np.abs(W[0]).max(), colours, lw=5)
    left.axhline(0, color=BLACK, lw=0.8)
    left.set(ylim=(-1.1, 1.1), ylabel="W, over the largest |W|")
    left.set_title(f"One study: {np.sum(W[0] > 0)} of 20 genes win,\nand {counts[0]} are selected")
    right.plot(rank, np.mean(W > 0, axis=0), "o", color=BLUE)
    right.axhline(0.5, color=BLACK, ls="--", lw=1)
    right.set(ylim=(0, 1.05), ylabel="Share of studies with W > 0")
    fdr = np.mean(counts > 0)
    se = np.sqrt(fdr * (1 - fdr) / STUDIES)
    right.set_title(f"{STUDIES} studies: FDR {fdr:.2f} (s.e. {se:.2f})\nDashed: a fair coin")
    for axes in left, right:
        axes.set(xlabel="Rank in the screen", xticks=[1, 5, 10, 15, 20])
    return fig


@cache
def _designs() -> list[tuple[Array, Array]]:
    """Forty independent genes on 800 patients, with their knockoffs, for each study."""
    rng = np.random.default_rng(0)
    samplers = (Sampler(rng.standard_normal((800, 40)), "equi") for _ in range(STUDIES))
    return [(sampler.X, sampler.draw(rng)) for sampler in samplers]


@cache
def cliff_selections(k: int, effect: float) -> Array:
    """What knockoff+ selects, as studies by `TARGETS` by genes. The first k genes are active."""
    rng, selected = np.random.default_rng(1), []
    for X, K in _designs():
        y = cox_outcome(effect * np.sqrt(len(X)) * X[:, :k].sum(axis=1), rng)
        W = contrast(X, K, check_family(y, None), "cr-imputed", rng)
        selected.append([W >= knockoff_threshold(W, q) for q in TARGETS])
    return np.array(selected)


@experiment(
    question="Of 40 tested genes, k are active. Sketch the chance of finding all k against the "
    "target q. Will a stronger effect let you ask for q = 0.05 when k = 10?",
    caption="No. Left of q = 1/k the chance of any list at all stays under the bound, up to Monte "
    "Carlo error, whatever the effect. A strong effect only makes the edge sharper. More active "
    "genes move it to the left. The FDR stays near or below q throughout.",
    alt="Left: the chances of any list and of a complete list against q, rising steeply at a "
    "vertical line. Right: the false discovery rate against q, with the diagonal.",
    k=Slider("Active genes k", [5, 10, 20], extra=[3, 15]),
    effect=Slider("Log hazard ratio", [0.15, 1.0], extra=[0.1, 0.3, 3.0]),
)
def cliff(k: int = 10, effect: float = 1.0) -> Figure:
    fig, (left, right) = panels(2)
    selected = cliff_selections(k, effect)
    left.fill_between(TARGETS, [cliff_bound(q, k) for q in TARGETS], color=GREY, alpha=0.2, lw=0)
    left.plot(TARGETS, selected.any(axis=2).mean(axis=0), "--", color=RED)
    left.plot(TARGETS, selected[:, :, :k].all(axis=2).mean(axis=0), ".-", color=BLUE)
    left.axvline(1 / k, color=BLACK, ls=":", lw=1)
    left.set(xlim=(0, 0.34), ylim=(-0.03, 1.03), xlabel="Target q", ylabel="Share of studies")
    left.set_title("Any list (dashed), all k found (dots)\nShaded: the bound. Dotted: q = 1/k")
    false = fdp(selected, np.arange(selected.shape[2]) < k)
    right.errorbar(TARGETS, false.mean(axis=0), 2 * sem(false), fmt=".", color=BLUE, lw=1)
    right.axline((0, 0), slope=1, color=BLACK, lw=1)
    right.set(xlim=(0, 0.34), ylim=(-0.01, 0.4), xlabel="Target q", ylabel="False discovery rate")
    right.set_title(f"Mean of {STUDIES} studies, ± 2 s.e.\nLine: the target")
    return fig


@cache
def _redrawn(effect: float) -> Array:
    """W for one study with 15 active genes of 40, as reruns by draws by genes."""
    data = simulate.survival(300, 40, np.full(15, effect), random_state=0)
    sampler, outcome = Sampler(data.X.to_numpy()), check_family(data.y, None)
    rng = np.random.default_rng(1)
    W = [
        contrast(sampler.X, sampler.draw(rng), outcome, "cr-imputed", rng)
        for _ in range(RERUNS * 20)
    ]
    return np.reshape(W, (RERUNS, 20, 40))


def _show_lists(axes: Axes, lists: Any, name: str) -> None:
    lists = np.array(lists)
    run, gene = np.nonzero(lists)
    for part, marker, colour in [(gene < 15, "s", BLUE), (gene >= 15, "x", RED)]:
        axes.plot(gene[part] + 1, run[part] + 1, marker, color=colour, ms=3.5)
    axes.axvline(15.5, color=GREY, lw=0.8)
    axes.set(xlim=(0, 41), ylim=(0.4, RERUNS + 0.6), ylabel="Rerun on the same data")
    axes.set_xlabel("Gene (1 to 15 are active)")
    disputed, found = np.sum(lists.any(axis=0) & ~lists.all(axis=0)), lists[:, :15].sum() / RERUNS
    axes.set_title(f"{name}\n{found:.1f} actives found; {disputed} in dispute")


@experiment(
    question="Ten analysts have the same data and the same target, q = 0.3, but draw their own "
    "knockoffs. Will averaging e-values make them agree? What might it cost?",
    caption="A gene is in dispute if some reruns select it and others do not. Single draws "
    "disagree most about null genes. Averaging removes most of those, and with a strong effect the "
    "lists nearly coincide. With a weak effect it also gives up real genes.",
    alt="Two grids of reruns by genes, with a mark for each selection: single draws on the left, "
    "and averaged e-values on the right.",
    draws=Slider("Draws averaged", [2, 5, 20], extra=[1, 10]),
    effect=Slider("Log hazard ratio", [0.2, 0.5], extra=[0.1, 0.15, 0.3]),
)
def averaging_draws(draws: int = 20, effect: float = 0.5) -> Figure:
    fig, (left, right) = panels(2)
    W, q = _redrawn(effect), 0.3
    _show_lists(left, [w >= knockoff_threshold(w, q) for w in W[:, 0]], "Knockoff+ on one draw")
    e = [np.mean([e_values(w, q / 2) for w in run[:draws]], axis=0) for run in W]
    _show_lists(right, [e_bh(mean, q) for mean in e], f"e-BH on the mean of {draws}")
    return fig
