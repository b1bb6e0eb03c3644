"""Whether RidgeCox, which stops its search early, picks the penalty of the full search.

python benchmarks/ridge_stopping.py [DATA_SETS]
"""

import sys
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

import hdteach as hd
from hdteach.core.families import CoxFamily

REAL = ["aml", "breast", "dlbcl", "mcl"]


class FullSearch(hd.RidgeCox):
    _patience = None


@cache
def real(name: str) -> Any:
    return getattr(hd.datasets, f"load_{name}")()


def data_set(seed: int) -> tuple[Any, Any]:
    """Part of a real study, correlated blocks, or a few active genes, in turn."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(60, 150), rng.choice([20, 100, 500])
    if seed % 3 == 0:
        data = real(rng.choice(REAL))
        rows, genes = rng.permutation(len(data.y))[:n], rng.permutation(data.X.shape[1])[:p]
        return data.X.to_numpy()[np.ix_(rows, genes)], np.asarray(data.y)[rows]
    if seed % 3 == 1:
        signal, rho = rng.choice([0, 0.3, 1, 3]), rng.choice([0.3, 0.6, 0.9])
        data = hd.simulate.blocks(n, max(p, 200), rho, signal=signal, random_state=rng)
    else:
        coef = rng.normal(0, rng.choice([0.2, 0.5, 1]), rng.choice([1, 5, 20]))
        data = hd.simulate.survival(n, p, coef, rho=rng.choice([0, 0.5, 0.9]), random_state=rng)
    return data.X.to_numpy(), data.y


def compare(seed: int) -> dict[str, float]:
    X, y = data_set(seed)
    train, test = np.split(np.arange(len(y)), [2 * len(y) // 3])
    early, full = (
        method(min_gain=None, cv=5).fit(X[train], y[train]) for method in (hd.RidgeCox, FullSearch)
    )
    ours, theirs = CoxFamily(y).held_out_deviance(
        np.array([X @ early.coef_, X @ full.coef_]), train, test
    ) / len(test)
    return {
        "same penalty": early.ridge_ == full.ridge_,
        "share of the penalties tried": (len(early.tuning_) - 1) / (len(full.tuning_) - 1),
        "held-out deviance, early": ours,
        "held-out deviance, full": theirs,
        "difference": ours - theirs,
    }


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else 300
    print(pd.DataFrame(map(compare, range(count))).agg(["mean", "sem"]).T.round(4))
