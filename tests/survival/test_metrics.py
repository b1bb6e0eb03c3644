import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose

import hdteach as hd
from tests.reference import cases, survival_inputs
from tests.strategies import censored


def test_concordance_with_tied_risks_matches_r():
    case = cases("cox")["concordance_tied_risk"]
    y = survival_inputs(case["data"])[1]
    assert hd.concordance(y, case["risk"]) == pytest.approx(case["value"], abs=1e-12)


@given(censored(n=(10, 140)))
def test_concordance_counts_every_pair(data):
    X, y = data
    risk, t, e = X[:, 0].round(), y["time"], y["event"]
    known = e[:, None] & ((t[:, None] < t) | ((t[:, None] == t) & ~e))
    credit = (1 + np.sign(risk[:, None] - risk)) / 2
    assert hd.concordance(y, risk) == pytest.approx(credit[known].mean())


@pytest.mark.parametrize("ties", ["efron", "breslow"])
def test_r2_follows_from_rs_likelihoods(ties):
    case = cases("cox")[ties]
    X, y = survival_inputs(case["data"])
    risk, n = X.to_numpy() @ case["coef"], len(y)
    r2 = 1 - np.exp(-case["lr_test"] / n)
    assert hd.nagelkerke_r2(y, risk, ties=ties) == pytest.approx(r2)
    most = 1 - np.exp(2 * case["loglik_null"] / n)
    assert hd.nagelkerke_r2(y, risk, rescale=True, ties=ties) == pytest.approx(r2 / most, 1e-9)
    assert hd.nagelkerke_r2(y, -3 * risk, refit=True, ties=ties) == pytest.approx(r2)
    assert hd.nagelkerke_r2(y, -3 * risk, ties=ties) < 0
    assert hd.calibration_slope(y, -4 * risk, ties) == pytest.approx(-0.25)


def test_a_constant_index_explains_nothing():
    y, flat = hd.simulate.survival(30, random_state=0).y, np.full(30, 0.1)
    assert hd.concordance(y, flat) == 0.5
    assert hd.nagelkerke_r2(y, flat) == hd.nagelkerke_r2(y, flat, refit=True) == 0


@given(censored())
def test_the_brier_score_of_kaplan_meier_is_its_variance(data):
    _, y = data
    S = hd.kaplan_meier(y)["survival"].iloc[:-1]
    assert_allclose(hd.brier_score(y, np.tile(S, (len(y), 1)), S.index), S * (1 - S), atol=1e-12)


def test_weighting_recovers_the_brier_score_without_censoring():
    data = hd.simulate.survival(40_000, 2, censoring=0.5, random_state=0)
    S = np.exp(-0.5 * np.exp(data.X @ data.coef))
    complete = np.mean(((data.clinical["event_time"] > 1) - S) ** 2)
    assert hd.brier_score(data.y, S, 1.0) == pytest.approx(complete, abs=0.003)


def test_the_horizon_is_one_that_both_sets_support():
    data = hd.simulate.survival(400, random_state=0)
    short = hd.surv(np.minimum(data.y["time"], 0.5), data.y["event"] & (data.y["time"] < 0.5))
    model = hd.CoxPH().fit(data.X, short)
    scores = model.brier(data.X, data.y)
    assert scores.index.max() == 0.5 and scores.between(0, 0.25).all()
    assert hd.CoxPH().fit(data.X, data.y).brier(data.X, short).index.max() < 0.5
    with pytest.raises(ValueError, match=r"followed only to 0\.5"):
        model.brier(data.X, data.y, [1.0])
    with pytest.raises(ValueError, match=r"followed only to 0\.5"):
        model.predict_survival(data.X, [1.0])
    with pytest.raises(ValueError, match="earlier times"):
        hd.brier_score(short, np.ones(400), 0.5)


@pytest.mark.parametrize("metric", [hd.concordance, hd.nagelkerke_r2, hd.calibration_slope])
def test_bad_input_is_named(metric):
    y = hd.surv([1, 2, 3], [1, 1, 0])
    for arguments, message in [
        (([1, 2, 3], y), "second argument"),
        ((y, [1, np.nan, 3]), "finite"),
        ((y, [1, 2]), "2 samples but y has 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            metric(*arguments)


def test_time_and_event_given_apart_are_sent_to_surv():
    with pytest.raises(ValueError, match=r"hd\.surv"):
        hd.kaplan_meier([1.0, 2.0], [1, 0])
