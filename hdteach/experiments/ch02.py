"""Chapter 2's experiments: decision boundaries, leakage, and what a positive test means."""

import warnings
from functools import cache, partial

import numpy as np
from matplotlib.figure import Figure
from scipy.special import ndtr, ndtri
from scipy.stats import norm, sem
from sklearn.exceptions import ConvergenceWarning

from hdteach.classify.discriminant import LDA, QDA
from hdteach.classify.logistic import Logistic
from hdteach.classify.svm import LinearSVM
from hdteach.core.checks import Array
from hdteach.experiments.experiment import Slider, experiment
from hdteach.experiments.style import BLACK, BLUE, GREEN, GREY, ORANGE, PURPLE, RED, panels

SCENES = ["equal spread", "unequal spread", "outliers", "crossed"]
CLASSIFIERS = {  # the classical methods, as the chapter derives them
    "LDA": partial(LDA, shrinkage=0),
    "QDA": partial(QDA, shrinkage=0),
    "Logistic": partial(Logistic, ridge=0),
    "SVM": partial(LinearSVM, C=1.0),
}
LINES = [(BLACK, "-"), (GREEN, "--"), (PURPLE, "-."), (ORANGE, ":")]
N = 104  # patients in the serum study
KEPT = [2, 5, 10, 20, 50, 100]


def two_genes(scene: str, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """Two genes in `size` patients of each class, drawn as one of the `SCENES` describes."""
    if scene not in SCENES:
        raise ValueError(f"scene must be one of {SCENES}; got {scene!r}.")
    y = np.repeat([0, 1], size)
    side, X = 2.0 * y - 1, rng.standard_normal((2 * size, 2))
    if scene == "crossed":  # each class has two subtypes, in opposite corners
        flip = rng.choice([-1.3, 1.3], 2 * size)
        return 0.8 * X + np.column_stack([flip, flip * side]), y
    if scene == "unequal spread":
        return X * np.where(y, 1.8, 0.6)[:, None] + 0.5 * side[:, None], y
    X = X @ np.array([[1, 0.6], [0, 0.8]]) + side[:, None] * [0.8, 0]
    if scene == "outliers":  # a tenth of the cases are far out, on the correct side
        X[size::10] += [12, 6]
    return X, y


@cache
def scene_errors(scene: str, size: int, replicates: int = 12) -> Array:
    """Errors on fresh patients: training sets by the four classifiers."""
    rng = np.random.default_rng(2)
    X_new, y_new = two_genes(scene, 2000, rng)
    sets = [two_genes(scene, size, rng) for _ in range(replicates)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # small samples can be separated
        fits = [[make().fit(*data) for make in CLASSIFIERS.values()] for data in sets]
    return np.array([[np.mean(m.predict(X_new) != y_new) for m in row] for row in fits])


@experiment(
    question="Which of the four classifiers will suffer when the classes differ in spread? Which "
    "when some cases lie far out on the correct side?",
    caption="With equal spread all four come close to one line as the sample grows. Only QDA can "
    "follow unequal spread or crossed subtypes. Outliers disturb LDA and QDA, which use means and "
    "covariances, more than logistic regression and the SVM, which attend to the border.",
    alt="Left: two classes of points with four decision boundaries. Right: the error of each "
    "classifier on fresh patients, over twelve training sets.",
    scene=Slider("Scene", SCENES),
    size=Slider("Patients per class", [10, 30, 100], extra=[20, 300]),
)
def boundaries(scene: str = "equal spread", size: int = 30) -> Figure:
    fig, (left, right) = panels(2)
    X, y = two_genes(scene, size, np.random.default_rng(1))
    limits = [(-5, 17), (-5, 10)] if scene == "outliers" else [(-6, 6), (-6, 6)]
    u, v = np.meshgrid(np.linspace(*limits[0], 70), np.linspace(*limits[1], 70))
    for k, (colour, marker) in enumerate([(BLUE, "o"), (RED, "^")]):
        left.plot(*X[y == k].T, marker, color=colour, ms=3.5, alpha=0.6, mew=0)
    errors = scene_errors(scene, size)
    for i, (make, (colour, dashes)) in enumerate(zip(CLASSIFIERS.values(), LINES, strict=True)):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            score = make().fit(X, y).decision_function(np.column_stack([u.ravel(), v.ravel()]))
        left.contour(u, v, score.reshape(u.shape), [0], colors=colour, linestyles=dashes)
        right.plot(i + np.linspace(-0.2, 0.2, len(errors)), errors[:, i], ".", color=GREY, ms=4)
        right.plot([i - 0.42, i + 0.42], [errors[:, i].mean()] * 2, dashes, color=colour, lw=2.2)
    left.set(xlim=limits[0], ylim=limits[1], xlabel="Gene 1", ylabel="Gene 2")
    left.set_title("One training set: controls ●, cases ▲\nBoundaries drawn as in the next panel")
    labels = [f"{name}\n{e:.1%}" for name, e in zip(CLASSIFIERS, errors.mean(axis=0), strict=True)]
    right.set_xticks(range(4), labels)
    right.set(ylim=(0, 0.65), ylabel="Error on fresh patients")
    right.set_title(f"{len(errors)} training sets, and their mean")
    return fig


def predicted_leak(n: int, p: int, m: Array | int) -> Array:
    """The approximate cross-validated error on noise, when m of p genes are chosen beforehand."""
    tail = np.asarray(m) / (2 * p)
    c = -ndtri(tail)
    free = 4 * np.asarray(m) / n  # the squared distance that m unselected genes would show
    D2 = free * (1 + c * norm.pdf(c) / tail)
    return ndtr(-(D2 - free) / (2 * np.sqrt(D2)))


def _held_out_scores(X: Array) -> Array:
    """Leave-one-out scores of the nearest-mean rule: (leaking, honest) by patients by `KEPT`.

    The first half of the rows are controls. Leaving out a patient changes one mean by a known
    amount, so nothing is refitted. Genes are ranked by their mean difference.
    """
    half = len(X) // 2
    own = np.repeat([X[:half].mean(axis=0), X[half:].mean(axis=0)], half, axis=0)
    other, d = own[::-1], own[-1] - own[0]
    own = own - (X - own) / (half - 1)
    size = -np.abs(own - other)
    best = np.argpartition(size, KEPT[-1] - 1, axis=1)[:, : KEPT[-1]]
    rows = np.arange(len(X))[:, None]
    honest = best[rows, np.argsort(size[rows, best], axis=1)]
    leaking = np.broadcast_to(np.argsort(-np.abs(d))[: KEPT[-1]], honest.shape)
    at = (rows, np.stack([leaking, honest]))
    towards_own = (X[at] - other[at]) ** 2 - (X[at] - own[at]) ** 2
    return towards_own.cumsum(axis=-1)[..., np.array(KEPT) - 1]


@cache
def _noise_scores(p: int) -> Array:
    rng = np.random.default_rng(3)
    return np.array([_held_out_scores(rng.standard_normal((N, p))) for _ in range(20)])


@experiment(
    question="The genes are pure noise, and the filter has seen every patient. Will the "
    "cross-validated error rise or fall as you keep more genes? As you measure more?",
    caption="The leaking error falls as p grows, and as m grows until the filter keeps a large "
    "share of the genes. At m = p nothing is selected and the leak closes. The formula follows it "
    "throughout, and the honest error stays near one half. Bars are two standard errors.",
    alt="Left: error against genes kept, with the honest curve flat at one half and the leaking "
    "curve below it. Right: held-out scores, which separate only when the filter leaks.",
    p=Slider("Genes measured, p", [100, 1918, 5000], extra=[200, 400, 1000]),
    m=Slider("Genes kept, m", [2, 20, 50, 100], extra=KEPT),
)
def leakage(p: int = 1918, m: int = 20) -> Figure:
    fig, (left, right) = panels(2)
    scores = _noise_scores(p)  # data sets by protocols by patients by m; positive is correct
    errors, grid = (scores < 0).mean(axis=2), np.geomspace(2, 100, 60)
    mean, se = errors.mean(axis=0), sem(errors)
    left.errorbar(KEPT, mean[1], 2 * se[1], fmt="s", color=GREEN, label="honest")
    left.errorbar(KEPT, mean[0], 2 * se[0], fmt="o", color=PURPLE, label="leaking")
    left.plot(grid, predicted_leak(N, p, grid), color=BLACK, lw=1, label="formula")
    left.vlines(m, 0, 0.6, GREY, ":", lw=1)
    left.set(xscale="log", ylim=(0, 0.7), xlabel="Genes kept, m", ylabel="Leave-one-out error")
    left.set_xticks(KEPT, map(str, KEPT))
    left.minorticks_off()
    left.legend(loc="upper center", ncols=3, columnspacing=0.8, handlelength=1.2)
    j = KEPT.index(m)
    left.set_title(f"Mean of 20 noise data sets\nleaking {mean[0, j]:.0%}, honest {mean[1, j]:.0%}")
    side, jitter = np.repeat([-1, 1], N // 2), np.tile(np.linspace(-0.13, 0.13, N // 2), 2)
    for i, score in enumerate(scores[0, :, :, j] * side):
        for s, colour, marker in [(-1, BLUE, "o"), (1, RED, "^")]:
            x = (i + 0.2 * side + jitter)[side == s]
            right.plot(x, (score / score.std())[side == s], marker, color=colour, ms=3.5)
    right.axhline(0, color=GREY, lw=1)
    right.set_xticks([0, 1], ["filter outside", "filter inside"])
    right.set(ylim=(-4, 4), ylabel="Held-out score (sd units)")
    right.set_title("One data set: controls ●, cases ▲")
    return fig


@experiment(
    question="A test has an AUC of 0.91. If one person in a hundred has the disease, what share "
    "of those who test positive have it? Can a higher threshold rescue the test?",
    caption="The threshold moves the point along the ROC curve, and the prevalence leaves the "
    "curve alone. Yet the prevalence decides what a positive result means. A higher threshold "
    "raises the predictive value only by missing more of the cases.",
    alt="Left: a ROC curve with one point marked. Right: positive predictive value against "
    "prevalence on a logarithmic axis, with one point marked.",
    threshold=Slider("Threshold", [0.95, 1.5, 2.5], extra=[0.0, 0.5, 2.0, 3.0]),
    prevalence=Slider("Prevalence", [0.001, 0.01, 0.1, 0.5], extra=[0.003, 0.03]),
    delta=Slider("Separation Δ", [1.9], extra=[1.0, 3.0, 4.0]),
)
def screening(threshold: float = 0.95, prevalence: float = 0.5, delta: float = 1.9) -> Figure:
    fig, (left, right) = panels(2)
    cuts = np.linspace(-5, 9, 300)  # scores are N(0, 1) in controls and N(delta, 1) in cases
    fpr, tpr = ndtr(-threshold), ndtr(delta - threshold)
    left.plot(ndtr(-cuts), ndtr(delta - cuts), color=BLUE)
    left.plot([0, 1], [0, 1], ":", color=GREY, lw=1)
    left.plot(fpr, tpr, "o", color=RED, ms=8)
    left.set(xlabel="1 − specificity", ylabel="Sensitivity")
    area = ndtr(delta / np.sqrt(2))
    left.set_title(f"AUC {area:.2f}\nsensitivity {tpr:.0%}, specificity {1 - fpr:.1%}")
    pi = np.r_[np.geomspace(0.0007, 0.7, 100), prevalence]
    ppv = pi * tpr / (pi * tpr + (1 - pi) * fpr)
    right.plot(pi[:-1], ppv[:-1], color=BLUE)
    right.plot(prevalence, ppv[-1], "o", color=RED, ms=8)
    right.set(xscale="log", ylim=(-0.03, 1.03), xlabel="Prevalence")
    right.set_ylabel("Positive predictive value")
    right.set_xticks([0.001, 0.01, 0.1, 0.5], ["0.001", "0.01", "0.1", "0.5"])
    found, false = 1e4 * prevalence * tpr, 1e4 * (1 - prevalence) * fpr
    right.set_title(
        f"{ppv[-1]:.1%} of positives are ill\nper 10,000: {found:.0f} true, {false:.0f} false"
    )
    return fig
