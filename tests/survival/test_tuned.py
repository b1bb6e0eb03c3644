"""Ridge, supervised principal components and PLS Cox."""

import warnings

import lifelines
import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import hdteach as hd
from hdteach.core.cox import Cox
from hdteach.core.families import CoxFamily
from hdteach.reduction.superpc import LANCZOS, first_axes, importance
from hdteach.survival.training import Training
from tests.reference import cases, inputs, survival_inputs
from tests.strategies import censored, direction

each_method = pytest.mark.parametrize("method", [hd.RidgeCox, hd.SuperPCCox, hd.PLSCox])
quiet = pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")


@pytest.mark.parametrize("K", [1, 3])
@pytest.mark.parametrize("name", cases("superpc"))
def test_superpc_matches_r(name, K):
    case = cases("superpc")[name]
    X, y = survival_inputs(case["data"], "time_untied" if "untied" in name else "time")
    ranking = "moderated" if name.endswith("default") else "score"
    # R ranks with Breslow's ties, and then fits with Efron's.
    model = hd.SuperPCCox(0.1, K, ranking, ties="breslow").fit(X, y)
    scores = importance(
        Training.of(X.to_numpy(copy=True), np.empty((len(X), 0)), CoxFamily(y, "breslow")), ranking
    )
    assert_allclose(scores, np.abs(case["feature_scores"]), rtol=0, atol=1e-9)
    kept = list(X.columns[model.get_support()])
    assert kept == case["selected"]

    wanted = case[f"components_{K}"]
    assert_allclose(abs(hd.PCA(K).fit(X[kept]).rotation_), np.abs(wanted["u"]), rtol=0, atol=1e-9)
    model = hd.SuperPCCox(1.0, K).fit(X[kept], y)
    assert_allclose(model.predict(X[kept]), wanted["v_pred_1df_train"], rtol=0, atol=1e-6)
    assert_allclose(model.predict(inputs(case["newdata"])[0]), wanted["v_pred_1df_new"], 0, 1e-6)


@pytest.mark.parametrize("ranking", ["score", "lrt"])
@given(data=censored(p=(100, 300)))
def test_superpc_is_a_filter_then_pca_then_cox(ranking, data):
    X, y = data
    best = hd.marginal_cox(X, y)[ranking].to_numpy().argsort()[::-1][: -(-X.shape[1] // 2)]
    T = hd.PCA(2).fit_transform(X[:, best])
    wanted = hd.CoxPH().fit(T, y).predict(T)
    assert_allclose(hd.SuperPCCox(0.5, 2, ranking).fit(X, y).predict(X), wanted, atol=1e-7)


@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_the_first_pls_weight_is_rs_vector_of_cox_scores(ties):
    X, y = survival_inputs("surv_high.csv")
    first = hd.PLSCox(3, ties=ties).fit(X, y).weights_[:, 0]
    assert_allclose(first, direction(cases("cox_univariate")[ties]["u0"]), rtol=0, atol=1e-10)


@pytest.mark.parametrize("covariates", [None, ["x2", "x5"]])
@pytest.mark.parametrize("ties", ["breslow", "efron"])
def test_converged_full_rank_pls_is_cox_before_any_refit(ties, covariates):
    X, y = survival_inputs("surv_low.csv")
    model = hd.PLSCox(6, max_iter=200, tol=1e-11, ties=ties, covariates=covariates).fit(X, y)
    assert model.converged_
    assert_allclose(model.eta_, (X - X.mean()) @ cases("cox")[ties]["coef"], rtol=0, atol=1e-8)


def test_passes_that_do_not_settle_are_reported():
    X, y = survival_inputs("surv_high.csv")
    with pytest.warns(ConvergenceWarning, match="did not settle"):
        assert not hd.PLSCox(1, max_iter=2).fit(X, y).converged_


@given(censored(p=(3, 150)))
def test_ridge_solves_its_score_equations(data):
    X, y = data
    beta = hd.RidgeCox(5.0, covariates=[1]).fit(X, y).coef_
    penalty = 5.0 * beta * (np.arange(len(beta)) != 1)
    assert_allclose(Cox(y)(X @ beta).gradient @ X, penalty, atol=1e-7)


def test_ridge_matches_lifelines_on_real_data():
    data = hd.datasets.load_aml()
    X = data.X.iloc[:, :40] / data.X.iloc[:, :40].std()  # lifelines penalises standardised genes
    theirs = lifelines.CoxPHFitter(penalizer=0.5).fit(X.join(data.clinical), "time", "event")
    assert_allclose(hd.RidgeCox(0.5 * len(X)).fit(X, data.y).coef_, theirs.params_, atol=1e-5)


@each_method
@quiet
def test_the_criterion_refits_everything_in_every_fold(method):
    X, y = survival_inputs("surv_high.csv")
    X, folds = X.to_numpy(), KFold(3)
    results = method(cv=folds, covariates=[7]).fit(X, y).cv_results_
    for row in [1, len(results) // 3, -1]:
        setting = results.drop(columns=["cvl", "gain"]).to_dict("records")[row]
        wanted = 0
        for train, _ in folds.split(X):
            eta = X @ method(**setting, covariates=[7]).fit(X[train], y[train]).coef_
            wanted += Cox(y)(eta).value - Cox(y[train])(eta[train]).value
        assert results["cvl"].iloc[row] == pytest.approx(
            wanted, abs=0.01 if method is hd.RidgeCox else None
        )


def held_out_r2(model, seed, **design):
    data = hd.simulate.blocks(200, random_state=seed, **design)
    X = data.X.to_numpy()
    return hd.nagelkerke_r2(data.y[100:], model.fit(X[:100], data.y[:100]).predict(X[100:]))


@each_method
def test_the_papers_design_gives_r2_near_point_eight(method):
    assert 0.72 < np.median([held_out_r2(method(), seed) for seed in range(15)]) < 0.89


@each_method
def test_noise_usually_gives_the_null_model_and_says_so(method):
    null, r2 = [], []
    for seed in range(10):
        with warnings.catch_warnings(record=True, action="always") as said:
            r2.append(held_out_r2(model := method(), seed, signal=0))
        assert [w.category for w in said] == [hd.NullModelWarning] * model.null_model_
        assert model.coef_.any() != model.null_model_
        null.append(model.null_model_)
    assert np.mean(null) >= 0.8 and np.median(r2) <= 0


@pytest.mark.filterwarnings("ignore:The PLS passes")
@pytest.mark.parametrize("method", [hd.SuperPCCox, hd.PLSCox])
def test_the_papers_preset_never_falls_back(method):
    data = hd.simulate.blocks(60, 200, signal=0, random_state=0)
    assert method.paper(cv=3).fit(data.X, data.y).coef_.any()


@each_method
@quiet
def test_genes_that_only_echo_a_covariate_are_usually_left_out(method):
    null = []
    for seed in range(10):
        data = hd.simulate.survival(100, 100, coef=[1.5], random_state=seed)
        X = data.X.iloc[:, 1:].add(data.X["x0"], axis=0).assign(stage=data.X["x0"])
        assert not method(cv=5).fit(X.drop(columns="stage"), data.y).null_model_
        model = method(covariates="stage", cv=5).fit(X, data.y)
        clinical = hd.CoxPH().fit(X[["stage"]], data.y).predict(X)
        assert np.allclose(model.predict(X), clinical, atol=1e-8) == model.null_model_
        null.append(model.null_model_)
    assert np.mean(null) >= 0.6


@each_method
@quiet
def test_the_null_model_predicts_nelson_aalen_and_has_no_groups(method):
    X, y = survival_inputs("surv_low.csv")
    model, curve = method(min_gain=np.inf, ties="breslow").fit(X, y), hd.nelson_aalen(y)
    assert_allclose(model.predict_cumulative_hazard(X, curve.index)[0], curve["cumulative_hazard"])
    with pytest.raises(ValueError, match="no groups"):
        model.risk_group(X)


@each_method
@quiet
@pytest.mark.parametrize("events", [2, 3, 6, 28, 29, 30])
def test_few_events_or_few_censorings_never_give_nan(method, events):
    X = hd.simulate.noise(30, 50, random_state=0).X.assign(rare=np.eye(30)[0])
    y = hd.surv(np.arange(30) * 7 % 30, np.arange(30) < events)
    if events < 3:
        with pytest.raises(ValueError, match="at least 3 patients with events"):
            method().fit(X, y)
    else:
        model = method().fit(X, y)
        assert model.cv_results_["gain"].notna().all() and np.isfinite(model.coef_).all()


@each_method
@quiet
def test_constant_genes_alone_give_the_null_model(method):
    y = hd.simulate.survival(30, random_state=0).y
    assert method().fit(np.ones((30, 40)), y).null_model_


@each_method
def test_a_covariate_that_orders_the_events_is_refused(method):
    data = hd.simulate.survival(40, 50, random_state=0)
    with pytest.raises(ValueError, match=r"covariates \(leak\) order the events"):
        method(covariates=["leak"]).fit(data.X.assign(leak=data.y["time"]), data.y)


@each_method
def test_the_gains_are_the_tuning_table_against_the_null_model(method):
    data = hd.simulate.blocks(60, 200, random_state=0)
    model = method(cv=3).fit(data.X, data.y)
    criterion = model.tuning_["criterion"]
    assert list(model.tuning_) == ["criterion", "se"]
    assert_allclose(model.cv_results_["gain"], 60 * (criterion.iloc[0] - criterion) / 2, atol=1e-9)
    chosen = [getattr(model, f"{name}_") for name in criterion.index.names]
    assert chosen == np.atleast_1d(criterion.idxmin()).tolist()


@each_method
def test_a_rare_category_does_not_hide_the_signal(method):
    """The fold that holds out its only event has no maximum for that covariate."""
    data = hd.simulate.blocks(80, 200, random_state=0)
    order, event = np.argsort(data.y["time"]), data.y["event"]
    rare = np.isin(np.arange(80), [order[event[order]][30], order[~event[order]][-1]])
    model = method(covariates="rare", cv=3).fit(data.X.assign(rare=rare), data.y)
    assert not model.null_model_ and model.converged_


def test_a_fit_that_diverged_gives_no_probabilities():
    data = hd.simulate.survival(20, 200, coef=[0], random_state=0)
    with pytest.warns(ConvergenceWarning, match="orders the training events"):
        model = hd.PLSCox(12).fit(data.X, data.y)
    with pytest.raises(ValueError, match="no probabilities"):
        model.predict_survival(data.X, 0.5)


def test_superpc_transforms_to_its_genes():
    data = hd.simulate.blocks(60, 200, random_state=0)
    model = hd.SuperPCCox(0.05, 1).fit(data.X, data.y)
    best = hd.marginal_cox(data.X, data.y)["score"].nlargest(10).index
    assert model.transform(data.X).equals(data.X.loc[:, data.X.columns.isin(best)])


@pytest.mark.parametrize("wide", [True, False])
@pytest.mark.parametrize("rank", [2, 40])
def test_the_components_of_a_large_matrix_are_those_of_its_svd(wide, rank):
    rng = np.random.default_rng(0)
    A, B = rng.normal(size=(LANCZOS, rank)), rng.normal(size=(rank, LANCZOS + 9))
    X = A @ B if wide else (A @ B).T
    U, d, V = first_axes(X, 3, X @ X.T if wide else None)
    K = min(rank, 3)
    assert_allclose(d, np.linalg.svdvals(np.linalg.qr(A)[1] @ B)[:K])
    assert_allclose(X @ V, U * d, atol=1e-6)
    assert_allclose(U.T @ U, np.eye(K), atol=1e-9)
