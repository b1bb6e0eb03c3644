"""Does stopping cross-validation early choose the lambda that the whole search would?

    python benchmarks/early_stopping.py [--sets 300] [--seed SEED] [lasso elastic-net scad mcp]

Each data set gets one whole search. The early search's table is the start of that one, so it gives
both answers. Each answer is then judged on samples that neither search saw.
"""

import argparse
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import hdteach as hd
from hdteach.core.families import check_family
from hdteach.core.tuning import best_row, clearly_past
from hdteach.data.simulate.designs import autoregressive

PENALTIES: dict[str, dict[str, Any]] = {
    "lasso": {},
    "elastic-net": {"l1_ratio": 0.5},
    "scad": {"penalty": "scad"},
    "mcp": {"penalty": "mcp"},
}
FAMILIES = ["gaussian", "logistic", "cox", "poisson"]
SOURCES = ["real", "independent", "autoregressive", "factor"]
NEW_SAMPLES = 300  # for judging a fit to simulated data


@cache
def studies(family: str) -> list[Any]:
    """The installed studies, with an outcome of this family if they have one."""
    data = hd.datasets
    if family == "logistic":
        return [data.load_breast("class"), data.load_dlbcl("class")]
    return [data.load_breast(), data.load_aml(), data.load_mcl(), data.load_dlbcl()]


def outcome_from(X: Any, family: str, rng: np.random.Generator) -> Any:
    """An outcome that depends on none, a few or many of the genes, weakly or strongly."""
    n, p = X.shape
    active = rng.choice(p, min(rng.choice([0, 1, 3, 5, 10, 30]), p), replace=False)
    eta = X[:, active] @ rng.standard_normal(len(active))
    if len(active):
        eta = (eta - eta.mean()) / eta.std() * rng.uniform(0.5, 2.5)
    if family == "gaussian":
        return eta + rng.standard_normal(n)
    if family == "logistic":
        return (eta + rng.uniform(-1, 1) > rng.logistic(size=n)).astype(int)
    if family == "poisson":
        return rng.poisson(np.exp(np.clip(0.5 + eta / 2, -5, 5)))
    T = rng.exponential(size=n) / np.exp(eta)
    C = rng.exponential(rng.uniform(1, 5), size=n)
    return hd.surv(np.minimum(T, C), T <= C)


def simulated(source: str, family: str, rng: np.random.Generator) -> tuple[Any, Any, int]:
    """Genes, an outcome, and how many of the first samples are for training."""
    n, p = int(rng.integers(50, 151)), int(rng.choice([20, 100, 300, 1000]))
    rho = rng.uniform(0.3, 0.9) if source == "autoregressive" else 0.0
    X = autoregressive(n + NEW_SAMPLES, p, rho, rng)
    if source == "factor":
        X = X + rng.standard_normal((len(X), 3)) @ rng.standard_normal((3, p)) / 2
    return X, outcome_from(X, family, rng), n


def real(family: str, rng: np.random.Generator) -> tuple[Any, Any, int]:
    """Some patients and genes of a study. A measurement is one more gene; counts are simulated."""
    study = studies(family)[rng.integers(len(studies(family)))]
    rows, genes = rng.permutation(len(study.X)), rng.permutation(study.X.shape[1])
    values = study.X.to_numpy()[rows]
    X = values[:, genes[1 : 1 + rng.choice([100, 500, 2000])]]
    if family == "gaussian":
        y = values[:, genes[0]] / values[:, genes[0]].std()
    elif family == "poisson":
        y = outcome_from(X, family, rng)
    else:
        y = np.asarray(study.y)[rows]
    return X, y, min(int(0.75 * len(X)), 150)


def data_set(seed: int, number: int) -> tuple[str, str, Any, Any, int]:
    """The families and sources take turns."""
    rng = np.random.default_rng([seed, number])
    family, source = FAMILIES[number % 4], SOURCES[number // 4 % 4]
    X, y, n = real(family, rng) if source == "real" else simulated(source, family, rng)
    return family, source, X, y, n


def whole_search(penalty: str, family: str, X: Any, y: Any, n: int) -> pd.DataFrame:
    """The tuning table, with each lambda's deviance per new sample."""
    model = hd.Penalized(family, patience=None, **PENALTIES[penalty]).fit(X[:n], y[:n])
    eta = model.path_.intercept[:, None] + model.path_.coef @ X.T
    train, test = np.arange(n), np.arange(n, len(X))
    deviance = check_family(y, family).held_out_deviance(eta, train, test)
    return model.tuning_.assign(new=deviance / len(test))


def compare(table: pd.DataFrame, patience: int) -> dict[str, Any]:
    """What stopping early would have chosen, against the whole search."""
    criterion, se = table["criterion"].tolist(), table["se"].tolist()
    ends = [k for k in range(1, len(table)) if clearly_past(criterion[:k], se[:k], patience)]
    tried = min(ends, default=len(table))
    early, whole = best_row(table.iloc[:tried]), best_row(table)
    loss = table["new"].iloc[early] - table["new"].iloc[whole]
    return {"same": early == whole, "loss": loss, "tried": tried / len(table)}


def trials(penalties: list[str], sets: int, seed: int) -> Iterator[dict[str, Any]]:
    for number in range(sets):
        family, _, X, y, n = data_set(seed, number)
        for penalty in penalties:
            table = whole_search(penalty, family, X, y, n)
            yield {"penalty": penalty} | compare(table, hd.Penalized().patience)


def summary(results: pd.DataFrame) -> pd.DataFrame:
    """By penalty. A negative change in the deviance of new samples favours stopping early."""
    return results.groupby("penalty", sort=False).agg(
        sets=("same", "size"),
        same_lambda=("same", "mean"),
        change_in_deviance=("loss", "mean"),
        se=("loss", "sem"),
        share_of_grid=("tried", "mean"),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("penalties", nargs="*", default=list(PENALTIES))
    parser.add_argument("--sets", type=int, default=300)
    parser.add_argument("--seed", type=int, default=np.random.default_rng().integers(2**32))
    options = parser.parse_args()
    print("Seed", options.seed)
    results = pd.DataFrame(trials(options.penalties, options.sets, options.seed))
    print(summary(results).to_string())
