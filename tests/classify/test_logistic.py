import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

import hdteach as hd
from tests.reference import cases, inputs
from tests.strategies import labelled


def test_matches_glm():
    case = cases("discriminant")["logistic"]
    X, table = inputs(case["data"])
    model = hd.Logistic().fit(X, table["y"])
    assert model.converged_
    assert_allclose(np.r_[model.intercept_, model.coef_[0]], case["coef"], rtol=0, atol=1e-9)
    assert model.loglik_ == pytest.approx(case["loglik"], abs=1e-9)


def test_standard_errors_match_glm():
    case = cases("discriminant")["logistic"]
    X, table = inputs(case["data"])
    model, Z = hd.Logistic().fit(X, table["y"]), np.c_[np.ones(len(X)), X]
    ours, pi = np.r_[model.intercept_se_, model.summary()["se"]], expit(Z @ case["coef"])
    exact = np.sqrt(np.diag(np.linalg.inv(Z.T * (pi * (1 - pi)) @ Z)))
    assert_allclose(ours, exact, rtol=0, atol=1e-9)
    # glm uses the weights of its last iterate but one, which puts it 1.2e-9 from the exact value.
    assert_allclose(ours, case["se"], rtol=0, atol=1e-9 + np.abs(exact - case["se"]).max())


@given(labelled(p=(2, 80), classes=(2, 4)))
def test_ridge_matches_scikit_learn_for_any_number_of_classes(data):
    X, y = data
    theirs = LogisticRegression(C=0.5, solver="newton-cholesky", tol=1e-12).fit(X, y)
    ours = hd.Logistic(ridge=2.0).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-6)
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize("touching", [False, True])
@pytest.mark.parametrize("n", [20, 200, 2000])
def test_a_separating_gene_is_named(n, touching):
    data = hd.simulate.noise(n, 3, random_state=0)
    marker = data.y * (np.arange(n) % 2) if touching else data.y + np.linspace(0, 0.9, n)
    X = data.X.assign(marker=marker)
    with pytest.warns(ConvergenceWarning, match="separated by marker,"):
        model = hd.Logistic().fit(X, data.y)
    assert not model.converged_
    assert np.isfinite(model.coef_).all() and "p" not in model.summary()
    assert model.summary()["coef"].idxmax() == "marker"


def test_separation_by_a_combination_is_flagged():
    data = hd.simulate.noise(30, 100, random_state=0)
    with pytest.warns(ConvergenceWarning, match="a combination of genes"):
        assert hd.Logistic(0).fit(data.X, data.y).score(data.X, data.y) == 1


def test_a_duplicated_gene_gets_no_standard_error_of_its_own():
    data = hd.simulate.classes(80, 3, n_active=1, random_state=0)
    table = hd.Logistic().fit(data.X.assign(copy=data.X["x0"]), data.y).summary()
    assert table["se"].isna().tolist() == [True, False, False, True]
    assert_allclose(table["se"][1:3], hd.Logistic().fit(data.X, data.y).se_[1:])


def test_the_tuned_penalty_is_heavier_on_noise():
    def ridge(shift, seed):
        data = hd.simulate.classes(80, 100, shift=shift, random_state=seed)
        return hd.Logistic(ridge=None, cv=5).fit(data.X, data.y).ridge_

    assert min(ridge(0.0, seed) for seed in range(3)) > max(ridge(1.5, seed) for seed in range(3))


def test_repeated_patients_get_no_standard_errors():
    data = hd.simulate.classes(80, 2, n_active=1, random_state=0)
    assert "se" in hd.Logistic(0).fit(data.X, data.y, groups=np.arange(80)).summary()
    assert "se" not in hd.Logistic(0).fit(data.X, data.y, groups=np.arange(80) // 2).summary()
