"""Each method beside its fastest peer, on the same fresh data, at equal quality."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from harness import peer, timed, workload
from sklearn.cross_decomposition import PLSRegression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach.core.families import check_family

Row = dict[str, Any]
ROUNDS = 3  # a shared machine has slow spells of a minute or so, which would favour one side
DATA_SETS = 15  # a search's length varies twofold with the data, and a recorded peer's are unknown
RECORDED_COXPH = 0.38  # the coxph.fit loop, on the machine where the other times were recorded


def row(name: str, ours: float, rival: str, theirs: float, goal: float, quality: str) -> Row:
    times = {"workload": name, "hdteach": ours, "peer": rival, "peer time": theirs}
    return times | {"ratio": theirs / ours, "goal": goal, "quality": quality}


def per_gene_cox(X: Any, y: Any, label: str = "") -> Iterator[Row]:
    ours, table = timed(lambda: hd.marginal_cox(X, y))
    if result := peer("r_coxph", X=X, time=y["time"], event=y["event"]):
        quality = f"coefficients within {np.abs(table['coef'] - result[1]).max():.0e}"
        yield row(f"Cox per gene, {_shape(X, label)}", ours, "coxph.fit", result[0], 10, quality)


def recorded(rng: np.random.Generator, scale: float) -> Iterator[Row]:
    """Peers that cannot be installed from the usual registries; their times were recorded."""
    grid = partial(_grid, end=0.05)
    for name, shape, family, make, rival, seconds, goal in [
        ("SuperPC, 10 folds", (78, 4751), "cox", hd.SuperPCCox, "superpc", 3.2, 10),
        ("PLS Cox, K = 3", (78, 4751), "cox", partial(hd.PLSCox, 3), "plsRcox", 38, 1000),
        ("FAST", (100, 5000), "cox", None, "ahaz", 0.007, 2),
        ("SCAD, 10 folds", (200, 3000), "logistic", "scad", "ncvreg", 13.9, 10),
        ("MCP, 10 folds", (200, 3000), "logistic", "mcp", "ncvreg", 10.0, 10),
        ("ISIS-SCAD, 10 folds", (200, 1000), "logistic", hd.ISIS.paper, "SIS", 0.87, 2),
        ("ISIS-SCAD, 10 folds", (400, 3000), "logistic", hd.ISIS.paper, "SIS", 8.3, 5),
        ("piMOM", (200, 1000), "logistic", partial(hd.NonLocal, progress=False), "BVSNLP", 2.6, 5),
    ]:
        times = []
        for _ in range(DATA_SETS):
            X, y = workload(*shape, family, rng)
            if make is None:
                call = partial(hd.screening_scores, X, y, "fast")
            elif isinstance(make, str):
                call = partial(hd.Penalized(family, make, lam=grid(X, y)).fit, X, y)
            else:
                call = partial(make().fit, X, y)
            times.append(timed(call, 0.2)[0])
        label, rival = f"{name}, {shape[0]} x {shape[1]}", f"{rival} (recorded)"
        yield row(label, float(np.median(times)), rival, seconds * scale, goal, "not compared")


def sdp(rng: np.random.Generator) -> Iterator[Row]:
    for d in (100, 500):
        Sigma = workload(4 * d, d, "cox", rng)[0].corr().to_numpy()
        ours, s = timed(partial(hd.knockoff_s, Sigma, "sdp"))
        if result := peer("r_knockoff", Sigma=Sigma):
            quality = f"sum of s {s.sum() / result[1].sum() - 1:+.0e} relative"
            yield row(f"SDP knockoff s, d = {d}", ours, "knockoff", result[0], 15, quality)


def lasso(X: Any, y: Any, label: str = "") -> Iterator[Row]:
    family, lambdas = check_family(y, None).name, _grid(X, y, 0.01)
    ours, model = timed(partial(hd.Penalized(family, lam=lambdas).fit, X, y))
    outcome = {"time": y["time"], "event": y["event"]} if family == "cox" else {"y": y}
    mine = _objective(X, y, lambdas, np.c_[model.path_.intercept, model.path_.coef])
    for rival in ["sksurv_lasso" if family == "cox" else "r_glmnet_logistic", "adelie_lasso"]:
        if result := peer(rival, X=X, lambdas=lambdas, **outcome):
            theirs = _objective(X, y, lambdas, result[1])
            k = min(len(mine), len(theirs))
            worst = np.max(mine[:k] / theirs[:k] - 1)
            quality = f"objective {worst:+.0e} at worst; {len(mine)} lambdas to {len(theirs)}"
            name = f"Lasso {family}, 10 folds, {_shape(X, label)}"
            yield row(name, ours, rival.removeprefix("r_").split("_")[0], result[0], 2, quality)


def pipeline(rng: np.random.Generator) -> Iterator[Row]:
    class Scores(PLSRegression):
        def fit_transform(self, X: Any, y: Any) -> Any:  # scikit-learn's returns y's scores too
            return self.fit(X, y).transform(X)

    frame, y = workload(104, 1918, "logistic", rng)
    cv = RepeatedStratifiedKFold(n_splits=10, n_repeats=100, random_state=0)
    mine = make_pipeline(hd.TFilter(50), hd.PLS(3), hd.LDA())
    other = make_pipeline(SelectKBest(k=50), Scores(3, scale=False), LinearDiscriminantAnalysis())
    for kind, X in [("array", frame.to_numpy()), ("DataFrame", frame)]:
        (ours, a), (theirs, b) = (
            timed(partial(cross_val_score, m, X, y, cv=cv)) for m in (mine, other)
        )
        quality = f"accuracy {a.mean():.3f} against {b.mean():.3f}"
        yield row(
            f"Filter, PLS, LDA, 100 x 10 folds, {kind}", ours, "scikit-learn", theirs, 2, quality
        )


def _grid(X: Any, y: Any, end: float) -> Any:
    null = check_family(y, None)
    residual = null.likelihood(np.zeros(len(X))).gradient
    return (
        np.abs(residual @ ((X - X.mean()) / X.std(ddof=0))).max()
        / len(X)
        * np.geomspace(1, end, 100)
    )


def _objective(X: Any, y: Any, lambdas: Any, fits: Any) -> Any:
    X, coef = X.to_numpy(), fits[:, 1:]
    loglik = check_family(y, None).likelihood(fits[:, :1] + coef @ X.T).value
    return -loglik / len(X) + lambdas[: len(fits)] * (np.abs(coef) @ X.std(axis=0))


def _shape(X: Any, label: str) -> str:
    return f"{label}{X.shape[0]} x {X.shape[1]}"


def standard(rng: np.random.Generator) -> Iterator[Row]:
    """The workloads that the goals were set on."""
    first = list(per_gene_cox(*workload(116, 6283, "cox", rng)))
    yield from first
    yield from recorded(rng, first[0]["peer time"] / RECORDED_COXPH if first else 1.0)
    yield from sdp(rng)
    yield from lasso(*workload(116, 6283, "cox", rng))
    yield from lasso(*workload(200, 3000, "logistic", rng))
    yield from pipeline(rng)


def elsewhere(rng: np.random.Generator) -> Iterator[Row]:
    """Tiny, tall and real data, against the peers that can be installed."""
    for shape in [(30, 50), (5000, 200)]:
        yield from per_gene_cox(*workload(*shape, "cox", rng))
        yield from lasso(*workload(*shape, "logistic", rng))
    survival, subtype = hd.datasets.load_dlbcl(), hd.datasets.load_dlbcl("class")
    yield from per_gene_cox(survival.X, survival.y, "lymphoma, ")
    yield from lasso(subtype.X, (subtype.y == subtype.y.iloc[0]).to_numpy(), "lymphoma, ")
    mcl = hd.datasets.load_mcl()
    yield from lasso(mcl.X, mcl.y, "mantle cell lymphoma, ")


def least_of_rounds(table: Callable[..., Iterator[Row]], rng: np.random.Generator) -> Iterator[Row]:
    """Time a table several times on the same data, and keep each side's least time."""
    seed = rng.integers(2**32)
    rounds = [list(table(np.random.default_rng(seed))) for _ in range(ROUNDS)]
    for same in zip(*rounds, strict=True):
        ours, theirs = (min(each[side] for each in same) for side in ["hdteach", "peer time"])
        yield same[0] | {"hdteach": ours, "peer time": theirs, "ratio": theirs / ours}
