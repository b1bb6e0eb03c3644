"""The experiments of chapter 6: PLS on observed times, the passes, and the paper's design."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import sem

from hdteach.core.checks import Array
from hdteach.core.families import CoxFamily
from hdteach.core.linalg import centre, leading_axes
from hdteach.data import simulate
from hdteach.data.simulate.survival_models import censor
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREEN, GREY, RED, panels
from hdteach.reduction.pls import PLS
from hdteach.reduction.plscox import PLSCox, pls_passes
from hdteach.reduction.superpc import SuperPCCox
from hdteach.survival.metrics import concordance, nagelkerke_r2
from hdteach.survival.ridge import RidgeCox
from hdteach.survival.training import Training

Study = tuple[Array, Array, Array, Array, Array]  # X, y, new X, new y, the true coefficients

TIME_STUDIES = 12  # observed_times
PASS_STUDIES, PASSES, TOLERANCE = 15, 100, 1e-4  # settling
DESIGN_STUDIES, RHOS = 8, (0.3, 0.6, 0.9)  # paper_design
FIXED: dict[str, Any] = {  # the best rows of `pilot`
    "SuperPC": SuperPCCox(fraction=0.2, n_components=3),
    "PLS Cox": PLSCox(n_components=2),
    "Ridge": RidgeCox(ridge=200.0),
}


def training(X: Array, y: Array) -> Training:
    """Patients in the form that `pls_step` takes: no covariates, and Breslow's rule for ties."""
    return Training(centre(X)[0], np.zeros((len(X), 0)), CoxFamily(y, "breslow"))


def study(seed: Any, n: int = 100, **design: Any) -> Study:
    """n training patients and 100 test patients from `simulate.blocks`."""
    data = simulate.blocks(n + 100, random_state=np.random.default_rng(seed), **design)
    X = data.X.to_numpy(copy=True)
    return X[:n], data.y[:n], X[n:], data.y[n:], np.asarray(data.coef)


def _follow_up_study(seed: int, censoring: float, link: float) -> tuple[Array, Array]:
    """For PLS on the times and for PLS Cox: the mean weight in each block, and the test C."""
    X, y, X_new, y_new, _ = study([1, seed], p=400, censoring=0, signal=0.3)
    tilt = link * X[:, 200:300].mean(axis=1)  # block 3 shortens follow-up, and not life
    rng = np.random.default_rng([2, seed])
    y = censor(y["time"], y["time"] * np.exp(tilt), censoring, rng, tilt)
    weights = np.array(
        [PLS(1).fit(X, -y["time"]).weights_[:, 0], PLSCox(1).fit(X, y).weights_[:, 0]]
    )
    scores = [concordance(y_new, X_new @ w) for w in weights]
    return weights.reshape(2, 4, 100).mean(axis=2), np.array(scores)


@experiment(
    question="Block 3 has no effect on survival, but may mark patients with short follow-up. When "
    "will PLS on the observed times give it weight? Will PLS Cox?",
    caption="With little censoring, both methods put most weight on block 2. Heavy censoring that "
    "is linked to block 3 makes PLS on the times learn who was followed briefly, and its "
    "concordance falls. PLS Cox gives block 3 no weight on average, and loses far less.",
    alt="Left: bars of the mean weight in four blocks of genes, for two methods. Right: the test "
    "concordance of the two methods, joined by a line for each study.",
    censoring=Slider("Share censored", [0.1, 0.4, 0.7], extra=[0.0, 0.25, 0.55, 0.8]),
    link=Slider("Effect of block 3 on censoring", [0.0, 2.0], extra=[-2.0, -1.0, 1.0, 3.0]),
)
def observed_times(censoring: float = 0.7, link: float = 2.0) -> Figure:
    found = [_follow_up_study(seed, censoring, link) for seed in range(TIME_STUDIES)]
    weights, scores = (np.array(part) for part in zip(*found, strict=True))
    mean, se = weights.mean(axis=0), sem(weights)
    fig, (left, right) = panels(2)
    right.plot(scores.T, color=GREY, lw=0.6)
    names = ["PLS on times", "PLS Cox"]
    for k, (colour, hatch) in enumerate([(RED, "//"), (BLUE, "")]):
        where = np.arange(1, 5) + 0.36 * (k - 0.5)
        left.bar(where, mean[k], 0.36, yerr=se[k], color=colour, hatch=hatch, label=names[k])
        right.plot(np.full(TIME_STUDIES, k), scores[:, k], "^o"[k], color=colour)
    left.axhline(0, color=BLACK, lw=0.6)
    left.set(ylim=(-0.1, 0.14), xticks=[1, 2, 3, 4], xlabel="Block of genes", ylabel="Mean weight")
    left.set_title("The first weight, ± 1 standard error")
    left.legend(loc="upper center", ncols=2, borderaxespad=0, columnspacing=1)
    right.set(xlim=(-0.4, 1.4), ylim=(0.3, 0.9), ylabel="Test concordance")
    right.set_xticks([0, 1], names)
    right.set_title("Means {:.2f} and {:.2f}".format(*scores.mean(axis=0)))
    return fig


@cache
def _compact(seed: int, rho: float) -> Training:
    """A study on its principal axes, which gives the same passes from 99 columns, not 1000."""
    X, y, *_ = study([3, seed], rho=rho)
    U, d, _ = leading_axes(centre(X)[0])
    return training(U * d, y)


@cache
def pass_changes(K: int, damping: float, rho: float = 0.6) -> list[list[float]]:
    """For each study, the largest change in eta that each pass proposed."""
    studies = (_compact(seed, rho) for seed in range(PASS_STUDIES))
    return [pls_passes(data, K, PASSES, damping, TOLERANCE).changes for data in studies]


@experiment(
    question="Each line is one study. Will the passes settle more often with one component or "
    "with three? Will taking half of each step help?",
    caption="With one component the changes end by falling along a straight line, which on "
    "this scale is linear convergence. With more components many studies do not settle in time. "
    "Half steps calm some of those that jump about, but slow those that were already settling.",
    alt="Lines of the proposed change, on a logarithmic scale, against the number of the pass. "
    "Some fall to the tolerance and others stay high.",
    K=Slider("Components K", [1, 2, 3]),
    damping=Slider("Share c of each step taken", [0.5, 1.0], extra=[0.25, 0.75]),
    rho=Slider("Correlation ρ", [0.6], extra=[0.3, 0.9]),
)
def settling(K: int = 2, damping: float = 1.0, rho: float = 0.6) -> Figure:
    fig, (axes,) = panels(1)
    runs = pass_changes(K, damping, rho)
    for changes in runs:
        colour, line = (BLUE, "-") if changes[-1] < TOLERANCE else (RED, "--")
        axes.plot(range(1, len(changes) + 1), np.log10(changes), line, color=colour, lw=0.9)
    axes.axhline(np.log10(TOLERANCE), color=BLACK, lw=0.8, ls=":")
    axes.set(xlim=(0, PASSES), ylim=(-4.5, 2), xlabel="Pass", ylabel="log₁₀ of the proposed change")
    settled = sum(changes[-1] < TOLERANCE for changes in runs)
    axes.set_title(f"{settled} of {len(runs)} studies settle (solid)")
    return fig


def compare_methods(models: dict[str, Any], data: Study) -> dict[str, float]:
    """The fixed-slope test R² of the true coefficients, and of each model."""
    X, y, X_new, y_new, beta = data
    coefs = {"Oracle": beta} | {name: model.fit(X, y).coef_ for name, model in models.items()}
    return {name: nagelkerke_r2(y_new, X_new @ coef) for name, coef in coefs.items()}


def pilot(studies: int = 4) -> pd.Series:
    """The mean test R² of each candidate for `FIXED`, over the paper's 18 settings.

    It takes about 20 seconds, and shares no study with the experiment.
    """
    models: list[Any] = [PLSCox(K) for K in (1, 2, 3, 4)]
    models += [SuperPCCox(*s) for s in product([0.02, 0.05, 0.1, 0.2, 0.5], [1, 2, 3])]
    models += [RidgeCox(ridge) for ridge in (30.0, 50.0, 100.0, 200.0, 300.0, 500.0, 1000.0)]
    named, rows = {repr(model): model for model in models}, []
    for i, (rho, v, share, _) in enumerate(product(RHOS, [0.5, 1, 2], [0.2, 0.5], range(studies))):
        data = study([4, i], rho=rho, variance=v, censoring=share, mechanism="coin")
        rows.append(compare_methods(named, data))
    return pd.DataFrame(rows).mean()


def design_study(
    seed: int, rho: float, variance: float, censoring: float, mechanism: str = "coin"
) -> Study:
    """One study of the experiment. Every setting reuses the same random numbers."""
    return study([5, seed], rho=rho, variance=variance, censoring=censoring, mechanism=mechanism)


@cache
def design_scores(
    rho: float, variance: float, censoring: float, mechanism: str = "coin"
) -> pd.DataFrame:
    """Test R² with the fixed tuning values, studies by methods."""
    studies = (design_study(s, rho, variance, censoring, mechanism) for s in range(DESIGN_STUDIES))
    return pd.DataFrame([compare_methods(FIXED, data) for data in studies])


def _scores_by_rho(variance: float, censoring: float, mechanism: str) -> pd.DataFrame:
    mechanism = mechanism if censoring else "coin"  # with nobody censored, the two are the same
    tables = [design_scores(rho, variance, censoring, mechanism) for rho in RHOS]
    return pd.concat(tables, keys=RHOS)


@experiment(
    question="The oracle knows the true coefficients, and estimates nothing. Which of correlation, "
    "variance and censoring will change its R²?",
    caption="All three move the oracle, and the methods move with it. The second panel takes the "
    "oracle away, and so shows the cost of estimation. That cost is greatest when correlation and "
    "variance are low and censoring is heavy. Bars are one standard error.",
    alt="Left: test R squared rises with correlation for the oracle and three methods. Right: each "
    "method's shortfall from the oracle.",
    variance=Slider("Variance v of blocks 1 and 2", [0.5, 1.0, 2.0]),
    censoring=Slider("Share censored", [0.2, 0.5], extra=[0.0]),
    mechanism=Slider("Censoring by", ["coin"], extra=["times"]),
)
def paper_design(variance: float = 1.0, censoring: float = 0.2, mechanism: str = "coin") -> Figure:
    scores = _scores_by_rho(variance, censoring, mechanism)
    fig, (left, right) = panels(2)
    looks = [("Oracle", BLACK, "D-"), ("SuperPC", GREEN, "s--"), ("PLS Cox", BLUE, "o-")]
    for k, (name, colour, line) in enumerate([*looks, ("Ridge", RED, "^:")]):
        shown = [(left, scores[name]), (right, scores["Oracle"] - scores[name])]
        for axes, values in shown[: 2 if k else 1]:
            by_rho, where = values.groupby(level=0), np.array(RHOS) + 0.012 * (k - 1.5)
            axes.errorbar(where, by_rho.mean(), by_rho.sem(), fmt=line, color=colour, label=name)
    left.set(ylim=(-0.35, 1), ylabel="Test R²", title=f"Means of {DESIGN_STUDIES} studies")
    right.set(ylim=(-0.02, 0.7), ylabel="Oracle's R² minus the method's", title="The shortfall")
    for axes in (left, right):
        axes.set(xticks=RHOS, xlabel="Correlation ρ")
    left.legend(loc="lower right", ncols=2, columnspacing=0.8, borderaxespad=0)
    return fig


def prepare() -> None:
    """Do the slow work behind the lab's sliders now, so that they answer quickly."""
    for seed, rho in product(range(PASS_STUDIES), settling.controls["rho"].live_values):
        _compact(seed, rho)
    for setting in product(*(slider.live_values for slider in paper_design.controls.values())):
        _scores_by_rho(*setting)
