"""What can be said of single genes: a test of each, and how far their ranking can be repeated."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from hdteach.core.checks import check_count, check_paired
from hdteach.core.folds import own_stream
from hdteach.core.linalg import centre, spread
from hdteach.practice.patients import one_each
from hdteach.practice.prepare import filled, usable_spread
from hdteach.practice.validation import patient_folds, two_class_or_survival
from hdteach.reduction.gene_tests import benjamini_hochberg, welch_t
from hdteach.survival.marginal import marginal_cox


def _independent(X: pd.DataFrame, y: Any, patients: Any) -> tuple[pd.DataFrame, Any]:
    """One sample for each patient, and the usable genes with their gaps filled."""
    check_paired(X, y, X.shape)
    rows = one_each(y, patients)
    values = X.to_numpy(dtype=float)[rows]
    usable = usable_spread(values) > 0
    genes = pd.DataFrame(filled(values[:, usable])[0], columns=X.columns[usable])
    return genes, two_class_or_survival(y).y[rows]


def gene_table(X: pd.DataFrame, y: Any, patients: Any) -> pd.DataFrame:
    """Test every usable gene on its own, with one sample for each patient.

    ``effect`` is the second class's mean minus the first's, with Welch's test; or the log hazard
    ratio for one unit, with the likelihood-ratio test. ``p_bh`` allows for all the genes tested.
    Nothing is adjusted for covariates or batch. See :ref:`chapter 14 <ch-own-data>`.
    """
    X, y = _independent(X, y, patients)
    if y.dtype.names:
        fits = marginal_cox(X, y)
        effect, p = fits["coef"].where(fits["converged"]), chdtrc(1, fits["lrt"])
    else:
        effect, p = X[y == 1].mean() - X[y == 0].mean(), welch_t(X, y)["p"]
    table = pd.DataFrame({"effect": effect, "p": p, "p_bh": benjamini_hochberg(p)})
    return table.rename_axis("gene").sort_values("p", kind="stable")


def list_stability(
    X: pd.DataFrame,
    y: Any,
    patients: Any,
    size: int = 50,
    n_splits: int = 20,
    random_state: Any = 0,
) -> tuple[pd.Series, pd.Series]:
    """Split the patients in half repeatedly, and list each half's `size` best genes.

    Genes are ranked by their correlation with the residual of the model without genes. Returns the
    share of the lists that hold each gene, and the number of genes common to each split's lists.
    """
    X, y = _independent(X, y, patients)
    outcome, values, rng = two_class_or_survival(y), X.to_numpy(), own_stream(random_state)
    listed = np.zeros((check_count("n_splits", n_splits), 2, X.shape[1]), dtype=bool)
    for lists in listed:
        half = patient_folds(y, np.arange(len(y)), 2, rng)
        for v in 0, 1:
            genes = centre(values[half == v])[0]
            residual = outcome.take(half == v).likelihood(np.zeros(len(genes))).gradient
            strength = np.abs(residual @ genes) / spread(genes)
            lists[v, np.argsort(-strength)[: check_count("size", size)]] = True
    frequency = pd.Series(listed.mean(axis=(0, 1)), X.columns, name="frequency")
    return frequency, pd.Series(listed.all(axis=1).sum(axis=1), name="common")
