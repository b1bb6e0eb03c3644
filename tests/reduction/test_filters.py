import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import hdteach as hd
from tests.strategies import labelled


@given(labelled(p=(12, 60)))
def test_the_filter_takes_both_ends_or_the_largest_magnitudes(data):
    X, y = data
    t = stats.ttest_ind(X[y == 1], X[y == 0], equal_var=False).statistic
    order = np.argsort(t)
    assert set(hd.TFilter(10).fit(X, y).get_support(True)) == {*order[:5], *order[-5:]}
    largest = hd.TFilter(7, balanced=False).fit(X, y).get_support(True)
    assert set(largest) == set(np.argsort(-abs(t))[:7])
    assert hd.TFilter(1).fit(X, y).get_support(True) == np.argmax(abs(t))


def test_ties_go_to_the_earlier_column():
    up = np.array([0.0, 1, 5, 6])
    X = np.column_stack([up, -up, up, -up])
    assert hd.TFilter(2).fit(X, [0, 0, 1, 1]).get_support(True).tolist() == [0, 1]


@pytest.mark.parametrize("statistic", ["welch", "moderated"])
def test_every_class_gets_its_markers(statistic):
    y = np.arange(60) % 3
    X = np.random.default_rng(0).normal(size=(60, 200))
    X[:, :30] += np.repeat(np.diag([8.0, 3.0, 3.0]), 10, axis=1)[y]
    kept = hd.TFilter(12, statistic).fit(X, y).get_support(True)
    assert np.bincount(kept // 10).tolist() == [4, 4, 4]


def test_tuning_keeps_more_genes_when_more_matter():
    def kept(n_active, shift):
        sets = [hd.simulate.classes(100, 600, n_active, shift, random_state=s) for s in range(5)]
        return np.median([hd.TFilter(None, cv=5).fit(d.X, d.y).n_features_ for d in sets])

    assert kept(2, 2.0) <= 10 and kept(200, 0.35) >= 50


def test_iqr_filter_matches_scipy():
    X = np.random.default_rng(0).normal(size=(30, 100))
    iqr = stats.iqr(X, axis=0)
    assert set(hd.IQRFilter(0.07).fit(X).get_support(True)) == set(np.argsort(-iqr)[:7])
    assert hd.IQRFilter(1.0, min_iqr=1.4).fit(X).get_support().tolist() == list(iqr >= 1.4)


def test_names_reach_the_next_step_of_a_pipeline():
    data = hd.datasets.load_breast("class")
    pipeline = make_pipeline(hd.IQRFilter(), hd.TFilter(20), hd.PLS(3), hd.LDA()).fit(
        data.X, data.y
    )
    assert list(pipeline[2].summary().index) == list(pipeline[:2].get_feature_names_out())
    assert pipeline[2].summary().index.isin(data.X.columns).all()


def test_noise_scores_chance_inside_the_folds_and_far_better_outside():
    honest, leaking = [], []
    for seed in range(20):
        data = hd.simulate.noise(random_state=seed)
        X, y, cv = data.X.to_numpy(), data.y, StratifiedKFold(10)
        pipeline = make_pipeline(hd.TFilter(20), hd.PLS(3), hd.LDA())
        honest.append(1 - cross_val_score(pipeline, X, y, cv=cv).mean())
        kept = hd.TFilter(20).fit_transform(X, y)
        leaking.append(1 - cross_val_score(pipeline[1:], kept, y, cv=cv).mean())
    assert np.mean(honest) == pytest.approx(0.5, abs=4 * stats.sem(honest))
    assert 0.1 < np.mean(leaking) < 0.2


def test_repeated_samples_give_no_false_discoveries():
    rng = np.random.default_rng(0)
    patient = np.arange(60) // 3
    found = []
    for _ in range(40):
        X = rng.normal(size=(20, 200))[patient] + rng.normal(0, 0.3, (60, 200))
        fits = (hd.FDRFilter().fit(X, patient % 2, groups) for groups in (None, patient))
        found.append([fit.get_support().any() for fit in fits])
    ignored, honoured = np.mean(found, axis=0)
    assert ignored > 0.9
    assert honoured < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 40)


def test_the_fdr_filter_keeps_its_rate_when_the_smaller_class_is_the_noisier():
    """Every gene is null, so the rate is the share of studies with any discovery."""
    rng, case = np.random.default_rng(0), np.arange(50) >= 40
    studies = rng.normal(size=(100, 50, 500)) * np.where(case, 3, 1)[:, None]
    found = [hd.FDRFilter(0.05).fit(X, case).get_support().any() for X in studies]
    assert np.mean(found) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 100)
    assert hd.FDRFilter(0.05, "moderated").fit(studies[0], case).get_support().sum() > 20
