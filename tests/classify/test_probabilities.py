"""Default probabilities are calibrated or refused, whatever the shape of the data."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import hdteach as hd
from hdteach.classify.platt import platt

pytestmark = pytest.mark.filterwarnings("ignore:Logistic regression did not converge")

DEFAULTS = [hd.LDA(), hd.LDA(shrinkage=None), hd.QDA(), hd.Logistic(), hd.Logistic(ridge=None)]
REDUCED = make_pipeline(hd.TFilter(20), hd.PLS(3), hd.LDA())
TUNED_PLS = make_pipeline(hd.PLS(None, cv=3), hd.LDA())


def held_out_loss(model, X, y):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return -cross_val_score(model, X, y, cv=folds, scoring="neg_log_loss").mean()


@pytest.mark.parametrize("model", DEFAULTS, ids=repr)
@pytest.mark.parametrize(
    ("n", "p", "studies"),
    [(10, 5, 10), (20, 200, 5), (100, 10, 2), (100, 30, 2), (100, 50, 2), (100, 97, 2)],
)
def test_noise_scores_about_as_a_coin_does(model, n, p, studies):
    y = np.arange(n + 400) % 2
    losses = [
        log_loss(y[n:], clone(model).fit(X[:n], y[:n]).predict_proba(X[n:]))
        for X in np.random.default_rng(0).normal(size=(studies, n + 400, p))
    ]
    assert np.mean(losses) < 0.75


@pytest.mark.parametrize(
    "model", [*DEFAULTS, hd.Calibrated(REDUCED), hd.Calibrated(TUNED_PLS)], ids=repr
)
def test_breast_is_not_overconfident_and_lymphoma_is_still_easy(model):
    breast, lymphoma = hd.datasets.load_breast("class"), hd.datasets.load_dlbcl("class")
    assert held_out_loss(model, breast.X.to_numpy(), breast.y) < 0.75
    X, y = lymphoma.X.to_numpy(), lymphoma.y.to_numpy()
    fit = clone(model).fit(X[::3], y[::3])
    assert log_loss(y[1::3], fit.predict_proba(X[1::3])) < 0.3


@pytest.mark.parametrize(
    ("model", "classical"),
    [(hd.LDA(), {"shrinkage": 0}), (hd.QDA(), {"shrinkage": 0}), (hd.Logistic(), {"ridge": 0})],
)
def test_ample_patients_get_the_classical_fit_but_repeated_samples_do_not(model, classical):
    data = hd.simulate.classes(180, 2, n_active=2, shift=1, random_state=0)
    X, y = data.X.to_numpy(), np.asarray(data.y)
    expected = clone(model).set_params(**classical).fit(X, y).predict_proba(X)
    assert_allclose(clone(model).fit(X, y).predict_proba(X), expected)
    assert hasattr(clone(model).fit(X, y, groups=20 * y + np.arange(180) % 20), "tuning_")


@pytest.mark.parametrize("model", [hd.LDA(), hd.QDA(), hd.Logistic()], ids=repr)
def test_tiny_inputs_get_classes_but_no_probabilities(model):
    fit = clone(model).fit([[0.0], [1.0], [4.0], [5.0]], list("aabb"))
    assert fit.predict([[0.5], [4.5]]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="at least 3 patients in each class"):
        fit.predict_proba([[0.5]])


def test_given_priors_shift_the_calibrated_log_odds():
    data = hd.simulate.classes((20, 40), 30, shift=1.5, random_state=0)
    observed, equal = (hd.LDA(priors).fit(data.X, data.y) for priors in (None, [0.5, 0.5]))
    assert_allclose(observed.decision_function(data.X) - equal.decision_function(data.X), np.log(2))


@pytest.mark.parametrize("last", DEFAULTS, ids=repr)
@pytest.mark.parametrize(
    "steps",
    [
        [hd.TFilter(5)],
        [hd.PLS(2), StandardScaler()],
        [make_pipeline(StandardScaler(), SelectKBest(k=5))],
    ],
)
def test_probabilities_are_refused_after_a_step_that_used_y(steps, last):
    data = hd.simulate.noise(40, 100, random_state=0)
    model = clone(make_pipeline(*steps, last)).fit(data.X, data.y)
    with pytest.raises(ValueError, match=r"100 genes.*hd\.Calibrated"):
        model.predict_proba(data.X)
    by_hand = clone(last).fit(model[:-1].transform(data.X), data.y)
    assert_allclose(
        model.decision_function(data.X), by_hand.decision_function(model[:-1].transform(data.X))
    )


def test_other_pipelines_give_probabilities():
    data = hd.simulate.noise(120, 100, random_state=0)
    for model, genes in [
        (make_pipeline(hd.IQRFilter(), hd.PCA(), hd.LDA()), 100),  # no step uses y
        (make_pipeline(hd.PLS(2), hd.LDA()), 4),  # the patients are ample
        (make_pipeline(hd.PLS(2), hd.LDA(shrinkage=0)), 100),  # the classical recipe
    ]:
        X = data.X.iloc[:, :genes]
        assert_allclose(model.fit(X, data.y).predict_proba(X).sum(axis=1), 1)


def test_platt_scaling_is_a_shrunken_logistic_regression_on_smoothed_targets():
    rng = np.random.default_rng(0)
    y = np.repeat([0, 1], [30, 20])
    s = 7 * rng.normal(y) + 3
    t = np.where(y == 1, 21 / 22, 1 / 32)
    twice, labels, weights = np.r_[s, s][:, None], np.repeat([0, 1], 50), np.r_[1 - t, t]
    fit = LogisticRegression(C=np.inf, tol=1e-12).fit(twice, labels, weights)
    null, fitted = (
        log_loss(labels, risk, sample_weight=weights, normalize=False)
        for risk in (np.full(100, t.mean()), fit.predict_proba(twice))
    )
    c = 1 - 2 / (2 * (null - fitted))
    expected = c * fit.decision_function(s[:, None]) + (1 - c) * np.log(20 / 30)
    (a,), (b,) = platt(np.c_[0 * s, s][None], y)
    assert_allclose(a[1] - a[0] + b * s, expected, atol=1e-5)


@pytest.mark.parametrize(
    "inner", [hd.LinearSVM(), hd.LDA([0.01, 0.99]), hd.Logistic(1e4)], ids=repr
)
def test_calibration_recovers_the_true_probabilities(inner):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    risk = expit(X @ [1.5, -1] - 1)
    model = hd.Calibrated(inner).fit(X, rng.random(3000) < risk)
    assert np.abs(model.predict_proba(X)[:, 1] - risk).mean() < 0.03


def test_calibration_keeps_the_ranking_and_repairs_a_filtered_pipeline_on_noise():
    data = hd.simulate.noise(500, 1000, random_state=0)
    X, y = data.X.to_numpy(), data.y.to_numpy()
    classical = clone(REDUCED).set_params(lda__shrinkage=0).fit(X[:80], y[:80])
    model = hd.Calibrated(classical).fit(X[:80], y[:80])
    assert log_loss(y[80:], classical.predict_proba(X[80:])) > 0.75
    assert log_loss(y[80:], model.predict_proba(X[80:])) < 0.75
    assert hd.auc(y, model.decision_function(X)) == hd.auc(y, classical.decision_function(X))


def test_calibration_takes_three_classes_and_a_model_with_probabilities_alone():
    data = hd.simulate.classes((60, 60, 60), 6, n_active=2, shift=2, random_state=0)
    model = hd.Calibrated(RandomForestClassifier(10, random_state=0), cv=3)
    model.fit(data.X[::2], data.y[::2])
    assert log_loss(data.y[1::2], model.predict_proba(data.X[1::2])) < 0.6 * np.log(3)


def test_calibration_matches_genes_by_name_and_lets_the_pipeline_impute():
    data = hd.simulate.classes(40, 30, shift=2, random_state=0)
    X = data.X.mask(np.eye(40, 30, dtype=bool))
    inner = make_pipeline(SimpleImputer(), hd.LDA(shrinkage=1))
    assert hd.Calibrated(inner).fit(X, data.y).score(X, data.y) > 0.9
    expected = hd.Calibrated(REDUCED).fit(data.X, data.y).predict_proba(data.X)
    table = pl.DataFrame(data.X.to_dict("list"))
    model = hd.Calibrated(REDUCED).fit(table[::-1], data.y.to_numpy()[::-1])
    assert_allclose(model.predict_proba(table[:, ::-1]), expected)
    assert list(model.feature_names_in_) == table.columns


@pytest.mark.parametrize(
    "model",
    [hd.LDA(), hd.QDA(), hd.Logistic(), hd.Calibrated(TUNED_PLS)],
    ids=repr,
)
def test_repeated_patients_do_not_make_noise_look_informative(model):
    rng = np.random.default_rng(0)
    patient = np.arange(60) // 2
    X = rng.normal(size=(30, 200))[patient] + rng.normal(0, 0.1, (60, 200))
    new, truth = rng.normal(size=(400, 200)), np.arange(400) % 2
    leaking, honest = (clone(model).fit(X, patient % 2, groups) for groups in (None, patient))
    loss = log_loss(truth, honest.predict_proba(new))
    assert loss < 0.75 and loss < log_loss(truth, leaking.predict_proba(new))


def test_calibrated_names_a_model_that_gives_no_scores():
    with pytest.raises(ValueError, match="model must be a classifier"):
        hd.Calibrated(hd.PLS()).fit(pd.DataFrame(np.eye(8)), [0, 1] * 4)


def test_calibrated_keeps_scikit_learns_contract():
    check_estimator(hd.Calibrated(hd.LDA(shrinkage=0.5), cv=3), on_skip=None)
