"""Whether the genes of a new cohort were measured as those of the training cohort were."""

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.core.scale import FEWEST_GENES, FEWEST_SAMPLES, MAX_STRETCH, REMEDY
from hdteach.practice.gaps import MAX_MISSING, filled, gap_rate, unmeasured

# CHOP and R-CHOP, on one platform, differ by 0.3 of a standard deviation in a typical gene.
MAX_SHIFT = 0.4
MAX_PANEL_SHIFT = 3.0  # a few genes can all move together for a biological reason


class Cohort:
    """A summary of the training values of the kept genes, which were chosen from `p`.

    A new cohort may hold any mix of the training `classes`, so each class is summarised apart, and
    whatever lies between them is allowed.
    """

    def __init__(self, values: Array, genes: pd.Index, classes: Array, p: int) -> None:
        self.genes = genes
        self.n = len(values)
        self.gap_rate = gap_rate(np.isnan(values))
        complete = filled(values)[0]
        self.sd = complete.std(axis=0, ddof=1)
        log_spread = _log_spread(values)
        members = [classes == k for k in np.unique(classes)]
        self.means = np.array([complete[rows].mean(axis=0) for rows in members])
        self.log_spreads = np.array([np.median(log_spread[rows]) for rows in members])
        self.log_spread_sd = log_spread.std()
        # Genes that were kept for their variance owe some of it to luck, and will show less anew.
        share_within_genes = np.mean(self.sd**2) / (np.mean(self.sd**2) + self.means.var())
        self.luck = share_within_genes * np.sqrt(np.log(p / len(genes)) / self.n)

    def check(self, values: Array, samples: pd.Index) -> None:
        """Refuse new values that lack genes, or that are on another scale."""
        self._check_gaps(np.isnan(values), samples)
        if self.n < FEWEST_SAMPLES or np.isnan(values).all():
            return
        chance = np.sqrt(1 / self.n + 1 / len(values))  # the standard error of a shift, in s.d.
        is_panel = len(self.genes) < FEWEST_GENES
        shift = self.shift(values)
        if shift > (MAX_PANEL_SHIFT if is_panel else MAX_SHIFT) + chance:
            raise ValueError(
                "X is not on the scale of the training data: the mean of the typical gene has "
                f"moved by {shift:.2f} standard deviations. {REMEDY}"
            )
        if is_panel:
            return
        stretch = self.log_stretch(values)
        if abs(stretch) > np.log(MAX_STRETCH) + self.luck + 3 * self.log_spread_sd * chance:
            raise ValueError(
                "X is not on the scale of the training data: the values of a typical sample are "
                f"{np.exp(stretch):.2f} times as widely spread. {REMEDY}"
            )

    def shift(self, values: Array) -> float:
        """The median over genes of the distance from the training means, in standard deviations."""
        seen = ~np.isnan(values).all(axis=0)
        distance = np.abs(_beyond(filled(values)[1], self.means)) / self.sd
        return float(np.median(distance[seen]))

    def log_stretch(self, values: Array) -> float:
        """The log of the factor by which the typical sample's values have spread out."""
        return float(_beyond(np.median(_log_spread(values)), self.log_spreads))

    def _check_gaps(self, missing: Array, samples: pd.Index) -> None:
        empty = unmeasured(missing, self.gap_rate)
        has_many_genes = len(self.genes) >= FEWEST_GENES
        if has_many_genes and missing.mean() > self.gap_rate.mean() + MAX_MISSING:
            empty = missing.mean(axis=0) > MAX_MISSING
        if empty.any():
            raise ValueError(
                f"X has no values, or too few, for {empty.sum()} of the model's {len(empty)} "
                f"genes: {listing(self.genes[empty])}. Fit the model again on the genes that both "
                "cohorts measured."
            )
        bare = missing.mean(axis=1) > 0.5
        if has_many_genes and bare.any():
            raise ValueError(
                f"Samples {listing(samples[bare])} lack most of the model's genes. Leave them out."
            )


def _log_spread(values: Array) -> Array:
    """The log of each sample's standard deviation across the genes that it has."""
    count = np.maximum(np.sum(~np.isnan(values), axis=1), 1)
    deviations = values - (np.nansum(values, axis=1) / count)[:, None]
    variance = np.nansum(deviations**2, axis=1) / count
    return np.log(np.maximum(variance, np.finfo(float).tiny)) / 2


def _beyond(value: Array, by_class: Array) -> Array:
    """How far a value lies above the largest of the classes' values, or below the smallest."""
    return value - np.clip(value, by_class.min(axis=0), by_class.max(axis=0))
