"""What must not change an estimator's answer, and what must not break it."""

import traceback
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach.core.estimator import Estimator
from tests.strategies import seeds
from tests.test_estimators import ALL, LABELLED, SURVIVAL, output

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # RuntimeWarning stays an error
few = settings(max_examples=3, phases=[Phase.generate])
SCALED = hd.LDA | hd.QDA | hd.CoxPH | hd.Penalized | hd.ISIS | hd.ScreenedLasso | hd.NonLocal
SCALED |= hd.Logistic | hd.TFilter | hd.Screen | hd.Consensus | hd.CRKnockoff
MEASURED = [
    hd.Penalized(cv=3),
    hd.Penalized(penalty="scad", cv=3),
    hd.Penalized(l1_ratio=0.5, cv=3),
    hd.Penalized(tune="ebic"),
    hd.ISIS(),
    hd.ScreenedLasso(cv=3),
    hd.Screen(),
    hd.NonLocal(n_runs=1),
    hd.CRKnockoff(fdr=0.5),
    hd.Consensus(hd.Screen(), cv=3),
    hd.PLS(None, cv=3),
    hd.SparsePLS(cv=3),
]


def is_enumerated(model):
    return getattr(model, "search", None) == "enumerate"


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


def answer(model, X, y, **groups):
    """Predictions, or else components up to their sign, or else the genes kept."""
    model = clone(model).fit(X, y, **groups)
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
    assert_allclose(answer(model, X.iloc[order], y[order]), answer(model, X, y)[order], atol=1e-4)


@each([model for model in ALL if "random_state" in model.get_params() and not is_enumerated(model)])
def test_row_order_among_many_discrete_genes(model):
    """Here the folds decide the answer, and samples tie in every simple summary."""
    X, y, rng = draw(model, 1, p=40)
    X, order = np.sign(X), rng.permutation(len(X))
    assert_allclose(answer(model, X.iloc[order], y[order]), answer(model, X, y)[order], atol=1e-4)


@each(MEASURED)
@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1e7, 0), (1, 1e8), (-3, 5)])
def test_units_and_origin_of_a_measurement(model, unit, origin):
    X, _, rng = draw(model, 2, n=100, p=30)
    y = (X["g0"] - X["g1"] + rng.normal(size=100)).to_numpy()
    plain, moved = clone(model).fit(X, y), clone(model).fit(X, unit * y + origin)
    if hasattr(model, "get_support"):
        assert plain.get_support()[:2].any()
        assert np.array_equal(moved.get_support(), plain.get_support())
    if hasattr(model, "predict"):
        assert_allclose((moved.predict(X) - origin) / unit, plain.predict(X), atol=1e-4)


@each(SURVIVAL)
@pytest.mark.parametrize("unit", [1e-9, 365.25])
def test_units_of_time(model, unit):
    X, y, _ = draw(model, 0)
    assert_allclose(answer(model, X, hd.surv(unit * y["time"], y["event"])), answer(model, X, y))


@each(ALL)
def test_a_polars_frame_is_matched_by_name(model):
    X, y, _ = draw(model, 0)
    theirs, expected = pl.DataFrame(X.to_dict("list")), output(clone(model).fit(X, y), X)
    model = clone(model).fit(theirs, y)
    assert list(model.summary().index) == list(X.columns)
    assert_allclose(output(model, theirs.select(X.columns[::-1])), expected, atol=1e-9)
    assert_allclose(output(model, X.iloc[:, ::-1]), expected, atol=1e-9)
    with pytest.raises(ValueError, match=r"lacks genes.*g1"):
        output(model, theirs.drop("g1"))


def test_polars_names_pass_through_a_pipeline_and_the_functions():
    X, y, _ = draw(None, 0)
    theirs = pl.DataFrame(X.to_dict("list"))
    labels = pl.Series(np.array(["control", "case"])[y], dtype=pl.Enum(["control", "case"]))
    model = make_pipeline(hd.TFilter(2), hd.Logistic()).fit(theirs, labels)
    assert model[-1].summary()["coef"].gt(0).to_dict() == {"g0": True, "g1": False}
    assert hd.welch_t(theirs, labels)["t"].idxmax() == "g0"
    assert hd.screening_scores(theirs, y).equals(hd.screening_scores(X, y))
    assert list(hd.penalized_path(theirs, y).summary().index) == list(X.columns)


@each(LABELLED)
def test_effects_follow_a_categorical_and_scores_follow_classes(model):
    X, y, _ = draw(model, 0)
    labels = pd.Series(pd.Categorical.from_codes(y, ["control", "case"]))
    coded, named = clone(model).fit(X, y), clone(model).fit(X, labels)
    table = named.summary()
    if {"coef", "t"} & set(table.columns):
        assert table.columns.name == "case minus control"
        pd.testing.assert_frame_equal(table, coded.summary(), check_names=False, atol=1e-6)
    if hasattr(model, "predict"):
        assert named.predict(X).tolist() == labels.cat.categories[coded.predict(X)].tolist()
    if hasattr(model, "decision_function"):
        area = get_scorer("roc_auc")
        assert (
            area(named, X, labels) == pytest.approx(area(coded, X, y)) and area(coded, X, y) > 0.6
        )
    if hasattr(model, "predict_proba"):
        case = list(named.classes_).index("case")
        assert_allclose(named.predict_proba(X)[:, case], coded.predict_proba(X)[:, 1], atol=1e-6)


@each([model for model in ALL if "random_state" in model.get_params()])
def test_random_state_takes_the_same_things(model):
    X, y, _ = draw(model, 0)
    for make in [np.random.default_rng, np.random.RandomState, np.int64, lambda seed: 2**40 + seed]:
        first, again = (clone(model).set_params(random_state=make(3)) for _ in range(2))
        assert_allclose(answer(first, X, y), answer(again, X, y))
    assert np.isfinite(answer(clone(model).set_params(random_state=None), X, y)).all()


@each(ALL)
def test_an_interrupted_refit_leaves_the_earlier_fit(model, monkeypatch):
    X, y, _ = draw(model, 0)
    model = clone(model).fit(X, y)
    before, learn = output(model, X), Estimator._learn_genes

    def interrupted(self, *data):
        learn(self, *data)
        raise KeyboardInterrupt

    monkeypatch.setattr(Estimator, "_learn_genes", interrupted)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X.iloc[:, :3], y)
    assert_allclose(output(model, X), before)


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
