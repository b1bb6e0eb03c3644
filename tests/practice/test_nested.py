"""fit_nested keeps patients whole in every inner split, and leaves no row numbers behind."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import StackingClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach import practice

pytestmark = pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")


class NoSiblings(ClassifierMixin, BaseEstimator):
    """Fails if it is asked about a patient whom it was trained on. Column 0 is the patient."""

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y):
        self.classes_, self.patients_ = np.unique(y), set(X[:, 0])
        return self

    def decision_function(self, X):
        assert not self.patients_ & set(X[:, 0])
        return X[:, 1]

    def predict(self, X):
        return self.classes_[(self.decision_function(X) > 0).astype(int)]


def twins(n=30, p=40, seed=0):
    """Noise, with two nearly equal samples from each patient."""
    rng, patient = np.random.default_rng(seed), np.arange(2 * n) // 2
    X = rng.normal(size=(n, p))[patient] + 0.1 * rng.normal(size=(2 * n, p))
    return pd.DataFrame(X).add_prefix("g"), patient % 2, patient


def search(model, **options):
    return GridSearchCV(model, {"setting": [0, 1]}, error_score="raise", **options)


@pytest.mark.parametrize(
    "model",
    [
        search(NoSiblings()),
        search(NoSiblings(), cv=KFold(3, shuffle=True, random_state=0)),
        make_pipeline("passthrough", search(NoSiblings(), cv=4)),
        CalibratedClassifierCV(NoSiblings()),
        StackingClassifier([("only", NoSiblings())]),
        CalibratedClassifierCV(search(NoSiblings()), cv=3),
    ],
)
def test_scikit_learn_splits_whole_patients(model):
    X, y, patient = twins()
    X = np.c_[patient, X]
    assert list(practice.fit_nested(model, X, y, patient).classes_) == [0, 1]
    shuffled = np.random.default_rng(0).permutation(60)
    with pytest.raises(AssertionError):  # the same model does leak without the patients
        clone(model).fit(X[shuffled], y[shuffled])


def test_a_split_that_cannot_learn_its_patients_is_refused():
    X, y, patient = twins()
    stack = StackingClassifier([("only", NoSiblings())])
    model = GridSearchCV(stack, {"passthrough": [False]}, error_score="raise")
    with pytest.raises(ValueError, match="without passing on their groups"):
        practice.fit_nested(model, np.c_[patient, X], y, patient)


def test_our_estimators_are_given_the_patients():
    X, y, patient = twins()
    ridge = hd.Logistic(ridge=None, cv=5)
    wanted = clone(ridge).fit(X, y, groups=patient).ridge_
    assert wanted > 100 * clone(ridge).fit(X, y).ridge_
    assert practice.fit_nested(ridge, X, y, patient).ridge_ == wanted
    nested = make_pipeline(practice.Prepare(), make_pipeline(ridge))
    assert practice.fit_nested(nested, X, y, patient)[-1][-1].ridge_ == pytest.approx(wanted)
    searched = GridSearchCV(ridge, {"random_state": [0]}, cv=2)
    assert practice.fit_nested(searched, X, y, patient).best_estimator_.ridge_ == wanted


def test_selectors_are_given_the_patients():
    X, y, patient = twins(60, 20)
    X["g0"] += 2 * y
    knockoff = hd.CRKnockoff()
    wanted = clone(knockoff).fit(X, y, groups=patient).summary()
    assert practice.fit_nested(knockoff, X, y, patient).summary().equals(wanted)
    assert not clone(knockoff).fit(X, y).summary().equals(wanted)
    vote = hd.Consensus(hd.Penalized(cv=3), cv=3)
    wanted = clone(vote).fit(X, y, groups=patient).votes_
    assert np.array_equal(practice.fit_nested(vote, X, y, patient).votes_, wanted)


def test_a_refit_tunes_on_all_of_its_rows_in_any_order():
    X, y, patient = twins(50)
    grid = GridSearchCV(hd.Logistic(), {"ridge": [1.0, 30.0]}, scoring="neg_log_loss")

    def scores(model):
        return model.cv_results_["mean_test_score"]

    small = practice.fit_nested(grid, X[:40], y[:40], patient[:40])
    tested = np.concatenate([test for _, test in small.cv.split(X, y)])
    assert sorted(tested) == list(range(100))
    wanted = scores(practice.fit_nested(grid, X, y, patient))
    assert np.allclose(scores(practice.fit_nested(small, X, y, patient)), wanted)
    rows = np.random.default_rng(1).permutation(100)
    renamed = pd.factorize(patient[rows])[0]
    assert np.allclose(scores(practice.fit_nested(grid, X.iloc[rows], y[rows], renamed)), wanted)
    assert practice.fit_nested(hd.Penalized(cv=3), X, y, patient).cv == 3


def test_a_search_over_survival_models_gives_risks():
    data = hd.simulate.survival(n=60, p=5, coef=[1.5], random_state=0)
    grid = GridSearchCV(hd.RidgeCox(), {"ridge": [1.0]}, cv=2)
    held, plain = (
        practice.out_of_fold(model, data.X, data.y, range(60), n_folds=2)
        for model in (grid, hd.RidgeCox(1.0))
    )
    assert np.allclose(held.risk, plain.risk)
