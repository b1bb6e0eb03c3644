from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import expit
from sklearn.model_selection import PredefinedSplit

import hdteach as hd
from hdteach.core.cox import Cox
from hdteach.core.families.cox import CoxFamily
from hdteach.selection.penalties import make_penalty
from tests.reference import cases, inputs
from tests.strategies import censored

PENALTIES = ["lasso", "scad", "mcp"]


def problem(name, case):
    X, table = inputs(case["data"])
    if not name.startswith("cox"):
        return X, table["y"], {"family": "gaussian" if "gaussian" in name else "logistic"}
    y = hd.surv(table["time_untied" if "untied" in name else "time"], table["status"])
    return X, y, {"family": "cox", "ties": "efron" if "efron" in name else "breslow"}


@pytest.mark.parametrize("name", cases("glmnet"))
def test_the_lasso_matches_glmnet(name):
    case = cases("glmnet")[name]
    X, y, settings = problem(name, case)
    settings["standardize"] = "unstandardized" not in name
    path = hd.penalized_path(X, y, lambdas=case["lambda"], **settings)
    assert_allclose(path.coef, case["beta"], rtol=0, atol=1e-6)
    assert_allclose(path.intercept, case["intercept"] or 0, rtol=0, atol=1e-6)
    assert hd.penalized_path(X, y, **settings).lambdas[0] == pytest.approx(case["lambda_max"], 1e-6)
    assert_allclose(path.deviance, case["deviance"], rtol=1e-6)


def scored_by_breslow(outcome, train, test, held_out=CoxFamily.held_out):
    """glmnet fits with Efron's ties, but scores its folds with Breslow's. We use one rule."""
    return held_out(replace(outcome, ties="breslow"), train, test)


@pytest.mark.parametrize("name", [name for name in cases("glmnet") if "unstand" not in name])
def test_cross_validation_matches_glmnet(name, monkeypatch):
    case = cases("glmnet")[name]
    X, y, settings = problem(name, case)
    if "efron" in name:
        monkeypatch.setattr(CoxFamily, "held_out", scored_by_breslow)
    settings |= {"lam": case["lambda"], "cv": PredefinedSplit(inputs(case["data"])[1]["fold"])}
    assert hd.Penalized(**settings).fit(X, y).lambda_ == case["cv"]["lambda_min"]
    assert hd.Penalized(tune="cv1se", **settings).fit(X, y).lambda_ == case["cv"]["lambda_1se"]
    monkeypatch.setattr("hdteach.selection.tuning.IN_FOLDS", 1e-9)  # R's were solved exactly too
    table = hd.Penalized(patience=None, **settings).fit(X, y).tuning_
    assert_allclose(table[["criterion", "se"]].T, [case["cv"]["cvm"], case["cv"]["cvsd"]], 1e-6)


@pytest.mark.filterwarnings("ignore:The path stopped early")
@pytest.mark.parametrize("name", cases("ncvreg"))
def test_paths_match_ncvreg_where_locally_convex(name):
    case = cases("ncvreg")[name]
    X, y, settings = problem(name, case)
    penalty, convex = name.split("_")[-1].lower(), case["n_locally_convex"]
    path = hd.penalized_path(X, y, penalty=penalty, lambdas=case["lambda"], **settings)
    assert_allclose(path.coef[:convex], case["beta"][:convex], rtol=0, atol=1e-6)


def slope(penalty, t, lam):
    if penalty == "scad":
        return np.where(t <= lam, lam, np.maximum(3.7 * lam - t, 0) / 2.7)
    return np.maximum(lam - t / 3, 0) if penalty == "mcp" else lam + 0 * t


@pytest.mark.filterwarnings("ignore:The path stopped early")
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
@given(data=censored(n=(20, 50), p=(2, 70)), copies=st.booleans())
def test_every_point_meets_its_optimality_conditions(family, penalty, data, copies):
    X, y = data
    X = np.c_[X, X[:, 0], -2 * X[:, 1]] if copies else X
    y = {"gaussian": y["time"], "logistic": y["time"].argsort().argsort() < 9, "cox": y}[family]
    lambdas = (y.std() if family == "gaussian" else 0.4) * 0.75 ** np.arange(14)
    path = hd.penalized_path(X, y, family, penalty, lambdas)
    if "converge" in path.stopped:  # the rescaled conditions can cycle as the fit nears saturation
        null = hd.penalized_path(X, y, family, lambdas=[1e3]).deviance[0]
        assert penalty != "lasso" and family != "gaussian" and path.deviance[-1] < null / 4
    Z = (X - X.mean(0)) / X.std(0)
    for lam, coef, intercept in zip(path.lambdas, path.coef, path.intercept, strict=True):
        eta, b = intercept + X @ coef, coef * X.std(0)
        if family == "cox":
            residual = Cox(y)(eta).gradient
            w = y["event"] - residual
        else:
            mean = eta if family == "gaussian" else expit(eta)
            residual, w = y - mean, 1 + 0 * eta if family == "gaussian" else mean * (1 - mean)
        g, v = residual @ Z / len(X), w @ Z**2 / len(X)
        assert abs(residual.mean()) < 1e-7 * lam and np.all(abs(g[b == 0]) <= lam * (1 + 1e-7))
        wanted = np.sign(b) * slope(penalty, v * abs(b), lam)
        assert_allclose(g[b != 0], wanted[b != 0], rtol=0, atol=1e-7 * lam)


@pytest.mark.parametrize("name", PENALTIES)
@given(z=st.floats(-6, 6), lam=st.floats(0.1, 2))
def test_each_rule_minimises_its_penalised_square(name, z, lam):
    penalty, b = make_penalty(name), np.linspace(-6, 6, 24_001)
    area = quad(lambda t: slope(name, t, lam), 0, 8, points=[lam, 3 * lam, 3.7 * lam])[0]
    assert penalty.value(8, lam) == pytest.approx(area)
    best = b[np.argmin((z - b) ** 2 / 2 + penalty.value(abs(b), lam))]
    assert penalty.threshold(z, lam) == pytest.approx(best, abs=1e-3)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
def test_a_saturated_path_stops_and_says_so_and_tuning_still_works(family, penalty):
    data = hd.simulate.survival(40, 100, random_state=0)
    y = {"gaussian": np.log(data.y["time"]), "logistic": data.y["event"], "cox": data.y}[family]
    lambdas = np.geomspace(1, 1e-8, 60)
    with pytest.warns(UserWarning, match="saturated"):
        path = hd.penalized_path(data.X, y, family, penalty, lambdas)
    assert len(path.lambdas) < 60 and np.isfinite(path.coef).all()
    assert np.isfinite(hd.Penalized(family, penalty, lam=lambdas, cv=4).fit(data.X, y).tuning_).all(
        axis=None
    )
    with pytest.warns(UserWarning, match="saturated"):
        assert hd.Penalized(family, penalty, lam=1e-8).fit(data.X, y).coef_.any()


@pytest.mark.parametrize("model", [hd.Penalized, hd.ISIS])
@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
def test_the_extended_bic_finds_strong_genes_and_few_others(model, family):
    false, found = [], []
    for seed in range(5):
        data = hd.simulate.survival(250, 400, coef=[1.5, -1.5, 1.5], random_state=seed)
        log_time = np.log(data.clinical["event_time"])
        y = {"gaussian": log_time, "logistic": log_time > 0, "cox": data.y}[family]
        support = model(family, "mcp", "ebic").fit(data.X, y).get_support()
        found.append(support[:3].all()), false.append(support[3:].sum())
    assert all(found) and np.mean(false) <= 0.6


def test_covariates_are_not_penalised():
    data = hd.simulate.survival(100, 30, random_state=0)
    model = hd.Penalized(lam=10, covariates=["x7", "x1"]).fit(data.X, data.y)
    clinical = hd.CoxPH().fit(data.X[["x1", "x7"]], data.y)
    assert_allclose(model.predict_survival(data.X, [1]), clinical.predict_survival(data.X, [1]))


def test_a_gene_that_gives_the_outcome_away_is_kept_or_named():
    data = hd.simulate.survival(60, 30, random_state=1)
    X = data.X.assign(leak=data.y["time"].argsort().argsort())
    assert hd.Penalized().fit(X, data.y).get_support()[-1]
    with pytest.raises(ValueError, match="leak predicts the outcome"):
        hd.Penalized(penalty="mcp").fit(X, data.y)
    labels = X["leak"] > 30
    for penalty in PENALTIES:
        assert hd.Penalized(penalty=penalty).fit(data.X.assign(leak=labels), labels).support_[-1]


def test_three_integer_classes_are_not_taken_for_a_measurement():
    X, y = hd.simulate.noise(30, 5, random_state=0).X, np.arange(30) % 3
    with pytest.raises(ValueError, match="may be classes"):
        hd.Penalized().fit(X, y)
    with pytest.raises(ValueError, match="may be classes"):
        hd.penalized_path(X, y)
    with pytest.raises(ValueError, match="may be classes"):
        hd.log_marginal(X, y, prior=hd.PiMOM(1))
    assert hd.Penalized().fit(X, y * 1.0).family_ == "gaussian"
    assert hd.Penalized("gaussian").fit(X, y).family_ == "gaussian"


@pytest.mark.filterwarnings("ignore:The path stopped early")
@pytest.mark.parametrize("seed", [14, 226])
def test_scad_does_not_cycle_far_from_saturation(seed):  # plain tempered steps cycle on these
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(20, 50), rng.integers(2, 70)))
    path = hd.penalized_path(X, np.arange(len(X)) < 9, None, "scad", 0.4 * 0.75 ** np.arange(14))
    assert "converge" not in path.stopped or path.deviance[-1] < path.deviance[0] / 20
