"""Simulated classes that differ in their means, or not at all."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import check_count, check_range
from hdteach.core.random import generator
from hdteach.data.dataset import Dataset
from hdteach.data.simulate.designs import autoregressive, simulated


def classes(
    n: int | tuple[int, ...] = 104,
    p: int = 1918,
    n_active: int = 20,
    shift: float = 0.5,
    rho: float = 0.0,
    n_factors: int = 0,
    factor_sd: float = 0.45,
    random_state: Any = None,
) -> Dataset:
    r"""Gaussian classes with a common covariance (:ref:`chapter 1 <ch-high-dimensions>`).

    Class 0 has mean zero. Class 1 is shifted in the first `n_active` genes, class 2 in the next
    `n_active`, and so on. The covariance is :math:`\Sigma_{ij} = \rho^{|i-j|} + (L L^\top)_{ij}`.
    The loadings :math:`L` are drawn afresh in each call, so make a test set by splitting the rows
    of one larger data set.

    Parameters
    ----------
    n : int or tuple
        The number of samples, split evenly into two classes, or the size of each class. The rows
        come in random order.
    p, n_active, shift, rho
        The number of genes, how many differ, by how much, and the correlation of neighbours.
    n_factors, factor_sd
        Nuisance factors that are shared by all genes and unrelated to the class, and the standard
        deviation of their loadings.

    Returns
    -------
    Dataset
        ``coef`` is the true mean difference from class 0: one entry per gene, and for more than
        two classes one row for each of classes 1, 2, ....

    Examples
    --------
    >>> classes(n=10, p=4, n_active=1, random_state=0).coef
    array([0.5, 0. , 0. , 0. ])
    """
    sizes = n if isinstance(n, tuple | list) else (check_count("n", n, 2) // 2, n - n // 2)
    K = len(sizes)
    if K < 2:
        raise ValueError(
            f"n must be a number of samples, or the sizes of two or more classes; got {n!r}."
        )
    check_range("shift", shift, -np.inf, np.inf, "()")
    check_range("factor_sd", factor_sd, 0, np.inf, "[)")
    if (K - 1) * check_count("n_active", n_active, 0) > check_count("p", p):
        raise ValueError(f"{K} classes with n_active={n_active} need more than p={p} genes.")
    rng = generator(random_state)
    y = rng.permutation(np.repeat(np.arange(K), [check_count("n", size) for size in sizes]))
    means = np.zeros((K, p))
    for k in range(1, K):
        means[k, (k - 1) * n_active : k * n_active] = shift
    X = autoregressive(len(y), p, rho, rng) + means[y]
    if check_count("n_factors", n_factors, 0):
        X += rng.standard_normal((len(y), n_factors)) @ rng.normal(0, factor_sd, (n_factors, p))
    description = f"{K} Gaussian classes, {n_active} genes shifted by {shift}, rho = {rho}"
    return simulated(X, pd.Series(y, name="class"), means[1] if K == 2 else means[1:], description)


def noise(n: int | tuple[int, ...] = 104, p: int = 1918, random_state: Any = None) -> Dataset:
    """Independent standard normal genes, and class labels that have nothing to do with them.

    The default shape is that of the serum study in :ref:`chapter 2 <ch-classifiers>`.

    Examples
    --------
    >>> noise(random_state=0).X.shape
    (104, 1918)
    """
    return classes(n, p, n_active=0, shift=0.0, random_state=random_state)
