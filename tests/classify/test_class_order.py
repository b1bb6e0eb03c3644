"""Effects follow a Categorical's order, and scores follow the sorted labels."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import hdteach as hd

DATA = hd.simulate.classes(40, 4, n_active=1, shift=1.5, random_state=0)  # x0 is higher in class 1
X = DATA.X
TEXT = DATA.y.map({0: "control", 1: "case"})
ORDERED = TEXT.astype(pd.CategoricalDtype(["control", "case"]))
CALIBRATED = hd.Calibrated(make_pipeline(hd.PLS(2), hd.LDA(shrinkage=0)))


@pytest.mark.parametrize(
    ("model", "column"),
    [
        (hd.LDA(), "coef"),
        (hd.Logistic(0), "coef"),
        (hd.LinearSVM(), "coef"),
        (hd.PLS(2), "coef"),
        (hd.SparsePLS(cv=3), "coef"),
        (hd.TFilter(2), "t"),
        (hd.FDRFilter(), "t"),
        (hd.welch_t, "t"),
        (hd.moderated_t, "t"),
    ],
)
def test_a_table_follows_the_declared_order_and_says_so(model, column):
    declared, alphabetical = (
        model(X, y) if callable(model) else clone(model).fit(X, y).summary()
        for y in (ORDERED, TEXT)
    )
    assert declared.columns.name == "case minus control"
    assert alphabetical.columns.name == "control minus case"
    assert declared.loc["x0", column] > 0
    assert_allclose(declared[column], -alphabetical[column], atol=1e-6)


@pytest.mark.filterwarnings("ignore:Logistic regression did not converge")
@pytest.mark.parametrize("model", [hd.LDA(), hd.QDA(), hd.Logistic(cv=3), CALIBRATED], ids=repr)
def test_scikit_learns_scorers_are_not_turned_round(model):
    for scoring, least in [("roc_auc", 0.7), ("neg_log_loss", -0.69)]:
        declared, coded = (
            cross_val_score(model, X, y, cv=2, scoring=scoring) for y in (ORDERED, DATA.y)
        )
        assert_allclose(declared, coded, atol=1e-6)
        assert declared.mean() > least


@pytest.mark.parametrize("model", [hd.LDA(), hd.QDA(), hd.Logistic(1.0), CALIBRATED], ids=repr)
def test_three_classes_in_any_order_get_the_same_probabilities(model):
    data = hd.simulate.classes((15, 20, 25), 4, n_active=1, shift=1.5, random_state=0)
    text = data.y.map({0: "low", 1: "medium", 2: "high"})
    declared = clone(model).fit(data.X, text.astype(pd.CategoricalDtype(["low", "medium", "high"])))
    assert declared.levels_.tolist() == ["low", "medium", "high"]
    assert declared.classes_.tolist() == ["high", "low", "medium"]
    expected = clone(model).fit(data.X, text).predict_proba(data.X)
    assert_allclose(declared.predict_proba(data.X), expected, atol=1e-6)


def test_pls_predicts_the_users_labels():
    assert np.array_equal(hd.PLS().fit(X, ORDERED).predict(X), hd.PLS().fit(X, TEXT).predict(X))


def test_priors_for_a_declared_order_go_by_label():
    priors = {"case": 0.1, "control": 0.9}
    declared, alphabetical = (hd.LDA(priors, 0).fit(X, y) for y in (ORDERED, TEXT))
    assert_allclose(declared.predict_proba(X), alphabetical.predict_proba(X))
    assert_allclose(declared.priors_, [0.1, 0.9])
    with pytest.raises(ValueError, match="dict, by label"):
        hd.LDA([0.9, 0.1]).fit(X, ORDERED)


def test_the_auc_knows_the_positive_class_or_asks():
    marker = DATA.y + 0.0
    for y in (DATA.y, DATA.y + 1, DATA.y == 1, ORDERED):
        assert hd.auc(y, marker) == 1
    assert hd.auc(TEXT, marker, positive="case") == 1
    with pytest.raises(ValueError, match=r"no declared order.*positive="):
        hd.auc(TEXT, marker)


def test_the_auc_of_a_models_score_is_not_silently_reversed():
    model = hd.LDA().fit(X, ORDERED)
    score = model.decision_function(X)
    with pytest.raises(ValueError, match=r"model\.classes_\[1\]"):
        hd.auc(ORDERED, score)
    assert hd.auc(ORDERED, score, positive=model.classes_[1]) > 0.8
