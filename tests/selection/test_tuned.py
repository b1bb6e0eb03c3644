"""Tuning a penalised fit: stopping early, repeated patients, and calibrated probabilities."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, optimize, stats
from scipy.special import comb, expit
from sklearn.base import clone
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import hdteach as hd
from hdteach.selection.ebic import winners_curse_factor
from hdteach.selection.problem import Problem

GRID = np.geomspace(0.5, 0.03, 12)


def study(family, n=80, p=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    eta = X[:, 0] - X[:, 1]
    return X, {
        "gaussian": eta + rng.standard_normal(n) / 2,
        "logistic": 3 * eta > rng.logistic(size=n),
        "poisson": rng.poisson(np.exp(0.7 * eta + 1)),
        "cox": hd.surv(rng.exponential(size=n) / np.exp(1.5 * eta), rng.random(n) < 0.8),
    }[family]


@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox", "poisson"])
def test_stopping_early_gives_the_start_of_the_whole_search_and_fits_no_more(family, monkeypatch):
    X, y = study(family, n=50, p=300)
    whole = hd.Penalized(family, cv=3, patience=None).fit(X, y)
    fitted, next_point = [], Problem.next_point
    monkeypatch.setattr(
        Problem, "next_point", lambda *args: fitted.append(args[2]) or next_point(*args)
    )
    early = hd.Penalized(family, cv=3).fit(X, y)
    assert len(early.tuning_) < len(whole.tuning_) and min(fitted) == early.tuning_.index[-1]
    assert_allclose(early.tuning_, whole.tuning_.iloc[: len(early.tuning_)])
    assert_allclose(early.coef_, whole.coef_)
    assert early.path_.stopped == ""


def test_the_folds_share_one_copy_of_the_matrix():
    X, y = study("gaussian", n=400, p=4000)
    tracemalloc.start()
    hd.Penalized(lam=GRID[:5]).fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * X.nbytes


def test_a_fold_is_fitted_as_if_it_were_the_whole_study():
    X, y = study("gaussian", n=40, p=6)
    X[:30, 2] = 7.1  # constant in the training rows alone
    train, test = np.r_[:30, :4], np.arange(30, 40)  # and some rows are used twice
    model = hd.Penalized(lam=GRID, cv=[(train, test)], l1_ratio=0.5, patience=None).fit(X, y)
    path = hd.penalized_path(X[train], y[train], lambdas=GRID, l1_ratio=0.5)
    errors = (y[test] - path.intercept[:, None] - path.coef @ X[test].T) ** 2
    assert_allclose(model.tuning_["criterion"], errors.mean(axis=1), rtol=1e-4)


@pytest.mark.filterwarnings("ignore:ISIS filled")
@pytest.mark.parametrize(
    "model",
    [hd.Penalized(lam=GRID, cv=5), hd.ScreenedLasso(lam=GRID, cv=5), hd.ISIS()],
    ids=["Penalized", "ScreenedLasso", "ISIS"],
)
def test_repeated_patients_give_no_more_false_signatures_than_independent_ones(model):
    independent, grouped, ignored = [], [], []
    patient = np.tile(np.arange(40), 2)
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X, y = rng.standard_normal((40, 100)), rng.standard_normal(40)
        twice = X[patient] + 0.1 * rng.standard_normal((80, 100))
        independent.append(clone(model).fit(X, y).support_.any())
        grouped.append(clone(model).fit(twice, y[patient], groups=patient).support_.any())
        ignored.append(clone(model).fit(twice, y[patient]).support_.any())
    assert sum(grouped) <= sum(independent) + 2 < sum(ignored)


@pytest.mark.parametrize("model", [hd.Penalized(tune="ebic"), hd.ISIS()])
def test_a_bic_counts_each_patient_once(model):
    X, y = study("cox")
    patient = np.tile(np.arange(80), 3)
    once, thrice = clone(model).fit(X, y), clone(model).fit(X[patient], y[patient], patient)
    assert once.support_.any()
    assert_allclose(thrice.tuning_["criterion"], once.tuning_["criterion"])
    assert_allclose(thrice.coef_, once.coef_)


@pytest.mark.parametrize(("scale", "origin"), [(1e-5, 0), (1e-6, 0), (1, 1e8), (1e8, 0)])
def test_nothing_depends_on_the_units_or_origin_of_y(scale, origin):
    X, y = study("gaussian")
    moved = scale * y + origin
    assert_allclose(hd.screening_scores(X, moved), 80 * np.corrcoef(X.T, y)[-1, :-1] ** 2, 1e-4)
    for settings in {"penalty": "mcp"}, {"l1_ratio": 0.5}:
        path = hd.penalized_path(X, moved, lambdas=scale * GRID, **settings)
        wanted = hd.penalized_path(X, y, lambdas=GRID, **settings)
        assert_allclose(path.coef / scale, wanted.coef, atol=1e-6)
        assert_allclose(path.deviance / scale**2, wanted.deviance, 1e-6)
    model = hd.ISIS().fit(X, moved)
    assert model.get_support(True).tolist() == [0, 1]
    assert_allclose((model.predict(X) - origin) / scale, hd.ISIS().fit(X, y).predict(X), atol=1e-6)


def test_a_path_follows_the_order_of_the_classes_and_the_names_of_any_table():
    X, y = study("logistic", p=3)
    table = pl.DataFrame(X, schema=["a", "b", "c"])
    labels = pd.Categorical(np.where(y, "case", "control"), ["control", "case"])
    summary = hd.penalized_path(table, labels, lambdas=[0.1]).summary()
    assert summary.columns.name == "case minus control" and summary.loc["a", 0.1] > 0
    assert hd.screening_scores(table, labels).idxmin() == "c"


@pytest.mark.parametrize(("z", "t"), [(4.6, 4.5), (6, 4.5), (9, 4.5), (3, 5)])
def test_the_winners_curse_factor_is_the_mean_of_the_conditional_likelihood(z, t):
    def moment(k):
        def weighted(mu):
            return mu**k * stats.norm.pdf(z, mu) / stats.norm.sf(t, mu)

        return integrate.quad(weighted, 0, 20, epsabs=0, epsrel=1e-4)[0]

    assert winners_curse_factor(z, t) == pytest.approx(moment(1) / moment(0) / z, abs=3e-3)


@pytest.mark.parametrize("model", [hd.ISIS(), hd.Penalized(penalty="mcp", tune="ebic")])
def test_a_separating_set_gets_the_posterior_mode_and_predicts_well(model):
    X = np.random.default_rng(0).standard_normal((1100, 20))
    X = (X - X[:100].mean(0)) / X[:100].std(0)
    y = X[:, 0] > X[:, 1]
    model.fit(X[:100], y[:100])

    def loss(b):
        fit = log_loss(y[:100], expit(b[0] + X[:100, :2] @ b[1:]), normalize=False)
        return fit + y[:100].var() * (b[1:] @ b[1:]) / 2

    mode = optimize.minimize(loss, np.zeros(3))
    assert model.get_support(True).tolist() == [0, 1]
    assert_allclose(model.coef_[:2], mode.x[1:], rtol=1e-3)
    wanted = 2 * mode.fun + 2 * np.log(100) + 2 * np.log(comb(20, 2))
    assert model.tuning_["criterion"].min() == pytest.approx(wanted, 1e-5)
    assert model.score(X[100:], y[100:]) > 0.95
    assert log_loss(y[100:], model.predict_proba(X[100:])) < 0.15


@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox", "poisson"])
def test_the_estimate_of_a_clear_winner_is_close_to_maximum_likelihood(family):
    X, y = study(family, n=600, p=10)
    model = hd.ISIS(family, covariates=[5]).fit(X, y)
    free = hd.Penalized(family, lam=1e3, covariates=[0, 1, 5]).fit(X, y)
    assert model.get_support(True).tolist() == [0, 1, 5]
    assert_allclose(model.coef_, free.coef_, rtol=0.05, atol=0.01)


def test_isis_gives_calibrated_probabilities_for_lymphoma():
    data = hd.datasets.load_dlbcl("class")
    assert -cross_val_score(hd.ISIS(), data.X, data.y, scoring="neg_log_loss").mean() < 0.25


def test_a_wild_sample_gets_no_more_extreme_a_probability_than_a_training_sample():
    X, y = study("logistic", p=5)
    model = hd.Penalized(lam=0.05).fit(X, y)
    fitted = model.predict_proba(X)[:, 1]
    assert_allclose(fitted, expit(model.decision_function(X)))
    wild = np.outer([-50, 50], [1, -1, 0, 0, 0])
    assert_allclose(model.predict_proba(wild)[:, 1], [fitted.min(), fitted.max()])


def test_a_strong_gene_does_not_end_the_path_for_large_counts():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 20))
    counts = rng.poisson(np.exp(8 + X[:, 0] + 0.02 * X[:, 1]))
    model = hd.ISIS("poisson").fit(X, counts)
    assert_allclose(model.coef_[:3], [1, 0.02, 0], atol=0.005)


@pytest.mark.parametrize("model", [hd.Penalized(), hd.ScreenedLasso(), hd.ISIS()])
def test_constant_genes_give_the_empty_model(model):
    y = study("logistic")[1]
    assert_allclose(model.fit(np.ones((80, 5)), y).predict_proba(np.ones((1, 5)))[0, 1], y.mean())


def test_the_user_is_told_when_no_lambda_of_a_grid_can_be_reached():
    with pytest.warns(UserWarning, match="The path ended .* is saturated"):
        hd.Penalized(lam=[1e-7, 1e-8], cv=3).fit(*study("logistic", n=30))
