"""Refusing new data that are not on the scale of the training data."""

import math
from typing import NamedTuple, Self

import numpy as np

from hdteach.core.checks import Array

WATCHED = 200  # the most genes, evenly spaced, that stand for all of them
FEWEST_GENES = 20  # with fewer columns, a prediction far from the data is ordinary extrapolation
FEWEST_SAMPLES = 10  # a range of fewer values says little
COHORT = 5  # fewer new samples than this could all be outliers
MAX_STRETCH = 1.15  # two lymphoma cohorts of one platform differ in spread by a factor of 1.07

REMEDY = (
    "Apply the same logarithm and normalisation as in training. For another platform with the same "
    "mix of patients, use practice.match_scale(new_genes, training_genes)."
)


class TrainingRange(NamedTuple):
    """The least and the greatest training value of some genes, and each training sample's spread.

    A new sample like the n training samples falls outside a gene's range with probability
    2 / (n + 1). A sample that is outside it for most genes was measured on another scale.
    """

    genes: Array
    low: Array
    high: Array
    spreads: Array

    @classmethod
    def of(cls, X: Array) -> Self:
        """The summary of the watched genes that vary."""
        genes = np.arange(0, X.shape[1], math.ceil(X.shape[1] / WATCHED))
        watched = X[:, genes]
        low, high = watched.min(axis=0), watched.max(axis=0)
        usable = (low < high) & (len(X) >= FEWEST_SAMPLES)
        spreads = watched[:, usable].std(axis=1) if usable.sum() >= WATCHED / 2 else np.zeros(0)
        return cls(genes[usable], low[usable], high[usable], spreads)

    def check(self, X: Array) -> None:
        """Raise an error if the samples of X have moved, or have been stretched."""
        if len(self.genes) < FEWEST_GENES:
            return
        new = X[:, self.genes]
        self._check_level(new)
        if len(new) >= COHORT and self.spreads.size and self.spreads.all():
            self._check_spread(new)

    def _check_level(self, new: Array) -> None:
        outside = (new < self.low) | (new > self.high)
        if np.count_nonzero(outside) < outside.size / 4:  # too few for half of half the samples
            return
        strange = outside.mean(axis=1) > 0.5
        if len(new) < COHORT:
            width = self.high - self.low
            far_outside = (new < self.low - width) | (new > self.high + width)
            strange &= far_outside.mean(axis=1) > 0.25
        if strange.mean() > 0.5:
            raise ValueError(
                f"X is not on the scale of the training data: {outside.mean():.0%} of its values "
                f"lie outside their gene's training range. Its median is {np.median(new):.3g}, "
                f"and a typical gene ran from {np.median(self.low):.3g} to "
                f"{np.median(self.high):.3g}. {REMEDY}"
            )

    def _check_spread(self, new: Array) -> None:
        """Another base of logarithm can keep the values in range, but it stretches every sample."""
        spread = np.median(new.std(axis=1))
        if spread == 0 or self.spreads.min() <= spread <= self.spreads.max():
            return
        stretch = spread / np.median(self.spreads)
        luck = np.sqrt(2 / len(self.spreads))  # genes kept for their variance will show less anew
        if abs(np.log(stretch)) > np.log(MAX_STRETCH) + luck:
            raise ValueError(
                "X is not on the scale of the training data: the values of a typical sample are "
                f"{stretch:.2f} times as widely spread. {REMEDY}"
            )
