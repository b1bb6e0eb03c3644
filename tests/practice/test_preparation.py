"""Scales, gaps, batches, patients and the gene table."""

import tracemalloc

import lifelines
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import hdteach as hd
from hdteach import practice


def noise(n=24, p=300):
    values = np.random.default_rng(0).normal(size=(n, p))
    return pd.DataFrame(values, [f"s{i}" for i in range(n)]).add_prefix("g")


def test_scales_are_recognised_and_logged():
    logs = 8 + noise()
    counts = (2**logs).round()
    guesses = [practice.guess_scale(X) for X in (logs, noise(), 2**logs, counts)]
    assert guesses == ["log", "log", "intensities", "counts"]
    assert np.allclose(practice.to_log(2**logs, "intensities"), logs, atol=0.01)
    assert np.allclose((2 ** practice.to_log(counts, "counts") - 1).sum(axis=1), 1e6)
    assert practice.to_log(pd.DataFrame([[-np.inf, 1]]), "log").isna().sum().tolist() == [1, 0]
    with pytest.raises(ValueError, match="s0 have no reads"):
        practice.to_log(counts.mul(np.arange(24), axis=0), "counts")


def test_estimated_counts_are_counts_and_a_doubtful_scale_is_refused():
    logs = 8 + noise()
    assert practice.guess_scale((2**logs).mask(logs < 7.5, 0)) == "counts"
    for code in -999, 999:
        with pytest.raises(ValueError, match="scale is unclear"):
            practice.guess_scale(logs.mask(logs > 10, code))


def test_prepare_learns_from_the_training_rows_and_matches_by_name():
    train = pd.DataFrame({"a": [0, 2, 4, 6, np.nan], "flat": 0.1, "gaps": [9, 0] + [np.nan] * 3})
    prepare = practice.Prepare().fit(train, None)
    found = prepare.transform(pd.DataFrame({"z": 0, "a": [np.nan, 10]}, ["p", "q"]))
    assert found.to_dict() == {"a": {"p": 0, "q": 7}}
    with pytest.raises(ValueError, match="lacks genes that the model needs: a"):
        prepare.transform(train[["flat"]])


@pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")
@pytest.mark.parametrize("survival", [False, True])
def test_every_candidate_keeps_a_clinical_signal_among_noise_genes(survival):
    X, rng = noise(80, 60), np.random.default_rng(1)
    risk = rng.normal(size=80)
    time = rng.exponential(np.exp(-2 * risk))
    y = hd.surv(time, np.ones(80)) if survival else time < 1
    X = X.assign(age=60 + 10 * risk, rare=np.arange(80) == 0)
    results = {
        name: practice.out_of_fold(model, X, y, X.index, n_folds=2)
        for name, model in practice.candidates(y, ["age", "rare"]).items()
    }
    assert practice.concordance_intervals(results, y, X.index)["estimate"].min() > 0.7


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Patient ID", [0, *range(23)]),
        ("Study ID", np.arange(24) // 2),
        ("who", [f"name {chr(97 + i // 2)}" for i in range(24)]),
        ("Individual", [f"03-{i // 2}{'AB'[i % 2]}" for i in range(24)]),
        ("barcode", [f"TCGA-AB-{1000 + i // 2}-{i % 2}1A" for i in range(24)]),
    ],
)
def test_undeclared_repeats_are_refused(name, values):
    X = noise()
    clinical = pd.DataFrame({name: values}, X.index)
    with pytest.raises(ValueError, match="Patients seem to repeat"):
        practice.find_patients(X, clinical)
    assert practice.find_patients(X, clinical, ignore=[name])[0].is_unique


def test_a_declared_column_is_checked_too():
    X = noise()
    clinical = pd.DataFrame({"donor": [f"{i // 2}{'AB'[i % 2]}" for i in range(24)]}, X.index)
    with pytest.raises(ValueError, match="with the pattern"):
        practice.find_patients(X, clinical, "donor")
    assert practice.find_patients(X, clinical, "donor", "(.*)[AB]")[0].nunique() == 12
    with pytest.raises(ValueError, match="does not match"):
        practice.find_patients(X, clinical, "donor", "(.*)A")


def test_barcodes_that_differ_only_in_their_last_letter_are_different_patients():
    X = noise()
    ids = [f"TCGA-MP-A{i // 4}S{'TUVW'[i % 4]}" for i in range(24)]
    assert practice.find_patients(X, pd.DataFrame({"patient": ids}, X.index))[0].nunique() == 24


def test_a_placeholder_is_not_one_patient():
    X = noise()
    clinical = pd.DataFrame({"patient": [*"AABBCCDDEEFFGGHH", *["control"] * 7, None]}, X.index)
    with pytest.raises(ValueError, match="is empty for s23"):
        practice.find_patients(X, clinical, "patient")
    assert (
        practice.find_patients(X, clinical, "patient", placeholders=["control", ""])[0].nunique()
        == 16
    )


def test_look_alikes_are_joined_but_a_subtype_is_not():
    X = noise()
    X.iloc[1] = X.iloc[0] + 0.5 * X.iloc[1]
    X.iloc[-6:] += 3 * np.random.default_rng(1).normal(size=300)
    clinical = pd.DataFrame({"patient age": np.arange(24) // 2, "sex": ["f", "m"] * 12}, X.index)
    patients, joined = practice.find_patients(X, clinical)
    assert joined == [["s0", "s1"]] and patients.nunique() == 23


def test_one_each_shares_paired_patients_between_the_classes():
    patient, y = np.arange(20) // 2, np.arange(20) % 2
    rows = practice.one_each(y, patient)
    assert patient[rows].tolist() == list(range(10)) and y[rows].sum() == 5


def test_the_gene_table_counts_each_patient_once():
    X, y, rows = noise(), np.arange(24) < 7, np.arange(72) // 3
    table = practice.gene_table(X.iloc[rows].assign(flat=1.0), y[rows], rows).loc[X.columns]
    tests = [stats.ttest_ind(X[y == 1], X[y == 0], equal_var=same) for same in (False, True)]
    P = np.maximum(*(test.pvalue for test in tests))
    assert np.allclose(table["p"], P) and np.allclose(
        table["p_bh"], stats.false_discovery_control(P)
    )


def test_rare_genes_are_not_discovered_in_a_small_class():
    rng, y = np.random.default_rng(0), np.arange(100) < 10
    counts = rng.poisson(rng.lognormal(1, 3, 4000) * rng.gamma(3, 1 / 3, (100, 4000)))
    table = practice.gene_table(practice.to_log(pd.DataFrame(counts), "counts"), y, range(100))
    assert np.mean(table["p"] <= 0.001) < 0.003


def test_class_effects_are_estimated_within_batches():
    y, batch = np.arange(100) >= 50, np.r_[np.arange(50) >= 40, np.arange(50) < 40]
    X = noise(100, 2000) + np.outer(batch, np.linspace(-3, 3, 2000))
    table = practice.gene_table(X, y, X.index, batch).loc[X.columns]
    design = np.column_stack([y, batch, np.ones(100)])
    assert np.allclose(table["effect"], np.linalg.lstsq(design, X)[0][0])
    assert 0.03 < np.mean(table["p"] <= 0.05) < 0.065
    assert practice.list_stability(X, y, X.index, 20, batch=batch)[1].mean() < 1  # in theory 0.2
    with pytest.raises(ValueError, match="No batch holds both classes"):
        practice.gene_table(X, y, X.index, y)


def test_hazard_ratios_within_batches_agree_with_lifelines():
    rng, X, batch = np.random.default_rng(1), noise(60, 3), np.arange(60) % 3
    time, event = rng.integers(1, 20, 60) * (1 + batch), (rng.random(60) < 0.8) & (batch < 2)
    table = practice.gene_table(X.add(batch, axis=0), hd.surv(time, event), X.index, batch)
    for gene in X:
        frame = X[[gene]].assign(time=time, event=event, batch=batch)
        cox = lifelines.CoxPHFitter().fit(frame, "time", "event", strata="batch")
        theirs = cox.params_[gene], cox.log_likelihood_ratio_test().p_value
        assert np.allclose(table.loc[gene, ["effect", "p"]], theirs, atol=1e-4)


def test_lists_share_the_real_genes_and_little_else():
    X, y = noise(60), np.arange(60) % 2
    assert practice.list_stability(X, y, X.index, 10)[1].mean() < 1.5  # in theory 1/3
    X.iloc[:, :5] += 3 * y[:, None]
    frequency, common = practice.list_stability(X, y, X.index, 10)
    assert (frequency.iloc[:5] == 1).all() and 5 <= common.mean() < 6


def test_samples_listed_in_another_order_are_refused():
    X, y = noise(p=3), hd.surv(np.arange(24), np.ones(24))
    ids = pd.Series(np.arange(24) // 2, X.index)
    for run in [
        lambda: practice.find_patients(X, ids[::-1].to_frame("id"), "id"),
        lambda: practice.out_of_fold(hd.CoxPH(), X, y, ids[::-1]),
        lambda: practice.fit_nested(hd.RidgeCox(), X, y, ids[::-1]),
        lambda: practice.gene_table(X, y, ids, batch=ids[::-1] // 6),
    ]:
        with pytest.raises(ValueError, match=r"loc\[X.index\]"):
            run()


def test_arrays_and_single_columns_are_taken_as_tables():
    X, y = noise(p=3), np.arange(24) % 2
    assert practice.guess_scale(X.to_numpy()) == "log"
    assert np.array_equal(practice.to_log(X.to_numpy(), "log"), X)
    assert np.allclose(*(practice.gene_table(Z, y, range(24)) for Z in (X, X.to_numpy())))
    assert list(practice.clinical_columns(X["g0"])) == ["clinical: g0"]
    assert list(practice.candidates(y, "g0")["Ridge"][0].fit(X, y).genes_) == ["g1", "g2"]


def test_ordinary_slips_are_named():
    X, y = noise(p=3), np.arange(24) % 2
    for run, message in [
        (lambda: practice.Prepare().fit(X.to_numpy(), y), "must be a DataFrame"),
        (lambda: practice.Prepare().fit(X.assign(sex="f"), y), "sex hold text"),
        (lambda: practice.Prepare(["sex"]).fit(X, y), "covariates sex are not columns"),
        (lambda: practice.Prepare(batch=y).fit(X, y), "batch names a column"),
        (lambda: practice.Prepare().transform(X), "not fitted"),
        (lambda: practice.gene_table(X, y, range(24), batch="site"), "one value for each"),
        (lambda: practice.find_patients(X, X[:9]), "clinical has 9"),
        (lambda: practice.out_of_fold(hd.LinearSVM(), X, y, range(24)), "gives no risks"),
    ]:
        with pytest.raises(ValueError, match=message):
            run()


def test_negative_intensities_get_a_floor_that_no_other_sample_moves():
    X = 300 * noise()
    X.iloc[:12, :50] = 5000
    logs = practice.to_log(X, "intensities")
    assert np.allclose(logs, np.log2(X.clip(lower=100)))
    quiet = X.iloc[:1] / 30  # its noise is too small for a floor of 100
    together = practice.to_log(pd.concat([quiet, X]), "intensities")
    assert np.allclose(together, pd.concat([practice.to_log(quiet, "intensities"), logs]))
    assert 3 < together.iloc[0].min() < 5
    assert practice.to_log(X, "intensities", floor=16).min(axis=None) == 4
    assert practice.to_log(X.mask(X > 400), "intensities").isna().equals(X > 400)


def test_an_empty_cell_is_a_category_of_the_confounding_table():
    batch, y = np.repeat(["A", "B"], 12).astype(object), np.arange(24) // 12
    components = np.c_[y, 2 * y]
    batch[0] = None
    table = practice.confounding_table(
        components, y, pd.DataFrame({"sex": ["f", "m"] * 12, "batch": batch, "id": range(24)})
    )
    assert list(table.index) == ["batch", "sex"]
    assert np.allclose(table, [[1, 1, 2 / 23], [0, 0, 1 / 23]])
    assert practice.category_labels(batch).unique().tolist() == ["(not recorded)", "A", "B"]


def test_finding_patients_needs_no_table_of_all_pairs():
    X = noise(3000, 100)
    X.iloc[2999] = X.iloc[7]
    tracemalloc.start()
    joined = practice.find_patients(X, pd.DataFrame(index=X.index))[1]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert joined == [["s7", "s2999"]]
    assert peak < 8 * 3000**2 / 3


def test_the_gene_table_subtracts_the_first_declared_class():
    X, labels = noise(p=5), np.tile(["case", "control"], 12)
    X["g0"] += 5 * (labels == "case")
    order = ["control", "case"]
    for genes, y in [
        (X, pd.Categorical(labels, order)),
        (pl.DataFrame(X.to_dict("list")), pl.Series(labels, dtype=pl.Enum(order))),
    ]:
        table = practice.gene_table(genes, y, range(24))
        assert table.columns.name == "case minus control" and table.loc["g0", "effect"] > 4
    assert practice.gene_table(X, labels, range(24)).columns.name == "control minus case"


@pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")
def test_a_signature_has_the_names_of_its_genes():
    X, y = noise(60, 30), np.arange(60) % 2
    X["g7"] += 3 * y
    model = practice.candidates(y, "age")["Lasso"].fit(X.assign(age=np.arange(60.0)), y)
    assert list(model[0].get_feature_names_out()) == ["clinical score", *X]
    assert model[-1].summary()["coef"].idxmax() == "g7"


def test_the_coefficients_of_calibrated_pls_give_its_log_odds():
    X, y = noise(60, 30), np.arange(60) % 2
    X["g7"] += 3 * y
    declared = pd.Categorical.from_codes(y, ["well", "ill"])
    coef = practice.candidates(y)["PLS"].fit(X, declared)[-1].summary()["coef"]
    log_odds = practice.candidates(y)["PLS"].fit(X, y).decision_function(X)
    assert coef.idxmax() == "g7" and np.corrcoef(log_odds, X @ coef)[0, 1] > 0.99
    model = practice.candidates(y)["PLS"].fit(X, declared)
    assert np.ptp(model.decision_function(X) + X @ coef) < 1e-9  # "well" sorts second
