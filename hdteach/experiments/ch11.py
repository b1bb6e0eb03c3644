"""Experiments for chapter 11: the priors' shapes, evidence for a null, penalties, and overlap."""

from functools import cache
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from scipy.special import expit, logsumexp

from hdteach.bayes.priors import PMOM, NormalPrior, PeMOM, PiMOM, Prior
from hdteach.bayes.scale import overlap, overlap_tau
from hdteach.core.checks import Array
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREEN, GREY, PURPLE, RED, SKY, panels
from hdteach.selection.penalties import make_penalty

LOOK: dict[str, Any] = {
    "normal": {"color": BLUE, "ls": "--"},
    "pMOM": {"color": GREEN, "ls": "-."},
    "peMOM": {"color": PURPLE, "ls": ":"},
    "piMOM": {"color": RED, "ls": "-"},
}
STEP = 0.1  # of the quadrature, in standard errors
GENES = 1000  # for the overlap rule in `null_evidence`


def matched_priors(tau: float, r: float = 1) -> dict[str, Prior]:
    """The four priors, each with the median effect size of PiMOM(tau, r)."""
    target = PiMOM(tau, r)
    others = {"normal": NormalPrior(), "pMOM": PMOM(r=r), "peMOM": PeMOM()}
    return {name: prior.matched(target) for name, prior in others.items()} | {"piMOM": target}


def log_bayes_factor(z: Any, n: float, prior: Prior) -> Array:
    """log BF10 for an estimate z / sqrt(n) of variance 1 / n, by quadrature; z may be an array.

    The grid of u = b sqrt(n) is logarithmic near zero, where the prior may be narrow, and even
    further out, where the likelihood is.
    """
    z = np.asarray(z, dtype=float)[..., None]
    t = np.arange(-20, np.abs(z).max() + (2 * n * prior.tau) ** 0.25 + 12, STEP)
    u, du = np.logaddexp(0, t), STEP * expit(t)
    both_signs = np.logaddexp(z * u, -z * u) - u**2 / 2
    return logsumexp(both_signs + prior.logpdf(u / np.sqrt(n)) + np.log(du / np.sqrt(n)), axis=-1)


def bayes_rule(estimates: Array, n: float, prior: Prior) -> Array:
    """The posterior mode where the Bayes factor exceeds 1, and otherwise zero; estimates >= 0."""
    b = np.linspace(0, max(estimates.max(), prior.mode), 1201)
    mode = b[np.argmax(prior.logpdf(b) - n * (b - estimates[:, None]) ** 2 / 2, axis=1)]
    return np.where(log_bayes_factor(estimates * np.sqrt(n), n, prior) > 0, mode, 0)


@experiment(
    question="All four priors have the same median effect size. Which leaves the widest gap at "
    "zero? Does raising r move piMOM's modes outwards or inwards?",
    caption="Every curve's width is proportional to √τ. Raising r pulls piMOM's modes in and "
    "thins its tails. In panel two, the normal's line has slope 1 and pMOM's has slope 2r + 1, "
    "while piMOM and peMOM fall off a cliff. At r = 1 peMOM has the widest gap: piMOM must "
    "balance a heavy tail to have the same median.",
    alt="Left: a bell-shaped density and three densities with two humps. Right: the probability "
    "of an effect smaller than x, on logarithmic axes.",
    tau=Slider("piMOM's scale τ", [0.1, 0.25, 0.5], extra=[0.05, 1.0]),
    r=Slider("Shape r", [1, 2, 3], extra=[5]),
)
def prior_shapes(tau: float = 0.25, r: int = 1) -> Figure:
    fig, (left, right) = panels(2)
    b, x = np.linspace(-2.5, 2.5, 801), np.geomspace(0.01, 3, 200)
    priors = matched_priors(tau, r)
    for name, prior in priors.items():
        left.plot(b, prior.pdf(b) * prior.median, label=name, **LOOK[name])
        right.plot(np.log10(x), np.log10(np.maximum(2 * prior.cdf(x) - 1, 1e-12)), **LOOK[name])
    mode, median = priors["piMOM"].mode, priors["piMOM"].median
    left.set(xlim=(-2.5, 2.5), ylim=(0, 1.25), xlabel="Effect b", ylabel="Density × median size")
    left.set_title(f"Median size of effect {median:.2f}\npiMOM's modes at ±{mode:.2f}")
    left.legend(ncols=2, loc="upper center")
    right.set(xlim=(-2, 0.5), ylim=(-8, 0.2), xlabel="Size x", ylabel="log₁₀ P(|b| ≤ x)")
    right.set_xticks([-2, -1, 0], ["0.01", "0.1", "1"])
    right.set_title("The prior probability\nof a small effect")
    return fig


@cache
def _rule_constant(p: int) -> float:
    return overlap_tau(1.0, p)


@cache
def _evidence_curves(z: float, tau: float | None) -> tuple[Array, dict[str, Array]]:
    """log10 n, and each prior's log10 BF10. With no tau, the overlap rule sets it at each n."""
    sizes, unit = np.geomspace(10, 1e5, 25), matched_priors(1.0)
    taus = _rule_constant(GENES) / sizes if tau is None else np.full(25, tau)
    return np.log10(sizes), {  # n and tau matter only through their product
        name: np.array([log_bayes_factor(z, k, prior) for k in sizes * taus]) / np.log(10)
        for name, prior in unit.items()
    }


@experiment(
    question="The gene is null, so z stays of ordinary size however large the study. How much "
    "evidence for the null does each prior gain when n grows tenfold? What if τ shrinks like 1/n?",
    caption="With τ fixed, each tenfold rise in n eventually gains half a unit under the normal "
    "prior, one and a half under pMOM, and ever more under piMOM and peMOM. With τ from the "
    "overlap rule every curve is flat. The other priors are matched to piMOM's median size. Half "
    "of all null genes have |z| below 0.67, and 1 in 370 exceeds 3.",
    alt="Log Bayes factors against sample size. Left: four falling curves, two of which plunge. "
    "Right: four horizontal lines.",
    z=Slider("The null gene's |z|", [0.0, 0.67, 2.0, 3.0], extra=[4.0]),
    tau=Slider("piMOM's fixed τ", [0.005, 0.02, 0.25], extra=[0.1, 1.0]),
)
def null_evidence(z: float = 0.67, tau: float = 0.02) -> Figure:
    fig, axes = panels(2)
    titles = f"τ fixed at {tau:g}", f"τ = {_rule_constant(GENES):.0f}/n, by the overlap rule"
    for ax, scale, title in zip(axes, (tau, None), titles, strict=True):
        sizes, curves = _evidence_curves(z, scale)
        for name, curve in curves.items():
            ax.plot(sizes, curve, label=name, **LOOK[name])
        ax.axhline(0, color=GREY, lw=0.8)
        ax.set(xlim=(1, 5), ylim=(-12, 3.5), xlabel="Sample size n", ylabel="log₁₀ Bayes factor")
        ax.set_xticks([1, 2, 3, 4, 5], ["10", "10²", "10³", "10⁴", "10⁵"])
        ax.set_title(f"{title}\nBelow zero favours the null")
    axes[1].legend(ncols=2, loc="lower center")
    return fig


@experiment(
    question="SCAD and MCP charge least for the smallest coefficients. Where does piMOM charge "
    "least? Can any of the three rules return a coefficient that is tiny but not zero?",
    caption="SCAD and MCP rise from a corner at zero, and their estimates leave zero continuously. "
    "piMOM's penalty has a wall at zero, and its estimate jumps. It enlarges a selected estimate "
    "that is below the prior's mode. Here λ = √(log n / n), the threshold of BIC.",
    alt="Left: two penalties that rise from zero and level off, and one that falls from infinity "
    "to a minimum. Right: the three estimates against the least squares estimate.",
    n=Slider("Sample size n", [25, 50, 400], extra=[100, 1600]),
    tau=Slider("Scale τ", [0.02, 0.25, 1.0], extra=[0.1]),
)
def priors_as_penalties(n: int = 50, tau: float = 0.25) -> Figure:
    fig, (left, right) = panels(2)
    b, lam, prior = np.linspace(0, 1.5, 301), np.sqrt(np.log(n) / n), PiMOM(tau)
    right.plot(b, b, color=GREY, lw=0.8)
    for name, colour, line in ("SCAD", BLUE, "--"), ("MCP", GREEN, "-."):
        penalty = make_penalty(name.lower())
        left.plot(b, n * penalty.value(b, lam), line, color=colour, label=name)
        right.plot(b, penalty.threshold(b, lam), line, color=colour, label=name)
    left.plot(b[1:], np.log(n / (2 * np.pi)) / 2 - prior.logpdf(b[1:]), color=RED)
    left.plot(0, 0, "o", color=RED, clip_on=False)
    rule = bayes_rule(b, n, prior)
    right.plot(b, np.where(rule > 0, rule, np.nan), color=RED, label="piMOM")
    right.plot(b[rule == 0], rule[rule == 0], color=RED)
    left.set(xlim=(0, 1.5), ylim=(0, 20), xlabel="Size of coefficient", ylabel="Penalty")
    left.set_yticks([0, 5, 10, 15, 20])
    left.set_title("The charge, in log-likelihood\nAn absent gene costs nothing (dot)")
    right.set(xlim=(0, 1.5), ylim=(-0.03, 1.5), xlabel="Least squares estimate", ylabel="Estimate")
    right.set_title(f"piMOM enters at {b[rule > 0][0]:.2f}\nSCAD and MCP enter at {lam:.2f}")
    right.legend(loc="upper left")
    return fig


@cache
def _overlap_curve() -> tuple[Array, Array]:
    """log10 of tau / sd^2, and the overlap there."""
    powers = np.linspace(-4.5, 3.5, 81)
    return powers, np.array([overlap(PiMOM(10**power), 1.0) for power in powers])


@experiment(
    question="The overlap must be at most 1/√p, here with p = 1000. Is there a largest τ that "
    "meets this? If n is multiplied by 4, what happens to the τ that just meets it?",
    caption="Past its peak the overlap only falls, so there is no largest τ. The rule takes the "
    "point where the falling curve meets the threshold. Four times the patients halves the "
    "standard error, and slides the whole curve to a quarter of the τ.",
    alt="Left: a narrow normal density, a two-humped prior, and their shaded overlap. Right: the "
    "overlap against tau, a hill that crosses a horizontal threshold.",
    n=Slider("Patients n", [50, 200, 800], extra=[3200]),
    tau=Slider("Scale τ", [0.02, 0.085, 0.34], extra=[0.001, 0.005, 1.36]),
)
def overlap_rule(n: int = 200, tau: float = 0.085) -> Figure:
    fig, (left, right) = panels(2)
    b, sd, prior = np.linspace(-1.2, 1.2, 961), 2 / np.sqrt(n), PiMOM(tau)
    null, shared = NormalPrior(sd**2).pdf(b), overlap(prior, sd)
    peak = max(null.max(), prior.pdf(prior.mode))
    left.fill_between(b, np.minimum(null, prior.pdf(b)) / peak, color=SKY)
    left.plot(b, null / peak, "--", color=BLACK, label="null estimate")
    left.plot(b, prior.pdf(b) / peak, color=RED, label="piMOM")
    left.set(xlim=(-1.2, 1.2), ylim=(0, 1.2), xlabel="Effect b", ylabel="Density (peak = 1)")
    left.set_title(f"Standard error {sd:.3f}\nOverlap {shared:.3f} (shaded)")
    left.legend(ncols=2, loc="upper center")
    (powers, curve), chosen = _overlap_curve(), _rule_constant(GENES) * sd**2
    right.plot(powers + 2 * np.log10(sd), curve, color=BLUE)
    right.axhline(GENES**-0.5, color=BLACK, ls="--", lw=1)
    right.plot(np.log10(tau), shared, "o", color=RED, clip_on=False)
    right.set(xlim=(-5, 0.5), ylim=(0, 0.8), xlabel="Scale τ", ylabel="Overlap")
    right.set_xticks([-4, -2, 0], ["0.0001", "0.01", "1"])
    right.set_title(f"Threshold {GENES**-0.5:.3f} (dashed)\nThe rule gives τ = {chosen:.3f}")
    return fig
