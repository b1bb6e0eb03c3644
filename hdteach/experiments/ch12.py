"""Experiments for chapter 12: Laplace's error, model priors, and what keeps false genes out."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy import stats
from scipy.special import gammaln, logsumexp

from hdteach.bayes.laplace import VAGUE, laplace
from hdteach.bayes.priors import NormalPrior, PiMOM, Prior
from hdteach.bayes.scale import overlap_tau
from hdteach.bayes.space import log_model_prior
from hdteach.core.checks import Array
from hdteach.core.families import Family, LogisticFamily, check_family
from hdteach.core.newton import newton
from hdteach.core.per_gene import blocks
from hdteach.data import simulate
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREY, RED, SKY, panels

SLOPES = 0.2 * np.sinh(np.linspace(-7.6, 7.6, 300))  # close together near 0, and reaching 200
STUDIES, GENES, ACTIVE = 40, 1000, 5  # the simulated studies of `two_priors`
STRATA = [(0, 6, 1), (6, 54, 6), (54, 246, 24), (246, 995, 107)]  # first rank, end, one in how many


def log_integrand(x: Array, outcome: Family, prior: Prior, b: Array = SLOPES) -> Array:
    """log(likelihood * prior) at each slope of one centred gene, with the rest integrated out."""
    n, y, eta = len(x), outcome.y, np.outer(b, x)
    if not outcome.intercept.size:
        return outcome.likelihood(eta).value + prior.logpdf(b)
    if not outcome.unknown_variance:
        step = np.sqrt((1 + b**2 / 2) / (n * y.var())) / 2  # half a logistic standard error
        each = [
            outcome.likelihood(eta + (outcome.null_intercept + i * step)[:, None]).value
            for i in range(-12, 13)
        ]
        return logsumexp(each, axis=0) + np.log(step) + prior.logpdf(b)
    # The slope is in units of sigma. The intercept integrates exactly; log variance is on a grid.
    y, v = y - y.mean(), y.var() * np.exp(np.linspace(-5, 5, 251))[:, None]
    squares = y @ y / v - 2 * b * (x @ y) / np.sqrt(v) + b**2 * (x @ x)
    loglik = -((n - 1) * np.log(2 * np.pi * v) + np.log(n) + squares) / 2
    weight = stats.invgamma.logpdf(v, VAGUE, scale=VAGUE * y.var()) + np.log(0.04 * v)
    return logsumexp(loglik + weight, axis=0) + prior.logpdf(b)


def quadrature(x: Array, y: Any, prior: Prior) -> float:
    """The log marginal likelihood of one standardised gene, as a sum over a grid."""
    values = log_integrand(x - x.mean(), check_family(y, None), prior)
    return float(logsumexp(values, b=np.gradient(SLOPES)))


def with_each(base: Array, genes: Array) -> Array:
    """The designs [base, one gene], for each column of `genes`: models by n by columns."""
    copies = np.broadcast_to(base, (genes.shape[1], *base.shape))
    return np.concatenate([copies, genes.T[:, :, None]], axis=2)


def gains(base: Array, genes: Array, y: Any, prior: Prior) -> Array:
    """The log Bayes factor for adding each of `genes` to `base`, whose first column is ones."""
    outcome = check_family(y, None)
    before = laplace(outcome, base[None], 1, prior).log_marginal
    return laplace(outcome, with_each(base, genes), 1, prior).log_marginal - before


@cache
def _one_gene(z: float, n: int, tau: float) -> tuple[float, Array, Array, Array, Array]:
    """The exact log integral, its log integrand, and each bell's log area, centre and width."""
    y, prior = np.arange(n) // (n // 2), PiMOM(tau)
    x = np.tile(stats.norm.ppf((np.arange(n // 2) + 0.5) / (n // 2)), 2)
    x = stats.zscore(x / x.std() + 2 * z / np.sqrt(n) * y)
    outcome, Z = check_family(y, None), np.stack([np.column_stack([np.ones(n), x])] * 2)
    area, mode = laplace(outcome, Z, 1, prior, np.array([[1.0, 1.0], [1.0, -1.0]]))
    J = outcome.likelihood(mode @ Z[0].T).information(Z)
    J[:, 1, 1] -= prior.expand(np.abs(mode[:, 1]))[2]
    curve = log_integrand(x, outcome, prior)
    exact = float(logsumexp(curve, b=np.gradient(SLOPES)))
    return exact, curve, area, mode[:, 1], np.sqrt(np.linalg.inv(J)[:, 1, 1])


@experiment(
    question="A gene has exactly the same mean in both classes. What share of the integral does "
    "one mode miss? Will more patients cure that?",
    caption="At z = 0 one mode misses half, an error of log 2, however many patients there are. "
    "The second mode fades as z grows, and is nearly gone by z = 2. What is left after adding both "
    "is the error of the bell shape, and that does shrink with n.",
    alt="Left: a posterior density with a hump on each side of zero, and a normal curve fitted to "
    "each. Right: the error in the log integral against z, for one mode and for both.",
    z=Slider("The gene's z statistic", [0.0, 0.5, 1.0, 2.0, 3.0]),
    n=Slider("Patients n", [20, 80, 320]),
    tau=Slider("Prior scale τ", [0.25], extra=[0.05, 1.0]),
)
def two_modes(z: float = 0.5, n: int = 80, tau: float = 0.25) -> Figure:
    fig, (left, right) = panels(2)
    exact, curve, area, centre, width = _one_gene(z, n, tau)
    b, density = np.linspace(-2, 3, 500), np.exp(curve - exact)
    bells = np.exp(area - exact) * stats.norm.pdf(b[:, None], centre, width) / density.max()
    left.fill_between(SLOPES, density / density.max(), color=SKY, label="Quadrature")
    left.plot(b, bells[:, 0], color=BLACK, label="Main mode")
    left.plot(b, bells[:, 1], color=RED, ls="--", label="Other mode")
    left.set(xlim=(-2, 3), ylim=(0, 1.45), xlabel="Coefficient", ylabel="Posterior (peak = 1)")
    share = np.exp(area - exact)
    left.set_title(f"The bells hold {share[0]:.0%} and {share[1]:.0%}\nof the true integral")
    left.legend(loc="upper left")
    grid = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 3.0]
    errors = np.array([(fit := _one_gene(at, n, tau))[2] - fit[0] for at in grid])
    right.axhline(0, color=GREY, lw=0.8)
    right.axvline(z, color=GREY, lw=0.8)
    right.plot(grid, errors[:, 0], "o-", color=BLACK, label="Main mode")
    right.plot(grid, logsumexp(errors, axis=1), "s--", color=RED, label="Both modes")
    right.set(ylim=(-1.1, 0.4), xlabel="z", ylabel="Laplace − quadrature")
    right.set_title("Error in the log marginal likelihood")
    right.legend(loc="lower right", frameon=True, framealpha=1, edgecolor="white")
    return fig


@experiment(
    question="All models are equally likely beforehand. Which sizes does that favour? And if all "
    "sizes are equally likely, what Bayes factor must the first of 1000 genes bring?",
    caption="The uniform prior is sure that about half the genes matter, and asks nothing of a new "
    "one. Beta(1, 1) is flat in the size, and asks a factor of p for the first gene. Its demand "
    "falls as the model grows, and becomes a reward past p/2. Beta(1, p) never rewards a gene.",
    alt="Left: the prior probability of each model size. Right: the Bayes factor that one more "
    "gene needs, against the size of the model.",
    prior=Slider("Model prior", ["uniform", "Beta(1, 1)", "Beta(1, p)"]),
    p=Slider("Genes p", [10, 100, 1000, 10000]),
)
def models_and_sizes(prior: str = "uniform", p: int = 100) -> Figure:
    fig, (left, right) = panels(2)
    k = np.arange(p + 1)
    one = log_model_prior(k, p, 1, p if prior == "Beta(1, p)" else 1)
    one = np.full(p + 1, -p * np.log(2)) if prior == "uniform" else one
    size = np.exp(one + gammaln(p + 1) - gammaln(k + 1) - gammaln(p - k + 1))
    left.plot(k / p, size / size.max(), "o-" if p <= 100 else "-", color=BLUE, ms=3)
    left.set(ylim=(-0.03, 1.05), xlabel="Share of genes in the model, k / p")
    left.set(ylabel="Prior of the size (peak = 1)", title=f"Mean size {k @ size:.0f} of {p}")
    needed = np.exp(-np.diff(one))
    right.axhline(1, color=GREY, lw=0.8)
    right.plot(k[1:], needed, color=RED)
    right.set(xscale="log", yscale="log", xlim=(1, 1e4), ylim=(5e-5, 5e4))
    right.set(xlabel="Size after adding the gene", ylabel="Bayes factor needed")
    sixth = f"{needed[5]:.0f}" if needed[5] >= 10 else f"{needed[5]:.3g}"
    right.set_title(f"The first gene needs {needed[0]:.0f}\nand the sixth {sixth}")
    right.minorticks_off()
    return fig


def study(n: int, seed: int) -> tuple[Array, Array]:
    """Standardised genes and a binary outcome, to which only the first five are related."""
    data = simulate.sparse(n, GENES, random_state=seed)
    return stats.zscore(data.X.to_numpy()), data.y.to_numpy()


@cache
def _neighbourhood(n: int, seed: int) -> tuple[Array, Array, Array, Array]:
    """The outcome, the true design, and a weighted sample of the null genes.

    The null genes are ranked by their score at the true model. The leaders are all taken, and the
    rest are sampled ever more thinly from a random start, so weighted counts are unbiased.
    """
    X, y = study(n, seed)
    true, likelihood = (
        np.column_stack([np.ones(n), X[:, :ACTIVE]]),
        check_family(y, None).likelihood,
    )
    residual = likelihood(true @ newton(likelihood, true, 0.1).beta).gradient
    order, rng = ACTIVE + np.argsort(-np.abs(residual @ X[:, ACTIVE:])), np.random.default_rng(seed)
    taken = [order[first + rng.integers(every) : end : every] for first, end, every in STRATA]
    weights = np.repeat([every for *_, every in STRATA], list(map(len, taken)))
    return y, true, X[:, np.concatenate(taken)], weights


def coefficient_priors(n: int, scale: float = 1.0) -> dict[str, Prior]:
    """piMOM with a multiple of the overlap rule's tau, and the normal prior of the same median."""
    pimom = PiMOM(scale * overlap_tau(2 / np.sqrt(n), GENES))
    return {"piMOM": pimom, "normal": NormalPrior().matched(pimom)}


@cache
def one_step_counts(n: int, scale: float) -> dict[tuple[str, str], Array]:
    """For each pair of priors and each study: null genes worth adding, true genes worth keeping."""
    parts = [_neighbourhood(n, seed) for seed in range(STUDIES)]
    # Reversing a row and its class leaves the likelihood alone, so all studies share one batch.
    ones, weights = LogisticFamily(np.ones(n)), parts[0][3]
    true = np.array([(2 * y - 1)[:, None] * Z for y, Z, *_ in parts])
    more = np.concatenate([(2 * y - 1)[:, None] * with_each(Z, G) for y, Z, G, _ in parts])
    less = np.concatenate([np.delete(true, j + 1, axis=2) for j in range(ACTIVE)])
    more, less = (
        np.ascontiguousarray(Z.mT).mT for Z in (more, less)
    )  # samples adjacent, for speed
    steps = -np.diff(log_model_prior(np.arange(ACTIVE - 1, ACTIVE + 2), GENES))
    counts = {}
    for name, prior in coefficient_priors(n, scale).items():
        here, up, down = (
            np.hstack([laplace(ones, Z[b], 1, prior).log_marginal for b in blocks(len(Z), 60)])
            for Z in (true, more, less)
        )
        add, keep = up.reshape(STUDIES, -1) - here[:, None], here - down.reshape(ACTIVE, -1)
        for label, (to_keep, to_add) in ("uniform", (0, 0)), ("Beta(1, 1)", steps):
            counts[name, label] = np.array([(add > to_add) @ weights, (keep > to_keep).sum(axis=0)])
    return counts


@experiment(
    question="Five of 1000 genes are real. Which lets in more false genes: replacing piMOM by a "
    "normal prior, or replacing the beta-binomial model prior by a uniform one?",
    caption="The model prior matters far more: it changes the count at least tenfold at every "
    "setting. Under the uniform prior, with 200 patients, piMOM gains on the normal as τ grows. "
    "Under the beta-binomial neither is always ahead. The second panel shows the price: with 100 "
    "patients the beta-binomial turns real genes away. Error bars are one standard error over 40 "
    "studies.",
    alt="Bars for piMOM and the normal prior under two model priors. Left: null genes that would "
    "improve the true model. Right: true genes that are worth keeping.",
    scale=Slider("τ, as a multiple of the overlap rule's", [0.1, 1.0, 10.0], extra=[0.3, 3.0]),
    n=Slider("Patients n", [100, 200]),
)
def two_priors(scale: float = 1.0, n: int = 200) -> Figure:
    fig, axes = panels(2)
    counts, labels = one_step_counts(n, scale), ["uniform", "Beta(1, 1)"]
    for row, ax in enumerate(axes):
        for name, shift, colour, hatch in ("piMOM", -0.2, BLUE, ""), ("normal", 0.2, SKY, "//"):
            values = np.array([counts[name, label][row] for label in labels])
            mean, se = values.mean(axis=1), stats.sem(values, axis=1)
            bars = ax.bar([shift, 1 + shift], mean, 0.38, yerr=se, color=colour, hatch=hatch)
            ax.bar_label(bars, [f"{m:.0f}" if m >= 10 else f"{m:.2f}" for m in mean], padding=2)
            bars.set_label(name)
        ax.set_xticks([0, 1], labels)
        ax.set_xlabel("Model prior")
    axes[0].set_yscale("symlog", linthresh=0.1, linscale=0.5)
    axes[0].set_yticks([0, 0.1, 1, 10, 100], ["0", "0.1", "1", "10", "100"])
    axes[0].set(ylim=(0, 600), ylabel="Genes, of 995", title="Null genes worth adding")
    axes[1].set(ylim=(0, 5.6), ylabel="Genes, of 5", title="True genes worth keeping")
    axes[0].legend(loc="upper right")
    return fig
