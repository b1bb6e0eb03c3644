"""Each method beside its fastest peer, on the same fresh data, at equal quality."""

from collections.abc import Iterator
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
RECORDED_COXPH = 0.38  # the coxph.fit loop, on the machine where the other times were recorded


def row(name: str, ours: float, rival: str, theirs: float, goal: float, quality: str) -> Row:
    times = {"workload": name, "hdteach": ours, "peer": rival, "peer time": theirs}
    return times | {"ratio": theirs / ours, "goal": goal, "quality": quality}


def per_gene_cox(rng: np.random.Generator) -> tuple[Row, float]:
    """The first row, and this machine's speed relative to the recorded times."""
    X, y = workload(116, 6283, "cox", rng)
    ours, table = timed(lambda: hd.marginal_cox(X, y))
    name, result = (
        "Cox per gene, 116 x 6283",
        peer("r_coxph", X=X, time=y["time"], event=y["event"]),
    )
    if result is None:
        return row(name, ours, "coxph.fit (recorded)", RECORDED_COXPH, 10, "not compared"), 1.0
    quality = f"coefficients within {np.abs(table['coef'] - result[1]).max():.0e}"
    return row(name, ours, "coxph.fit", result[0], 10, quality), result[0] / RECORDED_COXPH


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
        for _ in range(5):  # a search's length depends on the data, and the peer's are not at hand
            X, y = workload(*shape, family, rng)
            if make is None:
                call = partial(hd.screening_scores, X, y, "fast")
            elif isinstance(make, str):
                call = partial(hd.Penalized(family, make, lam=grid(X, y)).fit, X, y)
            else:
                call = partial(make().fit, X, y)
            times.append(timed(call, 0.5)[0])
        label, rival = f"{name}, {shape[0]} x {shape[1]}", f"{rival} (recorded)"
        yield row(label, float(np.median(times)), rival, seconds * scale, goal, "not compared")


def sdp(rng: np.random.Generator) -> Iterator[Row]:
    for d in (100, 500):
        Sigma = workload(4 * d, d, "cox", rng)[0].corr().to_numpy()
        ours, s = timed(partial(hd.knockoff_s, Sigma, "sdp"))
        if result := peer("r_knockoff", Sigma=Sigma):
            quality = f"sum of s {s.sum() / result[1].sum() - 1:+.0e} relative"
            yield row(f"SDP knockoff s, d = {d}", ours, "knockoff", result[0], 15, quality)


def lasso(rng: np.random.Generator) -> Iterator[Row]:
    for family, shape, rivals in [
        ("cox", (116, 6283), ["adelie_lasso", "sksurv_lasso"]),
        ("logistic", (200, 3000), ["r_glmnet_logistic", "adelie_lasso"]),
    ]:
        X, y = workload(*shape, family, rng)
        lambdas = _grid(X, y, 0.01)
        ours, model = timed(partial(hd.Penalized(family, lam=lambdas).fit, X, y))
        outcome = {"time": y["time"], "event": y["event"]} if family == "cox" else {"y": y}
        mine = _objective(X, y, lambdas, np.c_[model.path_.intercept, model.path_.coef])
        for rival in rivals:
            if result := peer(rival, X=X, lambdas=lambdas, **outcome):
                theirs = _objective(X, y, lambdas, result[1])
                k = min(len(mine), len(theirs))
                worst = np.max(mine[:k] / theirs[:k] - 1)
                quality = f"objective {worst:+.0e} at worst; {len(mine)} lambdas to {len(theirs)}"
                name = f"Lasso {family}, 10 folds, {shape[0]} x {shape[1]}"
                label = rival.removeprefix("r_").split("_")[0]
                yield row(name, ours, label, result[0], 2, quality)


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


def rows(rng: np.random.Generator) -> Iterator[Row]:
    first, scale = per_gene_cox(rng)
    yield first
    yield from recorded(rng, scale)
    for family in (sdp, lasso, pipeline):
        yield from family(rng)
