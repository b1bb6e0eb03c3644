import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold

import hdteach as hd
from hdteach.core.families import check_family
from hdteach.core.groups import check_groups, one_per_patient
from hdteach.core.tuning import best_row, one_standard_error_row, tune
from tests.strategies import seeds


def study(family, rng, n=40):
    X = rng.integers(2, size=(n, 3)) * 1.0  # many samples tie, and some are identical
    kind = rng.permutation(n) % 2
    y = {"gaussian": rng.normal(size=n), "logistic": kind}.get(family)
    return X, hd.surv(rng.integers(4, size=n), kind) if y is None else y


def contents(X, y, rows):
    return sorted((*X[i].tolist(), y[i].tolist()) for i in rows)


@given(seeds, st.sampled_from(["gaussian", "logistic", "cox"]))
def test_folds_hold_the_same_samples_in_any_row_order(seed, family):
    rng = np.random.default_rng(seed)
    (X, y), order = study(family, rng), rng.permutation(40)
    given_order = check_family(y).folds(X, 4, 0)
    moved = check_family(y[order]).folds(X[order], 4, 0)
    for (_, a), (_, b) in zip(given_order, moved, strict=True):
        assert contents(X, y, a) == contents(X[order], y[order], b)


@given(seeds, st.sampled_from(["gaussian", "logistic", "cox"]))
def test_folds_keep_patients_whole_and_hold_each_sample_out_once(seed, family):
    rng = np.random.default_rng(seed)
    (X, y), patient = study(family, rng), rng.integers(25, size=40)
    outcome = check_family(y)
    splits = outcome.folds(X, 5, seed, patient)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(40))
    for train, test in splits:
        assert not set(patient[train]) & set(patient[test])
        assert outcome.take(train).informative


def test_given_folds_are_checked_against_the_patients():
    X, y = study("logistic", np.random.default_rng(0))
    outcome, patient = check_family(y), np.arange(40) % 20
    assert len(outcome.folds(X, GroupKFold(3), 0, patient)) == 3
    with pytest.raises(ValueError, match="both sides"):
        outcome.folds(X, KFold(3), 0, patient)
    with pytest.raises(ValueError, match="rows that X does not have"):
        outcome.folds(X, [(np.arange(30), np.arange(30, 50))], 0)


def test_groups_are_checked_like_an_outcome():
    X = pd.DataFrame(np.zeros((3, 2)), index=list("abc"))
    for groups, message in [
        (pd.Series([1, 1, 2], index=list("cba")), "X and groups have different indexes"),
        ([1, 2], "3 samples but groups has 2"),
        (["p", None, "q"], "groups is missing"),
        ("patient", "one patient id for each sample"),
    ]:
        with pytest.raises(ValueError, match=message):
            check_groups(X, groups)


def test_each_patient_gives_one_sample_and_any_may_be_drawn():
    groups, rng = np.array([0, 0, 1, 2, 2, 2]), np.random.default_rng(0)
    draws = np.array([one_per_patient(np.arange(6), groups, rng) for _ in range(600)])
    assert np.all(groups[draws] == [0, 1, 2])
    share = np.bincount(draws.ravel()) / 600
    assert share == pytest.approx(1 / np.bincount(groups)[groups], abs=0.07)


SPLITS = [(np.arange(0), np.arange(2)), (np.arange(0), np.arange(6))]


def test_the_criterion_is_the_loss_per_held_out_sample():
    losses = {2: [4.0, 2.0, 2.0], 6: [12.0, 12.0, 6.0]}
    table = tune(pd.Index([1, 2, 3]), lambda _, test: losses[len(test)], SPLITS)
    assert table["criterion"].tolist() == [2, 1.75, 1]
    assert table["se"].tolist() == pytest.approx([0, np.sqrt(3) / 4, 0])
    assert best_row(table) == 2
    assert one_standard_error_row(table.assign(se=0.8)) == 1


def test_settings_well_past_the_minimum_are_never_fitted():
    fitted = []

    def losses(train, test):
        for setting in range(100):
            fitted.append(setting)
            yield len(test) * (setting - 20) ** 2

    table = tune(pd.RangeIndex(100), losses, SPLITS, patience=10)
    assert best_row(table) == 20 and max(fitted) == table.index[-1] == 30
