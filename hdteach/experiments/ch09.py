"""Experiments for chapter 9: fair controls, the threshold, and what correlation does to s."""

from functools import cache

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import sem

from hdteach.core.checks import Array
from hdteach.core.random import own_stream
from hdteach.data.datasets import load_dlbcl
from hdteach.experiments.discoveries import fdp
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREEN, GREY, RED, panels
from hdteach.selection.knockoffs import Sampler, knockoff_statistics, knockoff_threshold

GENES, PATIENTS, ACTIVE, STUDIES = 40, 150, 10, 30  # the simulated designs
RULES = {"equi": (RED, "x"), "sdp": (GREEN, "^"), "entropy": (BLUE, "o")}


@cache
def lymphoma_genes() -> Array:
    """The 100 most variable DLBCL probes, standardised. No outcome is used to choose them."""
    X = load_dlbcl().X
    chosen = X[X.var().nlargest(100).index].to_numpy()
    return (chosen - chosen.mean(axis=0)) / chosen.std(axis=0)


def plant(X: Array, rng: np.random.Generator, size: float = 0.4, k: int = 15) -> tuple:
    """(y, active): k random genes have effects of +size or -size, and the noise is N(0, 1)."""
    beta = np.zeros(X.shape[1])
    beta[rng.choice(len(beta), k, replace=False)] = size * rng.choice([-1, 1], k)
    return X @ beta + rng.standard_normal(len(X)), beta != 0


def fdp_and_power(selected: Array, active: Array) -> tuple[float, float]:
    """The share of the list that is null, and the share of the active genes that is listed."""
    return float(fdp(selected, active)), np.sum(selected & active) / max(active.sum(), 1)


def design(pattern: str, rho: float) -> Array:
    """Standardised genes whose sample correlations follow the pattern exactly."""
    lag = np.abs(np.subtract.outer(np.arange(GENES), np.arange(GENES)))
    patterns = {"one pair": np.eye(GENES), "chain": rho**lag, "all pairs": rho ** np.sign(lag)}
    Sigma = patterns[pattern]
    Sigma[0, 1] = Sigma[1, 0] = rho
    noise = own_stream(0).standard_normal((PATIENTS, GENES))  # not the outcomes' random numbers
    Q = np.linalg.qr(noise - noise.mean(axis=0))[0]
    return np.sqrt(PATIENTS) * Q @ np.linalg.cholesky(Sigma).T


@cache
def _null_statistics(rho: float, statistic: str) -> list[Array]:
    """The null genes' W against permuted genes and against knockoffs, studies by genes."""
    X, rng = design("chain", rho), np.random.default_rng(0)
    sampler, name = Sampler(X), "score" if statistic == "marginal" else statistic
    permuted, knockoff = [], []
    for _ in range(STUDIES):
        y, active = plant(X, rng, 0.5, ACTIVE)
        permuted.append(knockoff_statistics(X, rng.permutation(X), y, name, rng)[~active])
        knockoff.append(knockoff_statistics(sampler.X, sampler.draw(rng), y, name, rng)[~active])
    return [np.array(permuted), np.array(knockoff)]


@experiment(
    question="Only null genes are shown, and W is a gene's importance minus its control's. With a "
    "fair control, W is as often negative as positive. Which control stays fair as ρ grows?",
    caption="The knockoff does. A null gene borrows importance from its active neighbours, and a "
    "permuted gene has no neighbours, so the histogram leans to the right. The lasso removes much "
    "of the borrowed importance, but not all. At ρ = 0 these genes are exactly orthogonal, and "
    "only the permuted ones have chance correlations with the active genes, so the marginal "
    "statistic leans left. Genes with W = 0 are left out, and the end bars collect the tails.",
    alt="Two histograms of the statistics of null genes, against permuted genes and against "
    "knockoffs. The first is lopsided when genes are correlated, and the second is symmetric.",
    rho=Slider("Correlation ρ of neighbours", [0.0, 0.3, 0.6, 0.8, 0.9]),
    statistic=Slider("Importance", ["marginal", "lasso"]),
)
def fair_controls(rho: float = 0.8, statistic: str = "marginal") -> Figure:
    fig, axes = panels(2)
    names, edges = ["Permuted genes", "Knockoffs"], np.linspace(-4, 4, 33)
    for ax, name, W in zip(axes, names, _null_statistics(rho, statistic), strict=True):
        scaled = np.clip(W[W != 0] / np.abs(W[W != 0]).mean(), -3.99, 3.99)
        share = 100 * np.histogram(scaled, edges)[0] / len(scaled)
        ax.stairs(share[:16], edges[:17], fill=True, color=GREY)
        ax.stairs(share[16:], edges[16:], fill=True, color=RED)
        wins, contests = np.sum(W > 0, axis=1), np.sum(W != 0, axis=1)
        rate = wins.sum() / contests.sum()  # a ratio, with the study as the unit of its error
        se = sem(wins - rate * contests) / contests.mean()
        ax.set(xlim=(-4, 4), ylim=(0, 35), xlabel="W / mean |W|", ylabel="Null genes, %")
        ax.set_title(f"{name}: the null gene wins\n{rate:.0%} of contests (s.e. {se:.0%})")
    return fig


@cache
def _lymphoma_study(size: float, study: int) -> tuple[Array, Array]:
    X, rng = lymphoma_genes(), np.random.default_rng(study)
    y, active = plant(X, rng, size)
    sampler = Sampler(X)
    return knockoff_statistics(sampler.X, sampler.draw(rng), y, "lasso", rng), active


def _proportions(W: Array, active: Array, t: Array) -> tuple[Array, Array]:
    """The estimated and the true false discovery proportion at each threshold."""
    listed = W >= t[:, None]
    length = np.maximum(listed.sum(axis=1), 1)
    return (1 + np.sum(W <= -t[:, None], axis=1)) / length, fdp(listed, active)


@experiment(
    question="You may count the genes below −t, but in practice you cannot see which genes are "
    "null. Where would you put t to keep the false share of the list near 0.2?",
    caption="The count below −t stands in for the null genes above t. The two curves fall together "
    "at first, though in one study either may be the higher. At large t the estimate rises again, "
    "because its extra 1 is divided by a short list. Knockoff+ finds where the estimate first "
    "reaches the dotted line, and rounds that t up to the next |W|, which gives the same list. "
    "Estimates above 1 are drawn at 1.",
    alt="Left: the statistics of 100 genes, with lines at t and minus t. Right: the estimated and "
    "the true false discovery proportion against t.",
    t=Slider("Threshold t", [0.005, 0.02, 0.04, 0.06, 0.08, 0.1, 0.15, 0.2, 0.3], extra=[0.03]),
    study=Slider("Study", [1, 2], extra=[3, 4, 5, 6, 7, 8]),
    size=Slider("Effect size", [0.4], extra=[0.1, 0.2, 0.3]),
)
def moving_threshold(t: float = 0.02, study: int = 1, size: float = 0.4) -> Figure:
    fig, (left, right) = panels(2)
    W, active = _lymphoma_study(size, study)
    left.axhspan(-t, t, color=GREY, alpha=0.15, lw=0)
    left.hlines([-t, t], -2, 101, color=BLACK, lw=0.8)
    left.plot(np.flatnonzero(active), W[active], "o", color=BLUE, ms=4)
    left.plot(np.flatnonzero(~active), W[~active], "x", color=RED, ms=4)
    left.set(xlim=(-2, 101), ylim=(-0.35, 0.65), xlabel="Gene (crosses are null)", ylabel="W")
    false = np.sum(W[~active] >= t)
    left.set_title(f"{np.sum(W >= t)} above t, of which {false} null\n{np.sum(W <= -t)} below −t")
    grid = np.linspace(0.001, 0.35, 700)
    styles = [("Estimated", BLACK, "-"), ("True", RED, "--")]
    for curve, (name, colour, line) in zip(_proportions(W, active, grid), styles, strict=True):
        right.plot(grid, np.minimum(curve, 1), line, color=colour, label=name, lw=1.4)
    right.axhline(0.2, color=GREY, ls=":", lw=1)
    right.vlines(t, 0, 1.03, color=BLUE, lw=1)
    right.set(xlim=(0, 0.35), ylim=(-0.02, 1.2), xlabel="Threshold t", yticks=[0, 0.2, 0.5, 1])
    right.set_ylabel("False discovery proportion")
    right.legend(loc="upper center", ncols=2, borderaxespad=0)
    guess, truth = (value[0] for value in _proportions(W, active, np.array([t])))
    T = knockoff_threshold(W, 0.2)
    rule = f"stops at {T:.3f}" if np.isfinite(T) else "selects nothing"
    right.set_title(f"Estimated {guess:.2f}, true {truth:.2f}\nKnockoff+ at 0.2 {rule}")
    return fig


@cache
def _performance(pattern: str, rho: float, rule: str) -> tuple[Array, Array]:
    """s, and the FDP and power of each study. Every rule meets the same outcomes."""
    X, rng = design(pattern, rho), np.random.default_rng(0)
    sampler, results = Sampler(X, rule), []
    for _ in range(STUDIES):
        y, active = plant(X, rng, 0.5, ACTIVE)
        W = knockoff_statistics(sampler.X, sampler.draw(rng), y, "lasso", rng)
        results.append(fdp_and_power(W >= knockoff_threshold(W, 0.2), active))
    return sampler.s, np.array(results)


@experiment(
    question="Of 40 genes, just two are correlated. As their correlation nears 1, which rule for s "
    "loses power for the other 38? What if every gene is correlated with its neighbours, or with "
    "all the others?",
    caption="One very close pair ruins the equicorrelated rule, and costs the other two little. In "
    "a chain every rule must shrink s, and power falls. When all pairs are correlated at 0.6 or "
    "0.8, the entropy rule has half the s of the others and far more power. The theorem bounds "
    "every FDR by 0.2. The bars share their random numbers, so their errors tend to agree.",
    alt="Left: s for each gene under three rules. Right: bars of power and false discovery rate "
    "for each rule.",
    rho=Slider("Correlation ρ", [0.3, 0.6, 0.8, 0.99], extra=[0.0, 0.5, 0.7, 0.9, 0.95]),
    pattern=Slider("Correlated genes", ["one pair", "chain", "all pairs"]),
)
def correlation_and_power(rho: float = 0.8, pattern: str = "one pair") -> Figure:
    fig, (left, right) = panels(2)
    for i, (rule, (colour, marker)) in enumerate(RULES.items()):
        s, results = _performance(pattern, rho, rule)
        left.plot(np.arange(1, GENES + 1), s, marker, color=colour, label=rule, mfc="none", ms=4)
        mean, se = results.mean(axis=0), sem(results)
        right.bar(i - 0.2, mean[1], 0.38, yerr=se[1], color=colour)
        right.bar(i + 0.2, mean[0], 0.38, yerr=se[0], color="white", edgecolor=colour, hatch="///")
    left.set(ylim=(-0.04, 1.22), xlabel="Gene j", ylabel="s", yticks=[0, 0.5, 1])
    left.set_title("How far each knockoff is from its gene")
    left.legend(loc="upper center", ncols=3, borderaxespad=0, handletextpad=0, columnspacing=1)
    right.axhline(0.2, color=BLACK, ls=":", lw=1)
    right.set_xticks(range(3), list(RULES))
    right.set(ylim=(0, 1.05), xlabel="Rule for s", ylabel="Mean ± s.e.")
    right.set_title(f"Power (solid) and FDR (hatched)\nin {STUDIES} studies, at q = 0.2")
    return fig
