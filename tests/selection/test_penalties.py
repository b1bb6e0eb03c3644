"""The elastic net, penalty factors, counts and strata."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.linear_model import ElasticNet

import hdteach as hd
from hdteach.core.families import check_family
from hdteach.selection.penalties import make_penalty
from tests.reference import cases, inputs

GLMNET = cases("glmnet_options")


def glmnet_inputs(name):
    case, family = GLMNET[name], name.split("_")[0]
    X, table = inputs(case["data"])
    X = X.iloc[:, : case["p"]].copy()
    if family == "cox":
        y = hd.surv(table["time"], table["status"])
    else:
        y = table["time"] // 5 if family == "poisson" else table["y"]
    settings = {"family": family, "l1_ratio": case["alpha"]}
    if "factors" in name:
        settings["penalty_factor"] = np.r_[0, np.inf, np.resize([0.5, 1, 4], case["p"] - 2)]
    return X, y, table, settings


@pytest.mark.parametrize("name", [name for name in GLMNET if "strata" not in name])
def test_paths_match_glmnet(name):
    case, (X, y, _, settings) = GLMNET[name], glmnet_inputs(name)
    path = hd.penalized_path(X, y, lambdas=case["lambda"], **settings)
    assert_allclose(path.coef, case["beta"], rtol=0, atol=1e-6)
    assert_allclose(path.intercept, case["intercept"], rtol=0, atol=1e-6)
    model = hd.Penalized(lam=case["lambda"][2], **settings).fit(X, y)
    assert_allclose(model.coef_, case["beta"][2], rtol=0, atol=1e-6)
    first = hd.Penalized(cv=3, patience=1, **settings).fit(X, y).path_.lambdas[0]
    assert first == pytest.approx(case["lambda_max"], 1e-6)


def test_a_stratified_lasso_matches_glmnet():
    case, (X, y, table, _) = GLMNET["cox_strata"], glmnet_inputs("cox_strata")
    X = X.assign(centre=table["fold"] % 3)
    model = hd.Penalized(lam=case["lambda"], strata="centre", patience=None).fit(X, y)
    assert_allclose(model.path_.coef, case["beta"], rtol=0, atol=1e-6)
    one_patient = X.iloc[[0, 0]].assign(centre=[0, 1])
    assert np.ptp(model.predict_survival(one_patient, [10])) > 0.01


@given(z=st.floats(-6, 6), lam=st.floats(0.1, 2), alpha=st.floats(0.05, 0.95))
def test_the_elastic_nets_rule_minimises_its_penalised_square(z, lam, alpha):
    b, net = np.linspace(-6, 6, 24_001), make_penalty("lasso", l1_ratio=alpha)
    cost = lam * (alpha * abs(b) + (1 - alpha) * b**2 / 2)
    assert_allclose(net.value(abs(b), lam), cost)
    best = b[np.argmin((z - b) ** 2 / 2 + cost)]
    assert net.threshold(z, lam) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("name", ["lasso", "net", "scad", "mcp"])
def test_the_curvature_is_the_derivative_of_the_slope(name):
    penalty = make_penalty("lasso", l1_ratio=0.3) if name == "net" else make_penalty(name)
    t = np.linspace(0.05, 5.05, 11)
    rise = penalty.slope(t + 1e-6, 1.0) - penalty.slope(t, 1.0)
    assert_allclose(penalty.curvature(t, 1.0), rise / 1e-6, atol=1e-6)


def test_the_elastic_net_can_hold_more_genes_than_samples():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((20, 400))
    X = (X - X.mean(0)) / X.std(0)
    y = X[:, :5].sum(axis=1)
    y /= y.std()
    ours = hd.Penalized(lam=0.5, l1_ratio=0.02).fit(X, y)
    theirs = ElasticNet(0.5, l1_ratio=0.02, tol=1e-13, max_iter=100_000).fit(X, y)
    assert ours.support_.sum() > 100
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)


@pytest.mark.parametrize("family", ["logistic", "cox"])
def test_a_wide_elastic_net_meets_its_conditions(family):
    data = hd.simulate.survival(30, 500, random_state=0)
    X, y = data.X.to_numpy(), data.y if family == "cox" else data.y["event"]
    model = hd.Penalized(family, lam=0.3, l1_ratio=0.02, covariates=[3]).fit(X, y)
    residual = check_family(y).likelihood(model.intercept_ + X @ model.coef_).gradient
    b, g = model.coef_ * X.std(0), residual @ (X - X.mean(0)) / X.std(0) / 30
    wanted = 0.3 * (0.02 * np.sign(b) + 0.98 * b) * (np.arange(500) != 3)
    assert np.count_nonzero(b) > 100 and np.all(abs(g[b == 0]) <= 0.3 * 0.02 + 1e-9)
    assert_allclose(g[b != 0], wanted[b != 0], atol=1e-8)


def test_factors_are_matched_by_name_and_their_scale_does_not_matter():
    data = hd.simulate.survival(60, 8, random_state=0)
    factors = pd.Series(np.arange(1.0, 9), data.X.columns)
    fits = [
        hd.Penalized(lam=0.1, penalty_factor=given).fit(data.X, data.y).coef_
        for given in (factors.to_numpy(), 7 * factors[::-1], None)
    ]
    assert_allclose(fits[0], fits[1], atol=1e-9)
    assert not np.allclose(fits[0], fits[2], atol=0.01)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lam": -1}, "lam must be a positive"),
        ({"lam": "a"}, "lam must be a positive"),
        ({"l1_ratio": 0}, "l1_ratio must be a number in"),
        ({"l1_ratio": 0.5, "penalty": "mcp"}, 'l1_ratio=0.5 needs penalty="lasso"'),
        ({"penalty_factor": [1, 1]}, "one number for each of the 3 columns"),
        ({"penalty_factor": [1, -1, np.nan]}, "negative or missing for x1, x2"),
        ({"penalty_factor": [0, 0, 0]}, "zero for every column"),
        ({"penalty_factor": [0, 1, 1]}, r"penalty_factor of 0 \(x0\) predict the outcome"),
        ({"penalty_factor": pd.Series({"x0": 1, "x1": 1})}, "no entry for the columns x2"),
        ({"patience": 0}, "patience must be a whole number"),
    ],
)
def test_bad_settings_are_named(settings, message):
    X = hd.simulate.noise(30, 3, random_state=0).X
    with pytest.raises(ValueError, match=message):
        hd.Penalized(**settings).fit(X, X["x0"] > 0)
