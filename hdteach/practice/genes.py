"""What can be said of single genes: a test of each, and how far their ranking can be repeated."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_count, check_paired, with_contrast
from hdteach.core.families import CoxFamily, Family
from hdteach.core.fdr import benjamini_hochberg
from hdteach.core.linalg import spread
from hdteach.core.random import own_stream
from hdteach.practice.gaps import usable_spread
from hdteach.practice.inputs import as_table, check_order, id_codes, two_class_or_survival
from hdteach.practice.patients import one_each
from hdteach.practice.validation import patient_folds
from hdteach.practice.within import centred_within, class_tests
from hdteach.survival.marginal import marginal_cox


def _independent(X: Any, y: Any, patients: Any, batch: Any) -> tuple[pd.DataFrame, Family, Array]:
    """One sample for each patient, and the usable genes, centred within their batches."""
    check_paired(X, y, np.shape(X))
    check_order(X, patients=patients, batch=batch)
    X = as_table(X)
    outcome = two_class_or_survival(y)
    rows = one_each(y, patients)
    batch = np.zeros(len(X), dtype=int) if batch is None else id_codes(batch, y, "batch")
    (kinds,) = outcome.needed_strata.values()
    for kind in kinds:  # a batch with no events, or with only one class, says nothing
        rows = rows[np.isin(batch[rows], batch[rows][outcome.fold_strata[rows] == kind])]
    if not rows.size:
        raise ValueError("No batch holds both classes, so nothing can tell class from batch.")
    values = X.to_numpy(dtype=float)[rows]
    centred = centred_within(values, batch[rows])
    usable = (usable_spread(values) > 0) & (usable_spread(centred) > 0)
    if not usable.any():
        raise ValueError("Every gene is constant within batches, or has too many gaps.")
    genes = pd.DataFrame(centred[:, usable], columns=X.columns[usable])
    return genes, outcome.take(rows), batch[rows]


def gene_table(X: Any, y: Any, patients: Any, batch: Any = None) -> pd.DataFrame:
    """Test every usable gene on its own (:ref:`chapter 14 <ch-own-data>`).

    It uses one sample for each patient, compares patients only within a batch, and fills a gap
    with its batch's mean. Nothing is adjusted for other covariates.

    Parameters
    ----------
    X, y
        Samples by genes on a log scale, and two classes or a survival outcome.
    patients, batch : array-like
        Each sample's patient, and its batch if there are any.

    Returns
    -------
    DataFrame
        By gene, the smallest ``p`` first. ``effect`` is the second class minus the first, in a
        Categorical's order or else in sorted order, and the table's heading names them. ``p`` is
        the larger of the pooled and Welch p-values. For survival they are the log hazard ratio for
        one unit, and its likelihood-ratio test, from `~hdteach.marginal_cox` with the batches as
        strata. ``p_bh`` allows for all the genes.

    Examples
    --------
    >>> X = pd.DataFrame({"TP53": [1.0, 2.0, 3.0, 4.0, 11.0, 13.0]})
    >>> table = gene_table(X, [0, 0, 1, 1, 0, 1], range(6), batch=list("aaaabb"))
    >>> table["effect"].round(6).to_dict()
    {'TP53': 2.0}
    """
    X, outcome, batch = _independent(X, y, patients, batch)
    if isinstance(outcome, CoxFamily):
        tests = marginal_cox(X, outcome.y, strata=pd.Series(batch))
        effect, p = tests["coef"].to_numpy(), tests["p"].to_numpy()
    else:
        effect, p = class_tests(X.to_numpy(), outcome.y, batch)
    table = pd.DataFrame({"effect": effect, "p": p, "p_bh": benjamini_hochberg(p)}, X.columns)
    return with_contrast(table.rename_axis("gene").sort_values("p", kind="stable"), outcome.levels)


def list_stability(
    X: Any,
    y: Any,
    patients: Any,
    size: int = 50,
    n_splits: int = 20,
    random_state: Any = 0,
    batch: Any = None,
) -> tuple[pd.Series, pd.Series]:
    """Split the patients in half `n_splits` times, and list each half's `size` best genes.

    Genes are centred within batches, and ranked by their correlation with the residual of the
    model without genes. The data are as in `gene_table`. See :ref:`chapter 14 <ch-own-data>`.

    Returns
    -------
    frequency, common : Series
        The share of the lists that hold each gene, and the number that each split's lists share.
        Both mean little unless `size` is far below the number of genes.

    Examples
    --------
    >>> X, y = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 99))), np.arange(40) % 2
    >>> frequency, common = list_stability(X.assign(real=y), y, range(40), size=1)
    >>> float(frequency["real"]), float(common.mean())
    (1.0, 1.0)
    """
    X, outcome, batch = _independent(X, y, patients, batch)
    values, rng = X.to_numpy(), own_stream(random_state)
    listed = np.zeros((check_count("n_splits", n_splits), 2, X.shape[1]), dtype=bool)
    for lists in listed:
        half = patient_folds(outcome.y, np.arange(len(X)), 2, rng)
        for v in 0, 1:
            genes = centred_within(values[half == v], batch[half == v])
            residual = outcome.take(half == v).likelihood(np.zeros(len(genes))).gradient
            strength = np.abs(residual @ genes) / spread(genes)
            lists[v, np.argsort(-strength)[: check_count("size", size)]] = True
    frequency = pd.Series(listed.mean(axis=(0, 1)), X.columns, name="frequency")
    return frequency, pd.Series(listed.all(axis=1).sum(axis=1), name="common")
