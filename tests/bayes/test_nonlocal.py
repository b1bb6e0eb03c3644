from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

import hdteach as hd


def quick(family=None, **settings):
    return hd.NonLocal(family, **{"n_runs": 1, "progress": False} | settings)


def assert_same_search(a, b):
    assert a.trace_ == b.trace_
    assert a.prior_.tau == pytest.approx(b.prior_.tau)
    assert_allclose(a.inclusion_, b.inclusion_, atol=1e-6)


def test_repeated_patients_do_not_make_genes_of_noise():
    patient, empty = np.tile(np.arange(50), 2), []
    for family, seed in product(["gaussian", "logistic", "cox"], range(4)):
        data = hd.simulate.sparse(50, 200, effects=(), family=family, random_state=seed)
        X = data.X.to_numpy()[patient] + np.random.default_rng(99).normal(0, 0.1, (100, 200))
        y = np.asarray(data.y)[patient]
        empty.append(not quick().fit(X, y, groups=patient).get_support().any())
    assert np.mean(empty) >= 0.75  # as for independent samples of noise
    assert quick().fit(X, y).get_support().any()


def test_copies_of_a_patients_sample_add_no_evidence():
    data = hd.simulate.sparse(50, 4, effects=[1], random_state=0)
    X, y, patient = data.X.to_numpy(), data.y.to_numpy(), np.tile(np.arange(50), 3)
    model = quick(prior=hd.PiMOM(0.3), search="enumerate")
    wanted = model.fit(X, y).inclusion_
    assert_allclose(model.fit(X[patient], y[patient], patient).inclusion_, wanted, atol=1e-6)


def test_coupling_takes_groups():
    data = hd.simulate.sparse(60, 15, effects=[1], random_state=0)
    X, y, patient = data.X.to_numpy(), data.y.to_numpy(), np.tile(np.arange(60), 20)
    model = quick(prior=hd.PiMOM(0.5))
    assert model.coupling(X[patient], y[patient], 5, groups=patient).max() <= 10
    with pytest.raises(ValueError, match="groups"):
        model.coupling(X, y, groups=np.zeros(60))


@pytest.mark.parametrize("family", ["gaussian", "logistic", "poisson", "cox"])
def test_row_order_is_immaterial_with_discrete_genes_ties_and_groups(family):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(90, 4)).astype(float)  # so that many samples are identical
    count = rng.poisson(np.exp(X[:, 0]))
    survival = hd.surv(count, rng.random(90) < 0.7)
    y = {"gaussian": count / 2, "logistic": count > 1, "poisson": count, "cox": survival}[family]
    order, patient = rng.permutation(90), rng.integers(70, size=90)
    assert_same_search(quick(family).fit(X, y), quick(family).fit(X[order], y[order]))
    X[:, 3] = rng.normal(size=90)
    moved = quick(family).fit(X[order], y[order], groups=-patient[order])
    assert_same_search(quick(family).fit(X, y, groups=patient), moved)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1e8, 0), (1, 1e8)])
def test_the_units_and_origin_of_y_are_immaterial(unit, origin):
    data = hd.simulate.sparse(80, 30, effects=[1, 1], family="gaussian", random_state=0)
    plain, moved = (
        quick(covariates=["x9"]).fit(data.X, y) for y in (data.y, origin + unit * data.y)
    )
    assert_same_search(plain, moved)
    assert_allclose((moved.predict(data.X) - origin) / unit, plain.predict(data.X), atol=1e-5)


def test_effects_follow_the_order_of_a_categorical_and_polars_columns_go_by_name():
    data = hd.simulate.sparse(100, 10, effects=[2], random_state=0)
    plain = quick().fit(data.X, data.y)
    labels = pd.Categorical(np.where(data.y, "case", "control"), ["control", "case"])
    table = pl.DataFrame(data.X.to_dict("list"))
    named = quick().fit(table, labels)
    assert_allclose(named.average_coef_, plain.average_coef_)
    assert named.summary().columns.name == "case minus control"
    assert named.classes_.tolist() == ["case", "control"]
    reordered = table.select(table.columns[::-1])
    assert_allclose(named.predict_proba(reordered)[:, 0], plain.predict_proba(data.X)[:, 1])


@pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState, np.int64])
def test_every_kind_of_random_state_is_repeatable(make):
    data = hd.simulate.sparse(60, 6, random_state=0)
    a, b, other = (quick(random_state=make(s)).fit(data.X, data.y) for s in (1, 1, 2))
    assert a.trace_ == b.trace_ != other.trace_


@pytest.mark.parametrize("mean", [2, 1e5])
def test_counts_of_any_size(mean):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 50))
    y = rng.poisson(mean * np.exp(0.5 * X[:, 0] - 0.4 * X[:, 1]))
    model = quick("poisson").fit(X, y)
    assert model.get_support(indices=True).tolist() == [0, 1]
    assert_allclose(model.coef_[:2], [0.5, -0.4], atol=0.1)
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.01)


def test_counts_are_averaged_on_their_own_scale():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(60, 1))
    y = rng.poisson(np.exp(0.3 * x[:, 0]))
    model = quick("poisson", prior=hd.PiMOM(0.1), search="enumerate").fit(x, y)
    forced = quick("poisson", prior=hd.PiMOM(0.1), model_prior=(1e12, 1e-12)).fit(x, y)
    q = model.inclusion_[0]
    assert 0.05 < q < 0.95
    assert_allclose(model.predict(x), q * forced.predict(x) + (1 - q) * y.mean(), rtol=1e-5)


def test_strata_have_their_own_baselines_in_every_model():
    rng = np.random.default_rng(0)
    site = np.repeat([0, 1], 150)
    X = pd.DataFrame(rng.normal(size=(300, 3)), columns=["cause", "batch", "noise"])
    X = X.assign(batch=X["batch"] + 3 * site, marker=site)
    y = hd.surv(rng.exponential(np.exp(-X["cause"] - 2 * site)), np.ones(300, bool))
    assert quick().fit(X, y).summary()["inclusion"][["batch", "marker"]].sum() > 0.99

    X["site"] = np.array(["north", "south"])[site]
    model = quick(strata="site").fit(X, y)
    assert model.get_feature_names_out().tolist() == ["cause"]
    assert model.summary()["inclusion"]["marker"] == 0
    truth = np.exp(-0.2 * np.exp(X["cause"] + 2 * site))
    for average in True, False:
        curves = model.set_params(average=average).predict_survival(X, [0.2])
        assert np.abs(curves[:, 0] - truth).mean() < 0.04


def test_the_default_limit_on_size_grows():
    data = hd.simulate.sparse(40, 14, effects=np.full(12, 5.0), family="gaussian", random_state=0)
    model = quick(search="enumerate").fit(data.X, data.y)  # 40 / log 40 is 10
    assert model.get_support(indices=True).tolist() == list(range(12))


def test_default_probabilities_on_noise_are_near_a_coins():
    losses = []
    for seed in range(4):
        data = hd.simulate.sparse(1060, 500, effects=(), random_state=seed)
        model = hd.NonLocal(progress=False).fit(data.X[:60], data.y[:60])
        losses.append(log_loss(data.y[60:], model.predict_proba(data.X[60:])))
    assert np.mean(losses) < 0.75
