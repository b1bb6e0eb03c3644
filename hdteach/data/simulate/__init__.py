"""Simulated data whose truth is known. Each gives a `~hdteach.Dataset` with ``coef`` set.

``random_state`` is a whole number, None for fresh draws, or a NumPy Generator or RandomState.
"""

from hdteach.data.simulate.class_models import classes, noise
from hdteach.data.simulate.sparse_models import sparse
from hdteach.data.simulate.survival_models import blocks, screening, survival

__all__ = ["blocks", "classes", "noise", "screening", "sparse", "survival"]
