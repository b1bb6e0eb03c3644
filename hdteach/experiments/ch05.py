"""The experiments of chapter 5: a hidden factor, the tuning surface, and a stretched index."""

import warnings
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array
from hdteach.core.cox import Cox
from hdteach.core.families import CoxFamily
from hdteach.core.linalg import centre
from hdteach.core.outcome import surv
from hdteach.data import simulate
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREEN, GREY, RED, panels
from hdteach.reduction.superpc import SuperPCCox, importance, nested_components
from hdteach.survival.curves import kaplan_meier, step
from hdteach.survival.metrics import brier_score, calibration_slope, concordance, nagelkerke_r2
from hdteach.survival.training import Training, refit

PATIENTS, GENES = 100, 1000
SIGNAL_GENES, NUISANCE_GENES, LOADING, STUDIES = 50, 400, 0.7, 12  # hidden_factor
KEPT = [3, 10, 25, 50, 100, 300, 1000]
LINES = [(BLUE, "-", "o"), (RED, "--", "s"), (GREEN, ":", "^")]


def training(X: Array, y: Array) -> Training:
    """Patients with no clinical covariates, in the form that the package's steps take."""
    return Training(centre(X)[0], X[:, :0], CoxFamily(y))


def best_genes(X: Array, y: Array) -> Array:
    """The numbers of the genes, from the largest score test to the smallest."""
    return np.argsort(-importance(training(X, y), "score"), kind="stable")


def loadings(nuisance: float, shared: bool = False) -> tuple[Array, Array]:
    """Orthogonal loadings a and b. If `shared`, b reaches the prognostic genes too."""
    gene = np.arange(GENES)
    start = 0 if shared else SIGNAL_GENES
    reached = (gene >= start) & (gene < start + NUISANCE_GENES)
    return LOADING * (gene < SIGNAL_GENES), nuisance * reached * (-1.0) ** gene


@cache
def _draws(n: int, seed: int) -> tuple[Array, Array, Array]:
    rng = np.random.default_rng(seed)
    return rng.normal(size=(2, n)), rng.normal(size=(n, GENES)), rng.exponential(size=(2, n))


def factor_study(
    a: Array, b: Array, effect: float, n: int = PATIENTS, seed: int = 0
) -> tuple[Array, Array, Array]:
    """Genes a f + b g + noise, an outcome with hazard exp(effect f), and the factor f."""
    factors, noise, (E, C) = _draws(n, seed)
    T, C = E / np.exp(effect * factors[0]), 4 * C
    return factors.T @ np.array([a, b]) + noise, surv(np.minimum(T, C), T <= C), factors[0].copy()


def _recovery(a: Array, b: Array, effect: float, seed: int) -> Array:
    """By number kept: the component's squared correlation with f, and who the kept genes are."""
    X, y, _ = factor_study(a, b, effect, seed=seed)
    order, rows = best_genes(X, y), []
    for m, (_, R) in nested_components(centre(X)[0][:, order], KEPT, 1).items():
        w, a_kept, b_kept = R[:, 0], a[order[:m]], b[order[:m]]
        r2 = (w @ a_kept) ** 2 / ((w @ a_kept) ** 2 + (w @ b_kept) ** 2 + w @ w)
        rows.append([r2, np.mean(a_kept != 0), np.mean((a_kept == 0) & (b_kept != 0))])
    return np.array(rows)


def _gene_axis(axes: Axes) -> None:
    axes.set(xscale="log", xlim=(2.4, 1300), xlabel="Genes kept, of 1000")
    axes.set_xticks([3, 10, 50, 300, 1000], ["3", "10", "50", "300", "1000"])
    axes.xaxis.set_minor_locator(NullLocator())


@experiment(
    question="Fifty genes measure a factor that drives survival, with loading 0.7. Another 400 "
    "measure a nuisance factor. How weak must the nuisance be for ordinary PCA, which keeps all "
    "1000 genes, to find the right one? Can screening always rescue it?",
    caption="Each faint line is one study of 100 patients. With all genes, the component changes "
    "allegiance near a nuisance loading of 0.25, where the two loading vectors are equally long. "
    "Keeping about 50 genes restores it, provided that the effect on survival is large enough "
    "for the ranking to find them. With a weak effect and a strong nuisance, some studies "
    "succeed and others fail completely.",
    alt="Left: the squared correlation of the first component with the prognostic factor, against "
    "the number of genes kept. Right: the shares of prognostic and nuisance genes among them.",
    nuisance=Slider("Nuisance loading", [0.1, 0.25, 0.5, 1.0], extra=[0.0, 0.2, 0.3, 0.7, 1.5]),
    effect=Slider("Log hazard ratio of the factor", [0.1, 0.4, 1.0], extra=[0.0, 0.25, 2.0]),
    shared=Slider("Nuisance reaches the prognostic genes", ["no"], extra=["yes"]),
)
def hidden_factor(nuisance: float = 0.5, effect: float = 1.0, shared: str = "no") -> Figure:
    a, b = loadings(nuisance, shared == "yes")
    r2, signal, other = np.array([_recovery(a, b, effect, seed) for seed in range(STUDIES)]).T
    fig, (left, right) = panels(2)
    left.plot(KEPT, r2, color=GREY, lw=0.6, alpha=0.5)
    left.plot(KEPT, r2.mean(axis=1), "o-", color=BLUE)
    left.set(ylim=(-0.03, 1.03), ylabel="Squared correlation with the factor")
    left.set_title(f"The first component, in new patients\nWith all genes: {r2[-1].mean():.2f}")
    right.plot(KEPT, signal.mean(axis=1), "o-", color=BLUE, label="Prognostic")
    right.plot(KEPT, other.mean(axis=1), "s--", color=RED, label="Nuisance only")
    right.set(ylim=(-0.03, 1.2), yticks=[0, 0.5, 1], ylabel="Share of the kept genes")
    right.set_title("Which genes the ranking keeps")
    right.legend(loc="upper center", ncols=2, borderaxespad=0)
    _gene_axis(left)
    _gene_axis(right)
    return fig


def surface(X: Array, y: Array, once: bool = False) -> Array:
    """The five-fold CVL gain for 1 to 3 components (rows) and KEPT genes (columns).

    `once` makes the mistake of choosing the genes with all patients, before the folds are cut.
    """

    def gains(genes: Array, shares: list[float]) -> Array:
        model = SuperPCCox(shares, [1, 2, 3], min_gain=None, cv=5)
        with warnings.catch_warnings():  # the final fit is not used
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(genes, y).cv_results_["gain"].to_numpy()[1:].reshape(3, -1)

    if not once:
        return gains(X, [m / GENES for m in KEPT])
    order = best_genes(X, y)
    return np.hstack([gains(X[:, order[:m]], [1.0]) for m in KEPT])


@cache
def _block_study(signal: float, study: int) -> tuple[Array, Array, Array]:
    """Training patients, and every setting's gain in log-likelihood in new groups of as many."""
    data = simulate.blocks(11 * PATIENTS, signal=signal, random_state=study)
    (X, *new_X), (y, *new_y) = np.split(data.X.to_numpy(), 11), np.split(data.y, 11)
    known, order = training(X, y), best_genes(X, y)
    found = nested_components(known.X[:, order], KEPT, 3)
    beta = refit(known, [found[m].first(K) for K in (1, 2, 3) for m in KEPT], order).beta
    beta = np.vstack([np.zeros(GENES), beta])
    values = np.mean([Cox(b)(beta @ A.T).value for A, b in zip(new_X, new_y, strict=True)], axis=0)
    return X.copy(), y, (values[1:] - values[0]).reshape(3, -1)


@experiment(
    question="Cross-validation sees only the 100 training patients of the block design. Will its "
    "best setting do well on new patients? What will it report on pure noise (signal 0) if the "
    "genes are ranked once, before the folds are cut?",
    caption="Zero is the model with no genes, the scale is logarithmic beyond ±10, and the ring "
    "marks the best cross-validated setting. With a clear signal there is a broad plateau, and "
    "the choice loses little. With a faint one, honest cross-validation is a poor guide, and can "
    "err either way. Ranked once, the genes appear to predict even pure noise, and the "
    "setting chosen does harm.",
    alt="Two panels of log-likelihood gain against the number of genes kept, with a line for each "
    "of one, two and three components: cross-validated on the left, in new patients on the right.",
    signal=Slider("Signal (1 is the paper's)", [0.0, 0.1, 0.3, 1.0], extra=[0.05, 0.2, 0.5]),
    ranked=Slider("Genes are ranked", ["in every fold", "once"]),
    study=Slider("Study", [1], extra=[2, 3, 4, 5, 6]),
)
def tuning_surface(signal: float = 0.3, ranked: str = "in every fold", study: int = 1) -> Figure:
    X, y, truth = _block_study(signal, study)
    estimate = surface(X, y, once=ranked == "once")
    K, m = np.unravel_index(estimate.argmax(), estimate.shape)
    fig, axes = panels(2)
    names = ["Cross-validated", "In 100 new patients"]
    for ax, gain, name in zip(axes, [estimate, truth], names, strict=True):
        ax.axhline(0, color=GREY, lw=0.8)
        for k, (colour, line, marker) in enumerate(LINES):
            ax.plot(KEPT, gain[k], color=colour, ls=line, marker=marker, ms=4, label=f"K = {k + 1}")
        ax.plot(KEPT[m], gain[K, m], "o", ms=13, mfc="none", mec=BLACK)
        ax.set_yscale("symlog", linthresh=10)
        ticks = [-100, -30, -10, 0, 10, 30, 100]
        ax.set_yticks(ticks, [f"{t}".replace("-", "−") for t in ticks])
        ax.set(ylim=(-150, 500), ylabel="Gain in log-likelihood")
        ax.set_title(f"{name}\nAt the ring: {gain[K, m]:+.1f}")
        _gene_axis(ax)
    axes[0].legend(loc="upper center", ncols=3, borderaxespad=0, columnspacing=0.8)
    return fig


@cache
def _cohort() -> tuple[Array, Array, Array]:
    """A large test set with hazard 0.5 exp(index), its index, and times at which to look."""
    data = simulate.survival(2000, p=1, coef=[1.0], random_state=0)
    return data.y, data.X.to_numpy()[:, 0], np.linspace(0, 4, 41)


@experiment(
    question="We know each patient's true log hazard ratio, and report a multiple of it. Which of "
    "the concordance, the two R² and the Brier score will notice if we double it? If we reverse "
    "its sign? If the baseline hazard is wrong?",
    caption="The refitted R² is the top of the curve, wherever we stand on it, so it notices "
    "nothing. The concordance notices only the sign. The fixed-slope R² notices the scale too. "
    "Only the Brier score notices a wrong baseline hazard.",
    alt="Left: R² against the multiplier, an arch with its top near 1. Right: predicted and "
    "observed survival curves for the patients above and below the median of the true index.",
    stretch=Slider("Multiplier of the index", [-0.5, 1.0, 2.0], extra=[0.0, 0.25, 0.5, 1.5, 2.5]),
    baseline=Slider("Multiplier of the baseline hazard", [1.0, 2.5], extra=[0.4, 1.5]),
)
def stretched_index(stretch: float = 2.0, baseline: float = 1.0) -> Figure:
    y, truth, times = _cohort()
    index, grid = stretch * truth, np.linspace(-0.6, 2.6, 33)
    fixed, refitted = nagelkerke_r2(y, index), nagelkerke_r2(y, index, refit=True)
    fig, (left, right) = panels(2)
    left.axhline(0, color=GREY, lw=0.8)
    left.plot(grid, [nagelkerke_r2(y, s * truth) for s in grid], color=GREY)
    left.axhline(refitted, color=GREEN, ls="--", label=f"Refitted {refitted:.2f}")
    left.plot(stretch, fixed, "o", color=BLACK, ms=8, label=f"Fixed {fixed:.2f}")
    left.set(ylim=(-1.6, 0.8), xlabel="Multiplier of the index", ylabel="Test R²")
    left.legend(loc="upper center", ncols=2, borderaxespad=0, columnspacing=0.8)
    slope = calibration_slope(y, index)
    left.set_title(f"Concordance {concordance(y, index):.2f}\nCalibration slope {slope:.2f}")
    S = np.exp(-0.5 * baseline * np.outer(np.exp(index), times))
    groups = [(truth <= 0, BLUE, 1.2, "Low risk"), (truth > 0, RED, 2.4, "High risk")]
    for group, colour, lw, name in groups:
        seen = kaplan_meier(y[group])["survival"]
        right.plot(times, step(seen.index, seen, times, 1.0), color=colour, lw=lw, label=name)
        right.plot(times, S[group].mean(axis=0), color=colour, lw=lw, ls="--")
    right.set(ylim=(0, 1.02), xlabel="Time", ylabel="Survival")
    brier = brier_score(y, S[:, 10], times[10])
    right.set_title(f"Observed (solid), predicted (dashed)\nBrier score at time 1: {brier:.3f}")
    right.legend(loc="upper right", borderaxespad=0)
    return fig
