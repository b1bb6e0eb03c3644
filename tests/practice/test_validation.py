"""Folds, held-out predictions and their intervals."""

import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach.practice import (
    HeldOut,
    concordance_intervals,
    out_of_fold,
    paired_differences,
    patient_folds,
)

DIAGONAL = hd.LDA(shrinkage=1)


def held(score, fold=None):
    fold = np.zeros(len(score), int) if fold is None else fold
    return HeldOut(fold[None], np.array([score], float), np.array([score], float), [])


def interval(result, y, patients):
    return concordance_intervals({"model": result}, y, patients).loc["model"].to_numpy()


@pytest.mark.parametrize("seed", range(10))
def test_folds_keep_patients_whole_and_hold_both_classes(seed):
    rng = np.random.default_rng(seed)
    patient = rng.permutation(np.repeat(np.arange(25), rng.integers(2, 6, 25)))
    y = patient < 3
    y[[np.argmax(patient == 3), np.argmax(patient == 4)]] = True  # two patients have both classes
    fold = patient_folds(y, patient, 10, seed)
    assert len(set(zip(patient, fold, strict=True))) == 25
    assert len(set(zip(fold, y, strict=True))) == 2 * len(set(fold)) == 10
    assert np.array_equal(patient_folds(y[::-1], patient[::-1], 10, seed), fold[::-1])


def test_survival_predictions_come_from_the_other_folds():
    data = hd.simulate.survival(n=60, random_state=0)
    result = out_of_fold(make_pipeline(hd.PCA(2), hd.CoxPH()), data.X, data.y, range(60), 0.5)
    test = result.fold[0] == 2
    pca = hd.PCA(2).fit(data.X[~test])
    cox, new = hd.CoxPH().fit(pca.transform(data.X[~test]), data.y[~test]), data.X[test]
    assert np.allclose(result.score[0, test], cox.predict(pca.transform(new)))
    assert np.allclose(result.risk[:, test].T, 1 - cox.predict_survival(pca.transform(new), 0.5))


def test_estimates_agree_with_scikit_learn_and_lifelines():
    rng = np.random.default_rng(0)
    score, time, event = rng.integers(6, size=50), rng.integers(1, 9, 50), rng.random(50) < 0.6
    assert interval(held(score), event, range(50))[0] == pytest.approx(roc_auc_score(event, score))
    ours = interval(held(score), hd.surv(time, event), range(50))[0]
    assert ours == pytest.approx(concordance_index(time, -score, event))


def test_copies_of_a_sample_add_no_precision():
    y = np.arange(30) % 2
    score, rows = np.random.default_rng(0).normal(y), np.r_[:30, :10, :10]
    assert np.allclose(
        interval(held(score[rows]), y[rows], rows), interval(held(score), y, range(30))
    )


def test_constant_and_perfect_scores_still_have_an_interval():
    y, fold = (np.arange(20) < 7).astype(int), np.arange(20) % 5
    estimate, lower, upper = interval(held(fold, fold), y, range(20))
    assert lower < estimate == 0.5 < upper
    estimate, lower, upper = interval(held(y), y, range(20))
    assert estimate == 1 and 0.5 < lower < 0.9


@pytest.mark.parametrize(("cases", "shift"), [(20, 0), (7, 0), (20, 0.7)])
def test_intervals_cover_with_repeated_patients(cases, shift):
    rng, patient = np.random.default_rng(0), np.arange(80) // 2
    y, found = patient < cases, []
    for _ in range(150):
        X = rng.normal(size=(40, 50))[patient] + rng.normal(size=(80, 50))
        X[:, :10] += shift * y[:, None]
        found.append(interval(out_of_fold(DIAGONAL, X, y, patient), y, patient))
    estimate, lower, upper = np.transpose(found)
    target = estimate.mean() if shift else 0.5
    assert abs(estimate.mean() - target) < 3 * estimate.std() / np.sqrt(150)
    assert np.mean((lower <= target) & (target <= upper)) >= 0.9  # 0.95 less three standard errors
    assert np.mean(upper - lower) < 1.4 * 3.92 * estimate.std()


def test_paired_intervals_cover_for_survival():
    covered = []
    for seed in range(100):  # the two genes are equally good, so the true gain is zero
        data = hd.simulate.survival(n=60, p=2, coef=[0.6, 0.6], random_state=seed)
        X = data.X.to_numpy()
        results = {j: out_of_fold(hd.CoxPH(), X[:, [j]], data.y, range(60)) for j in (0, 1)}
        _, lower, upper = paired_differences(results, data.y, range(60), 0).loc[1]
        covered.append(lower <= 0 <= upper)
    assert np.mean(covered) >= 0.89


def test_a_paired_difference_matches_a_jackknife_by_refitting():
    rng, y = np.random.default_rng(0), np.arange(24) % 2
    a, b = rng.normal(y, size=(2, 24))
    kept = ~np.eye(24, dtype=bool)
    without = [roc_auc_score(y[k], b[k]) - roc_auc_score(y[k], a[k]) for k in kept]
    gain, _, upper = paired_differences({"a": held(a), "b": held(b)}, y, range(24), "a").loc["b"]
    assert gain == pytest.approx(roc_auc_score(y, b) - roc_auc_score(y, a))
    assert upper - gain == pytest.approx(2.201 * np.sqrt(2 * 23 * np.var(without)), rel=1e-4)


def test_a_difference_that_no_patient_moves_has_no_interval():
    y, score = np.arange(20) % 2, np.random.default_rng(0).normal(size=20)
    found = paired_differences({"a": held(score), "b": held(2 * score)}, y, range(20), "a")
    assert found.loc["b", "gain"] == 0 and found[["lower", "upper"]].isna().all(axis=None)


def test_a_perfect_model_is_shown_to_beat_a_constant_baseline():
    y = np.arange(20) % 2
    found = paired_differences({"a": held(0 * y), "b": held(y)}, y, range(20), "a").loc["b"]
    assert np.allclose(found, interval(held(y), y, range(20)) - 0.5) and found["lower"] > 0


def test_some_samples_can_be_judged_alone():
    y, score = np.arange(30) % 2, np.random.default_rng(0).normal(size=30)
    found = interval(held(score).take(np.arange(30) < 20), y[:20], range(20))
    assert found[0] == pytest.approx(roc_auc_score(y[:20], score[:20]))


def test_bad_input_is_named():
    X, y = np.zeros((30, 2)), np.arange(30) < 10
    with pytest.raises(ValueError, match="6 patients in each class; there are 5"):
        out_of_fold(DIAGONAL, X, y, np.arange(30) // 2)
    with pytest.raises(ValueError, match="patients is missing"):
        out_of_fold(DIAGONAL, X, y, np.r_[np.nan, 1:30])
    with pytest.raises(ValueError, match="two classes"):
        out_of_fold(DIAGONAL, X, np.linspace(0, 1, 30), range(30))
    with pytest.raises(ValueError, match=r"horizon must be a number in \[0, 29"):
        out_of_fold(hd.CoxPH(), X, hd.surv(np.arange(30), y), range(30), horizon=60)
    with pytest.raises(ValueError, match="different folds"):
        paired_differences({"a": held(y), "b": held(y, np.arange(30) % 2)}, y, range(30), "a")


def test_a_classifier_needs_only_probabilities():
    y = np.arange(20) % 2
    result = out_of_fold(KNeighborsClassifier(1), y[:, None], y, range(20))
    assert np.array_equal(result.risk[0], y) and interval(result, y, range(20))[0] == 1


def test_results_must_be_named_and_match_the_outcome():
    y, result = np.arange(20) % 2, held(np.arange(12))
    with pytest.raises(ValueError, match="predicts 12 samples but y has 20"):
        interval(result, y, range(20))
    with pytest.raises(ValueError, match="name each model"):
        paired_differences(result, y[:12], range(12), "model")


@pytest.mark.parametrize("model", [DIAGONAL, KNeighborsClassifier(3)])
def test_scores_and_risks_are_for_the_declared_case(model):
    labels, order = np.tile(["case", "control"], 15), ["control", "case"]
    is_case = labels == "case"
    X = pd.DataFrame({"marker": np.random.default_rng(0).normal(8 * is_case)})
    for genes, y in [
        (X, pd.Categorical(labels, order)),
        (X, pd.Series(pd.Categorical(labels, order))),
        (pl.DataFrame(X.to_dict("list")), pl.Series(labels, dtype=pl.Enum(order))),
    ]:
        result = out_of_fold(model, genes, y, range(30))
        assert np.array_equal(result.risk[0] > 0.5, is_case)
        assert np.array_equal(result.score[0] > 0, is_case)
        assert interval(result, y, range(30))[0] == 1


def test_the_jackknife_needs_no_table_of_all_pairs():
    y = np.arange(4000) < 200
    score = np.random.default_rng(0).normal(y)
    tracemalloc.start()
    estimate = interval(held(score), y, range(4000))[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert estimate == pytest.approx(roc_auc_score(y, score)) and peak < 4000**2 / 4
