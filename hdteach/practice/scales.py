"""The scale of the expression values: recognising it, taking logarithms, matching two cohorts."""

from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import check_choice, check_range, listing
from hdteach.core.scale import FEWEST_SAMPLES
from hdteach.practice.inputs import as_table, numbers_of

NOISE_QUANTILE = 0.05
FLOOR_RANGE = (1.0, 100.0)  # 100 is the usual floor for Affymetrix's average differences


def guess_scale(X: Any) -> str:
    """Whether the values look like "counts", unlogged "intensities" or "log" values.

    Estimated counts, TPM and FPKM are taken for counts if they hold many zeros or other whole
    numbers. A doubtful table is an error. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> guess_scale(pd.DataFrame([[0, 12, 950.4]])), guess_scale(pd.DataFrame([[7.1, -0.3]]))
    ('counts', 'log')
    """
    X = as_table(X)
    values = X.to_numpy(dtype=float)
    values = values[np.isfinite(values)]
    whole = np.mean(values == values.round())
    estimated = whole > 0.2 and np.mean(values > 30) > 0.005
    if values.min() >= 0 and values.max() > 30 and (whole == 1 or estimated):
        return "counts"
    if np.median(values) > 30:  # no logarithm is so large
        return "intensities"
    if np.abs(values).max() > 50:
        odd = listing(X.columns[(np.isfinite(X) & (X.abs() > 50)).any()])
        raise ValueError(
            f"The scale is unclear: the median value is {np.median(values):.3g}, but they run from "
            f"{values.min():.3g} to {values.max():.3g} (see {odd}). If that is not a gene, remove "
            "it; if a number such as -999 marks a gap, empty those cells. Otherwise name the "
            'scale: "counts", "intensities" or "log".'
        )
    return "log"


def to_log(X: Any, scale: str, floor: float | None = None) -> pd.DataFrame:
    """Values on a log2 scale, with infinite ones made missing. No sample affects another.

    A `scale` of "counts" gives log2(1 + counts per million), and "log" changes nothing.
    "intensities" gives log2(max(x, `floor`)), because subtracting the background leaves values
    near zero and below it that measure only noise. By default a sample's floor is the size of its
    noise, taken as minus its 5th percentile, and kept between 1 and 100. So a sample with hardly
    any negative values has the floor 1. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> to_log(pd.DataFrame([[0, 7, 999_993]]), "counts").round(1).to_numpy()
    array([[ 0. ,  3. , 19.9]])
    >>> to_log(pd.DataFrame([[-512, 0, 512]]), "intensities").round(1).to_numpy()
    array([[6.6, 6.6, 9. ]])
    """
    check_choice("scale", scale, ["counts", "intensities", "log"])
    X = as_table(X).where(np.isfinite)
    if scale == "counts":
        depth = X.sum(axis=1)
        if (bad := (depth == 0) | (X < 0).any(axis=1)).any():
            raise ValueError(f"Samples {listing(X.index[bad])} have no reads, or negative counts.")
        return np.log2(1 + 1e6 * X.div(depth, axis=0))
    if scale == "intensities":
        if floor is not None:
            return np.log2(np.maximum(X, check_range("floor", floor, 0, np.inf, "()")))
        noise = -X.quantile(NOISE_QUANTILE, axis=1).to_numpy()
        return np.log2(np.maximum(X, np.clip(noise, *FLOOR_RANGE)[:, None]))
    return X


def match_scale(X: Any, reference: Any) -> pd.DataFrame:
    """A new cohort X, with each gene moved to its mean and standard deviation in `reference`.

    This carries a fitted model to another platform. It assumes that the two cohorts hold the same
    mix of patients, because it removes any real difference between them too. Both tables hold log
    expression values only, and the result has the shared genes that vary in X. See
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> old = pd.DataFrame({"TP53": np.arange(10.0)})
    >>> bool(np.allclose(match_scale(3 * old - 7, old), old))
    True
    """
    X, reference = as_table(X), as_table(reference)
    if min(len(X), len(reference)) < FEWEST_SAMPLES:
        raise ValueError(
            f"X and reference each need {FEWEST_SAMPLES} samples to give a gene's mean and "
            f"standard deviation; they have {len(X)} and {len(reference)}."
        )
    shared = X.columns.intersection(reference.columns, sort=False)
    if shared.empty:
        raise ValueError("X and reference have no gene names in common.")
    new = pd.DataFrame(numbers_of(X[shared]), X.index, X[shared].columns)
    old = pd.DataFrame(numbers_of(reference[shared]), columns=reference[shared].columns)
    z = (new - new.mean()) / new.std()
    matched = old.mean() + old.std() * z
    return matched.loc[:, (new.max() > new.min()) & old.std().notna()]
