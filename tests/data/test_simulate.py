"""What all the simulators have in common."""

import numpy as np
import pytest

import hdteach as hd


@pytest.mark.parametrize("name", hd.simulate.__all__)
def test_random_state_is_a_seed_none_or_either_generator(name):
    def draw(random_state):
        return getattr(hd.simulate, name)(n=10, p=200, random_state=random_state).X

    assert draw(3).equals(draw(np.random.default_rng(3)))
    assert draw(np.random.RandomState(3)).equals(draw(np.random.RandomState(3)))
    assert not draw(None).equals(draw(None))
    with pytest.raises(ValueError, match="random_state must"):
        draw("3")


@pytest.mark.parametrize(
    ("name", "argument", "value"),
    [
        ("classes", "n", (10,)),
        ("classes", "shift", np.nan),
        ("classes", "factor_sd", -1),
        ("blocks", "signal", "high"),
        ("screening", "p", 3),
    ],
)
def test_an_error_names_the_argument(name, argument, value):
    with pytest.raises(ValueError, match=f"^{argument} must"):
        getattr(hd.simulate, name)(**{argument: value})
