import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from sklearn import cross_decomposition, decomposition

import hdteach as hd
from tests.reference import cases, inputs
from tests.strategies import direction, labelled


@pytest.mark.parametrize("name", cases("pls"))
def test_pls_matches_r(name):
    case = cases("pls")[name]
    X, table = inputs(case["data"])
    X = X / X.std() if name.endswith("scaled") else X
    fits = [hd.PLS(K).fit(X, table["y"]) for K in (1, 2, 3)]
    assert_allclose(np.transpose([f.coef_ for f in fits]), case["coef"], rtol=0, atol=1e-9)
    fitted = np.transpose([f.fitted_values(X) for f in fits])
    assert_allclose(fitted, case["fitted"], rtol=0, atol=1e-9)

    model, T = fits[-1], fits[-1].transform(X)
    length = np.linalg.norm(T, axis=0) if "simpls" in name else 1  # SIMPLS has unit scores
    sign = np.sign(np.sum(T * case["scores"], axis=0))
    ours = {
        "scores": T / length,
        "projection": model.rotation_ / length,
        "loadings": model.loadings_ * length,
        "y_loadings": model.y_loadings_ * length,
    } | ({"weights": model.weights_} if case["weights"] else {})
    for key, value in ours.items():
        assert_allclose(value * sign, case[key], rtol=0, atol=1e-9)


@given(labelled(p=(3, 20)))
def test_pls_starts_at_the_mean_difference_and_ends_at_fisher(data):
    X, y = data
    d = X[y == 1].mean(0) - X[y == 0].mean(0)
    E = sum(np.cov(X[y == k].T) * (np.sum(y == k) - 1) for k in (0, 1))
    full = hd.PLS(X.shape[1]).fit(X, y)
    assert_allclose(full.weights_[:, 0], direction(d), atol=1e-10)
    assert_allclose(direction(full.coef_), direction(np.linalg.solve(E, d)), atol=1e-8)


@given(labelled(p=(4, 100)))
def test_pls_is_least_squares_on_the_krylov_space_and_lda_on_its_scores(data):
    X, y = data
    Xc = X - X.mean(0)
    krylov = [np.linalg.matrix_power(Xc.T @ Xc, h) @ Xc.T @ y for h in range(3)]
    basis = np.linalg.qr(np.transpose(krylov))[0]
    model = hd.PLS(3).fit(X, y)
    assert_allclose(model.coef_, basis @ np.linalg.lstsq(Xc @ basis, y)[0], atol=1e-8)
    lda = hd.LDA(shrinkage=0).fit(model.transform(X), y)
    assert_allclose(direction(model.rotation_ @ lda.coef_[0]), direction(model.coef_), atol=1e-8)


def test_three_classes_match_scikit_learn():
    data = hd.simulate.classes((20, 30, 45), p=50, n_active=5, shift=1.0, random_state=0)
    theirs = cross_decomposition.PLSRegression(3, scale=False, tol=1e-28, max_iter=5000)
    theirs.fit(data.X, np.eye(3)[data.y])
    ours = hd.PLS(3).fit(data.X, data.y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-9)
    assert ours.predict(data.X).tolist() == theirs.predict(data.X).argmax(1).tolist()


def test_pls_stops_at_the_rank():
    data = hd.simulate.noise(30, 2, random_state=0)
    X = np.tile(data.X, 3)
    model = hd.PLS(5).fit(X, data.y)
    assert model.n_components_ == 2 and np.isfinite(model.transform(X)).all()


def test_many_integers_are_never_guessed_at():
    X, age = np.random.default_rng(0).normal(size=(40, 5)), np.arange(40) // 2 + 30
    with pytest.raises(ValueError, match="classes or a measurement"):
        hd.PLS().fit(X, age)
    stated = hd.PLS(outcome="continuous").fit(X, age)
    assert_allclose(stated.predict(X), hd.PLS().fit(X, age.astype(float)).predict(X))


@given(labelled(p=(5, 60), classes=(2, 3)))
def test_sparse_scores_are_orthogonal_and_use_only_the_support(data):
    X, y = data
    assert_allclose(hd.SparsePLS(3, 0.0).fit(X, y).coef_, hd.PLS(3).fit(X, y).coef_)
    model = hd.SparsePLS(3, 0.6).fit(X, y)
    T = model.transform(X)
    assert_allclose(T.T @ T, np.diag(np.sum(T**2, axis=0)), atol=1e-8)
    assert not model.rotation_[~model.get_support()].any()


def test_tuned_sparse_pls_finds_a_sparse_signal_and_beats_dense_pls():
    sparse, dense = [], []
    for seed in range(5):
        data = hd.simulate.classes(1100, 1000, n_active=5, shift=1.2, random_state=seed)
        X, y = data.X.to_numpy(), data.y.to_numpy()
        model = hd.SparsePLS(cv=5).fit(X[:100], y[:100])
        assert model.get_support()[:5].sum() >= 3
        sparse.append(np.mean(model.predict(X[100:]) != y[100:]))
        dense.append(np.mean(hd.PLS(None, cv=5).fit(X[:100], y[:100]).predict(X[100:]) != y[100:]))
    assert np.mean(sparse) < np.mean(dense) - 0.05


@given(labelled(p=(4, 100)))
def test_pca_matches_scikit_learn(data):
    X, _ = data
    ours, theirs = hd.PCA(3).fit(X), decomposition.PCA(3, svd_solver="full").fit(X)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-8)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_)


def test_parallel_analysis_counts_the_factors():
    data = hd.simulate.classes(80, 300, n_active=0, n_factors=4, random_state=0)
    assert hd.PCA(None).fit(data.X).n_components_ == 4


@pytest.mark.parametrize("model", [hd.PLS(None), hd.SparsePLS(cv=3)], ids=repr)
@pytest.mark.parametrize(("scale", "origin"), [(1e-6, 0), (1e8, 0), (1, 1e8)])
def test_pls_ignores_the_units_and_origin_of_y(model, scale, origin):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, 30))
    y = X[:, 0] - X[:, 1] + rng.normal(size=40)
    expected = model.fit(X, y).coef_
    assert_allclose(model.fit(X, origin + scale * y).coef_ / scale, expected, atol=1e-6)


def test_pls_asks_whether_a_few_whole_floats_are_classes():
    X, dose = np.random.default_rng(0).normal(size=(30, 5)), np.tile([0.5, 1.0, 1.5], 10)
    assert hd.PLS().fit(X, dose).classes_ is None
    with pytest.raises(ValueError, match="3 different whole numbers"):
        hd.PLS().fit(X, 1000 * dose)


def test_parallel_analysis_ignores_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    for _ in range(20):  # a weak factor, so that the count depends on the shuffles
        X = rng.normal(size=(20, 15)) + 0.5 * rng.normal(size=(20, 2)) @ rng.normal(size=(2, 15))
        assert hd.PCA(None).fit(X).n_components_ == hd.PCA(None).fit(X[::-1]).n_components_


@pytest.mark.parametrize(
    "model", [hd.PLS(None), hd.SparsePLS(), hd.TFilter(None), hd.LinearSVM(None, cv=3)], ids=repr
)
def test_tuning_keeps_a_patients_samples_together(model):
    rng = np.random.default_rng(0)
    patient = np.arange(90) // 3
    X = rng.normal(size=(30, 100))[patient] + rng.normal(0, 0.1, (90, 100))
    leaking, honest = (
        model.fit(X, patient % 2, groups).tuning_["criterion"].min() for groups in (None, patient)
    )
    assert leaking < 0.1 and honest > 0.15  # a guess has squared error 0.25, and error rate 0.5
