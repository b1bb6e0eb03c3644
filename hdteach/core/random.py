"""What ``random_state`` means, for every method."""

from numbers import Integral
from typing import Any

import numpy as np


def generator(random_state: Any) -> np.random.Generator:
    """The generator for a seed, for None (fresh draws), or for either kind of NumPy generator."""
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**32, size=4, dtype=np.uint32))
    is_seed = isinstance(random_state, Integral) and int(random_state) >= 0
    if is_seed or isinstance(random_state, np.random.Generator | None):
        return np.random.default_rng(random_state)
    raise ValueError(
        "random_state must be a whole number that is not negative, None, or a NumPy Generator or "
        f"RandomState; got {random_state!r}."
    )


def own_stream(random_state: Any) -> np.random.Generator:
    """A generator whose draws cannot repeat those of data simulated with the same seed."""
    return np.random.default_rng(generator(random_state).integers(2**63))


def small_seed(random_state: Any) -> int:
    """A seed that scikit-learn accepts: the one given if it will do, or else one drawn from it."""
    if isinstance(random_state, Integral) and 0 <= int(random_state) < 2**32:
        return int(random_state)
    return int(generator(random_state).integers(2**32))
