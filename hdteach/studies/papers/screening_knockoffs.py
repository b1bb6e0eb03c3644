"""Screening censored outcomes, and controlling the false discovery rate with knockoffs."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.stats import rankdata

from hdteach.core.checks import Array
from hdteach.data import datasets, simulate
from hdteach.data.dataset import Dataset
from hdteach.data.simulate.survival_models import censor
from hdteach.selection.crknockoff import CRKnockoff
from hdteach.selection.knockoffs import knockoff_threshold
from hdteach.selection.penalized import Penalized
from hdteach.selection.screening import Screen, screening_scores
from hdteach.studies.study import Design, Part, Row, StudyError, attempt, draw_seed, grid, words
from hdteach.survival.coxph import CoxPH
from hdteach.survival.curves import logrank

REPEATS = 200
SCREENERS = {"CR-Screen": "cr", "P-SIS": "psis", "FAST-SIS": "fast", "CRIS": "cris"}
ALPHAS = [*(k / 100 for k in range(1, 21)), 0.25, 0.3]
ACTIVE = range(10)  # the columns of the active genes, wherever the filter is run


def recipes(rng: Generator, **sizes: Any) -> dict[str, CRKnockoff]:
    """The paper's method, the variant that it used on real data, and ours."""
    seed = draw_seed(rng)  # with one seed, all three split the patients alike
    shared: dict[str, Any] = dict(sizes, random_state=seed)
    return {
        "paper": CRKnockoff.paper(**shared),
        "second-order": CRKnockoff.paper(construction="second-order", **shared),
        "default": CRKnockoff(**shared),
    }


def screening(rng: Generator, model: int, censoring: float, shape: str) -> Iterator[Row]:
    """Tables 1 and 2 follow from the ranks of the five active genes among 5000."""
    data = simulate.screening(model, censoring=censoring, random_state=rng)
    X, y = data.X.to_numpy(), data.y
    if shape == "U":  # the fifth gene acts through its square alone
        T = np.exp(X[:, :4].sum(axis=1) + X[:, 4] ** 2 + rng.standard_normal(len(X)))
        y = censor(T, T, censoring, rng)

    def ranks(method: str) -> Row:
        found = rankdata(-screening_scores(X, y, method), "max")[:5]
        return {f"rank{j + 1}": int(rank) for j, rank in enumerate(found)}

    for name, method in (SCREENERS | {"default": "cr-imputed"}).items():
        yield from attempt(name, ranks, method)


def discoveries(model: CRKnockoff, X: Array, y: Array, alphas: list[float]) -> Any:
    """One row of results for each target, from a single fit."""
    model.fit(X, y)
    for alpha in alphas:
        threshold = knockoff_threshold(model.W_, alpha)
        chosen = model.screened_[model.W_ >= threshold]  # as columns of X
        yield {
            "alpha": alpha,
            "size": len(chosen),
            "true": np.isin(ACTIVE, chosen).sum(),
            "screened": np.isin(ACTIVE, model.screened_).sum(),
            "found": "".join("x" if j in chosen else "." for j in ACTIVE),
        }


def knockoffs(rng: Generator, model: int) -> Iterator[Row]:
    """Tables 3 and 4, and the curve over alpha: 250 of 1000 patients screen 5000 genes to 100."""
    data = simulate.screening(model, random_state=rng)
    for name, recipe in recipes(rng, screen_size=250, n_features=100).items():
        alphas = [0.1, 0.15, 0.2, 0.25, 0.3] if name == "second-order" else ALPHAS
        yield from attempt(name, discoveries, recipe, data.X.to_numpy(), data.y, alphas)


def stress_data(rng: Generator, case: str) -> tuple[Array, Array]:
    """400 patients and 50 genes. The first ten act, and the next ten may mislead."""
    beta = np.full(10, 0.5)
    design: dict[str, Any] = {"n": 400, "p": 50, "coef": beta, "censoring": 0.38}
    if case == "correlation 0.9":
        design["rho"] = 0.9
    if case == "nulls drive censoring":
        design["censoring_coef"] = [0.0] * 10 + [0.5] * 10
    data = simulate.survival(**design, random_state=rng)
    X = data.X.to_numpy(copy=True)
    y = data.y

    if case == "squared nulls":
        active = X[:, :10]
        X[:, 10:20] = active**2 + 0.5 * X[:, 10:20]  # noisy squares of the active genes
        hazard = np.exp((active + active**2 / 2) @ beta)  # whose effects are curved
        T = rng.exponential(size=400) / hazard
        y = censor(T, T, 0.38, rng)  # independent censoring of 38% of the times T
    return X, y


def stress(rng: Generator, case: str) -> Iterator[Row]:
    """The filter alone, as its assumptions fail."""
    X, y = stress_data(rng, case)
    for name, recipe in recipes(rng, screen_size=0).items():
        yield from attempt(name, discoveries, recipe, X, y, [0.2])


def gene_list(selector: Any, data: Dataset) -> Row:
    """The selected genes, with their coefficients in a Cox model of standardised genes."""
    Z = (data.X - data.X.mean()) / data.X.std()
    kept = selector.fit_transform(Z, data.y)
    coef: Any = CoxPH().fit(kept, data.y).coef_ if kept.shape[1] else []
    return {"size": kept.shape[1], "genes": words(kept.columns), "coefs": words(coef)}


def mcl_genes(rng: Generator, data: Dataset) -> Iterator[Row]:
    """Table 5's first column, for a new split: 42 patients screen to 11 genes, and 50 test."""
    for name, recipe in recipes(rng, screen_size=42, n_features=11).items():
        yield from attempt(name, gene_list, recipe, data)


def mcl_lasso(rng: Generator, data: Dataset) -> Iterator[Row]:
    """Its other columns, for new folds: the best 20 genes of each screener, and then the lasso."""
    Z, seed = (data.X - data.X.mean()) / data.X.std(), draw_seed(rng)

    def lasso(method: str) -> Row:
        kept = Screen(method, 20).fit_transform(Z, data.y)
        coef = Penalized("cox", random_state=seed).fit(kept, data.y).coef_
        genes = words(kept.columns[coef != 0])
        return {"size": np.count_nonzero(coef), "genes": genes, "coefs": words(coef[coef != 0])}

    for name, method in SCREENERS.items():
        yield from attempt(name, lasso, method)


def risk_groups(selector: Any, data: Dataset, train: Array, test: Array) -> Row:
    """Choose genes and a risk score on the training patients, and try them on the rest."""
    selector.fit(data.X.iloc[train], data.y[train])
    kept = selector.transform(data.X)
    row = {"size": kept.shape[1], "genes": words(kept.columns)}
    if kept.shape[1] == 0:
        return row

    # The risk score is centred, so the training patients' mean is zero.
    cox = CoxPH().fit(kept.iloc[train], data.y[train])
    high = cox.predict(kept.iloc[test]) > 0
    row["high"] = words(test[high])
    row["low"] = words(test[~high])
    if high.all() or not high.any():  # there is only one group
        return row

    result = logrank(data.y[test], high)
    row["logrank_p"] = result.p
    row["high_is_worse"] = result.observed[True] > result.expected[True]
    return row


def mcl_groups(rng: Generator, data: Dataset) -> Iterator[Row]:
    """Figure 2, for a new split into 72 and 20; and the same for five genes with no knockoffs."""
    train, test = map(np.sort, np.split(rng.permutation(len(data.y)), [72]))
    selectors = recipes(rng, screen_size=32, n_features=9) | {"top five": Screen("cr", 5)}
    for name, selector in selectors.items():
        yield from attempt(name, risk_groups, selector, data, train, test)


def design(source: str) -> Design:
    if source == "paper":
        raise StudyError(
            "We know of no public copy of the paper's 6312 mantle cell lymphoma genes, so this "
            "study has only the installed 574."
        )
    screens = grid(model=[1, 2, 3], censoring=[0.2], shape=["monotone"])
    screens += grid(model=[2], censoring=[0.5], shape=["monotone"])
    screens += grid(model=[1], censoring=[0.2], shape=["U"])
    cases = ["normal", "correlation 0.9", "nulls drive censoring", "squared nulls"]
    on_mcl = partial(Part, settings=grid(data=["mcl"]))
    parts = {
        "screening": Part(screening, screens),
        "knockoffs": Part(knockoffs, grid(model=[4, 5, 6])),
        "stress": Part(stress, grid(case=cases)),
        "mcl_genes": on_mcl(mcl_genes),
        "mcl_lasso": on_mcl(mcl_lasso, every=5),
        "mcl_groups": on_mcl(mcl_groups),
    }
    return Design(parts, {"mcl": datasets.load_mcl})
