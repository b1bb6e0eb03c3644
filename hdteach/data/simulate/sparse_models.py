"""Simulated regression models in which few genes are active."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_choice, check_count
from hdteach.core.random import generator
from hdteach.data.dataset import Dataset
from hdteach.data.simulate.designs import autoregressive, padded, simulated
from hdteach.data.simulate.survival_models import PILOT, censor


def sparse(
    n: int = 200,
    p: int = 1000,
    design: str = "independent",
    effects: Any = (1, 1.25, 1.5, 1.75, 2),
    family: str = "logistic",
    random_state: Any = None,
) -> Dataset:
    r"""The non-local priors paper's designs (:ref:`chapter 13 <ch-search>`).

    The genes are standard normal, and the first few are active, with random signs and no intercept.
    The signs are drawn afresh in each call, so make a test set by splitting one larger data set.

    Parameters
    ----------
    n, p : int
        The numbers of samples and genes.
    design : {"independent", "equicorrelated", "autoregressive"}
        Two genes have correlation 0, 0.5, or :math:`0.5^{|i-j|}`.
    effects : array-like
        The sizes of the active coefficients. The paper's values were not available; these are a
        stand-in. ``()`` gives pure noise.
    family : {"logistic", "gaussian", "cox"}
        The paper's is logistic. Gaussian errors have variance 1; the Cox outcome has hazard
        :math:`\exp(x^\top\beta)` and 20% censoring.

    Examples
    --------
    >>> np.abs(sparse(p=6, random_state=0).coef)
    array([1.  , 1.25, 1.5 , 1.75, 2.  , 0.  ])
    """
    check_choice("design", design, ["independent", "equicorrelated", "autoregressive"])
    check_choice("family", family, ["logistic", "gaussian", "cox"])
    rng = generator(random_state)
    beta = padded("effects", effects, p)
    beta[: np.size(effects)] *= rng.choice([-1, 1], np.size(effects))

    def genes(n: int, p: int) -> Array:
        X = autoregressive(n, p, 0.5 if design == "autoregressive" else 0.0, rng)
        return (X + rng.standard_normal((n, 1))) / np.sqrt(2) if design == "equicorrelated" else X

    X = genes(check_count("n", n), p)
    y: Any
    if family == "cox":
        active = beta[: max(np.size(effects), 1)]
        pilot = rng.exponential(size=PILOT) / np.exp(genes(PILOT, len(active)) @ active)
        y = censor(rng.exponential(size=n) / np.exp(X @ beta), pilot, 0.2, rng)
    elif family == "gaussian":
        y = pd.Series(X @ beta + rng.standard_normal(n), name="y")
    else:
        y = pd.Series((rng.logistic(size=n) < X @ beta).astype(int), name="class")
    return simulated(X, y, beta, f"sparse {family} model, {design} genes")
