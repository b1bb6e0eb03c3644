"""Experiments for chapter 7: thresholding, a decoy gene, and two ways to choose lambda."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hdteach.core.checks import Array
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREY, RED, SKY, panels
from hdteach.selection.path import penalized_path
from hdteach.selection.penalized import Penalized
from hdteach.selection.penalties import make_penalty

PENALTIES = ["Lasso", "SCAD", "MCP"]
LAMBDAS = np.geomspace(2, 0.04, 30)  # the grid of the decoy studies
TRUE = 5  # the number of active genes in `tuning_rules`


@experiment(
    question="One gene, with λ = 1 and v = 1. How strong must the evidence z be before the "
    "estimate leaves zero? Once z is large, which penalties still hold the estimate back?",
    caption="All three stay at zero until z passes λ, because the objective has a corner there. "
    "The lasso then stays λ behind for ever, while SCAD and MCP catch up. At v = 0.2 the "
    "likelihood is too flat to offset their concavity, and their estimates jump.",
    alt="Left: the objective for one coefficient, with its minimum marked. Right: the minimiser "
    "against z, beside the unpenalised estimate.",
    penalty=Slider("Penalty", PENALTIES),
    z=Slider("Evidence z", [0.5, 0.9, 2.0, 4.0], extra=[0.0, 0.7, 0.8, 1.0, 1.2, 1.5, 3.0]),
    v=Slider("Curvature v", [0.2, 1.0], extra=[0.25, 0.3, 0.35, 0.4, 0.5]),
)
def one_gene(penalty: str = "Lasso", z: float = 2.0, v: float = 1.0) -> Figure:
    fig, (left, right) = panels(2)
    # A grid search, since no thresholding rule applies once the objective has two valleys.
    b, evidence = np.linspace(-1.5, 5, 1301) / v, np.linspace(0, 4.5, 226)
    cost = v * b**2 / 2 + make_penalty(penalty.lower()).value(np.abs(b), 1.0)
    objective = cost - z * b
    best, height = b[objective.argmin()], objective - objective.min()
    left.plot(b, height, color=BLUE)
    left.plot(best, 0, "o", color=RED)
    left.axvline(0, color=GREY, lw=0.6)
    left.set(xlim=(b[0], b[-1]), ylim=(-0.2, 4), xlabel="Coefficient b")
    left.set_ylabel("Objective, above its minimum")
    left.set_title(f"v b²/2 − z b + P(|b|)\nis least at b = {abs(best):.2f}")
    right.plot(evidence, evidence / v, "--", color=GREY, lw=1)
    right.plot(evidence, b[(cost - np.outer(evidence, b)).argmin(axis=1)], color=BLUE)
    right.plot(z, best, "o", color=RED)
    right.set(xlim=(0, 4.5), ylim=(-0.2 / v, 4.6 / v), xlabel="Evidence z", ylabel="Estimate")
    right.set_title("The estimate at every z\nDashed: no penalty, z/v")
    return fig


def decoy_study(n: int, theta: float, rng: np.random.Generator) -> tuple[Array, Array]:
    """Ten genes, of which the first three have coefficient 1. The noise has variance 1.

    The fourth gene is null, but has correlation theta / 3 with each active gene.
    """
    X = rng.standard_normal((n, 10))
    signal = X[:, :3].sum(axis=1)
    X[:, 3] = theta / 3 * signal + np.sqrt(1 - theta**2 / 3) * X[:, 3]
    return X, signal + rng.standard_normal(n)


def exactly_right(coef: Array) -> Array:
    """Whether each fit to a decoy study has the three true signs, and no other gene."""
    return (np.sign(coef) == (np.arange(10) < 3)).all(axis=1)


def _lambda_axis(axes: Axes, largest: float, smallest: float) -> None:
    axes.set(xscale="log", xlim=(largest, smallest), xlabel="λ (falling)")
    axes.set_xticks([1, 0.3, 0.1], ["1", "0.3", "0.1"])
    axes.minorticks_off()


@experiment(
    question="Three genes matter. A fourth, the decoy, has no effect but has correlation θ/3 with "
    "each of them. With enough patients, will some λ always give the lasso the right three?",
    caption="No. Beyond θ = 1 the decoy enters first, and here the lasso keeps it even with 5000 "
    "patients. A study can escape only by luck, as one of the small ones does. MCP admits the "
    "decoy too, but drops it when the true genes take over.",
    alt="Coefficient paths of the lasso and of MCP. The decoy's path is dashed, and a band marks "
    "the penalties that select exactly the true genes.",
    theta=Slider("Decoy strength θ", [0.0, 0.6, 1.2, 1.5], extra=[0.3, 0.9, 1.0, 1.1, 1.7]),
    n=Slider("Patients n", [50, 500, 5000]),
    study=Slider("Study", [1], extra=[2, 3, 4, 5]),
)
def decoy(theta: float = 0.6, n: int = 500, study: int = 1) -> Figure:
    fig, both = panels(2)
    X, y = decoy_study(n, theta, np.random.default_rng(study))
    for axes, name in zip(both, ["Lasso", "MCP"], strict=True):
        coef = penalized_path(X, y, penalty=name.lower(), lambdas=LAMBDAS).coef
        right = exactly_right(coef)
        axes.fill_between(LAMBDAS, -0.4, 2, where=list(right), color=SKY, alpha=0.25, lw=0)
        axes.plot(LAMBDAS, coef[:, 4:], color=GREY, lw=0.8)
        axes.plot(LAMBDAS, coef[:, :3], color=BLUE)
        axes.plot(LAMBDAS, coef[:, 3], "--", color=RED)
        _lambda_axis(axes, LAMBDAS[0], LAMBDAS[-1])
        axes.set(ylim=(-0.4, 2), ylabel="Coefficient")
        verdict = "Shaded: exactly the true genes" if right.any() else "No λ gives the true genes"
        axes.set_title(f"{name} (the decoy is dashed)\n{verdict}")
    return fig


@cache
def _tuned(penalty: str, effect: float, study: int) -> tuple[dict[str, Any], float]:
    """One study of 100 patients and 300 genes under each rule, and the variance of its outcome."""
    rng = np.random.default_rng(study)
    X = rng.standard_normal((100, 300))
    y = effect * X[:, :TRUE].sum(axis=1) + rng.standard_normal(100)
    grid = np.geomspace(1.5, 0.05, 30)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The path ended")  # BIC can run to the cap
        fits = {
            tune: Penalized("gaussian", penalty, tune, grid, cv=5, patience=None).fit(X, y)
            for tune in ["cv", "bic", "ebic"]
        }
    return fits, float(y.var())


def _counts(fit: Penalized) -> str:
    return f"{fit.support_[:TRUE].sum()} true, {fit.support_[TRUE:].sum()} false"


@experiment(
    question="Of 300 genes, five have the same effect on 100 patients. Which rule will keep the "
    "most false genes? Which will miss true ones when the effect is weak?",
    caption="BIC selects genes even from pure noise, above all with MCP. With a clear signal, "
    "cross-validation gives the lasso more false genes than MCP. The extended BIC keeps almost "
    "none, and with a weak signal it misses true genes too. Panel two's curves end at the cap "
    "of 21 genes.",
    alt="Left: cross-validated error against lambda, with a band of one standard error. Right: "
    "BIC and the extended BIC against lambda. Each minimum is marked.",
    penalty=Slider("Penalty", ["Lasso", "MCP"], extra=["SCAD"]),
    effect=Slider("Effect of a true gene", [0.0, 0.3, 0.5, 0.8]),
    study=Slider("Study", [1], extra=[2, 3, 4, 5]),
)
def tuning_rules(penalty: str = "Lasso", effect: float = 0.8, study: int = 1) -> Figure:
    fig, (left, right) = panels(2)
    fits, variance = _tuned(penalty.lower(), effect, study)
    error, se = (fits["cv"].tuning_[column] / variance for column in ["criterion", "se"])
    left.fill_between(error.index, error - se, error + se, color=SKY, alpha=0.4, lw=0)
    left.plot(error, color=BLUE)
    left.plot(fits["cv"].lambda_, error.min(), "o", color=BLACK)
    left.set(ylim=(0, 2.2), ylabel="Held-out error / variance of y")
    left.set_title(f"Cross-validation (± 1 s.e.):\n{_counts(fits['cv'])}")
    for tune, line, colour in [("ebic", "-", BLUE), ("bic", "--", RED)]:
        criterion = fits[tune].tuning_["criterion"]
        criterion = criterion - criterion.iloc[0]
        right.plot(criterion, line, color=colour)
        right.plot(fits[tune].lambda_, criterion.min(), "o", color=BLACK)
    right.set(ylim=(-170, 140), ylabel="Criterion, less the empty model's")
    right.set_title(f"EBIC: {_counts(fits['ebic'])}\nBIC (dashed): {_counts(fits['bic'])}")
    for axes in left, right:
        _lambda_axis(axes, 1.5, 0.05)
    return fig
