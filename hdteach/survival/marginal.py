"""A Cox model for each gene by itself, all fitted at once."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_genes, check_paired, gene_names, listing
from hdteach.core.cox import Cox, RiskSets
from hdteach.core.linalg import ratio
from hdteach.core.outcome import check_survival
from hdteach.core.per_gene import gene_fits, gene_scores


def marginal_cox(X: Any, y: Any, ties: str = "efron") -> pd.DataFrame:
    r"""Fit a one-gene Cox model to every gene (:ref:`chapter 4 <ch-cox>`).

    Gene :math:`j` has the hazard :math:`h_0(t) e^{\beta_j x_j}`, and its score :math:`U` and
    information :math:`I` are taken at :math:`\beta_j = 0`.

    Parameters
    ----------
    X : array-like
        Samples by genes.
    y : structured array
        See `surv`.
    ties : {"efron", "breslow"}
        The rule for tied events. Efron's is the less biased.

    Returns
    -------
    DataFrame
        By gene: ``coef``, ``se``, three chi-squares on one degree of freedom (``score``
        :math:`U^2/I`, ``wald`` :math:`\hat\beta^2/\text{se}^2`, and ``lrt``
        :math:`2(\ell(\hat\beta) - \ell(0))`), and ``converged``.

    Notes
    -----
    A constant gene has coefficient and statistics 0, and an infinite standard error. A gene that
    orders the events perfectly has no finite estimate, and is named in a warning. Its ``coef`` is
    the last iterate, and its ``wald``, which would collapse to zero, is replaced by its ``lrt``.

    Examples
    --------
    >>> from hdteach import datasets
    >>> aml = datasets.load_aml()
    >>> marginal_cox(aml.X, aml.y).shape
    (6283, 6)
    """
    values = check_genes(X)
    check_paired(X, y, values.shape)
    likelihood = Cox(check_survival(y), ties)
    values, nothing = likelihood.risk.anchor(values), values[:, :0]
    null = likelihood(np.zeros(len(values)))
    U, info = gene_scores(null, values, nothing)
    fit = gene_fits(likelihood, values, nothing, first_step(U, info, values)[:, None])

    coef, final = fit.beta[:, 0], np.maximum(fit.information[:, 0, 0], 0)
    lrt = np.maximum(2 * (fit.value - null.value), 0) * (info > 0)
    genes = gene_names(X, len(coef))
    if not fit.converged.all():
        message = f"No finite Cox estimate for {listing(genes[~fit.converged])}: each orders the "
        warnings.warn(message + "events perfectly.", ConvergenceWarning, stacklevel=2)
    columns = {
        "coef": coef,
        "se": ratio(np.ones_like(final), np.sqrt(final)),
        "score": ratio(U**2, info),
        "wald": np.where(fit.converged, coef**2 * final, lrt),
        "lrt": lrt,
        "converged": fit.converged,
    }
    return pd.DataFrame(columns, index=genes)


def first_step(U: Array, info: Array, X: Array) -> Array:
    """The Newton step from zero, kept short enough to be a safe start for a skewed gene."""
    longest = ratio(np.full_like(U, 5.0), np.ptp(X, axis=0))
    return np.clip(ratio(U, info), -longest, longest)


def separating(X: Array, risk: RiskSets) -> Array:
    """Which genes are, at every event, highest in the risk set (or, at every event, lowest)."""
    found = np.zeros(X.shape[1], dtype=bool)
    for signed in (X, -X):
        highest = np.maximum.accumulate(signed[risk.order])[risk.size - 1]
        found |= np.all(signed[risk.events] >= highest, axis=0)
    return found & risk.anchor(X).any(axis=0)
