import pickle
from copy import deepcopy

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

import hdteach as hd


@pytest.mark.parametrize(
    ("event", "value"),
    [
        ([1, 0, 1], None),
        ([1.0, 0.0, 1.0], None),
        ([True, False, True], None),
        (pd.array([1, 0, 1], dtype="Int64"), None),
        ([2, 1, 2], 2),
        ([0, 1, 0], 0),
        (pd.Categorical(["Dead", "Alive", "Dead"]), "Dead"),
    ],
)
def test_every_coding_gives_the_same_outcome(event, value):
    y = hd.surv([0, 2, 3], event, event_value=value)
    assert y["event"].tolist() == [True, False, True]
    assert y["time"].tolist() == [0, 2, 3]


@pytest.mark.parametrize(
    ("time", "event", "value", "message"),
    [
        ([1, 2], [1, 2], None, "values 1, 2.*event_value"),
        ([1, 2], ["Dead", "Alive"], None, "'Dead', 'Alive'.*event_value"),
        ([1, 2], ["Dead", "Alive"], "dead", "never occurs"),
        ([1, 2, 3], [0, 1, 2], 1, "Competing risks"),
        ([1, 2], [1, None], None, "missing for samples 1"),
        ([1, -2], [1, 0], None, "negative.*samples 1"),
        ([np.nan, np.inf], [1, 0], None, "samples 0, 1"),
        ([True, False], [3.0, 4.0], None, "time must be numbers"),
        ([1, 2, 3], [1, 0], None, "one value per sample"),
        (pd.Series([1, 2]), pd.Series([1, 0], index=[1, 0]), None, "different indexes"),
    ],
)
def test_a_bad_outcome_is_named(time, event, value, message):
    with pytest.raises(ValueError, match=message):
        hd.surv(time, event, event_value=value)


@pytest.fixture
def cohort():
    data = hd.simulate.survival(80, 2, [1.5], random_state=0)
    ids = [f"s{i}" for i in range(80)]
    return data.X.set_axis(ids), pd.DataFrame(data.y, index=ids)


def test_an_outcome_from_a_table_in_another_order_is_refused(cohort):
    X, clinical = cohort
    right = hd.CoxPH().fit(X, hd.surv(clinical["time"], clinical["event"]))
    assert right.coef_ == pytest.approx(hd.CoxPH().fit(X.to_numpy(), clinical).coef_)
    clinical = clinical.sort_values("time")
    y = hd.surv(clinical["time"], clinical["event"])
    for use in [hd.CoxPH().fit, hd.marginal_cox, right.score, right.brier]:
        for kept in [y, y.copy(), deepcopy(y), pickle.loads(pickle.dumps(y))]:
            with pytest.raises(ValueError, match="different indexes"):
                use(X, kept)
    with pytest.raises(ValueError, match="different indexes"):
        hd.concordance(y, X["x0"])
    with pytest.raises(ValueError, match="different indexes"):
        cross_val_score(hd.CoxPH(), X, y, error_score="raise")


def test_ids_follow_the_rows_of_an_outcome(cohort):
    X, clinical = cohort
    y, late = hd.surv(clinical["time"], clinical["event"]), clinical["time"] > 0.5
    assert y[late].index.equals(X[late].index) and y[::2].index.equals(X.index[::2])
    assert type(y["time"]) is np.ndarray and y[3]["time"] == clinical["time"].iloc[3]
    assert cross_val_score(hd.CoxPH(), X, y).mean() > 0.7
    shuffled = np.random.default_rng(0).permutation(np.asarray(y))  # on purpose, so without ids
    assert abs(hd.CoxPH().fit(X, shuffled).coef_[0]) < 0.5


@pytest.mark.parametrize("unit", [1e-12, 1, 1e9])
def test_only_times_that_differ_by_rounding_are_tied(unit):
    rng = np.random.default_rng(0)
    months, entry = rng.integers(12, size=200), rng.uniform(20, 80, 200).round(1)
    time = unit * ((entry + months / 12) - entry)
    assert len(set(time)) > 12
    tied = hd.surv(time, np.ones(200))["time"]
    assert len(set(tied)) == 12 and tied / unit == pytest.approx(months / 12)
    skewed = unit * np.exp(rng.normal(0, 6, 200))
    assert np.array_equal(hd.surv(skewed, np.ones(200))["time"], skewed)
