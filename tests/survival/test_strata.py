"""Stratified Cox models, against R's survival."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import hdteach as hd
from hdteach.core.cox import Cox
from tests.reference import cases, inputs
from tests.strategies import censored

CASES = cases("cox_strata")
each_case = pytest.mark.parametrize("case", CASES.values(), ids=CASES)
each_method = pytest.mark.parametrize("method", [hd.RidgeCox, hd.SuperPCCox, hd.PLSCox])
GENES = [f"x{j}" for j in range(1, 7)]


@pytest.fixture
def table():
    return inputs("surv_low.csv")[1].assign(pair=np.arange(120) // 2)


@pytest.fixture
def y(table):
    return hd.surv(table["time"], table["status"])


@each_case
def test_coxph_matches_r(case, table, y):
    X = table[case["columns"] + case["strata"]]
    model = hd.CoxPH(case["ties"], strata=case["strata"]).fit(X, y)
    for ours, theirs in [
        ([model.coef_, model.se_], [case["coef"], case["se"]]),
        ([model.loglik_null_, model.loglik_], case["loglik"]),
        (model.tests_["statistic"], case["tests"]),
        (model.score(X, y), case["concordance"]),
        (model.residuals(X, y).T, [case["martingale"], case["deviance"]]),
        (model.proportional_hazards_test(X, y)["statistic"], case["zph"]),
    ]:
        assert_allclose(ours, theirs, rtol=0, atol=1e-7)
    for i, curve in enumerate(case["curves"]):
        assert_allclose(model.predict_survival(X[i : i + 1], curve["time"])[0], curve["surv"], 1e-7)


@each_case
def test_per_gene_fits_match_r(case, table, y):
    X = table[GENES + case["strata"]]
    ours = hd.marginal_cox(X, y, case["ties"], ["x1", "x2"], case["strata"])
    assert list(ours.index) == GENES[2:]
    for column, theirs in case["per_gene"].items():
        assert_allclose(ours[column], theirs, rtol=1e-6, err_msg=column)


@each_case
def test_the_models_for_many_genes_match_r(case, table, y):
    options = {"ties": case["ties"], "strata": case["strata"]}
    ridge = hd.RidgeCox(7.0, covariates="x1", **options).fit(table[GENES + case["strata"]], y)
    assert_allclose(ridge.coef_, case["ridge_7"], atol=1e-7)
    X, K, curve = table[case["columns"] + case["strata"]], len(case["columns"]), case["curves"][0]
    for model in [hd.SuperPCCox(1.0, K, **options), hd.PLSCox(K, **options)]:  # no reduction
        assert_allclose(model.fit(X, y).coef_, case["coef"], atol=1e-7)
        assert_allclose(model.predict_survival(X[:1], curve["time"])[0], curve["surv"], 1e-6)


def test_stratified_pls_passes_settle_at_the_cox_fit(table, y):
    model = hd.PLSCox(6, max_iter=300, tol=1e-10, strata="group3").fit(table[[*GENES, "group3"]], y)
    index = table[GENES] @ CASES["efron group3"]["coef"]
    assert_allclose((model.eta_ - index).groupby(table["group3"]).std(), 0, atol=1e-7)


@pytest.mark.parametrize("ties", ["efron", "breslow"])
@given(data=censored(), count=st.integers(1, 40))
def test_the_strata_s_likelihoods_add(ties, data, count):
    X, y = data
    strata = np.random.default_rng(count).integers(count, size=len(y))
    eta = X[:, 0] + 1000 * strata  # a stratum's level does not matter, however far off
    at = Cox(y, ties, strata)(eta)
    value, gradient, information = 0, np.zeros(len(y)), 0
    for rows in (strata == s for s in np.unique(strata)):
        part = Cox(y[rows], ties)(eta[rows])
        value += part.value
        gradient[rows] = part.gradient
        information += part.information(X[rows])
    assert at.value == pytest.approx(value)
    assert_allclose(at.gradient, gradient, atol=1e-9)
    assert_allclose(at.information(X), information, atol=1e-8)


def test_covariates_and_strata_may_be_names_or_values(table, y):
    table["site"] = np.array(["north", "south", "east"])[table["group3"]]
    X, genes = table[[*GENES, "site"]], table[GENES[1:]]
    wanted = hd.marginal_cox(X, y, covariates="x1", strata="site")
    polars = pl.DataFrame(X.to_dict("list"))
    for given_X, covariates, strata in [
        (genes, table["x1"], table["site"]),
        (genes, table[["x1"]], table[["site"]]),
        (genes, table["x1"].to_numpy(), table["site"].tolist()),
        (polars, "x1", "site"),
        (polars[GENES[1:]], polars[["x1"]], polars["site"]),
    ]:
        found = hd.marginal_cox(given_X, y, covariates=covariates, strata=strata)
        pd.testing.assert_frame_equal(found, wanted)
    model = hd.CoxPH(strata="site").fit(polars, y)
    assert_allclose(model.residuals(polars, y)["martingale"], CASES["efron group3"]["martingale"])
    assert list(model.proportional_hazards_test(polars, y).index) == [*GENES, "all"]


def test_bad_covariates_and_strata_are_named(table, y):
    for options, message in [
        ({"strata": "site"}, "strata site are not columns"),
        ({"strata": table["pair"][::-1]}, "X and strata have different indexes"),
        ({"strata": table["pair"].mask(table.index == 3)}, "strata are missing for samples 3"),
        ({"covariates": table["fold"][1:]}, "120 samples but covariates has 119"),
        ({"covariates": table["fold"].map("f{}".format)}, "covariates must hold numbers"),
        ({"covariates": table["time"] - table["status"] / 2}, "order the events perfectly"),
    ]:
        with pytest.raises(ValueError, match=message):
            hd.marginal_cox(table[GENES], y, **options)


def test_a_gene_that_the_strata_or_covariates_determine_scores_zero(table, y):
    X = table[["x1"]].assign(batch=0.1 * table["group3"], echo=3 * table["x2"] + 1)
    covariates = table[["x2", "group3"]]
    found = hd.marginal_cox(X, y, covariates=covariates, strata=table["group3"])[1:]
    assert found[["coef", "score", "wald", "lrt"]].eq(0).all(axis=None)
    assert found["p"].eq(1).all() and found["se"].eq(np.inf).all()


def test_a_column_that_the_strata_determine_claims_no_precision(table, y):
    X = table[["x1", "group3"]].assign(dose=0.1 * table["group3"])
    row = hd.CoxPH(strata="group3").fit(X, y).summary().loc["dose"]
    assert row[["coef", "se", "lower", "upper", "p"]].tolist() == [0, np.inf, 0, np.inf, 1]


def test_a_gene_that_orders_the_events_within_strata_is_named(table, y):
    X = table[["x1", "group2"]].assign(marker=table["time_untied"] + 50 * table["group2"])
    untied = hd.surv(table["time_untied"], table["status"])
    with pytest.warns(ConvergenceWarning, match="marker orders"):
        hd.CoxPH(strata="group2").fit(X, untied)


@each_method
@pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")
def test_a_batch_effect_is_no_signature_within_batches(method):
    rng = np.random.default_rng(0)
    batch = np.arange(90) % 3
    X = pd.DataFrame(rng.normal(size=(90, 60)) + rng.normal(size=(3, 60))[batch]).add_prefix("g")
    y = hd.surv(rng.exponential(size=90) / 4.0**batch, rng.random(90) < 0.8)
    assert not method(cv=3).fit(X, y).null_model_
    assert method(cv=3, strata="batch").fit(X.assign(batch=batch), y).null_model_


@each_method
def test_shifting_the_genes_in_one_stratum_changes_nothing(method, table, y):
    X = table[[*GENES, "group3"]]
    moved = X.assign(x2=X["x2"] + 40 * X["group3"])
    model = method(cv=KFold(3), strata="group3")  # drawn folds sort tied patients by their genes
    assert_allclose(model.fit(moved, y).coef_.copy(), model.fit(X, y).coef_, atol=1e-7)
    assert model.coef_.any()


def test_a_stratum_predicts_only_what_it_has_seen(table, y):
    X = table[["x1", "pair"]]
    model = hd.CoxPH(strata="pair").fit(X, y)
    with pytest.raises(ValueError, match="of stratum 0 were followed only to 12"):
        model.predict_survival(X[:1], 13)
    with pytest.raises(ValueError, match="No training patient was in the strata 99"):
        model.predict_survival(X[:1].assign(pair=99), 1)
