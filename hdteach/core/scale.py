"""Refusing new data that are not on the scale of the training data."""

from typing import NamedTuple, Self

import numpy as np

from hdteach.core.checks import Array

WATCHED = 200  # genes, evenly spaced, that stand for all of them
FEWEST_GENES = 20  # with fewer columns, a prediction far from the data is ordinary extrapolation
FEWEST_SAMPLES = 10  # a range of fewer values says little
COHORT = 5  # fewer new samples than this could all be outliers, so they must be far out of range


class TrainingRange(NamedTuple):
    """The least and the greatest training value of some of the genes.

    A new sample like the n training samples falls outside a gene's range with probability
    2 / (n + 1). A sample that is outside it for most genes was measured on another scale.
    """

    genes: Array
    low: Array
    high: Array

    @classmethod
    def of(cls, X: Array) -> Self:
        """The ranges of the genes that vary. X may have gaps, which are passed over."""
        genes = np.arange(0, X.shape[1], max(X.shape[1] // WATCHED, 1))
        watched = X[:, genes]
        low, high = np.fmin.reduce(watched), np.fmax.reduce(watched)
        usable = (low < high) & (len(X) >= FEWEST_SAMPLES)
        return cls(genes[usable], low[usable], high[usable])

    def check(self, X: Array) -> None:
        """Raise an error if most samples of X are out of range in most genes."""
        if len(self.genes) < FEWEST_GENES:
            return
        new = X[:, self.genes]
        outside = (new < self.low) | (new > self.high)
        strange = outside.mean(axis=1) > 0.5
        if len(X) < COHORT:
            width = self.high - self.low
            far_outside = (new < self.low - width) | (new > self.high + width)
            strange &= far_outside.mean(axis=1) > 0.25
        if strange.mean() > 0.5:
            raise ValueError(
                f"X is not on the scale of the training data: {outside.mean():.0%} of its values "
                f"lie outside their gene's training range. Its median is {np.nanmedian(new):.3g}, "
                f"and a typical gene ran from {np.median(self.low):.3g} to "
                f"{np.median(self.high):.3g}. Apply the same logarithm and normalisation. For "
                "another platform, standardise each gene within each cohort, and fit again."
            )
