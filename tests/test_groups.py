"""Every estimator that splits patients takes ``groups``, and keeps a patient's samples together."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

import hdteach as hd
from hdteach.core.estimator import Estimator
from tests.test_estimators import ALL, SURVIVAL, output
from tests.test_invariances import answer, draw, each

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
GROUPED = [model for model in ALL if has_fit_parameter(model, "groups")]


def test_every_estimator_is_in_the_shared_tests_and_takes_groups_if_it_splits():
    public = [getattr(hd, name) for name in hd.__all__]
    estimators = {c for c in public if isinstance(c, type) and issubclass(c, Estimator)}
    assert estimators == {type(model) for model in ALL}
    splitting = [m for m in ALL if hasattr(m, "cv") or isinstance(m, hd.CRKnockoff | hd.NonLocal)]
    assert set(splitting) <= set(GROUPED)


@each(GROUPED)
def test_one_sample_for_each_patient_is_the_same_as_no_groups(model):
    X, y, rng = draw(model, 0)
    assert_allclose(answer(model, X, y, groups=rng.permutation(60)), answer(model, X, y), atol=1e-6)


@each(GROUPED)
def test_neither_the_order_nor_the_spelling_of_patients_matters(model):
    X, y, rng = draw(model, 0, n=90)
    patient, order = rng.integers(70, size=90), rng.permutation(90)
    spelled = [f"p{99 - k}" for k in patient[order]]
    moved = answer(model, X.iloc[order], y[order], groups=spelled)
    assert_allclose(moved, answer(model, X, y, groups=patient)[order], atol=1e-4)


@each(GROUPED)
def test_scikit_learn_routes_the_groups(model):
    X, y, rng = draw(model, 0, n=90)
    patient = rng.integers(70, size=90)
    with config_context(enable_metadata_routing=True):
        routed = make_pipeline(FunctionTransformer(), clone(model)).fit(X, y, groups=patient)[-1]
    direct = clone(model).fit(X, y, groups=patient)
    assert_allclose(output(routed, X), output(direct, X))
    with pytest.raises(ValueError, match="90 samples but groups has 89"):
        clone(model).fit(X, y, groups=patient[1:])


TUNING = [
    hd.LDA(shrinkage=None, cv=4),
    hd.Logistic(None, cv=4),
    hd.LinearSVM(None, cv=4),
    hd.TFilter(None, cv=4),
    hd.PLS(None, cv=4),
    hd.SparsePLS(cv=4),
    hd.Penalized(cv=4),
    hd.ScreenedLasso(cv=4),
    *[model for model in SURVIVAL if isinstance(model, hd.RidgeCox | hd.SuperPCCox | hd.PLSCox)],
]


@each(TUNING)
def test_twin_samples_of_noise_look_predictable_only_without_groups(model):
    _, y, rng = draw(model, 0, n=40)
    patient = np.repeat(np.arange(40), 2)
    X = rng.normal(size=(40, 300))[patient] + rng.normal(0, 0.1, (80, 300))
    leaky = clone(model).fit(X, y[patient]).tuning_
    honest = clone(model).fit(X, y[patient], groups=patient).tuning_
    assert list(honest.columns[:2]) == ["criterion", "se"]
    assert leaky["criterion"].min() < honest["criterion"].min()
