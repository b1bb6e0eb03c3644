"""The experiments of chapter 3: three directions, the road to Fisher's, and PLS against PCA."""

from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.linalg import toeplitz
from scipy.special import ndtr
from scipy.stats import sem

from hdteach.classify.gaussian import class_means
from hdteach.core.checks import Array
from hdteach.core.linalg import centre
from hdteach.data import simulate
from hdteach.data.dataset import Dataset
from hdteach.data.simulate.designs import autoregressive
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREEN, GREY, PURPLE, RED, panels
from hdteach.reduction.filters import TFilter
from hdteach.reduction.nipals import nipals
from hdteach.reduction.pca import PCA
from hdteach.reduction.pls import PLS

GENES, FISHER_STUDIES = 20, 200  # fisher_angle
COMPONENTS, NUISANCE_STUDIES, TRAINING = 8, 30, 104  # nuisance_factors


def angle(u: Array, v: Array) -> Array:
    """Degrees between the lines along u and v, from 0 to 90. Rows are vectors."""
    u, v = (a / np.linalg.norm(a, axis=-1, keepdims=True) for a in (u, v))
    cosine = np.sum(u * v, axis=-1, keepdims=True)
    return np.degrees(np.arctan2(np.linalg.norm(u - cosine * v, axis=-1), np.abs(cosine[..., 0])))


def true_error(B: Array, middle: Array, delta: Array, Sigma: Array) -> Array:
    """For each row b of B, the error of "class 1 if b'(x - middle) > 0".

    The classes are equally likely and Gaussian, with means 0 and delta and covariance Sigma.
    """
    sd = np.sqrt(np.sum(B @ Sigma * B, axis=-1))
    return (ndtr(-(B @ middle) / sd) + ndtr(-(B @ (delta - middle)) / sd)) / 2


@experiment(
    question="The classes differ in gene 1 only. Can gene 2 help to tell them apart? At which "
    "settings will the first PLS direction be Fisher's?",
    caption="These are population directions, free of sampling error. PLS points along the mean "
    "difference whatever the sliders say. At ρ = 0 that is Fisher's direction too. Otherwise "
    "Fisher's tilts, using gene 2 to cancel noise in gene 1, and its error falls as |ρ| grows. "
    "PCA follows the long axis of the whole cloud, and nears a coin toss when gene 2 is noisy.",
    alt="Left: two clouds of points crossed by the PCA, PLS and Fisher directions. Right: the "
    "error along every direction, with those three marked.",
    rho=Slider("Correlation ρ within a class", [-0.8, -0.4, 0.0, 0.4, 0.8], extra=[-0.95, 0.95]),
    sd=Slider("Spread (SD) of gene 2", [0.5, 1.5, 2.5], extra=[1.0, 1.4, 2.0, 3.0]),
)
def three_directions(rho: float = 0.8, sd: float = 1.5) -> Figure:
    delta, Sigma = np.array([2.0, 0.0]), np.array([[1, rho * sd], [rho * sd, sd**2]])
    noise = np.random.default_rng(0).standard_normal((2, 80, 2)) @ np.linalg.cholesky(Sigma).T
    directions = [
        ("PCA", np.linalg.eigh(Sigma + np.outer(delta, delta) / 4)[1][:, -1], PURPLE, ":", "s", 10),
        ("PLS", delta, GREEN, "--", "o", 8),
        ("Fisher", np.linalg.solve(Sigma, delta), BLACK, "-", "D", 4),
    ]
    fig, (left, right) = panels(2)
    left.plot(*(noise[0] - delta / 2).T, "o", ms=3, color=BLUE, alpha=0.55, mew=0)
    left.plot(*(noise[1] + delta / 2).T, "^", ms=3.5, color=RED, alpha=0.55, mew=0)
    theta = np.linspace(-np.pi / 2, np.pi / 2, 181)
    every = np.column_stack([np.cos(theta), np.sin(theta)])
    right.plot(np.degrees(theta), true_error(every, delta / 2, delta, Sigma), color=GREY)
    for name, w, colour, line, marker, size in directions:
        w = w if w[0] >= 0 else -w
        error = true_error(w, delta / 2, delta, Sigma)
        left.axline((0, 0), tuple(w), color=colour, ls=line, lw=1 if line == "-" else 2.4)
        tilt, label = np.degrees(np.arctan2(w[1], w[0])), f"{name} {error:.0%}"
        right.plot(tilt, error, marker, color=colour, ms=size, label=label)
    left.set(xlim=(-6, 6), ylim=(-5.03, 5.03), xlabel="Gene 1", ylabel="Gene 2")  # equal scales
    left.set_title("PCA dotted, PLS dashed, Fisher solid")
    right.set(xlim=(-96, 96), ylim=(0, 0.6), xticks=[-90, -45, 0, 45, 90], ylabel="True error")
    right.set(xlabel="Angle from the gene 1 axis (degrees)", title="The error along each direction")
    right.legend(loc="upper center", ncols=3, handletextpad=0, columnspacing=0.5, borderaxespad=0)
    return fig


def _fisher_study(X: Array, y: Array, delta: Array, Sigma: Array) -> tuple[Array, Array]:
    """For K = 1 to p: the angle of b_K to the sample Fisher direction, and its true error."""
    means = class_means(X, y)
    residuals = X - means[y]
    fisher = np.linalg.solve(residuals.T @ residuals, means[1] - means[0])
    _, _, Q, R = nipals(centre(X)[0], centre(y[:, None] * 1.0)[0], GENES)
    path = np.cumsum(R * Q, axis=1).T
    path = path[np.minimum(np.arange(GENES), len(path) - 1)]  # NIPALS may finish early
    return angle(path, fisher), true_error(path, means.mean(axis=0), delta, Sigma)


@cache
def fisher_paths(rho: float, n: int = 104) -> tuple[Array, Array, float]:
    """Angles and true errors, each studies by components, and the Bayes error."""
    rng = np.random.default_rng(0)
    Sigma, delta = toeplitz(rho ** np.arange(GENES)), 1.0 * (np.arange(GENES) < 3)
    y = np.arange(n) % 2
    draws = (autoregressive(n, GENES, rho, rng) for _ in range(FISHER_STUDIES))
    studies = np.array([_fisher_study(X + np.outer(y, delta), y, delta, Sigma) for X in draws])
    bayes = ndtr(-np.sqrt(delta @ np.linalg.solve(Sigma, delta)) / 2)
    return studies[:, 0], studies[:, 1], float(bayes)


def _path(axes: Axes, values: Array, K: int, colour: str) -> None:
    """The mean over studies, their middle 80%, and a mark at K components."""
    counts, mean = np.arange(1, GENES + 1), values.mean(axis=0)
    low, high = np.quantile(values, [0.1, 0.9], axis=0)
    axes.fill_between(counts, low, high, color=colour, alpha=0.18, linewidth=0)
    axes.plot(counts, mean, color=colour)
    axes.plot(K, mean[K - 1], "o", color=BLACK, ms=7, clip_on=False)
    axes.set(xlim=(0.5, GENES + 0.5), xticks=[1, 5, 10, 15, 20], xlabel="Components K")


@experiment(
    question="With all 20 components, PLS is Fisher's direction for the sample. How far away is "
    "it with one? And does the error on new patients fall as the angle closes?",
    caption="Lines are means over 200 studies, and bands hold the middle 80%. The angle closes at "
    "every ρ, more slowly when the genes are strongly correlated. The error need not follow. At "
    "ρ = 0 one component is best, and the rest fit correlations that are only noise. At ρ = 0.9 "
    "the correlations are real, and one component makes about twice the errors of ten.",
    alt="Left: the angle to Fisher's direction falls to zero as components are added. Right: the "
    "true error against the number of components, above a line at the Bayes error.",
    rho=Slider("Correlation ρ of neighbours", [0.0, 0.3, 0.6, 0.9], extra=[0.75, 0.95]),
    K=Slider("Components K", [1, 3, 10], extra=[2, 4, 5, 7, 15, 20]),
    n=Slider("Patients n", [104], extra=[26, 50, 400]),
)
def fisher_angle(rho: float = 0.6, K: int = 1, n: int = 104) -> Figure:
    angles, errors, bayes = fisher_paths(rho, n)
    fig, (left, right) = panels(2)
    _path(left, angles, K, GREEN)
    left.set(ylim=(0, 90), ylabel="Angle (degrees)")
    left.set_title(
        f"Angle to the sample Fisher direction\n{angles[:, K - 1].mean():.0f}° at K = {K}"
    )
    _path(right, errors, K, BLUE)
    right.axhline(bayes, color=GREY, ls="--", lw=1.2)
    right.text(GENES, bayes - 0.01, "Bayes error", color=GREY, ha="right", va="top")
    right.set(ylim=(0.07, 0.5), ylabel="True error")
    mean = errors.mean(axis=0)
    right.set_title(f"Error on new patients\n{mean[K - 1]:.1%} at K = {K}; Fisher {mean[-1]:.1%}")
    return fig


def _held_out(T: Array, y: Array) -> tuple[Array, Array]:
    """On the test rows: LDA's error with the first K scores, and each score's r^2 with y."""
    train, test = slice(TRAINING), slice(TRAINING, None)
    means = class_means(T[train], y[train])
    # The training scores are orthogonal, so LDA's direction is that of the simple regressions.
    slopes = (means[1] - means[0]) / T[train].var(axis=0)
    decisions = np.cumsum((T[test] - means.mean(axis=0)) * slopes, axis=1) > 0
    r = np.corrcoef(y[test], T[test].T)[0, 1:]
    return np.mean(decisions != y[test, None], axis=0), r**2


def _nuisance_study(data: Dataset, m: int) -> list[tuple[Array, Array]]:
    X, y = data.X.to_numpy(), data.y.to_numpy()
    if m < X.shape[1]:
        X = X[:, TFilter(m).fit(X[:TRAINING], y[:TRAINING]).support_]
    fits = [method(COMPONENTS).fit(X[:TRAINING], y[:TRAINING]) for method in (PLS, PCA)]
    return [_held_out(fit.transform(X), y) for fit in fits]


@cache
def nuisance_results(factor_sd: float, m: int) -> Array:
    """Studies by (PLS, PCA) by (test error, r^2) by components."""
    studies = (
        simulate.classes(
            TRAINING + 300, 300, 20, 0.7, n_factors=5, factor_sd=factor_sd, random_state=seed
        )
        for seed in range(NUISANCE_STUDIES)
    )
    return np.array([_nuisance_study(data, m) for data in studies])


@experiment(
    question="Five hidden factors, unrelated to the class, move all 300 genes. As they grow "
    "stronger, how many components will PCA need to find the class? How many will PLS need?",
    caption="Means over 30 studies, with bars of two standard errors. With 20 or 50 genes and "
    "no factors, the first principal component carries the class, and extra PLS components "
    "only overfit, so PCA wins at K = 3. Strong factors take the first five principal components "
    "and push the class to the sixth. PLS is hurt too, but recovers with fewer components.",
    alt="Left: test error against the number of components, for PLS and PCA. Right: bars of "
    "each component's squared correlation with the class in new patients.",
    factor_sd=Slider("Strength of the factors", [0.0, 0.4, 0.8], extra=[0.1, 0.2, 0.3, 0.6]),
    m=Slider("Genes kept by the t filter", [20, 50, 300], extra=[10, 100]),
)
def nuisance_factors(factor_sd: float = 0.4, m: int = 50) -> Figure:
    results, counts = nuisance_results(factor_sd, m), np.arange(1, COMPONENTS + 1)
    mean, se = results.mean(axis=0), sem(results)
    fig, (left, right) = panels(2)
    looks = [("PLS", GREEN, "o-", ""), ("PCA", PURPLE, "s--", "///")]
    for i, (name, colour, line, hatch) in enumerate(looks):
        left.errorbar(counts, mean[i, 0], 2 * se[i, 0], fmt=line, color=colour, label=name)
        right.bar(counts + 0.4 * i - 0.2, mean[i, 1], 0.4, color=colour, hatch=hatch, label=name)
    at_three = f"K = 3: PLS {mean[0, 0, 2]:.1%}, PCA {mean[1, 0, 2]:.1%}"
    left.set(ylim=(0, 0.6), xticks=counts, xlabel="Components K", ylabel="Test error of LDA")
    left.set_title(f"Error on new patients\n{at_three}")
    right.set(ylim=(0, 0.8), xticks=counts, xlabel="Component", ylabel="Squared correlation")
    right.set_title("Which component carries the class?")
    for axes in (left, right):
        axes.legend(loc="upper right", ncols=2, borderaxespad=0)
    return fig
