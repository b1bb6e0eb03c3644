"""Experiments for chapter 1: spurious correlation, the BH line, and variance shrinkage."""

from functools import cache, lru_cache

import numpy as np
from matplotlib.figure import Figure
from scipy.special import betainc, ndtr
from scipy.stats import sem

from hdteach.core.checks import Array
from hdteach.core.fdr import benjamini_hochberg
from hdteach.data import simulate
from hdteach.experiments.discoveries import fdp
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREY, RED, SKY, panels
from hdteach.reduction.gene_tests import moderated

TESTS, SIGNALS, STUDIES = 1000, 100, 1000  # the simulated studies of `bh_line`


def largest_correlation_cdf(r: Array, n: int, p: int) -> Array:
    """P(max |r_j| <= r) for p independent Gaussian genes that are unrelated to the outcome."""
    return betainc(0.5, (n - 2) / 2, r**2) ** p


@cache
def _winner(n: int, p: int) -> tuple[Array, Array, float]:
    """The noise gene most correlated with the class, the classes, and its |r|."""
    data = simulate.noise(n, p, random_state=0)
    X, y = data.X.to_numpy(), data.y.to_numpy()
    r = (y - y.mean()) @ X / (n * y.std() * X.std(axis=0))
    best = np.abs(r).argmax()
    return X[:, best].copy(), y, abs(r[best])


@experiment(
    question="Every gene is noise. Which changes the best correlation more: ten times as many "
    "genes, or a quarter as many patients?",
    caption="A quarter as many patients nearly doubles it. Ten times as many genes adds much less, "
    "once there are hundreds. The distribution narrows as p grows, so a large spurious correlation "
    "becomes a near certainty. The rule of thumb is a little high, and useless when it nears 1.",
    alt="Left: the best noise gene in two classes. Right: the density of the largest correlation, "
    "with a dashed line at the rule of thumb.",
    n=Slider("Patients n", [12, 26, 104, 416], extra=[52]),
    p=Slider("Genes p", [20, 200, 2000, 20000], extra=[2]),
)
def spurious_correlation(n: int = 26, p: int = 2000) -> Figure:
    fig, (left, right) = panels(2)
    x, y, r = _winner(n, p)
    jitter = np.random.default_rng(0).uniform(-0.2, 0.2, n)
    for k, colour, marker in [(0, BLUE, "o"), (1, RED, "^")]:
        left.plot(k + jitter[y == k], x[y == k], marker, color=colour, alpha=0.6, ms=4)
        left.hlines(x[y == k].mean(), k - 0.3, k + 0.3, color=BLACK)
    left.set(xlim=(-0.6, 1.6), ylim=(-4, 4), ylabel="Expression", xlabel="Class", xticks=[0, 1])
    left.set_title(f"The best of {p} noise genes\nin one study: |r| = {r:.2f}")
    grid = np.linspace(0, 1, 501)
    mass = np.diff(largest_correlation_cdf(grid, n, p))
    middle, rule = grid[1:] - 0.001, np.sqrt(2 * np.log(p) / n)
    right.fill_between(middle, mass / mass.max(), color=SKY)
    right.axvline(rule, color=BLACK, ls="--")
    right.set(xlim=(0, 1.3), ylim=(0, 1.05), xlabel="Largest |r|", ylabel="Density (peak = 1)")
    right.set_title(
        f"Over all studies: mean {middle @ mass:.2f}\n√(2 log p / n) = {rule:.2f} (dashed)"
    )
    return fig


@lru_cache(maxsize=5)
def correlated_studies(rho: float, shift: float) -> tuple[Array, Array]:
    """Two-sided p-values and their BH adjustments, studies by tests; the signals come first.

    Every pair of z statistics in a study has correlation rho.
    """
    rng = np.random.default_rng(0)
    shared, own = rng.standard_normal((STUDIES, 1)), rng.standard_normal((STUDIES, TESTS))
    z = np.sqrt(rho) * shared + np.sqrt(1 - rho) * own
    z[:, :SIGNALS] += shift * np.resize([1, -1], SIGNALS)
    P = 2 * ndtr(-np.abs(z))
    return P, np.array([benjamini_hochberg(row) for row in P])


def false_discovery_proportions(q: float, rho: float, shift: float = 3.0) -> Array:
    """The share of BH's discoveries that are false, in each of the correlated studies."""
    return fdp(correlated_studies(rho, shift)[1] <= q, np.arange(TESTS) < SIGNALS)


@experiment(
    question="Of 1000 genes, 100 really differ. At q = 0.1, what share of the discoveries is false "
    "on average? Will correlation between the genes change that average, or the spread about it?",
    caption="With independent genes the false share clusters round 0.9 q. Correlation does not "
    "raise its mean, but when strong it changes the shape: most studies have hardly a false "
    "discovery, and a few have little else.",
    alt="Left: sorted p-values against rank, with a straight line through the origin. Right: a "
    "histogram of the false discovery proportion over simulated studies.",
    q=Slider("Target q", [0.05, 0.1, 0.2], extra=[0.01, 0.3]),
    rho=Slider("Correlation ρ", [0.0, 0.3, 0.6, 0.9], extra=[0.1]),
    shift=Slider("Signal, in standard errors", [3.0], extra=[1.0, 2.0, 4.0]),
)
def bh_line(q: float = 0.1, rho: float = 0.0, shift: float = 3.0) -> Figure:
    fig, (left, right) = panels(2)
    P, adjusted = (studies[0] for studies in correlated_studies(rho, shift))
    order, rank = np.argsort(P), np.arange(1, TESTS + 1)
    null, R = order >= SIGNALS, np.sum(adjusted <= q)
    left.axvspan(0, R, color=GREY, alpha=0.15, lw=0)
    left.plot(rank[~null], P[order][~null], ".", color=BLUE, ms=4)
    left.plot(rank[null], P[order][null], "x", color=RED, ms=4)
    left.plot(rank, q * rank / TESTS, color=BLACK, lw=1)
    left.set(xlim=(0, 180), ylim=(-0.002, 0.06), xlabel="Rank k", ylabel="Sorted p-value")
    left.set_title(
        f"One study: {R} discoveries (shaded),\nof which {null[:R].sum()} null (crosses)"
    )
    false = false_discovery_proportions(q, rho, shift)
    right.hist(false, 40, range=(0, 1), color=SKY, log=True, histtype="stepfilled")
    right.axvline(q * (1 - SIGNALS / TESTS), color=BLACK, ls="--")
    right.set(xlim=(0, 1), ylim=(0.7, 1200), xlabel="False discovery proportion")
    right.set_yticks([1, 10, 100, 1000], ["1", "10", "100", "1000"])
    right.set_ylabel("Studies (log scale)")
    right.minorticks_off()
    right.set_title(f"Mean {false.mean():.3f} (s.e. {sem(false):.3f})\nDashed: q m₀/m")
    return fig


def _shrinkage_study(size: int, d0: int, rng: np.random.Generator) -> tuple[Array, Array, dict]:
    """True variances, true differences and the fit, for 2000 genes of which 100 differ."""
    case = np.arange(2 * size) >= size
    variance = d0 / rng.chisquare(d0, 2000)
    differs = np.arange(2000) < 100
    z = rng.standard_normal((2 * size, 2000)) + np.outer(case, differs) * 3.5 * np.sqrt(2 / size)
    return variance, differs, moderated(z * np.sqrt(variance), case)


@experiment(
    question="The true variances come from a prior with d₀ degrees of freedom; a large d₀ makes "
    "them alike. Where will moderation help most, and where will it change almost nothing?",
    caption="It helps most with few patients and similar variances. With 20 patients in each "
    "class the raw variances are already good, and the two lists do about equally well. "
    "The signal is held at 3.5 standard errors, so only the estimation of variance changes.",
    alt="Left: raw and shrunken variances against the true ones. Right: false genes against the "
    "length of the list, for the ordinary and the moderated t.",
    size=Slider("Patients per class", [2, 3, 5, 20], extra=[10]),
    d0=Slider("True d₀", [1, 4, 50], extra=[2, 10]),
)
def variance_shrinkage(size: int = 3, d0: int = 4) -> Figure:
    fig, (left, right) = panels(2)
    rng = np.random.default_rng(0)
    false = np.zeros((2, 150))
    for _ in range(20):
        variance, differs, fit = _shrinkage_study(size, d0, rng)
        for row, s2 in zip(false, [fit["s2"], fit["s2_post"]], strict=True):
            order = np.argsort(-(fit["difference"] ** 2) / s2)[:150]
            row += np.cumsum(~differs[order]) / 20
    for key, marker, colour in [("s2", "x", RED), ("s2_post", ".", BLUE)]:
        left.plot(*np.log10([variance[:300], fit[key][:300]]), marker, color=colour, ms=3)
    left.axline((0, 0), slope=1, color=BLACK, lw=1)
    left.set(xlim=(-1.2, 2.5), ylim=(-2.5, 2.5), xlabel="log₁₀ true variance")
    left.set_ylabel("log₁₀ estimated variance")
    left.set_title(f"Raw (crosses) and shrunken (dots)\nEstimated d₀ = {fit['d0']:.1f}")
    right.plot(np.arange(1, 151), false[0], "--", color=RED, label="Ordinary t")
    right.plot(np.arange(1, 151), false[1], color=BLUE, label="Moderated t")
    right.set(xlim=(0, 150), ylim=(0, 110), xlabel="Length of the list", ylabel="Null genes in it")
    right.set_title("The top of the ranking,\naveraged over 20 studies")
    right.legend(loc="upper left")
    return fig
