"""The tables and figures of the PLS study. Errors are in per cent, ± a Monte Carlo error."""

from collections.abc import Iterator
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hdteach.classify.discriminant import LDA
from hdteach.experiments.style import BLACK, BLUE, GREY, PANEL, RED
from hdteach.studies.papers.pls_classification import PROTOCOLS
from hdteach.studies.reports.summaries import (
    boxplot,
    cells,
    failures,
    noting,
    paired,
    per_replicate,
    rows,
    succeeded,
    summarise,
    wide,
)
from hdteach.studies.results import Results

PUBLISHED = 0.1675  # the paper's best test error
CELL = ["m", "reduction", "method"]  # one of the paper's 16 pipelines
SCORES, VIEWS = ["t1", "t2", "t3"], ["all samples", "shuffled labels", "held out"]
CONTRASTS: dict[str, tuple[Any, Any, str]] = {
    "PLS − PCA": ("PLS", "PCA", "reduction"),
    "50 − 20 features": (50, 20, "m"),
    "logistic − LDA": ("logistic", "LDA", "method"),
    "QDA − LDA": ("QDA", "LDA", "method"),
    "SVM − LDA": ("SVM", "LDA", "method"),
}


def contrast(table: pd.DataFrame, by: list[str], column: str, name: str) -> pd.DataFrame:
    """One of CONTRASTS within each replicate, averaged over the other choices."""
    first, second, between = CONTRASTS[name]
    return paired(per_replicate(table, [*by, between], column), by, column, first, second, between)


def table_one(results: Results) -> pd.DataFrame:
    """The paper's table, with everything fitted inside the folds."""
    table = _long(rows(results, "errors", protocol="honest"), "set", ["test", "training"])
    table = table.sort_values(["data", "m"], kind="stable")
    return _percent(table, ["data", "m", "set", "reduction", "method"], "value")


def contrasts(results: Results) -> pd.DataFrame:
    """Paired differences in the honest errors on the real data, in points."""
    table = _long(rows(results, "errors", protocol="honest"), "set", ["test", "training"])
    return _contrasts(table.sort_values("data", kind="stable"), ["data", "set"], "value")


def simulated_contrasts(results: Results) -> pd.DataFrame:
    """Paired differences in the error on fresh simulated samples, in points."""
    return _contrasts(rows(results, "simulated", protocol="honest"), ["design"], "fresh")


def svm_costs(results: Results) -> pd.DataFrame:
    """The SVM's honest test error at each of the paper's costs."""
    return _percent(rows(results, "costs"), ["data", *CELL], "test")


def protocols(results: Results) -> pd.DataFrame:
    """LDA's test error under each protocol, with the real labels and with shuffled ones."""
    by = ["data", "labels", "m", "reduction", "protocol"]
    return _percent(_real_and_shuffled(results), by, "test")


def simulation(results: Results) -> pd.DataFrame:
    """What each protocol reports for LDA, beside the error on fresh samples."""
    return _percent(_with_fresh(results), ["design", "m", "reduction", "protocol"], "test")


def winners(results: Results) -> pd.DataFrame:
    """In each simulated study, the pipeline with the least honest error (the first, in a tie)."""
    table = rows(results, "simulated", protocol="honest")
    # A failed cell sorts first, so a study with one has no winner and counts as failed.
    ranked = table.assign(order=table["test"].where(table["error"].isna(), -1))
    ranked = ranked.sort_values("order", kind="stable")
    best = ranked.drop_duplicates(["design", "replicate"]).sort_index()
    return best.assign(optimism=best["fresh"] - best["test"])


def best_of_sixteen(results: Results) -> pd.DataFrame:
    """How much the least entry of an honest table flatters its pipeline."""
    best = winners(results).rename(columns={"test": "reported"})
    table = _long(best, "best cell", ["reported", "fresh", "optimism"])
    return _percent(table, ["design", "best cell"], "value")


def findings(results: Results) -> pd.DataFrame:
    """For each simulated study and protocol, which of the paper's findings it shows."""
    table, keys = rows(results, "simulated"), ["design", "protocol"]
    groups = table.groupby([*keys, "replicate"], sort=False)
    found = pd.DataFrame({"best ≤ 16.75%": groups["test"].min() <= PUBLISHED})
    for name, label, sign in [("PLS − PCA", "PLS ahead", -1), ("50 − 20 features", "20 ahead", 1)]:
        gaps = contrast(table, keys, "test", name).set_index([*keys, "replicate"])["test"]
        found[label] = sign * gaps > 1e-5  # a tie, up to the stored digits, is no lead
    return found.assign(**{"all three": found.all(axis=1)}, error=groups["error"].first())


def fingerprints(results: Results) -> pd.DataFrame:
    """The share of simulated studies that show each of the paper's findings."""
    found = findings(results)
    table = _long(found.reset_index(), "finding", list(found.columns.drop("error")))
    return _percent(table, ["design", "protocol", "finding"], "value", ".0f")


def directions(results: Results) -> pd.DataFrame:
    """Each direction's angle to Fisher's, and its true error at the best threshold."""
    table = rows(results, "angles").replace({"method": {"PLS": "three components"}})
    table = table.rename(columns={"rho": "ρ", "method": "direction"})
    angle, true = (summarise(table, ["ρ", "direction"], column) for column in ["angle", "true"])
    columns = {"degrees from Fisher": cells(angle, ".1f"), "true error": cells(true, ".1f", 100)}
    return pd.DataFrame(columns)


def separation(results: Results) -> pd.DataFrame:
    """How many points of each score plot lie on the wrong side of LDA fitted to those points."""
    found = {}
    for key, group in rows(results, "scores").groupby(["data", "method"], sort=False):
        points, wrong = succeeded(group), {}
        for K in (1, 2, 3) if len(points) else ():
            T, y = points[SCORES[:K]], points["label"]
            wrong[f"wrong in {K}-D"] = (LDA(shrinkage=0.0).fit(T, y).predict(T) != y).sum()
        found[key] = {"points": len(points), **wrong, "failed": len(group) - len(points)}
    return pd.DataFrame(found, dtype="Int64").T.rename_axis(["data", "view"])


def scores_2d(results: Results) -> Figure:
    """The paper's first figure, with two controls."""
    return _score_plots(results, 2)


def scores_3d(results: Results) -> Figure:
    """The paper's second figure, with two controls."""
    return _score_plots(results, 3)


def leakage(results: Results) -> Figure:
    """The test error of 20 features, PLS and LDA, by protocol, with real and shuffled labels."""
    table = _real_and_shuffled(results).query("m == 20 and reduction == 'PLS'")
    colours = {"real": BLUE, "shuffled": RED}
    figure, panels = _panels(table, "data")
    for ax, group in panels:
        for shift, (labels, colour) in zip([-0.18, 0.18], colours.items(), strict=True):
            boxes = _boxes(group[group["labels"] == labels], list(PROTOCOLS))
            boxplot(ax, boxes, colour, [i + shift for i in range(3)], width=0.3)
        ax.axhline(100 * PUBLISHED, color=GREY, ls=":", lw=1.2, zorder=0)
        ax.set_xticks(range(3), list(PROTOCOLS))
        ax.set(ylabel="Cross-validated error, %", ylim=(0, None))
    names = {"Real labels (left box)": BLUE, "Shuffled labels (right box)": RED}
    handles = [Patch(fc=(colour, 0.35), ec=colour, label=name) for name, colour in names.items()]
    figure.legend(handles=handles, loc="outside upper center", ncols=min(2, len(panels)))
    return figure


def advantage(results: Results) -> Figure:
    """PLS less PCA in the simulated studies with a signal: in truth, and as each protocol says."""
    table = _with_fresh(results).query("design != 'noise'")
    figure, panels = _panels(contrast(table, ["design", "protocol"], "test", "PLS − PCA"), "design")
    for ax, group in panels:
        boxplot(ax, _boxes(group, ["fresh", *PROTOCOLS]), [BLACK, BLUE, RED, RED])
        ax.axhline(0, color=GREY, ls=":", lw=1.2, zorder=0)
        ax.set(ylabel="Error of PLS − error of PCA, points")
    return figure


def _long(table: pd.DataFrame, name: str, columns: list[str]) -> pd.DataFrame:
    """The columns stacked in one called "value", and told apart by one called `name`."""
    return table.melt(list(table.columns.drop(columns)), columns, name)


def _percent(table: pd.DataFrame, by: list[str], column: str, spec: str = ".1f") -> pd.DataFrame:
    return wide(cells(summarise(table, by, column), spec, 100), by[-1])


def _contrasts(table: pd.DataFrame, by: list[str], column: str) -> pd.DataFrame:
    found = {name: summarise(contrast(table, by, column, name), by, column) for name in CONTRASTS}
    return pd.DataFrame({name: cells(gaps, "+.2f", 100) for name, gaps in found.items()}).T


def _real_and_shuffled(results: Results) -> pd.DataFrame:
    real = rows(results, "errors", method="LDA").assign(labels="real")
    shuffled = rows(results, "permuted").assign(labels="shuffled")
    return pd.concat([real, shuffled]).sort_values("data", kind="stable")


def _with_fresh(results: Results) -> pd.DataFrame:
    """The simulation's LDA rows, with the error on fresh samples as if it were a protocol."""
    table = rows(results, "simulated", method="LDA")
    honest = table[table["protocol"] == "honest"]
    return pd.concat([table, honest.assign(protocol="fresh", test=honest["fresh"])])


def _boxes(table: pd.DataFrame, names: list[str]) -> dict[str, Any]:
    good = succeeded(table)
    return {name: 100 * good.loc[good["protocol"] == name, "test"] for name in names}


def _panels(table: pd.DataFrame, key: str) -> tuple[Figure, list[tuple[Any, pd.DataFrame]]]:
    """A titled panel for each value of `key`, with its rows."""
    groups = list(table.groupby(key, sort=False))
    figure = Figure(figsize=(PANEL[0] * len(groups), PANEL[1]), layout="constrained")
    axes = figure.subplots(1, len(groups), sharey=True, squeeze=False)[0]
    for ax, (name, group) in zip(axes, groups, strict=True):
        ax.set_title(noting(name.capitalize(), group["error"].count()))
        ax.tick_params(labelleft=True)
    return figure, [(ax, group) for ax, (_, group) in zip(axes, groups, strict=True)]


def _score_plots(results: Results, K: int) -> Figure:
    """A column of views for each data set, with the first K scores."""
    sets = list(rows(results, "scores").groupby("data", sort=False))
    figure = Figure(figsize=(PANEL[0] * len(sets), 4 + 1.9 * K), layout="constrained")
    options = {"projection": "3d"} if K == 3 else {}
    grid = figure.subplots(len(VIEWS), len(sets), squeeze=False, subplot_kw=options)
    for column, (name, table) in zip(grid.T, sets, strict=True):
        for ax, view in zip(column, VIEWS, strict=True):
            group = table[table["method"] == view]
            for points, look in _classes(succeeded(group)):
                ax.plot(*points[SCORES[:K]].to_numpy().T, ls="", ms=3.5, mew=0.9, **look)
            ax.set(**{f"{'xyz'[k]}label": f"Score {k + 1}" for k in range(K)})
            title = noting(f"{name.capitalize()}: {view}", group["error"].count())
            ax.set_title(title, y=0.9 if K == 3 else 1)
            ax.locator_params(nbins=4, steps=[1, 2, 5, 10])
            if K == 3:
                ax.view_init(elev=18, azim=-72)
                ax.set_box_aspect((1.3, 1, 1), zoom=0.9)
        if column[0].lines:
            place = {"loc": "lower center", "bbox_to_anchor": (0.5, 1 if K == 3 else 1.1)}
            column[0].legend(ncols=2, markerscale=1.5, **place)
    return figure


def _classes(points: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, dict[str, Any]]]:
    looks = [{"marker": "o", "color": BLACK}, {"marker": "^", "color": RED, "mfc": "none"}]
    for (label, group), look in zip(points.groupby("label"), looks, strict=False):
        yield group, look | {"label": label}


REPORTS = {
    table_one: ["errors"],
    contrasts: ["errors"],
    svm_costs: ["costs"],
    protocols: ["errors", "permuted"],
    leakage: ["errors", "permuted"],
    simulation: ["simulated"],
    simulated_contrasts: ["simulated"],
    advantage: ["simulated"],
    best_of_sixteen: ["simulated"],
    fingerprints: ["simulated"],
    directions: ["angles"],
    separation: ["scores"],
    scores_2d: ["scores"],
    scores_3d: ["scores"],
    failures: [],
}
