import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import gammaln, log_expit, logsumexp, softmax
from scipy.stats import invgamma, norm, poisson

import hdteach as hd
from hdteach.bayes.laplace import laplace
from hdteach.bayes.space import Posterior
from hdteach.core.families import check_family
from hdteach.core.newton import newton
from tests.reference import cases, inputs

R = cases("pimom_logistic")
PRIORS = [hd.PiMOM(0.25), hd.PMOM(0.35), hd.PeMOM(0.2), hd.NormalPrior(1.0)]


@pytest.mark.parametrize("name", R)
def test_every_logistic_model_matches_bvsnlp(name):
    case = R[name]
    X, table = inputs(case["data"])
    prior, y = hd.PiMOM(case["tau"], case["r"]), table["y"]
    outcome, elsewhere = check_family(y, "logistic"), 0
    for model, wanted, mode in zip(case["models"], case["log_marginal"], case["map"], strict=True):
        signs, Z = np.r_[1, np.sign(np.atleast_1d(mode)[1:])], np.c_[np.ones(len(X)), X[model]]
        at_rs_mode = laplace(outcome, Z[None], 1, prior, signs[None]).log_marginal[0]
        assert at_rs_mode == pytest.approx(wanted, abs=2e-3)
        # R starts from the MLE as we do, but its optimiser sometimes jumps across zero.
        if np.array_equal(signs[1:], np.sign(newton(outcome.likelihood, Z).beta[1:])):
            assert hd.log_marginal(X[model], y, prior=prior) == pytest.approx(wanted, abs=2e-3)
        else:
            elsewhere += 1
    assert elsewhere <= 30


@pytest.mark.parametrize("name", R)
def test_the_posterior_over_models_is_assembled_as_in_bvsnlp(name):
    case = R[name]
    X, table = inputs(case["data"])
    log_prior = hd.log_model_prior([len(model) for model in case["models"]], 8)
    wanted = case["posterior_betabinomial_1_1"]["model"]
    assert_allclose(softmax(case["log_marginal"] + log_prior), wanted, rtol=0, atol=1e-9)

    prior, Z = hd.PiMOM(case["tau"], case["r"]), X / X.std(ddof=0)
    ours = softmax(
        [hd.log_marginal(Z[m], table["y"], prior=prior) for m in case["models"]] + log_prior
    )
    inclusion = ours @ [X.columns.isin(model) for model in case["models"]]
    model = hd.NonLocal("logistic", prior, "enumerate").fit(X, table["y"])
    assert_allclose(model.inclusion_, inclusion, rtol=0, atol=1e-5)


def quadrature(x, y, family, prior):
    """The log marginal likelihood of one gene, on a grid, with likelihoods written afresh."""
    b = np.linspace(-3, 3, 1200)
    log_db = np.log(b[1] - b[0])
    if family == "cox":
        at_risk = y["time"][y["event"], None] <= y["time"]
        loglik = b * x[y["event"]].sum() - np.log(at_risk @ np.exp(np.outer(x, b))).sum(axis=0)
        return logsumexp(loglik + prior.logpdf(b)) + log_db
    if family == "logistic":
        a = np.linspace(-1.5, 1.5, 41)
        loglik = log_expit((2 * y - 1) * (a[:, None, None] + np.outer(b, x))).sum(axis=-1)
        return logsumexp(loglik + prior.logpdf(b)) + log_db + np.log(a[1] - a[0])
    if family == "poisson":
        a = np.log(y.mean()) + np.linspace(-1, 0.4, 57)
        eta = a[:, None, None] + np.outer(b, x - x.mean())
        loglik = (y * eta - np.exp(eta)).sum(axis=-1) + np.sum(poisson.logpmf(y, 1) + 1)
        return logsumexp(loglik + prior.logpdf(b)) + log_db + np.log(a[1] - a[0])
    v, n = np.linspace(0.4, 2.5, 150)[:, None], len(y)  # the flat intercept integrates exactly
    rss = n * np.var(y - np.outer(b, x), axis=1)
    loglik = -(n - 1) / 2 * np.log(2 * np.pi * v) - np.log(n) / 2 - rss / (2 * v)
    log_prior = prior.logpdf(b / np.sqrt(v)) - np.log(v) / 2
    log_prior += invgamma.logpdf(v, 1e-3, scale=1e-3 * np.var(y))
    return logsumexp(loglik + log_prior) + log_db + np.log(v[1, 0] - v[0, 0])


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
@pytest.mark.parametrize("effect", [0.0, 1.0])
def test_laplace_is_close_to_quadrature(family, prior, effect):
    data = hd.simulate.sparse(200, 1, effects=[effect], family=family, random_state=0)
    exact = quadrature(data.X["x0"].to_numpy(), np.asarray(data.y), family, prior)
    one, both = (hd.log_marginal(data.X, data.y, family, prior, m) - exact for m in ["one", "all"])
    # For a null gene, pMOM's modes have the shape b^2 exp(-b^2), for which Laplace is 4% high.
    assert abs(both) < (0.05 if effect == 0 and not prior.local else 0.02)
    assert both - np.log(2) - 1e-3 <= one <= both + 1e-9
    assert one == pytest.approx(both, abs=1e-3) or not effect


@pytest.mark.parametrize("prior", PRIORS, ids=repr)
@pytest.mark.parametrize("effect", [0.0, 0.7])
def test_laplace_is_close_to_quadrature_for_counts(prior, effect):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100)
    y = rng.poisson(np.exp(0.5 + effect * x))
    ours = hd.log_marginal(x[:, None], y, "poisson", prior, "all")
    tolerance = 0.05 if effect == 0 and not prior.local else 0.02
    assert ours == pytest.approx(quadrature(x, y, "poisson", prior), abs=tolerance)


@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (1e8, 0), (1, 1e8)])
def test_a_change_of_units_in_y_only_rescales_the_density(unit, origin):
    data = hd.simulate.sparse(100, 6, family="gaussian", random_state=0)
    for X in data.X, data.X.iloc[:, :0]:
        plain = hd.log_marginal(X, data.y, prior=PRIORS[0])
        moved = hd.log_marginal(X, origin + unit * data.y, prior=PRIORS[0])
        assert moved == pytest.approx(plain - 99 * np.log(unit), abs=1e-5)


def test_the_gaussian_normal_case_matches_its_closed_form():
    data = hd.simulate.sparse(100, 5, family="gaussian", random_state=0)
    X, y, n = (data.X - data.X.mean()).to_numpy(), (data.y - data.y.mean()).to_numpy(), 100
    V, a = np.eye(n) + 2.0 * X @ X.T, 1e-3 + (n - 1) / 2
    scale = 1e-3 * y.var()
    exact = gammaln(a) - a * np.log(scale + y @ np.linalg.solve(V, y) / 2) - gammaln(1e-3)
    exact += 1e-3 * np.log(scale) - (np.linalg.slogdet(V)[1] + np.log(n)) / 2
    exact += (n - 1) * norm.logpdf(0)
    ours = hd.log_marginal(data.X + 50, data.y + 1e4, prior=hd.NormalPrior(2.0))
    assert ours == pytest.approx(exact, abs=1 / n)


def test_evidence_for_a_null_grows_faster_under_the_non_local_prior():
    def log_bayes_factor(n, prior):
        x, y = np.tile([-1.0, 1.0], n // 2)[:, None], np.tile([0, 0, 1, 1], n // 4)
        return hd.log_marginal(x, y, prior=prior) - hd.log_marginal(x[:, :0], y, prior=prior)

    local = [log_bayes_factor(n, hd.NormalPrior(1)) for n in (400, 40_000)]
    moment = [log_bayes_factor(n, hd.PMOM(1)) for n in (400, 40_000)]
    assert np.diff(local) == pytest.approx(-0.5 * np.log(100), abs=0.02)
    assert np.diff(moment) == pytest.approx(-1.5 * np.log(100), abs=0.03)
    assert log_bayes_factor(40_000, hd.PiMOM(0.25)) == pytest.approx(-np.sqrt(5000), rel=0.05)


def test_redundant_columns_are_impossible_and_separation_is_finite():
    data = hd.simulate.sparse(60, 5, random_state=0)
    for extra in [data.X["x0"] * 2, 1.0]:
        assert hd.log_marginal(data.X.assign(extra=extra), data.y, prior=PRIORS[0]) == -np.inf
    assert np.isfinite(hd.log_marginal(data.X.assign(marker=data.y), data.y, prior=PRIORS[0]))


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
def test_padding_a_model_to_share_a_batch_leaves_its_score_alone(family, prior):
    data = hd.simulate.sparse(80, 6, effects=[1, 0.5], family=family, random_state=0)
    X, outcome = np.c_[data.X, np.zeros(80)], check_family(data.y, family)
    models = [(), (3,), (6,), (0, 1), (0, 6), (0, 1, 2, 4, 5)]  # gene 6 is constant
    together, singly = (Posterior(X, outcome.intercept, outcome, prior, np.zeros(6)) for _ in "ab")
    assert_allclose(together(models), [singly([model])[0] for model in models], atol=1e-8)
    assert np.isinf(together(models)).tolist() == [6 in model for model in models]
    for model in [(), (3,), (0, 1)]:
        assert_allclose(together.modes[model], singly.modes[model], atol=1e-8)
