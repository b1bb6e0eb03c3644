import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import hdteach as hd
from hdteach.core.families import Family, check_family
from hdteach.core.newton import standard_errors
from hdteach.survival.base import CoxModel
from tests.reference import cases, inputs
from tests.strategies import seeds

OUTCOMES = {
    "gaussian": lambda rng: rng.normal(size=30),
    "logistic": lambda rng: rng.permutation(30) % 2,
    "poisson": lambda rng: rng.poisson(3, size=30),
    "cox": lambda rng: hd.surv(rng.integers(8, size=30), np.arange(30) % 4 > 0),
}


def test_every_family_is_tested_here():
    assert {family.name for family in Family.__subclasses__()} == set(OUTCOMES)


def test_poisson_regression_is_rs_glm():
    (case,) = cases("glm_poisson")
    X, table = inputs(case["data"])
    outcome = check_family(table["y"], "poisson")
    fit = outcome.fit(X.to_numpy())
    assert_allclose(fit.beta, case["coef"], atol=1e-9)
    assert_allclose(standard_errors(fit.information, np.eye(5)), case["se"], atol=1e-9)
    assert fit.value == pytest.approx(case["loglik"])
    assert outcome.deviance(fit.value) == pytest.approx(case["deviance"])
    eta = fit.beta[0] + X.to_numpy() @ fit.beta[1:]
    explained = 1 - case["deviance"] / case["null_deviance"]
    assert outcome.score(eta, table["y"]) == pytest.approx(explained)


def test_huge_counts_converge_to_the_log_ratio_of_their_means():
    x = np.arange(40) % 2
    y = np.random.default_rng(0).poisson(1e5 * (1 + 30 * x))
    fit = check_family(y, "poisson").fit(x[:, None])
    assert fit.converged
    assert fit.beta[1] == pytest.approx(np.log(y[x == 1].mean() / y[x == 0].mean()))


@pytest.mark.parametrize(
    ("y", "family", "message"),
    [
        ([0, 1.5, 2], "poisson", "needs counts.*1.5"),
        ([0, -1, 2], "poisson", "needs counts.*-1"),
        ([0, 1, 2], "gamma", "family.*'cox', 'gaussian', 'logistic', 'poisson'.*'gamma'"),
        (["a", "b", "a"], "gaussian", "holds text"),
        ([2.0, 2.0, 2.0], "gaussian", "constant"),
        ([0, 1, 2] * 4, None, "may be classes"),
    ],
)
def test_an_outcome_that_does_not_suit_its_family_is_named(y, family, message):
    with pytest.raises(ValueError, match=message):
        check_family(y, family)


@pytest.mark.parametrize("name", OUTCOMES)
@given(seed=seeds)
def test_derivatives_match_finite_differences(name, seed):
    rng = np.random.default_rng(seed)
    outcome = check_family(OUTCOMES[name](rng), name)
    eta, Z, V = rng.normal(size=30), rng.normal(size=(30, 3)), rng.normal(size=(30, 2))
    up, down = outcome.likelihood(eta + 1e-5 * Z.T), outcome.likelihood(eta - 1e-5 * Z.T)
    at = outcome.likelihood(eta)
    assert_allclose(Z.T @ at.gradient, (up.value - down.value) / 2e-5, atol=1e-6)
    assert_allclose(at.information(Z), (down.gradient - up.gradient) @ Z / 2e-5, atol=1e-6)
    change = (outcome.weights(up.gradient) - outcome.weights(down.gradient)) / 2e-5
    assert_allclose(outcome.weights_derivative(at, V, Z), (change @ V).T, atol=1e-6)
    assert outcome.deviance(at.value) >= 0


@pytest.mark.parametrize("name", OUTCOMES)
def test_the_held_out_deviance_is_what_the_test_rows_add(name):
    rng = np.random.default_rng(0)
    outcome, eta = check_family(OUTCOMES[name](rng), name), rng.normal(size=30)
    train, test = np.split(rng.permutation(30), [20])
    part = outcome.take(train)
    whole = outcome.deviance(outcome.likelihood(eta).value)
    added = whole - part.deviance(part.likelihood(eta[train]).value)
    assert outcome.held_out_deviance(eta, train, test) == pytest.approx(added)


def test_a_model_of_another_family_is_not_a_cox_model():
    model = hd.Penalized("gaussian")
    assert not isinstance(model, CoxModel) and not hasattr(model, "predict_survival")
