import lifelines
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import hdteach as hd
from hdteach.core.cox import Cox
from hdteach.core.per_gene import gene_scores
from tests.reference import cases, survival_inputs
from tests.strategies import censored

both_ties = pytest.mark.parametrize("ties", ["efron", "breslow"])


@both_ties
def test_matches_coxph(ties):
    case = cases("cox")[ties]
    X, y = survival_inputs(case["data"])
    model, times, fixed = hd.CoxPH(ties).fit(X, y), case["baseline"]["time"], case["at_fixed_beta"]
    at, trend = Cox(y, ties)(X.to_numpy() @ fixed["beta"]), model.proportional_hazards_test(X, y)
    for ours, theirs in [
        (model.coef_, case["coef"]),
        (model.summary()["se"], case["se"]),
        (model.covariance_, case["vcov"]),
        ([model.loglik_null_, model.loglik_], [case["loglik_null"], case["loglik"]]),
        (model.tests_["statistic"], [case[k] for k in ["score_test", "wald_test", "lr_test"]]),
        (model.predict_cumulative_hazard(0 * X[:1], times)[0], case["baseline"]["cumhaz"]),
        (model.predict_survival(X[:3], times), case["survival_first3"]["surv"]),
        (model.score(X, y), case["concordance"]["value"]),
        (model.residuals(X, y).T, [case["martingale"], case["deviance"]]),
        (trend[["statistic", "p"]].T, [case["zph"]["chisq"], case["zph"]["p"]]),
        (at.value, fixed["loglik"]),
        (at.gradient @ X, fixed["gradient"]),
        (at.information(X.to_numpy()), fixed["information"]),
    ]:
        assert_allclose(ours, theirs, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", ["efron", "breslow", "untied"])
def test_per_gene_fits_match_coxph(name):
    case = cases("cox_univariate")[name]
    X, y = survival_inputs(case["data"], "time_untied" if name == "untied" else "time")
    ties = "efron" if name == "efron" else "breslow"
    ours = hd.marginal_cox(X, y, ties)
    for column in ["coef", "se", "score", "wald", "lrt"]:
        assert_allclose(ours[column], case.get(column) or case[f"{column}_chisq"], 0, 1e-7)
    scores = gene_scores(Cox(y, ties)(np.zeros(len(X))), X.to_numpy(), np.empty((len(X), 0)))
    assert_allclose(scores, [case["u0"], case["info0"]], rtol=0, atol=1e-7)


@pytest.mark.parametrize("name", ["aml", "breast", "dlbcl"])
def test_real_data_match_lifelines(name):
    data = getattr(hd.datasets, f"load_{name}")()
    marginal = hd.marginal_cox(data.X, data.y)
    for genes in [marginal["lrt"].nlargest(5).index, data.X.columns[:1]]:
        table = data.X[genes].join(data.clinical[["time", "event"]])
        precise = {"precision": 1e-12, "r_precision": 1e-16}
        theirs = lifelines.CoxPHFitter().fit(table, "time", "event", fit_options=precise)
        ours = hd.CoxPH().fit(data.X[genes], data.y)
        assert_allclose(
            [ours.coef_, ours.se_], [theirs.params_, theirs.standard_errors_], atol=1e-6
        )
        assert ours.score(data.X[genes], data.y) == pytest.approx(theirs.concordance_index_)
    assert_allclose(marginal[["coef", "se"]].iloc[0], [ours.coef_[0], ours.se_[0]])


@both_ties
@given(data=censored())
def test_the_likelihood_is_the_sum_over_risk_sets(ties, data):
    X, y = data
    eta, wanted = X[:, 0], 0
    for t in np.unique(y["time"][y["event"]]):
        dead = y["event"] & (y["time"] == t)
        for k in range(dead.sum()):
            gone = k / dead.sum() * np.exp(eta[dead]).sum() * (ties == "efron")
            wanted += eta[dead][k] - np.log(np.exp(eta[y["time"] >= t]).sum() - gone)
    assert Cox(y, ties)(eta + 1e4).value == pytest.approx(wanted)


@given(censored())
def test_only_the_order_of_the_times_matters(data):
    X, y = data
    warped = hd.surv(np.expm1(y["time"] / 7), y["event"])
    assert_allclose(hd.CoxPH().fit(X[::-1], warped[::-1]).coef_, hd.CoxPH().fit(X, y).coef_)


@given(censored())
def test_the_conditional_score_test_matches_the_full_matrix(data):
    X, y = data
    at = Cox(y)(hd.CoxPH().fit(X[:, 1:], y).predict(X[:, 1:]))
    _, info = gene_scores(at, X, X[:, 1:])
    assert info[0] == pytest.approx(1 / np.linalg.inv(at.information(X))[0, 0])
    assert not info[1:].any()


def test_the_logrank_test_is_the_score_test():
    data = hd.simulate.survival(60, random_state=0)
    group = data.X[["x0"]] > 0
    score = hd.marginal_cox(group, data.y)["score"].item()
    assert hd.logrank(data.y, group["x0"]).statistic == pytest.approx(score)


def test_intervals_cover_and_the_trend_test_holds_its_size():
    covered, rejected = [], []
    for seed in range(300):
        data = hd.simulate.survival(150, 2, random_state=seed)
        model = hd.CoxPH().fit(data.X, data.y)
        covered.append(abs(model.coef_ - data.coef) < 1.96 * model.se_)
        rejected.append(model.proportional_hazards_test(data.X, data.y).loc["all", "p"] < 0.05)
    margin = 3 * np.sqrt(0.95 * 0.05 / 300)
    assert_allclose(np.mean(covered, axis=0), 0.95, atol=margin)
    assert np.mean(rejected) < 0.05 + margin


@pytest.mark.parametrize("n", [30, 300])
@pytest.mark.parametrize("kind", ["rank", "time", "early half", "first"])
def test_a_gene_that_orders_the_events_is_named_and_harms_no_other(kind, n):
    data = hd.simulate.survival(n, 3, coef=[0], random_state=n)
    time = data.y["time"]
    marker = {
        "rank": time.argsort().argsort(),
        "time": time,
        "early half": time < np.median(time),
        "first": time == time[data.y["event"]].min(),
    }[kind]
    X = data.X.assign(marker=marker)
    with pytest.warns(ConvergenceWarning, match="estimate for marker:"):
        table = hd.marginal_cox(X, data.y)
    assert table["converged"].tolist() == [True] * 3 + [False]
    assert np.isinf(table.loc["marker", ["coef", "se"]].astype(float)).all()
    assert set(table[["score", "wald", "lrt"]].idxmax()) == {"marker"}
    assert_allclose(table["coef"][:3], hd.marginal_cox(data.X, data.y)["coef"])
    with pytest.warns(ConvergenceWarning, match="converge: marker orders"):
        model = hd.CoxPH().fit(X, data.y)
    assert not model.converged_ and np.isfinite(model.predict_survival(X, time)).all()


def test_a_gene_that_no_risk_set_sees_scores_zero():
    X = np.array([[0.1, 7.0], [0.1, 0.3], [0.1, 0.3], [0.1, 0.3]])
    table = hd.marginal_cox(X, hd.surv([1, 2, 3, 4], [0, 1, 1, 0]))
    assert table[["coef", "score", "wald", "lrt"]].eq(0).all(axis=None) and table["converged"].all()


def test_more_genes_than_patients_points_to_the_other_models():
    data = hd.simulate.survival(20, 30, random_state=0)
    with pytest.raises(ValueError, match="RidgeCox"):
        hd.CoxPH().fit(data.X, data.y)


def test_too_few_events_for_the_columns_give_no_probabilities():
    data = hd.simulate.survival(80, 45, random_state=0)
    y = hd.surv(data.y["time"], np.arange(80) < 40)
    with pytest.raises(ValueError, match=r"45 coefficients from 40 events.*RidgeCox"):
        hd.CoxPH().fit(data.X, y)
    nine = data.X.iloc[:, :9]
    for model in [hd.CoxPH().fit(nine, y), hd.RidgeCox(9.0, list(nine)).fit(data.X, y)]:
        with pytest.raises(ValueError, match=r"9 unpenalised coefficients and 40 events.*RidgeCox"):
            model.predict_survival(data.X, 1.0)
    assert hd.CoxPH().fit(data.X.iloc[:, :8], y).predict_survival(data.X, 1.0).shape == (80, 1)


def test_times_that_differ_by_rounding_are_tied_as_in_r():
    rng, x = np.random.default_rng(1), np.arange(80) % 2
    months = np.ceil(rng.exponential(8 * np.exp(-0.5 * x)))
    entry = rng.uniform(20, 80, 80).round(1)
    time = (entry + months / 12) - entry
    y = hd.surv(time, rng.random(80) < 0.7)
    curve = hd.kaplan_meier(y)["survival"]
    assert len(set(time)) > len(curve) == len(set(months))
    coef = hd.CoxPH().fit(x[:, None], y).coef_[0]
    ours = [coef, hd.logrank(y, x).statistic, hd.concordance(y, x), *curve.iloc[[0, 4, 9]]]
    assert_allclose(
        ours,
        [0.6519006141, 5.8134023457, 0.6020309478, 0.9375, 0.6368085268, 0.2990679721],
        atol=1e-7,
    )


def test_risk_groups_are_cut_at_the_training_median():
    data = hd.simulate.survival(100, random_state=0)
    model = hd.CoxPH().fit(data.X, data.y)
    assert np.sum(model.risk_group(data.X) == "high") == 50
    assert set(model.risk_group(data.X.assign(x0=data.X["x0"] + 20))) == {"high"}


def test_the_proportional_hazards_test_refuses_other_patients():
    data = hd.simulate.survival(60, 2, random_state=0)
    model = hd.CoxPH().fit(data.X[:30], data.y[:30])
    with pytest.raises(ValueError, match="training data"):
        model.proportional_hazards_test(data.X[30:], data.y[30:])
