"""Pieces that the simulators share."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_count, check_range, gene_names
from hdteach.data.dataset import Dataset


def autoregressive(n: int, p: int, rho: float, rng: np.random.Generator) -> Array:
    """Standard normal genes with correlation rho^|i - j|, without a p by p matrix."""
    X = rng.standard_normal((p, n))
    if check_range("rho", rho, -1, 1, "()"):
        X[1:] *= np.sqrt(1 - rho**2)
        for j in range(1, p):
            X[j] += rho * X[j - 1]
    return np.ascontiguousarray(X.T)


def padded(name: str, values: Any, p: int) -> Array:
    """The given coefficients, followed by zeros up to length p."""
    values = np.atleast_1d(np.asarray(values, dtype=float))
    if values.ndim != 1 or len(values) > check_count("p", p) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be at most p={p} finite numbers.")
    return np.r_[values, np.zeros(p - len(values))]


def simulated(X: Array, y: Any, coef: Array, description: str, **clinical: Array) -> Dataset:
    """A Dataset with genes x0, x1, ...."""
    frame = pd.DataFrame(X, columns=gene_names(X, X.shape[1]), copy=False)
    return Dataset(frame, y, pd.DataFrame(clinical, index=frame.index), description, coef)
