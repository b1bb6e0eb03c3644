"""`penalized_path`, and the checks of the settings that it shares with `Penalized`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_genes, check_paired, gene_names, listing, warn
from hdteach.core.families import Family, check_family
from hdteach.core.linalg import centre, spread
from hdteach.selection.penalties import make_penalty
from hdteach.selection.problem import Path, Problem


def check_lambdas(name: str, lambdas: Any) -> Array:
    """Positive penalties, largest first."""
    values = np.ravel(lambdas)
    is_numbers = values.size and values.dtype.kind in "iuf"
    if not is_numbers or not np.all(np.isfinite(values) & (values > 0)):
        raise ValueError(f"{name} must be a positive number, or a list of them; got {lambdas!r}.")
    return np.unique(values.astype(float))[::-1]


def check_factors(penalty_factor: Any, X: Array, outcome: Family, genes: pd.Index) -> Array:
    """A penalty factor for each gene, rescaled as glmnet does it."""
    if penalty_factor is None:
        return np.ones(len(genes))
    factors = np.asarray(_in_order(penalty_factor, genes))
    if factors.shape != genes.shape or factors.dtype.kind not in "biuf":
        raise ValueError(
            f"penalty_factor must hold one number for each of the {len(genes)} columns of X; "
            f"got shape {factors.shape} and type {factors.dtype}."
        )
    if not np.all(factors >= 0):
        wrong = listing(genes[~(factors >= 0)])
        raise ValueError(f"penalty_factor is negative or missing for {wrong}.")
    if not factors.any():
        raise ValueError("penalty_factor is zero for every column, so nothing is penalised.")
    check_unpenalised("columns with a penalty_factor of 0", X, outcome, factors == 0, genes)
    return factors / np.where(np.isinf(factors), 1, factors).mean()


def _in_order(factors: Any, genes: pd.Index) -> Any:
    """A Series of factors in the order of the genes. One with a default index is in order."""
    if not isinstance(factors, pd.Series) or factors.index.equals(genes):
        return factors
    if factors.index.equals(pd.RangeIndex(len(genes))) and not genes.isin(factors.index).all():
        return factors
    if factors.index.has_duplicates:
        raise ValueError("penalty_factor repeats some gene names, so it cannot be matched to X.")
    if missing := [gene for gene in genes if gene not in factors.index]:
        raise ValueError(f"penalty_factor has no entry for the columns {listing(missing)} of X.")
    return factors.loc[genes]


def check_unpenalised(name: str, X: Array, outcome: Family, free: Array, genes: pd.Index) -> None:
    """Require that the columns in the mask `free` have a maximum likelihood fit."""
    if not free.any():
        return
    C = centre(X[:, free])[0]
    if C.shape[1] >= len(X) or not outcome.standardised()[0].fit(C / spread(C)).converged:
        raise ValueError(
            f"The {name} ({listing(genes[free])}) predict the outcome "
            "perfectly, or repeat one another, so they cannot be left unpenalised."
        )


def penalized_path(
    X: Any,
    y: Any,
    family: str | None = None,
    penalty: str = "lasso",
    lambdas: Any = None,
    gamma: float | None = None,
    standardize: bool = True,
    ties: str = "efron",
    l1_ratio: float = 1.0,
    penalty_factor: Any = None,
) -> Path:
    r"""Lasso, SCAD or MCP coefficients along a grid of penalties (:ref:`chapter 7 <ch-penalties>`).

    It minimises :math:`-\ell/n + \sum_j P_\lambda(|b_j|)` for standardised genes, with an
    unpenalised intercept, so :math:`\lambda` is on glmnet's scale. For logistic and Cox outcomes,
    SCAD and MCP are rescaled by each gene's curvature, as in ncvreg.

    Parameters
    ----------
    X, y
        Samples by genes, and an outcome: numbers, two classes, or `surv`.
    family : {"gaussian", "logistic", "cox", "poisson"}, optional
        By default Cox for a survival outcome, logistic for two values, and otherwise Gaussian.
    penalty : {"lasso", "scad", "mcp"}
        The slope :math:`P'_\lambda(t)` is :math:`\lambda`; the lesser of that and
        :math:`(\gamma\lambda - t)_+/(\gamma - 1)`; or :math:`(\lambda - t/\gamma)_+`.
    lambdas : array-like, optional
        They are taken largest first. By default, 100 values down from the one that selects nothing.
    gamma : float, optional
        Where the penalty levels off, in units of :math:`\lambda`: 3.7 for SCAD and 3 for MCP.
    standardize : bool
        False penalises the genes on their own scale.
    ties : {"efron", "breslow"}
        How a Cox likelihood treats tied event times.
    l1_ratio : float
        :math:`\alpha` in (0, 1]. Below 1 it turns the lasso into the elastic net, with slope
        :math:`\lambda \{\alpha + (1 - \alpha) t\}`. As in glmnet, the second term is divided
        by the standard deviation of a Gaussian y, so that its units do not matter.
    penalty_factor : array-like, optional
        A multiplier of :math:`\lambda` for each column of X; a Series is matched by name. 0 leaves
        a column unpenalised, and infinity keeps it out. As in glmnet, the factors are rescaled to
        average 1, with an infinite one counted as 1.

    Returns
    -------
    Path
        It ends early once the fit saturates: under 1% of the deviance is left, or for least
        squares there are as many coefficients as samples. ``stopped`` then says so, and so does a
        warning if you gave the lambdas. Close to saturation, rescaled SCAD and MCP can fail to
        converge, which ends the path in the same way.

    Examples
    --------
    >>> penalized_path([[-1], [1], [-1], [1]], [-4, 2, -2, 4], lambdas=[4, 1]).coef.round(6)
    array([[0.],
           [2.]])
    """
    values = check_genes(X)
    check_paired(X, y, values.shape)
    genes = gene_names(X, values.shape[1])
    outcome = check_family(y, family, ties)
    shape = make_penalty(penalty, gamma, l1_ratio)
    factors = check_factors(penalty_factor, values, outcome, genes)
    problem = Problem(values, outcome, factors, standardize)
    grid = problem.grid(shape) if lambdas is None else check_lambdas("lambdas", lambdas)
    path = problem.path(shape, grid)
    if path.ending and lambdas is not None:
        warn(f"The path stopped early: {path.stopped}.")
    return replace(path, genes=genes)
