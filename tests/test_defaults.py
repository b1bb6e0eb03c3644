"""What a researcher gets from the defaults, on real data as installed and on noise."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import (
    GridSearchCV,
    RepeatedStratifiedKFold,
    cross_val_predict,
    cross_val_score,
)
from sklearn.pipeline import make_pipeline

import hdteach as hd
from tests.test_invariances import each

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def breast():
    data = hd.datasets.load_breast("class")
    assert np.count_nonzero(data.y[1:].to_numpy() != data.y[:-1].to_numpy()) == 1  # sorted by class
    return data.X, data.y


@each([hd.Penalized(cv=3), hd.ISIS(), hd.ScreenedLasso(cv=3), hd.NonLocal(n_runs=1)])
def test_rows_sorted_by_class_are_stratified_when_the_family_is_guessed(model, breast):
    named = clone(model).set_params(family="logistic")
    assert cross_val_score(model, *breast).tolist() == cross_val_score(named, *breast).tolist()


def test_so_are_they_in_a_pipeline_a_search_and_held_out_predictions(breast):
    def results(family):
        model = make_pipeline(hd.IQRFilter(0.05), hd.Penalized(family, lam=0.1))
        search = GridSearchCV(model, {"penalized__lam": [0.1, 0.2]}).fit(*breast)
        risk = cross_val_predict(model, *breast, method="predict_proba")[:, 1]
        return [*cross_val_score(model, *breast), search.best_score_, *risk]

    assert results(None) == results("logistic")


def test_other_outcomes_are_not_stratified_when_the_family_is_guessed():
    data = hd.simulate.survival(100, 20, [1.5], random_state=0)
    age = (50 + 10 * data.X["x0"]).round().astype(int)
    assert cross_val_score(hd.Penalized(cv=3), data.X, data.y).mean() > 0.7
    assert cross_val_score(hd.Penalized(cv=3), data.X, age).mean() > 0.9


def test_the_order_of_the_breast_patients_does_not_change_the_lasso(breast):
    (X, y), rng = breast, np.random.default_rng(0)
    coef = hd.Penalized().fit(X, y).coef_
    for order in [rng.permutation(len(y)) for _ in range(3)]:
        assert hd.Penalized().fit(X.iloc[order], y.iloc[order]).coef_ == pytest.approx(coef)


@pytest.mark.slow
@each(
    [
        hd.LDA(),
        hd.QDA(),
        hd.Logistic(),
        hd.Logistic(ridge=None),
        hd.Calibrated(make_pipeline(hd.PLS(), hd.LDA())),
        hd.Penalized(),
        hd.Penalized(penalty="scad"),
        hd.ISIS(),
        hd.ScreenedLasso(),
        hd.NonLocal(progress=False),
    ]
)
@pytest.mark.parametrize("source", ["breast", "noise"])
def test_probabilities_are_not_much_worse_than_a_coin(model, source, breast):
    noise = hd.simulate.noise(100, 1000, random_state=0)
    X, y = breast if source == "breast" else (noise.X, noise.y)
    # One split of the 78 breast patients moves the log-loss by about 0.04, so average over splits.
    cv = RepeatedStratifiedKFold(
        n_splits=5, n_repeats=3 if source == "breast" else 1, random_state=0
    )
    assert -cross_val_score(model, X, y, cv=cv, scoring="neg_log_loss").mean() < 0.75
