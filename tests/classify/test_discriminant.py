from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import multivariate_normal, norm

import hdteach as hd
from tests.reference import cases, inputs
from tests.strategies import direction, labelled

MASS = cases("discriminant")


@pytest.mark.parametrize("name", ["lda_observed", "lda_equal", "qda_observed", "qda_equal"])
def test_posteriors_match_mass(name):
    case = MASS[name]
    X, table = inputs(case["data"])
    X, y = X.to_numpy(), table["y"].to_numpy()
    method = hd.LDA if name.startswith("lda") else hd.QDA
    if name.startswith(
        "qda"
    ):  # 150 patients are ample for LDA's 9 coefficients, and not for QDA's 89
        method = partial(hd.QDA, shrinkage=0)
    model = method(priors=[0.5, 0.5] if name.endswith("equal") else None).fit(X, y)
    assert_allclose(model.priors_, case["prior"], atol=1e-9)
    assert_allclose(model.means_, case["means"], atol=1e-9)
    assert_allclose(model.predict_proba(X)[:, 1], case["posterior"], rtol=0, atol=1e-9)
    if case["scaling"]:
        assert abs(direction(model.coef_) @ direction(case["scaling"])) == pytest.approx(1, 1e-12)

    fits = (method(case["prior"]).fit(np.delete(X, i, 0), np.delete(y, i)) for i in range(len(y)))
    left_out = [fit.predict_proba(X[[i]])[0, 1] for i, fit in enumerate(fits)]
    assert_allclose(left_out, case["posterior_loo"], rtol=0, atol=1e-9)


def bayes_rule(X, y, covariance, new=None):
    new = X if new is None else new
    scores = [
        multivariate_normal(X[y == k].mean(0), covariance(k)).logpdf(new) + np.log(np.mean(y == k))
        for k in np.unique(y)
    ]
    return softmax(np.transpose(scores), axis=1)


def pooled(X, y):
    classes = np.unique(y)
    scatter = sum(np.cov(X[y == k].T) * (np.sum(y == k) - 1) for k in classes)
    return scatter / (len(y) - len(classes))


@given(labelled(n=(50, 80), classes=(2, 4)))
def test_any_number_of_classes_follows_bayes_rule(data):
    X, y = data
    lda, qda = hd.LDA(shrinkage=0).fit(X, y), hd.QDA(shrinkage=0).fit(X, y)
    assert_allclose(lda.predict_proba(X), bayes_rule(X, y, lambda k: pooled(X, y)), atol=1e-9)
    assert_allclose(
        qda.predict_proba(X), bayes_rule(X, y, lambda k: np.cov(X[y == k].T)), atol=1e-9
    )


@pytest.mark.parametrize("gamma", [0.3, 1.0])
@given(data=labelled(n=(15, 25), p=(5, 60), classes=(2, 3)))
def test_shrinkage_matches_the_full_matrix_formula(gamma, data):
    X, y = data
    S = (1 - gamma) * pooled(X, y) + gamma * np.diag(np.diag(pooled(X, y)))
    got = hd.LDA(shrinkage=gamma).fit(X, y).predict_proba(X)
    assert_allclose(got, bayes_rule(X, y, lambda k: S), atol=1e-8)

    def own(k):
        return (1 - gamma) * np.cov(X[y == k].T) + gamma * np.diag(np.diag(S))

    new = X[:5] + np.random.default_rng(0).normal(size=X[:5].shape)  # outside the samples' span
    got = hd.QDA(shrinkage=gamma).fit(X, y).predict_proba(new)
    assert_allclose(got, bayes_rule(X, y, own, new), atol=1e-8)


def test_lda_reaches_the_bayes_error():
    data = hd.simulate.classes(n=40_000, p=4, n_active=4, shift=1.0, random_state=0)
    error = 1 - hd.LDA().fit(data.X[:20_000], data.y[:20_000]).score(
        data.X[20_000:], data.y[20_000:]
    )
    assert error == pytest.approx(norm.cdf(-1), abs=4 * np.sqrt(0.16 * 0.84 / 20_000))


def test_too_many_genes_are_explained():
    data = hd.simulate.noise(20, 50, random_state=0)
    with pytest.warns(UserWarning, match="singular"):
        assert hd.LDA(shrinkage=0).fit(data.X, data.y).score(data.X, data.y) == 1
    with pytest.raises(ValueError, match="Class 0 has 10 samples"):
        hd.QDA(shrinkage=0).fit(data.X, data.y)


@pytest.mark.parametrize("method", [hd.LDA, hd.QDA])
def test_a_gene_with_no_noise_is_used(method):
    data = hd.simulate.noise(40, 3, random_state=0)
    X = data.X.assign(marker=data.y)
    assert method().fit(X, data.y).score(X, data.y) == 1


def test_score_is_accuracy_and_refuses_labels_of_another_kind():
    data = hd.simulate.classes(60, 3, n_active=1, random_state=0)
    y, weights = data.y.map({0: "well", 1: "ill"}), np.arange(60.0)
    model = hd.LDA().fit(data.X, y)
    right = model.predict(data.X) == y
    assert 0 < model.score(data.X, y) == right.mean() < 1
    assert model.score(data.X, y, weights) == pytest.approx(weights @ right / weights.sum())
    with pytest.raises(ValueError, match="not of the kind"):
        model.score(data.X, data.y)


@pytest.mark.parametrize("model", [hd.LDA(), hd.LDA(shrinkage=None, cv=2), hd.QDA()], ids=repr)
def test_priors_with_labels_are_matched_by_label(model):
    X, y = np.random.default_rng(0).normal(size=(20, 2)), pd.Series(["a"] * 8 + ["b"] * 12)
    for priors in [y.value_counts(normalize=True), {"b": 0.6, "a": 0.4}]:
        assert_allclose(model.set_params(priors=priors).fit(X, y).priors_, [0.4, 0.6])
    with pytest.raises(ValueError, match="names A, b, but y has a, b"):
        model.set_params(priors={"A": 0.4, "b": 0.6}).fit(X, y)
