import lifelines
import numpy as np
import pytest
from hypothesis import given
from lifelines.statistics import multivariate_logrank_test
from numpy.testing import assert_allclose
from scipy.stats import kstest

import hdteach as hd
from tests.reference import cases, inputs, survival_inputs
from tests.strategies import censored

R = cases("km_logrank")


@pytest.mark.parametrize("interval", ["log", "log-log", "plain"])
@pytest.mark.parametrize("name", ["km_all", "km_group2_0", "km_group2_1"])
def test_curves_match_r(name, interval):
    case, y = R[name], survival_inputs("surv_low.csv")[1]
    if name != "km_all":
        y = y[inputs("surv_low.csv")[1]["group2"] == int(name[-1])]
    ours = hd.kaplan_meier(y, interval=interval).join(hd.nelson_aalen(y).iloc[:, 0]).reset_index()
    keys = ["time", "n_risk", "n_event", "n_censor", "surv", "greenwood_se", "lower", "upper"]
    theirs = np.array([(case | case["ci95"][interval])[k] for k in [*keys, "nelson_aalen"]], float)
    assert_allclose(ours.T, theirs, rtol=0, atol=1e-10)
    assert hd.median_survival(y) == case["median"]


@pytest.mark.parametrize("rho", [0, 1])
@pytest.mark.parametrize("group", ["group2", "group3"])
def test_logrank_matches_r(group, rho):
    case = R[f"survdiff_{group}_rho{rho}"]
    ours = hd.logrank(survival_inputs(case["data"])[1], inputs(case["data"])[1][group], rho)
    theirs = {"statistic": "chisq", "variance": "var"}
    for name in ["statistic", "p", "observed", "expected", "variance"]:
        assert_allclose(getattr(ours, name), case[theirs.get(name, name)], rtol=1e-10)


@pytest.mark.parametrize("name", ["aml", "breast", "dlbcl"])
def test_real_data_match_lifelines(name):
    data = getattr(hd.datasets, f"load_{name}")()
    time, event, ours = data.y["time"], data.y["event"], hd.kaplan_meier(data.y)
    theirs = lifelines.KaplanMeierFitter().fit(time, event)
    assert_allclose(ours["survival"], theirs.survival_function_.loc[ours.index].iloc[:, 0])
    assert_allclose(ours[["lower", "upper"]], theirs.confidence_interval_.loc[ours.index])
    groups = np.arange(len(time)) % 3
    wanted = multivariate_logrank_test(time, groups, event).test_statistic
    assert hd.logrank(data.y, groups).statistic == pytest.approx(wanted)


@given(censored())
def test_without_censoring_the_curve_is_the_empirical_one(data):
    time = data[1]["time"]
    curve = hd.kaplan_meier(hd.surv(time, np.ones(len(time))))["survival"]
    assert_allclose(curve, (time[:, None] > curve.index.to_numpy()).mean(axis=0), atol=1e-12)


def test_intervals_cover_and_null_p_values_are_uniform():
    rng, covered, p = np.random.default_rng(0), [], []
    for _ in range(500):
        T, C = rng.exponential(size=100), rng.exponential(2, size=100)
        y = hd.surv(np.minimum(T, C), T <= C)
        at_one = hd.kaplan_meier(y).loc[:1].iloc[-1]
        covered.append(at_one["lower"] <= np.exp(-1) <= at_one["upper"])
        p.append(hd.logrank(y, np.arange(100) % 2).p)
    assert np.mean(covered) == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 500))
    assert kstest(p, "uniform").pvalue > 0.001


def test_degenerate_samples():
    nobody_dies = hd.surv([1, 2], [0, 0])
    assert hd.kaplan_meier(nobody_dies)[["survival", "lower", "upper"]].eq(1).all(axis=None)
    assert hd.median_survival(nobody_dies) == np.inf
    assert hd.logrank(hd.surv([1, 2, 3], [0, 1, 1]), ["a", "b", "b"])[:3] == (0, 0, 1)
    with pytest.raises(ValueError, match="groups has only one class"):
        hd.logrank(hd.surv([1, 2], [1, 1]), ["a", "a"])


@pytest.mark.parametrize(
    ("time", "event", "median"),
    [
        ([1, 2, 3, 4], [1, 1, 1, 1], 2.5),
        ([1, 2, 3, 4], [1, 1, 0, 1], 3),
        ([1, 2, 5, 5], [1, 1, 0, 1], 3.5),
        (range(1, 11), [1] * 10, 5.5),
        ([1, 2, 2.5, 7], [1, 1, 0, 0], 2),
        ([1, 1], [1, 0], 1),
    ],
)
def test_the_median_where_the_curve_is_one_half_is_the_one_that_survfit_prints(time, event, median):
    assert hd.median_survival(hd.surv(time, event)) == median
