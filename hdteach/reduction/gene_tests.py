"""One test for each gene, and the false discovery rate across them (chapter 1)."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import digamma, polygamma, stdtr

from hdteach.core.checks import (
    Array,
    check_genes,
    check_labels,
    check_paired,
    gene_names,
    listing,
    with_contrast,
)
from hdteach.core.fdr import benjamini_hochberg
from hdteach.core.linalg import centre, ratio


def two_groups(X: Array, case: Array) -> tuple[Array, Array, Array]:
    """Each gene's mean difference (cases minus controls), and its sums of squares within each."""
    m0, ss0 = mean_and_squares(X[~case])
    m1, ss1 = mean_and_squares(X[case])
    return m1 - m0, ss0, ss1


def mean_and_squares(rows: Array) -> tuple[Array, Array]:
    """Each gene's mean, and its sum of squares about that mean. It overwrites `rows`."""
    residuals, mean = centre(rows, out=rows)
    return mean, np.einsum("ij,ij->j", residuals, residuals)


def welch(X: Array, case: Array) -> dict[str, Any]:
    """Welch's t and its approximate degrees of freedom."""
    n0 = np.sum(~case)
    n1 = np.sum(case)
    d, ss0, ss1 = two_groups(X, case)
    v0 = ss0 / (n0 - 1) / n0  # the variance of the controls' mean
    v1 = ss1 / (n1 - 1) / n1  # and of the cases'
    share = ratio(v1, v0 + v1)
    df = 1 / ((1 - share) ** 2 / (n0 - 1) + share**2 / (n1 - 1))
    return {"difference": d, "t": ratio(d, np.sqrt(v0 + v1)), "df": df}


def variance_prior(s2: Array, df: float) -> tuple[float, float]:
    """d0 and s0^2 such that s2 / s0^2 looks like F(df, d0), by the moments of log s2."""
    s2 = s2[s2 > 0]
    if len(s2) < 2:
        return 0.0, 0.0  # no other genes to borrow from
    e = np.log(s2) - digamma(df / 2) + np.log(df / 2)  # unbiased for log sigma^2
    excess = e.var(ddof=1) - polygamma(1, df / 2)  # the spread that sampling cannot explain
    if excess <= 0:
        return np.inf, float(s2.mean())
    # Solve trigamma(x) = excess for x = d0 / 2. Since 1/x < trigamma(x) < 1/x + 1/x^2,
    # trigamma is above the excess at the first bound, and below it at the second.
    x = brentq(lambda x: polygamma(1, x) - excess, 0.5 / excess, 1 + 2 / excess)
    return 2 * x, float(np.exp(e.mean() + digamma(x) - np.log(x)))


def moderated(X: Array, case: Array) -> dict[str, Any]:
    """The moderated t: each pooled variance is shrunk towards a prior learned from all genes."""
    n0 = np.sum(~case)
    n1 = np.sum(case)
    d, ss0, ss1 = two_groups(X, case)
    df = n0 + n1 - 2
    s2 = (ss0 + ss1) / df
    d0, s02 = variance_prior(s2, df)
    s2_post = s02 + df / (d0 + df) * (s2 - s02)  # (d0 s0^2 + df s^2) / (d0 + df)
    return {
        "difference": d,
        "s2": s2,
        "s2_post": s2_post,
        "t": ratio(d, np.sqrt(s2_post * (1 / n0 + 1 / n1))),
        "df": min(d0 + df, df * max(np.count_nonzero(s2), 1)),  # never more than all genes have
        "d0": d0,
        "s0_squared": s02,
    }


def welch_t(X: Any, y: Any) -> pd.DataFrame:
    r"""Welch's t-test for every gene (:ref:`chapter 1 <ch-high-dimensions>`).

    :math:`t_j = (m_{1j} - m_{0j}) / \sqrt{s_{0j}^2/n_0 + s_{1j}^2/n_1}`, where class :math:`k` has
    :math:`n_k` samples, with mean :math:`m_{kj}` and variance :math:`s_{kj}^2`.

    Parameters
    ----------
    X : array or DataFrame
        Samples by genes.
    y : array-like
        Two labels, each on at least two samples. Class 1 is the second in a Categorical's order,
        and otherwise in sorted order.

    Returns
    -------
    DataFrame
        By gene: ``difference``, ``t``, ``df``, the two-sided ``p``, and ``p_bh``, which is p
        adjusted by `benjamini_hochberg`. Its heading says which class was subtracted.

    Examples
    --------
    >>> welch_t([[0.0], [2.0], [4.0], [6.0]], [0, 0, 1, 1])["t"].round(3).tolist()
    [2.828]
    """
    return _table(welch, X, y)


def moderated_t(X: Any, y: Any) -> pd.DataFrame:
    r"""Smyth's moderated t-test for every gene (:ref:`chapter 1 <ch-high-dimensions>`).

    The pooled variance, on :math:`\nu = n - 2` degrees of freedom, is replaced by
    :math:`\tilde s_j^2 = (d_0 s_0^2 + \nu s_j^2) / (d_0 + \nu)`, and
    :math:`(m_{1j} - m_{0j}) / \sqrt{\tilde s_j^2 (1/n_0 + 1/n_1)}` is referred to
    :math:`t_{d_0 + \nu}`. The prior's :math:`d_0` and :math:`s_0^2` are estimated from all the
    genes that vary within the classes. X and y are as in `welch_t`.

    Returns
    -------
    DataFrame
        The columns of `welch_t`, with ``s2``, ``s2_post``, and the prior's ``d0`` and
        ``s0_squared``, which are the same in every row.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(6, 100))
    >>> table = moderated_t(X, [0, 0, 0, 1, 1, 1])
    >>> bool(table["s2_post"].std() < table["s2"].std())
    True
    """
    return _table(moderated, X, y)


def check_replicated(y: Any) -> tuple[Array, Array]:
    """Classes and codes, with at least two samples in each class."""
    classes, codes = check_labels(y)
    single = classes[np.bincount(codes) < 2]
    if len(single):
        raise ValueError(f"A t statistic needs two samples per class; {listing(single)} has one.")
    return classes, codes


def check_two_classes(y: Any) -> tuple[Array, Array]:
    """`check_replicated`, for exactly two classes."""
    classes, codes = check_replicated(y)
    if len(classes) != 2:
        raise ValueError(f"A t-test compares two classes; y has {listing(classes)}.")
    return classes, codes


def p_values(statistics: dict[str, Any]) -> pd.DataFrame:
    """The results of `welch` or `moderated` as a table, with two-sided and adjusted p-values."""
    table = pd.DataFrame(statistics)
    table["p"] = 2 * stdtr(table["df"], -table["t"].abs())
    table["p_bh"] = benjamini_hochberg(table["p"])
    return table


def _table(statistic: Any, X: Any, y: Any) -> pd.DataFrame:
    values = check_genes(X)
    check_paired(X, y, values.shape)
    levels, codes = check_two_classes(y)
    table = p_values(statistic(values, codes == 1)).set_axis(gene_names(X, values.shape[1]))
    return with_contrast(table, levels)
