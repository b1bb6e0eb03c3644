"""Scales, gaps, covariates, patients and the gene table."""

import numpy as np
import pandas as pd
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


def test_prepare_learns_from_the_training_rows_and_matches_by_name():
    train = pd.DataFrame({"a": [0, 2, 4, 6, np.nan], "flat": 0.1, "gaps": [9, 0] + [np.nan] * 3})
    prepare = practice.Prepare().fit(train, None)
    assert prepare.transform(pd.DataFrame({"z": 0, "a": [np.nan, 10]})).tolist() == [[0], [7]]
    with pytest.raises(ValueError, match="lacks columns that the model needs: a"):
        prepare.transform(train[["flat"]])


def test_clinical_columns():
    table = pd.DataFrame({"age": [50, 60, np.nan], "sex": ["f", None, "m"]})
    wanted = [[50, 1, 0], [60, np.nan, np.nan], [np.nan, 0, 1]]
    assert np.array_equal(practice.clinical_columns(table), wanted, equal_nan=True)
    with pytest.raises(ValueError, match="'unknown'"):
        practice.clinical_columns(pd.DataFrame({"age": [*"12345678", "unknown"]}))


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
    X, y, rows = noise(), np.arange(24) % 2, np.arange(72) // 3
    table = practice.gene_table(X.iloc[rows].assign(flat=1.0), y[rows], rows).loc[X.columns]
    P = stats.ttest_ind(X[y == 1], X[y == 0], equal_var=False).pvalue
    assert np.allclose(table["p"], P) and np.allclose(
        table["p_bh"], stats.false_discovery_control(P)
    )


def test_lists_share_the_real_genes_and_little_else():
    X, y = noise(60), np.arange(60) % 2
    assert practice.list_stability(X, y, X.index, 10)[1].mean() < 1.5  # in theory 1/3
    X.iloc[:, :5] += 3 * y[:, None]
    frequency, common = practice.list_stability(X, y, X.index, 10)
    assert (frequency.iloc[:5] == 1).all() and 5 <= common.mean() < 6
