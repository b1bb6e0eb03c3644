"""The coding of covariates, and the clinical score."""

import lifelines
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import minimize_scalar
from sklearn.model_selection import cross_val_score

import hdteach as hd
from hdteach import practice
from hdteach.core.families import check_family
from hdteach.practice.clinical import ridge_penalties

pytestmark = pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")


def cohort(n=150, seed=0, levels=("N0", "N1")):
    """Each step in the nodes multiplies the hazard by e^1.5."""
    rng = np.random.default_rng(seed)
    step = rng.integers(len(levels), size=n)
    table = pd.DataFrame({"nodes": np.array(levels)[step], "age": rng.normal(60, 9, n)})
    return table, hd.surv(rng.exponential(np.exp(-1.5 * step)), rng.random(n) < 0.8)


def baseline(table, y, **options):
    return practice.candidates(y, list(table), **options)["Baseline"].fit(table, y)


def test_each_category_has_a_reference_level():
    table = pd.DataFrame(
        {
            "age": [50, 60, np.nan, 71],
            "sex": ["M", None, "f", "f"],
            "grade": [10, 2, 3, np.nan],
            "size": pd.Categorical(["small", "large"] * 2, ["unused", "small", "large"]),
            "treated": [True, False, True, True],
        }
    )
    wanted = {
        "age": [50, 60, np.nan, 71],
        "sex = M": [1, np.nan, 0, 0],
        "grade = 3": [0, 0, 1, np.nan],
        "grade = 10": [1, 0, 0, np.nan],
        "size = large": [0, 1, 0, 1],
        "treated": [1, 0, 1, 1],
    }
    wanted = pd.DataFrame(wanted, dtype=float).add_prefix("clinical: ")
    pd.testing.assert_frame_equal(practice.clinical_columns(table), wanted)
    enum = pl.Series("size", ["small", "large"], pl.Enum(["small", "large"]))
    assert list(practice.clinical_columns(enum.to_frame())) == ["clinical: size = large"]


@pytest.mark.parametrize("levels", [("N0", "N1"), ("a", "b", "c"), (1, 2, 3)])
def test_hazard_ratios_are_those_of_a_factor(levels):
    table, y = cohort(levels=levels)
    theirs = lifelines.CoxPHFitter().fit(
        table.assign(time=y["time"], event=y["event"]), "time", "event", formula="C(nodes)"
    )
    ours = hd.CoxPH().fit(practice.clinical_columns(table[["nodes"]]), y)
    assert np.allclose(np.exp(ours.coef_), theirs.hazard_ratios_, rtol=1e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [([*"12345678", "unknown"], "'unknown'"), (["N0", "n0", "N1"], "only in their capitals")],
)
def test_a_muddled_covariate_is_refused(values, message):
    with pytest.raises(ValueError, match=message):
        practice.clinical_columns(pd.DataFrame({"x": values}))


def test_raw_coded_and_polars_columns_give_one_model_in_any_row_order():
    table, y = cohort(levels=("N0", "N1", "N2"))
    table.loc[:4, "nodes"] = None
    wanted = baseline(table, y).predict(table)
    by_level = pd.Series(wanted).groupby(table["nodes"]).mean()
    unshrunk = hd.CoxPH().fit(practice.clinical_columns(table[5:]), y[5:]).coef_[:2]
    assert np.allclose(by_level.iloc[1:] - by_level.iloc[0], unshrunk, rtol=0.15)
    rows = np.random.default_rng(0).permutation(150)
    assert np.allclose(baseline(table.iloc[rows], y[rows]).predict(table), wanted)
    polars = pl.DataFrame(table.astype(object).where(table.notna(), None).to_dict("list"))
    model = practice.candidates(y, list(table))["Baseline"].fit(polars, y)
    assert np.allclose(model.predict(polars[["age", "nodes"]]), wanted)
    coded = practice.clinical_columns(table)
    assert np.allclose(baseline(coded, y).predict(coded), wanted, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"nodes": "N2"}, "'nodes' holds 'N2', which no training patient had"),
        ({"nodes": lambda t: t["nodes"].str.lower()}, "holds 'n.', 'n.', which no training"),
        ({"nodes": np.nan}, "'nodes' is missing for every sample"),
        ({"age": lambda t: 365 * t["age"]}, "Use the same units"),
        ({"age": "old"}, "was a number in training"),
    ],
)
def test_a_second_cohort_with_other_values_is_refused(change, message):
    model = baseline(*cohort())
    with pytest.raises(ValueError, match=message):
        model.predict(cohort(seed=1)[0].assign(**change))


@pytest.mark.parametrize("levels", [("N0", "N1", "N2"), ("A", "N1"), ("n0", "n1")])
@pytest.mark.parametrize("stacked_before_fitting", [False, True])
def test_coding_two_cohorts_together_cannot_hide_a_new_level(levels, stacked_before_fitting):
    (table, y), new = cohort(), cohort(seed=1, levels=levels)[0]
    with pytest.raises(ValueError, match=r"no training patient had|only in their capitals"):
        both = practice.clinical_columns(pd.concat([table, new], ignore_index=True))
        train = both[:150] if stacked_before_fitting else practice.clinical_columns(table)
        baseline(train, y).predict(both[150:])


def test_a_second_cohort_needs_no_batch():
    (table, y), new = cohort(), cohort(seed=1)[0]
    table["plate"] = np.arange(150) % 4
    model = baseline(table, y, batch="plate")
    assert np.allclose(model.predict(new), model.predict(new.assign(plate="another")))
    table["plate"] = "batch " + table["plate"].astype(str)
    both = practice.clinical_columns(pd.concat([table, new], ignore_index=True))
    coded = baseline(practice.clinical_columns(table), y)
    assert np.allclose(coded.predict(both[150:]), model.predict(new), atol=1e-3)


def test_inside_cross_validation_a_rare_level_counts_as_a_gap():
    table, y = cohort(60)
    table.loc[0, "nodes"] = "N2"
    model = practice.candidates(y, list(table))["Baseline"]
    held = practice.out_of_fold(model, table, y, range(60), n_folds=2)
    gap = held.models[held.fold[0, 0]].predict(table[:1].assign(nodes=None))
    assert held.score[0, 0] == pytest.approx(np.asarray(gap)[0])
    assert cross_val_score(model, table, y, cv=2, error_score="raise").min() > 0.55
    early = y["time"] < np.median(y["time"])
    classifier = practice.candidates(early, list(table))["Baseline"]
    assert hd.Calibrated(classifier, cv=2).fit(table, early).slope_ > 0


def test_the_penalty_maximises_the_marginal_posterior():
    rng = np.random.default_rng(0)
    Z = np.eye(12)[np.arange(600) % 12]
    outcome = check_family(hd.surv(rng.exponential(np.exp(Z @ rng.normal(0, 0.4, 12))), [1] * 600))

    def minus_log_posterior(ridge):
        fit = outcome.fit(Z, ridge)
        laplace = fit.value + 12 * np.log(ridge) / 2 - np.linalg.slogdet(fit.information)[1] / 2
        return -laplace + 0.5 * np.log(ridge**-0.5)  # the prior is tau^-0.5

    best = minimize_scalar(minus_log_posterior, bounds=(0.5, 100)).x
    assert np.allclose(ridge_penalties(outcome, Z, np.zeros(12, dtype=int)), best, rtol=0.02)


def test_idle_batches_and_rare_levels_do_not_overfit_the_baseline():
    slopes, losses = [], []
    for seed in range(6):
        rng = np.random.default_rng(seed)
        stage = rng.choice(9, 3200, p=np.array([2, 25, 25, 1, 10, 15, 14, 2, 6]) / 100)
        stage[:9] = np.arange(9)  # every level is among the training patients
        table = pd.DataFrame({"stage": stage, "batch": rng.integers(20, size=3200)})
        y = hd.surv(rng.exponential(np.exp(-0.2 * stage)), rng.random(3200) < 0.6)
        index = np.asarray(baseline(table[:200], y[:200]).predict(table[200:]))
        slopes.append(hd.CoxPH().fit(index[:, None], y[200:]).coef_.item())
        losses.append(hd.concordance(y[200:], 0.2 * stage[200:]) - hd.concordance(y[200:], index))
    assert 0.75 < np.mean(slopes) < 1.33 and np.mean(losses) < 0.02


def test_the_next_step_sees_scores_that_were_fitted_without_each_patient():
    """Each patient is a batch of four samples, so a fitted score would know the outcome."""
    patient = np.arange(120) // 4
    y, table = patient % 2, pd.DataFrame({"batch": patient})
    prepare = practice.Prepare("batch", n_genes=0)
    assert hd.auc(y, prepare.fit_transform(table, y)["clinical score"]) > 0.9
    assert hd.auc(y, prepare.fit_transform(table, y, groups=patient)["clinical score"]) < 0.7


@pytest.mark.parametrize("survival", [False, True])
def test_every_candidate_copes_with_covariates_that_predict_nothing(survival):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 8))).add_prefix("g")
    X["sex"] = np.tile(["f", "m"], 20)  # balanced within every time and class
    y = hd.surv(np.arange(40) // 2 + 1, [1] * 40) if survival else np.arange(40) < 20
    for model in practice.candidates(y, "sex").values():
        assert not model.fit(X, y)[0].transform(X)["clinical score"].any()
        assert len(model.predict(X)) == 40
