import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import hdteach as hd
from tests.strategies import labelled


@given(labelled(p=(1, 100)), st.floats(-5, 5))
def test_the_duality_gap_closes(data, log_cost):
    X, y = data
    C, sign = 10**log_cost, 2 * y - 1
    model = hd.LinearSVM(C).fit(X, y)
    alpha, hinge = model.alpha_[0], np.maximum(0, 1 - sign * model.decision_function(X))
    primal = np.sum(model.coef_**2) / 2 + C * hinge.sum()
    dual = alpha.sum() - np.sum(((alpha * sign) @ (X - X.mean(0))) ** 2) / 2
    assert alpha.min() >= 0 and alpha.max() <= C * (1 + 1e-9)
    assert abs(alpha @ sign) < 1e-6 * alpha.sum()
    assert primal == pytest.approx(dual, rel=1e-6)


@pytest.mark.parametrize("sizes", [(40, 60), (30, 30, 40)])
def test_matches_libsvm(sizes):
    data = hd.simulate.classes(sizes, p=6, n_active=2, shift=1.0, random_state=0)
    theirs = OneVsRestClassifier(SVC(kernel="linear", C=1.0, tol=1e-9)).fit(data.X, data.y)
    ours = hd.LinearSVM(1.0).fit(data.X, data.y)
    assert_allclose(ours.decision_function(data.X), theirs.decision_function(data.X), atol=1e-3)


@pytest.mark.parametrize("C", ["auto", None])
def test_a_default_or_tuned_cost_does_not_depend_on_units(C):
    data = hd.simulate.classes(60, 5, n_active=2, shift=1.0, random_state=0)
    small, large = (hd.LinearSVM(C, cv=3).fit(data.X * unit, data.y) for unit in (1, 1000))
    assert_allclose(small.coef_, 1000 * large.coef_, atol=1e-5)


def test_raw_intensities_converge():
    data = hd.datasets.load_dlbcl("class")
    for genes in (3, 50, 3833):
        X = 2 ** data.X.iloc[:120, :genes]
        assert hd.LinearSVM(1.0).fit(X, data.y[:120]).score(X, data.y[:120]) > 0.5
