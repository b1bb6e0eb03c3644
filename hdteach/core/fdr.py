"""The false discovery rate across many tests (chapter 1)."""

from typing import Any

import numpy as np

from hdteach.core.checks import Array


def benjamini_hochberg(p: Any) -> Array:
    r"""Benjamini-Hochberg adjusted p-values (:ref:`chapter 1 <ch-high-dimensions>`).

    The :math:`i`-th smallest of :math:`m` p-values becomes :math:`\min_{k \ge i} m P_{(k)} / k`.
    Rejecting where this is at most :math:`q` keeps the false discovery rate at or below
    :math:`q`, for independent or positively dependent tests. The result is in the order of p.

    Examples
    --------
    >>> benjamini_hochberg([0.01, 0.04, 0.03, 0.5]).round(3)
    array([0.04 , 0.053, 0.053, 0.5  ])
    """
    p = np.asarray(p, dtype=float)
    if p.ndim != 1 or not np.all((p >= 0) & (p <= 1)):
        raise ValueError("p must be a list of p-values between 0 and 1, with none missing.")
    m = len(p)
    order = np.argsort(p)[::-1]  # largest first
    k = np.arange(m, 0, -1)  # so their ranks are m, ..., 1
    adjusted = np.empty(m)
    adjusted[order] = np.minimum.accumulate(m * p[order] / k)
    return adjusted
