"""Each method beside its fastest peer, on the same fresh data, at equal quality."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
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
RECORDED_COXPH = 0.29  # the coxph.fit loop, on the machine where the other times were recorded


def row(name: str, ours: float, rival: str, theirs: float, goal: float, quality: str) -> Row:
    times = {"workload": name, "hdteach": ours, "peer": rival, "peer time": theirs}
    return times | {"ratio": theirs / ours, "goal": goal, "quality": quality}


def per_gene_cox(X: Any, y: Any, label: str = "") -> Iterator[Row]:
    ours, table = timed(lambda: hd.marginal_cox(X, y))
    if result := peer("r_coxph", X=X, time=y["time"], event=y["event"]):
        quality = f"coefficients within {np.abs(table['coef'] - result[1]).max():.0e}"
        yield row(f"Cox per gene, {_shape(X, label)}", ours, "coxph.fit", result[0], 8, quality)


def recorded(rng: np.random.Generator, scale: float) -> Iterator[Row]:
    """Peers that cannot be installed from the usual registries; their times were recorded."""
    scad, mcp = (partial(hd.Penalized, penalty=name) for name in ["scad", "mcp"])
    for name, shape, family, make, rival, seconds, goal in [
        ("SuperPC, 10 folds", (78, 4751), "cox", hd.SuperPCCox, "superpc", 2.56, 15),
        ("SCAD, 10 folds", (200, 3000), "logistic", scad, "ncvreg", 1.81, 4),
        ("MCP, 10 folds", (200, 3000), "logistic", mcp, "ncvreg", 1.60, 4),
        ("ISIS-SCAD, 10 folds", (200, 1000), "logistic", hd.ISIS.paper, "SIS", 0.61, 2.5),
        ("ISIS-SCAD, 10 folds", (400, 3000), "logistic", hd.ISIS.paper, "SIS", 7.2, 10),
        ("piMOM", (200, 1000), "logistic", partial(hd.NonLocal, progress=False), "BVSNLP", 1.53, 4),
    ]:
        data_sets = [workload(*shape, family, rng) for _ in range(DATA_SETS)]
        ours = float(np.median([timed(partial(make().fit, *data), 0.1)[0] for data in data_sets]))
        label, rival = f"{name}, {shape[0]} x {shape[1]}", f"{rival} (recorded)"
        yield row(label, ours, rival, seconds * scale, goal, "not compared")


def sdp(rng: np.random.Generator) -> Iterator[Row]:
    for d in (100, 500):
        Sigma = workload(4 * d, d, "cox", rng)[0].corr().to_numpy()
        ours, s = timed(partial(hd.knockoff_s, Sigma, "sdp"))
        if result := peer("r_knockoff", Sigma=Sigma):
            quality = f"sum of s {s.sum() / result[1].sum() - 1:+.0e} relative"
            yield row(f"SDP knockoff s, d = {d}", ours, "knockoff", result[0], 2, quality)


def lasso(X: Any, y: Any, label: str = "") -> Iterator[Row]:
    """The default, which stops early, and the whole search, which is what the peers compute."""
    family, lambdas = check_family(y, None).name, _grid(X, y, 0.01)
    ours, default = timed(partial(hd.Penalized(family, lam=lambdas).fit, X, y), 1)
    whole, model = timed(partial(hd.Penalized(family, lam=lambdas, patience=None).fit, X, y), 1)
    outcome = {"time": y["time"], "event": y["event"]} if family == "cox" else {"y": y}
    mine = _objective(X, y, lambdas, np.c_[model.path_.intercept, model.path_.coef])
    for rival in ["sksurv_lasso" if family == "cox" else "r_glmnet_logistic", "adelie_lasso"]:
        if result := peer(rival, X=X, lambdas=lambdas, **outcome):
            theirs = _objective(X, y, lambdas, result[1])
            k = min(len(mine), len(theirs))
            worst = np.max(mine[:k] / theirs[:k] - 1)
            same = "the same" if default.lambda_ == model.lambda_ else "another"
            quality = (
                f"objective {worst:+.0e} at worst; "
                f"the whole search picks {same} lambda, at a ratio of {result[0] / whole:.2g}"
            )
            name = f"Lasso {family}, 10 folds, {_shape(X, label)}"
            package = rival.removeprefix("r_").split("_")[0]
            yield row(name, ours, package, result[0], 2 if family == "cox" else 3, quality)


def ridge(X: Any, y: Any, label: str = "") -> Iterator[Row]:
    ours = timed(partial(hd.RidgeCox().fit, X, y))[0]
    if result := peer("r_glmnet_ridge", X=X, time=y["time"], event=y["event"]):
        name = f"Ridge Cox, 10 folds, {_shape(X, label)}"
        yield row(name, ours, "glmnet", result[0], 5, "not compared")


def reading(rng: np.random.Generator) -> Iterator[Row]:
    samples, genes = [f"s{i}" for i in range(500)], [f"g{j}" for j in range(55_000)]
    table = pd.DataFrame(rng.normal(8, 2, (55_000, 500)).round(4), genes, samples)
    with tempfile.TemporaryDirectory() as folder:
        expression, clinical = Path(folder, "expression.csv"), Path(folder, "clinical.csv")
        table.to_csv(expression)
        pd.DataFrame({"group": np.arange(500) % 2}, samples).rename_axis("id").to_csv(clinical)
        ours, data = timed(partial(hd.read_dataset, expression, clinical, label="group"), 6)
        theirs, frame = timed(partial(pd.read_csv, expression, index_col=0), 6)
    quality = f"values within {np.abs(data.X.to_numpy() - frame.to_numpy().T).max():.0e}"
    yield row("Reading genes in rows, 500 x 55000", ours, "pandas", theirs, 0.75, quality)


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
    yield from per_gene_cox(*workload(130, 5500, "cox", rng))
    yield from recorded(rng, first[0]["peer time"] / RECORDED_COXPH if first else 1.0)
    yield from sdp(rng)
    yield from lasso(*workload(116, 6283, "cox", rng))
    yield from lasso(*workload(200, 3000, "logistic", rng))
    lymphoma = hd.datasets.load_dlbcl()
    yield from ridge(lymphoma.X, lymphoma.y, "lymphoma, ")
    yield from pipeline(rng)


def elsewhere(rng: np.random.Generator) -> Iterator[Row]:
    """Tiny, tall and real data, against the peers that can be installed."""
    for shape in [(30, 50), (5000, 200)]:
        yield from per_gene_cox(*workload(*shape, "cox", rng))
        yield from lasso(*workload(*shape, "logistic", rng))
    survival, subtype = hd.datasets.load_dlbcl(), hd.datasets.load_dlbcl("class")
    yield from per_gene_cox(survival.X, survival.y, "lymphoma, ")
    yield from lasso(subtype.X, (subtype.y == subtype.y.iloc[0]).to_numpy(), "lymphoma, ")
    breast = hd.datasets.load_breast("class")
    yield from lasso(breast.X, (breast.y == "poor").to_numpy(), "breast, ")
    X, y = workload(100, 5000, "logistic", rng)
    yield from lasso(X, rng.permutation(y), "noise, ")
    mcl = hd.datasets.load_mcl()
    yield from lasso(mcl.X, mcl.y, "mantle cell lymphoma, ")


def least_of_rounds(table: Callable[..., Iterator[Row]], rng: np.random.Generator) -> Iterator[Row]:
    """Time a table several times on the same data, and keep each side's least time."""
    seed = rng.integers(2**32)
    rounds = [list(table(np.random.default_rng(seed))) for _ in range(ROUNDS)]
    for same in zip(*rounds, strict=True):
        ours, theirs = (min(each[side] for each in same) for side in ["hdteach", "peer time"])
        yield same[0] | {"hdteach": ours, "peer time": theirs, "ratio": theirs / ours}
