"""The permutation test behind the fall-back to the null model."""

import numpy as np
import pytest

import hdteach as hd
from hdteach.core.families import CoxFamily
from hdteach.survival.global_test import global_test, shuffles
from hdteach.survival.training import Training

pytestmark = pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")


def p_value(X, y, rng, C=None, strata=None):
    C = np.empty((len(X), 0)) if C is None else C.copy()
    return global_test(Training.of(X.copy(), C, CoxFamily(y, strata=strata)), rng)


def outcome(eta, rng):
    T, C = rng.exponential(size=len(eta)) / np.exp(eta), rng.exponential(2, len(eta))
    return hd.surv(np.minimum(T, C), T <= C)


@pytest.mark.parametrize("null", ["skewed genes", "covariates", "strata"])
def test_noise_is_rejected_at_most_five_times_in_a_hundred(null):
    rng, studies, rejected = np.random.default_rng(0), 200, 0
    for _ in range(studies):
        X, C, strata = rng.normal(size=(40, 60)), None, None
        eta = np.zeros(40)
        if null == "skewed genes":
            X = np.exp(X + rng.normal(size=(40, 1)))
        elif null == "covariates":  # which drive both the genes and the outcome
            C = rng.normal(size=(40, 3))
            X, eta = X + C @ rng.normal(size=(3, 60)), C[:, 0]
        else:
            strata = np.arange(40) % 8
            X, eta = X + rng.normal(size=(8, 60))[strata], strata / 3
        rejected += p_value(X, outcome(eta, rng), rng, C, strata) <= 0.05
    assert rejected / studies <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / studies)


@pytest.mark.parametrize("coef", [[1.0], [0.08] * 200], ids=["one strong gene", "many weak"])
def test_either_kind_of_signal_is_found(coef):
    rng = np.random.default_rng(0)
    data = hd.simulate.survival(400, 200, coef, random_state=0)
    assert p_value(data.X.to_numpy(), data.y, rng) <= 0.05


def test_shuffles_stay_within_strata():
    stratum = np.array([2, 0, 1, 0, 2, 2])
    found = shuffles(stratum, np.random.default_rng(0))
    assert (stratum[found] == stratum).all() and (np.sort(found) == np.arange(6)).all()
    assert len(np.unique(found, axis=0)) == 12  # 2! 1! 3!


def test_a_lucky_gain_is_not_enough():
    lucky = used = 0
    for seed in range(40):
        data = hd.simulate.survival(50, 1000, coef=[0], random_state=seed)
        model = hd.SuperPCCox([0.001, 0.002], 1).fit(data.X, data.y)
        lucky += model.cv_results_["gain"].max() > model.min_gain
        used += not model.null_model_
    assert used <= 4 and used < lucky


@pytest.mark.parametrize("method", [hd.RidgeCox, hd.SuperPCCox, hd.PLSCox])
def test_two_samples_a_patient_give_no_signature_from_noise(method):
    rng, patient = np.random.default_rng(0), np.repeat(np.arange(30), 2)
    leaked = used = 0
    for _ in range(6):
        X = rng.normal(size=(30, 100))[patient] + 0.3 * rng.normal(size=(60, 100))
        y = outcome(np.zeros(30), rng)[patient]
        leaked += method(cv=3).fit(X, y).global_p_ <= 0.05
        used += not method(cv=3).fit(X, y, groups=patient).null_model_
    assert used <= 1 and leaked >= 5
