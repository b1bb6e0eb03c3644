"""What must not change an estimator's answer, and what must not break it."""

import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit

import hdteach as hd
from tests.strategies import seeds
from tests.test_estimators import ALL, SURVIVAL, output

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # RuntimeWarning stays an error
few = settings(max_examples=3, phases=[Phase.generate])
SCALED = hd.LDA | hd.QDA | hd.CoxPH | hd.Penalized | hd.ISIS | hd.ScreenedLasso | hd.NonLocal
SCALED |= hd.Logistic | hd.TFilter | hd.Screen | hd.Consensus | hd.CRKnockoff


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr)


def draw(model, seed, n=60, p=5):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, p)) * rng.uniform(0.5, 2, p)).add_prefix("g")
    risk = X["g0"] - X["g1"]
    if model in SURVIVAL:
        time = np.floor(8 * rng.exponential(size=n) / np.exp(risk))
        return X, hd.surv(time, np.arange(n) % 5 > 0), rng
    risk += rng.logistic(size=n)
    return X, (risk > risk.median()).to_numpy(int), rng


def answer(model, X, y):
    """Predictions, or else components up to their sign, or else the genes kept."""
    model = clone(model).fit(X, y)
    if hasattr(model, "predict") or not hasattr(model, "get_support"):
        values = output(model, X).reshape(len(X), -1)
        return values if hasattr(model, "predict") else np.abs(values)
    return np.tile(np.isin(np.sort(X.columns), X.columns[model.get_support()]), (len(X), 1)) * 1.0


@each(ALL)
@few
@given(seeds)
def test_row_order(model, seed):
    X, y, rng = draw(model, seed)
    order = rng.permutation(len(X))
    moved, model = clone(model), clone(model)
    if "cv" in model.get_params() and not y.dtype.names:  # class folds are drawn by position
        fold = np.arange(len(X)) % 3
        model.cv, moved.cv = PredefinedSplit(fold), PredefinedSplit(fold[order])
    assert_allclose(answer(moved, X.iloc[order], y[order]), answer(model, X, y)[order], atol=1e-4)


@each([model for model in ALL if not isinstance(model, hd.CRKnockoff)])  # its draw is by column
@few
@given(seeds)
def test_column_order(model, seed):
    X, y, rng = draw(model, seed)
    if isinstance(model, hd.NonLocal):  # the default scale and search are drawn at random
        model = clone(model).set_params(prior=hd.PiMOM(tau=0.25), search="enumerate")
    assert_allclose(answer(model, X.iloc[:, rng.permutation(5)], y), answer(model, X, y), atol=1e-4)


@each(ALL)
@few
@given(seeds)
def test_origin_of_each_gene(model, seed):
    X, y, rng = draw(model, seed)
    assert_allclose(answer(model, X + rng.normal(0, 1e3, 5), y), answer(model, X, y), atol=1e-4)


@each([model for model in ALL if isinstance(model, SCALED) and getattr(model, "ridge", 0) == 0])
@few
@given(seeds)
def test_units_of_each_gene(model, seed):
    X, y, rng = draw(model, seed)
    assert_allclose(
        answer(model, X * 10 ** rng.uniform(-4, 4, 5), y), answer(model, X, y), atol=1e-4
    )


DEGENERATE = {
    "rank one": lambda X: X.apply(lambda gene: X["g0"] * gene.iloc[0]),
    "a sum of genes": lambda X: X.assign(g4=X["g0"] + X["g1"]),
    "all constant": lambda X: X * 0 + 0.1,
    "one gene": lambda X: X[["g0"]],
    "binary": lambda X: (X > 1) * 1.0,
    "two profiles": lambda X: X.iloc[np.arange(len(X)) % 2].reset_index(drop=True),
    "an outlier": lambda X: X.assign(g0=X["g0"].mask(X.index == 1, 1e9)),
    "wide": lambda X: X.join([np.sin(X).add_suffix("s"), (X**2).add_suffix("q")])[:12],
    "three samples": lambda X: X[:3],
}


@each(ALL)
@pytest.mark.parametrize("kind", DEGENERATE)
def test_a_finite_answer_or_an_error_of_our_own(model, kind):
    X, y, _ = draw(model, 0)
    X = DEGENERATE[kind](X)
    try:
        result = output(clone(model).fit(X, y[: len(X)]), X)
    except ValueError as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        assert Path(last.filename).is_relative_to(Path(hd.__file__).parent), error
        assert last.line.startswith("raise"), error
    else:
        assert np.isfinite(result).all()
