import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach.bayes.search import birth_death, s5_step

each_family = pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])


def small(family, seed=0):
    """Ten genes with effects weak enough to leave real doubt."""
    effects = np.array([0.3, 0.4, 0.5]) * (2 if family == "logistic" else 1)
    return hd.simulate.sparse(80, 10, "autoregressive", effects, family, seed)


@each_family
def test_the_chain_visits_models_as_often_as_enumeration_says(family):
    data = small(family)
    exact = hd.NonLocal(search="enumerate").fit(data.X, data.y)
    chain = hd.NonLocal(search="mcmc", n_runs=8000, progress=False).fit(data.X, data.y)
    assert len(exact.models_) == 2**10 and exact.models_["probability"][0] < 0.9
    assert_allclose(chain.visits_, exact.inclusion_, atol=0.03)
    visits = pd.Series(chain.trace_).value_counts(normalize=True).to_dict()
    gaps = [visits.get(m, 0) - q for m, q in exact.models_[["genes", "probability"]].to_numpy()]
    assert np.abs(gaps).max() < 0.03


@each_family
@pytest.mark.parametrize("seed", range(5))
def test_s5_finds_the_best_model(family, seed):
    data = small(family, seed)
    exact, found = (hd.NonLocal(search=s).fit(data.X, data.y) for s in ["enumerate", "s5"])
    assert found.get_support().tolist() == exact.get_support().tolist()
    assert_allclose(found.inclusion_, exact.inclusion_, atol=0.02)


def test_chains_couple_on_an_easy_posterior_and_not_across_a_valley():
    data = hd.simulate.sparse(200, 30, random_state=0)
    assert hd.NonLocal(progress=False).coupling(data.X, data.y, 5).max() <= 10
    a, b, e, f, noise = np.random.default_rng(0).normal(size=(5, 300))
    X = np.c_[a, a + 0.01 * e, b, b + 0.01 * (e + 0.001 * f)]  # either pair's difference will do
    stuck = hd.NonLocal(prior=hd.PiMOM(1e4), max_size=3).coupling(X, e + 0.1 * noise, 10, 10)
    assert np.isinf(stuck).any()


def counts(repeats, **design):
    found = []
    for seed in range(repeats):
        data = hd.simulate.sparse(**design, random_state=seed)
        support = hd.NonLocal(progress=False).fit(data.X, data.y).get_support()
        found.append([np.sum(support & (data.coef != 0)), np.sum(support & (data.coef == 0))])
    return np.array(found)


@pytest.mark.slow
@pytest.mark.parametrize("design", ["independent", "autoregressive"])
def test_the_defaults_find_five_effects_and_little_else(design):
    true, false = counts(10, n=400, design=design).mean(axis=0)
    assert true >= 4.8 and false <= 0.3


@each_family
def test_noise_usually_gives_the_empty_model(family):
    assert np.mean(counts(8, n=100, p=300, effects=(), family=family)[:, 1] == 0) >= 0.75


@pytest.mark.slow
@each_family
def test_a_model_of_twelve_is_recovered(family):
    assert counts(1, n=800, p=500, effects=np.linspace(1, 2, 12), family=family)[0, 0] == 12


def test_limits_are_reported():
    data = hd.simulate.sparse(200, 30, random_state=0)
    with pytest.warns(UserWarning, match="max_size"):
        assert hd.NonLocal(max_size=2, n_runs=1).fit(data.X, data.y).get_support().sum() == 2
    with pytest.raises(ValueError, match="at most 20 genes"):
        hd.NonLocal(search="enumerate").fit(data.X, data.y)


def test_tau_follows_the_null_standard_error():
    data = hd.simulate.sparse(400, 200, random_state=0)
    tau = hd.NonLocal(n_runs=1).fit(data.X, data.y).prior_.tau
    assert tau == pytest.approx(hd.overlap_tau(1 / np.sqrt(400 * data.y.var()), 200), rel=0.15)


@each_family
def test_covariates_are_in_every_model_and_units_do_not_matter(family):
    data = hd.simulate.sparse(300, 8, family=family, random_state=0)
    model = hd.NonLocal(search="enumerate", prior=hd.PiMOM(0.3), covariates=["x7", "x2"])
    table = model.fit(data.X, data.y).summary()
    assert table["inclusion"][["x2", "x7"]].tolist() == [1, 1]
    assert table["selected"].tolist() == [True] * 5 + [False, False, True]
    assert_allclose(table["coef"], data.coef, atol=0.55)
    y = data.y * 1e-4 if family == "gaussian" else data.y
    assert_allclose(model.fit(data.X * 1e5 + 3, y).inclusion_, table["inclusion"], atol=1e-6)


@each_family
def test_predictions_average_the_models(family):
    data = small(family)
    X, prior = data.X.iloc[:, [0, 9]], hd.PiMOM(0.05)
    model = hd.NonLocal(family, prior, "enumerate").fit(X, data.y)

    def predict(fitted, X):
        if family == "cox":
            return fitted.predict_survival(X, [0.5])[:, 0]
        return expit(fitted.decision_function(X)) if family == "logistic" else fitted.predict(X)

    wanted = 0
    for genes, probability in model.models_[["genes", "probability"]].to_numpy():
        alone = X.mul([j in genes for j in range(2)])  # the others are made constant
        only = hd.NonLocal(family, prior, "enumerate", (1e12, 1e-12), average=False)
        wanted += probability * predict(only.fit(alone, data.y), X)
    assert_allclose(predict(model, X), wanted, atol=1e-6)


def test_the_papers_rule_counts_votes_through_a_pipeline():
    data = hd.simulate.classes(120, 200, n_active=2, shift=1.5, random_state=0)
    pipeline = make_pipeline(hd.FDRFilter(0.5), hd.NonLocal(n_runs=1))
    splits, votes = list(KFold(4).split(data.X)), pd.Series(0, data.X.columns)
    for train, _ in splits:
        votes[pipeline.fit(data.X.iloc[train], data.y[train]).get_feature_names_out()] += 1
    rule = hd.Consensus(pipeline, splits).fit(data.X, data.y)
    assert rule.votes_.tolist() == votes.tolist() and votes[:2].tolist() == [4, 4]
    assert rule.get_support().tolist() == (votes > 2).tolist()


def test_a_score_does_not_depend_on_where_its_fit_started():
    data = hd.datasets.load_dlbcl("class")  # its large models come close to separating the classes
    X, y = hd.TFilter(150).fit_transform(data.X[:230], data.y[:230]), data.y[:230]
    model = hd.NonLocal(prior=hd.PiMOM(0.24))
    warm, cold = (model._set_up(X, y, None, None)[-1].posterior for _ in range(2))
    list(birth_death(warm, 1, np.random.default_rng(0)))
    models = list(warm.scores)[::3]
    assert max(map(len, models)) > 12
    assert_allclose(warm(models), cold(models), rtol=0, atol=1e-3)


def test_a_step_of_s5_follows_its_three_draws():
    additions, deletions, h = {(0, 1): 1.0, (0, 2): 0.0, (0, 3): -np.inf}, {(): 0.5}, 0.7
    rng = np.random.default_rng(0)
    steps = pd.Series([s5_step((0,), additions, deletions, h, rng) for _ in range(10_000)])
    first, second = expit(h), expit(-h)  # the chances of the two possible additions
    wanted = {(0, 1): first * expit(h * 0.5), (0, 2): second * expit(-h * 0.5)}
    wanted[()] = 1 - sum(wanted.values())
    assert steps.value_counts(normalize=True).to_dict() == pytest.approx(wanted, abs=0.02)
    assert s5_step((), {(3,): -np.inf}, {}, h, rng) == ()
