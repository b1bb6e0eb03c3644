import tracemalloc
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.stats import sem
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline

import hdteach as hd
from hdteach.core.groups import TakesGroups
from hdteach.core.selector import Selector
from hdteach.selection.duplicates import distinct_genes
from hdteach.selection.knockoff_s import Entropy, SDPBarrier
from hdteach.selection.knockoffs import e_bh, e_values
from tests.reference import HERE, cases
from tests.strategies import censored, labelled

R = cases("knockoff")


@pytest.mark.parametrize("name", [name for name in R if name.startswith("corr")])
def test_s_matches_r_and_is_feasible(name):
    Sigma = pd.read_csv(HERE / "data" / R[name]["data"], header=None).to_numpy()
    s = {method: hd.knockoff_s(Sigma, method) for method in ["equi", "sdp", "entropy"]}
    assert s["sdp"].sum() == pytest.approx(R[name]["sum_s_sdp"], rel=1e-5) and s["sdp"].max() <= 1
    assert_allclose(s["equi"], R[name]["s_equi_exact"], rtol=1e-8)
    inverse = np.linalg.inv(2 * Sigma - np.diag(s["entropy"]))
    assert_allclose(1 / s["entropy"], inverse.diagonal(), rtol=1e-6)  # its stationarity condition
    assert all(np.linalg.eigvalsh(2 * Sigma - np.diag(v))[0] > 0 < v.min() for v in s.values())


@pytest.mark.parametrize("name", [name for name in R if name.startswith("threshold")])
@pytest.mark.parametrize("plus", [0, 1])
def test_thresholds_match_r_but_never_select_a_zero(name, plus):
    W = np.array(R[name]["W"])
    for fdr, wanted in zip(R[name]["fdr"], R[name][f"offset{plus}"]["threshold"], strict=True):
        ours = hd.knockoff_threshold(W, fdr, plus)
        assert ours == {None: np.inf, 0: abs(W[W != 0]).min()}.get(wanted, wanted)


@pytest.mark.parametrize("method", ["equi", "sdp", "entropy"])
@given(data=labelled(p=(1, 12)), awkward=st.booleans())
def test_knockoffs_have_the_right_gram_matrix(method, data, awkward):
    X = np.c_[data[0], data[0][:, 0], np.ones(len(data[0]))] if awkward else data[0]
    K, d = hd.make_knockoffs(X, method, random_state=0), X.shape[1]
    both, Sigma = np.cov(np.c_[X, K].T), np.atleast_2d(np.cov(X.T))
    s = hd.knockoff_s(Sigma, method)
    assert_allclose(both[d:, d:], Sigma, atol=1e-6)
    assert_allclose(both[:d, d:], Sigma - np.diag(s), atol=1e-4)
    assert_allclose(K.mean(0), X.mean(0), atol=1e-9)


def test_second_order_knockoffs_have_it_on_average():
    X = hd.simulate.survival(50_000, 4, rho=0.6, random_state=0).X
    both = np.corrcoef(np.c_[X, hd.make_knockoffs(X, "sdp", "second-order", 0)].T)
    assert_allclose(both[4:, 4:], both[:4, :4], atol=0.02)
    assert_allclose(both[:4, 4:], X.corr() - np.diag(hd.knockoff_s(X.corr(), "sdp")), atol=0.02)


def test_sharing_a_seed_with_the_data_does_no_harm():
    X = np.random.default_rng(0).standard_normal((2000, 3))
    K = hd.make_knockoffs(X, construction="second-order", random_state=0)
    assert abs(np.corrcoef(X.T, K.T)[:3, 3:]).max() < 0.15


def test_too_few_samples_point_to_screening():
    with pytest.raises(ValueError, match=r"at least 21 samples.*Screen"):
        hd.make_knockoffs(np.random.default_rng(0).normal(size=(20, 10)))


@pytest.mark.parametrize("statistic", ["lasso", "cr"])
@given(data=censored(p=(3, 6)))
def test_swapping_a_pair_flips_its_sign_alone(statistic, data):
    X, y = data
    K, first = hd.make_knockoffs(X, random_state=0), np.arange(X.shape[1]) == 0
    W = hd.knockoff_statistics(X, K, y, statistic)
    swapped = hd.knockoff_statistics(np.where(first, K, X), np.where(first, X, K), y, statistic)
    assert_allclose(swapped, np.where(first, -W, W), atol=1e-6)


@given(
    st.lists(st.integers(0, 4), min_size=1, max_size=8), st.lists(st.integers(-2, 5), max_size=9)
)
def test_fdr_and_e_values_are_controlled_exactly_over_all_null_signs(nulls, others):
    fdp, total, m = [], [], len(nulls)
    for signs in product([-1, 1], repeat=m):
        W = np.r_[np.multiply(signs, nulls), others].astype(float)
        chosen = W >= hd.knockoff_threshold(W, 0.3)
        fdp.append(chosen[:m].sum() / max(chosen.sum(), 1))
        total.append(e_values(W, 0.3)[:m].sum())
        assert e_bh(e_values(W, 0.3), 0.3).tolist() == chosen.tolist()
    assert np.mean(fdp) <= 0.3 and np.mean(total) <= len(W)


def monte_carlo(selector, repeats, **design):
    """The false discovery proportion and the power in each repeat."""
    results = []
    for seed in range(repeats):
        data = hd.simulate.survival(**design, random_state=seed)
        chosen = selector.set_params(random_state=seed).fit(data.X.to_numpy(), data.y).get_support()
        true = np.sum(chosen & (data.coef != 0))
        results.append([1 - true / chosen.sum() if chosen.any() else 0, true / 10])
    return np.transpose(results)


def controlled(fdp):
    return fdp.mean() <= 0.2 + 2.5 * sem(fdp)


STRONG = {"n": 1000, "p": 300, "coef": np.ones(10), "rho": 0.5, "censoring": 0.2}
WEAK = {"n": 750, "p": 50, "coef": np.full(10, 0.5), "censoring": 0.4}
NOISE = {"n": 200, "p": 2000, "coef": [0]}
BOTH = {"censoring_coef": np.full(20, 0.5)}
DESIGNS = {
    "linear": (STRONG | {"model": "linear"}, 0.95),
    "cox": (STRONG, 0.95),
    "nonlinear": (STRONG | {"model": "nonlinear"}, 0.95),
    "noise": (NOISE, 0),
    "strong correlation": (STRONG | {"rho": 0.9}, 0.7),
    "inactive genes censor": (WEAK | {"censoring_coef": np.repeat([0, 0.5], 10)}, 0.8),
    "both kinds censor": (WEAK | BOTH, 0.8),
    "both kinds censor, large n": (WEAK | BOTH | {"n": 3000}, 0.95),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", DESIGNS)
def test_the_default_holds_its_false_discovery_rate_with_power(name):
    design, power = DESIGNS[name]
    fdp, found = monte_carlo(hd.CRKnockoff(), 80, **design)
    print(f"{name}: FDR {fdp.mean():.3f} (SE {sem(fdp):.3f}), power {found.mean():.3f}")
    assert controlled(fdp) and found.mean() >= power


@pytest.mark.slow
def test_averaged_e_values_hold_it_too():
    fdp, found = monte_carlo(hd.CRKnockoff(n_draws=5), 20, **STRONG | {"n": 600})
    assert controlled(fdp) and found.mean() > 0.8


class WithoutSplit(hd.CRKnockoff):
    def _split(self, rows, outcome, rng):
        return np.sort(rows), np.sort(rows), int(len(rows) / np.log(len(rows)))


def test_the_same_test_fails_when_the_screening_rows_are_reused():
    fdp, _ = monte_carlo(WithoutSplit(), 20, **NOISE)
    assert not controlled(fdp) and fdp.mean() > 0.8


def test_the_papers_recipe_fails_when_genes_drive_the_censoring():
    fdp, _ = monte_carlo(hd.CRKnockoff.paper(), 30, **DESIGNS["inactive genes censor"][0])
    assert not controlled(fdp)


@pytest.mark.parametrize("family", ["cox", "gaussian", "logistic"])
def test_duplicates_are_tested_once_and_a_close_pair_costs_little(family):
    data = hd.simulate.survival(**STRONG | {"rho": 0}, random_state=0)
    near, log_time = data.X["x1"] + 0.1 * data.X["x299"], np.log(data.clinical["event_time"])
    X = data.X.iloc[:, :-1].assign(copy=3 - 2 * data.X["x0"], near=near)
    y = {"cox": data.y, "gaussian": log_time, "logistic": log_time > 0}[family]
    table = hd.CRKnockoff().fit(X, y).summary()
    assert table.loc[["x0", "copy"], "selected"].all()
    assert table.loc["x0", "tested_as"] == table.loc["copy", "tested_as"]
    assert table["selected"][:10].sum() >= 8


def test_an_almost_collinear_pair_never_blocks_the_other_genes():
    for seed in range(15):
        data = hd.simulate.survival(500, 30, coef=[1] + [0.5] * 7, random_state=seed)
        X = data.X.assign(x29=data.X["x0"] + 0.06 * data.X["x29"])  # correlation 0.998
        assert hd.CRKnockoff(screen_size=0).fit(X, data.y).get_support()[1:8].all()


def test_an_empty_answer_is_explained():
    data = hd.simulate.survival(300, 200, coef=[2, 2], random_state=0)
    model = hd.CRKnockoff(fdr=0.05).fit(data.X, data.y)
    assert model.threshold_ == np.inf and model.transform(data.X).shape == (300, 0)
    for shown in [repr(model.summary()), model.summary()._repr_html_()]:
        assert "ceil(1/fdr) = 20" in shown and "given the other tested genes" in shown


def test_the_answer_does_not_depend_on_row_order_or_workers():
    data = hd.simulate.screening(5, n=400, p=100, random_state=0)
    reversed_rows = hd.CRKnockoff().fit(data.X[::-1], data.y[::-1])
    assert_allclose(reversed_rows.W_, hd.CRKnockoff().fit(data.X, data.y).W_, atol=1e-7)
    one, two = (hd.selection_frequencies(hd.CRKnockoff(), data.X, data.y, 6, 0, j) for j in (1, 2))
    assert one.equals(two) and one.between(0.1, 0.9).any()


def test_knockoffs_in_another_order_are_refused():
    data = hd.simulate.noise(20, 3, random_state=0)
    K = hd.make_knockoffs(data.X, random_state=0)
    for moved in [K[::-1], K.iloc[:, ::-1]]:
        with pytest.raises(ValueError, match="another order"):
            hd.knockoff_statistics(data.X, moved, data.y)
    assert hd.knockoff_statistics(data.X, K.add_suffix("_copy"), data.y).shape == (3,)


def test_a_vote_on_components_is_refused():
    data = hd.simulate.noise(20, 5, random_state=0)
    with pytest.raises(ValueError, match="not genes"):
        hd.Consensus(make_pipeline(hd.PCA(3), hd.TFilter(2)), cv=2).fit(data.X, data.y)


HUB = np.array([[1, 0.6, 0.6], [0.6, 1, 0], [0.6, 0, 1]])


@pytest.mark.parametrize("f", [Entropy(HUB), SDPBarrier(HUB, t=7)])
def test_each_objective_has_the_derivatives_of_its_value(f):
    s = np.array([0.1, 0.2, 0.3])
    gradient, curvature = f.derivatives(s)
    assert_allclose(approx_fprime(s, f.value), gradient, atol=1e-4)
    assert_allclose(approx_fprime(s, lambda v: f.derivatives(v)[0]), -curvature, atol=1e-3)
    assert f.value(np.full(3, 0.9)) == -np.inf


@pytest.mark.parametrize("rho", [0, 0.3, 0.9, 1 - 1e-6])
def test_the_sdp_has_its_closed_form_for_equal_correlations(rho):
    Sigma = rho + (1 - rho) * np.eye(8)
    assert_allclose(hd.knockoff_s(Sigma, "sdp"), min(1, 2 * (1 - rho)), rtol=1e-4)


def test_distinct_genes_are_those_of_a_search_one_gene_at_a_time():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 150))[:, rng.integers(150, size=400)]
    X += 0.03 * rng.normal(size=X.shape)  # copies fall on both sides of 0.999
    ranked, correlation, wanted = rng.permutation(400), np.abs(np.corrcoef(X.T)), []
    for j in ranked:
        if np.all(correlation[j, wanted] < 0.999):
            wanted.append(j)
    assert 150 < len(wanted) < 350
    for d in [1, 140, 400]:
        assert distinct_genes(X, ranked, d).tolist() == wanted[:d]


# Repeated patients


def repeated(rng, patients=60, p=40, samples=3):
    """Noise, in which the samples of a patient share an outcome and nearly share their genes."""
    groups = rng.permutation(np.repeat(np.arange(patients), samples))
    X = rng.normal(size=(patients, p))[groups] + 0.1 * rng.normal(size=(len(groups), p))
    return X, rng.normal(size=patients)[groups], groups


@pytest.mark.parametrize("samples", [2, 4])
def test_groups_keep_the_false_discovery_rate_on_noise_with_repeated_patients(samples):
    model = hd.CRKnockoff(n_features=15, statistic="score")
    with_groups, without = [], []  # on noise, the FDP is 1 if there is a list
    for seed in range(150):
        X, y, groups = repeated(np.random.default_rng(seed), 90, 300, samples)
        model.set_params(random_state=seed)
        with_groups.append(model.fit(X, y, groups=groups).get_support().any())
        without.append(model.fit(X, y).get_support().any())
    assert controlled(np.array(with_groups)) and not controlled(np.array(without))


@pytest.mark.parametrize("screen_size", [20, 0])
def test_each_patient_gives_one_row_to_one_part(screen_size):
    X, y, groups = repeated(np.random.default_rng(0), p=20)
    model = hd.CRKnockoff(screen_size=screen_size).fit(X, y, groups=groups)
    first, second = model.screening_rows_, model.testing_rows_
    assert len(first) == screen_size and sorted(groups[np.r_[first, second]]) == list(range(60))
    assert "180 samples came from 60 patients" in model.explain()
    rows = first if screen_size else second
    assert_allclose(model.summary()["score"], hd.screening_scores(X[rows], y[rows]))


def test_groups_without_repeats_change_nothing():
    X, y, groups = repeated(np.random.default_rng(0), samples=1)
    plain, grouped = (hd.CRKnockoff().fit(X, y, groups=g) for g in (None, groups))
    assert_allclose(grouped.W_, plain.W_)
    assert grouped.explain() == plain.explain()


class Recorder(TakesGroups, Selector):
    """Keeps every gene, and lists what it was given."""

    calls = []

    def __init__(self, random_state=0):
        self.random_state = random_state

    def fit(self, X, y, groups=None):
        self.support_ = np.ones(self._learn_genes(X, y).shape[1], dtype=bool)
        self.calls.append((X, y, groups))
        return self


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.setattr(Recorder, "calls", [])
    return Recorder.calls


@pytest.mark.parametrize("selector", [Recorder(), make_pipeline(hd.Screen(), Recorder())])
def test_votes_and_frequencies_keep_patients_whole_and_pass_them_on(selector, calls):
    X, y, groups = repeated(np.random.default_rng(0))
    hd.Consensus(selector, cv=3).fit(X, y, groups=[f"patient {g}" for g in groups])
    hd.selection_frequencies(selector, X, y, n_repeats=1, groups=groups)
    assert [len(patients) for _, _, patients in calls] == [120, 120, 120, 180]
    for _, outcomes, patients in calls:
        by_patient = pd.Series(outcomes).groupby(patients)
        assert set(by_patient.size()) == {3} and set(by_patient.nunique()) == {1}


def test_a_vote_takes_three_classes_if_its_selector_does():
    rng = np.random.default_rng(0)
    y = np.repeat(["a", "b", "c"], 12)
    X = rng.normal(size=(36, 10)) + 4 * np.outer(y == "c", np.arange(10) == 3)
    assert hd.Consensus(SelectKBest(k=1), cv=4).fit(X, y).votes_[3] == 4
    with pytest.raises(ValueError, match="Only binary"):
        hd.Consensus(hd.Screen()).fit(X, y)


def test_a_vote_hands_on_names_ids_and_the_order_of_classes(calls):
    X = hd.simulate.noise(12, 3, random_state=0).X.rename(index="s{}".format)
    labels, order = ["case", "control"] * 6, ["control", "case"]
    vote = hd.Consensus(Recorder(), cv=2)
    vote.fit(X, pd.Categorical(labels, order))
    assert calls[-1][1].categories.tolist() == order
    vote.fit(X, hd.surv(pd.Series(np.arange(12.0), X.index), np.ones(12)))
    assert calls[-1][1].index.equals(calls[-1][0].index)
    vote.fit(pl.DataFrame(X.to_dict("list")), pl.Series(labels, dtype=pl.Enum(order)))
    assert calls[-1][0].columns == list(X) and calls[-1][1].dtype == pl.Enum(order)


# Refusals


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (hd.CRKnockoff(screen_size=0).fit, "screen_size=0 would test all 12000 genes.* most 19"),
        (hd.CRKnockoff(n_features=4000).fit, "n_features=4000 would test 4000 genes.* most 13"),
        (hd.CRKnockoff(n_features=20_000).fit, "n_features=20000 would test 12000 genes"),
        (lambda X, y: hd.make_knockoffs(X), "24001 samples, and X has 40"),
    ],
)
def test_too_many_genes_are_refused_in_little_memory(call, message):
    X = np.random.default_rng(0).normal(size=(40, 12_000))
    tracemalloc.start()
    with pytest.raises(ValueError, match=message):
        call(X, X[:, 0])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * X.nbytes  # the correlations of 4000 genes alone would be 33 times X


def test_the_limit_on_genes_is_stated_for_x():
    with pytest.raises(ValueError, match="X has 5001 genes"):
        hd.make_knockoffs(np.broadcast_to(0.0, (5003, 5001)), construction="second-order")


@pytest.mark.parametrize(("construction", "most"), [("fixed", 10), ("second-order", 19)])
def test_duplicates_and_constants_do_not_count_against_the_limit(construction, most):
    X = np.random.default_rng(0).normal(size=(21, most + 2))
    model, y = hd.CRKnockoff(screen_size=0, construction=construction), X[:, -1]
    model.fit(np.c_[X[:, :most], -X[:, :most], np.ones(21)], y)
    assert model.screened_.tolist() == list(range(most))
    with pytest.raises(ValueError, match=f"at most {most}"):
        model.fit(X[:, :-1], y)


@pytest.mark.parametrize("name", ["s", "screen", "statistic", "construction", "random_state"])
def test_an_error_names_the_setting(name):
    X, y, _ = repeated(np.random.default_rng(0))
    with pytest.raises(ValueError, match=f'^{name}( must be|="cr" needs a survival)'):
        hd.CRKnockoff(**{name: "cr"}).fit(X, y)


# What must not matter


@pytest.mark.parametrize("family", ["gaussian", "logistic", "cox"])
@pytest.mark.parametrize("grouped", [False, True])
def test_row_order_does_not_matter_for_discrete_genes(family, grouped):
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(200, 9)).astype(float)  # some samples have the same genes
    z = X[:, 0] + rng.normal(size=200)
    y = {"gaussian": z, "logistic": z > 0, "cox": hd.surv(np.ceil(np.exp(z)), z < 2)}[family]
    if grouped:
        X = np.c_[X, rng.integers(3, size=(200, 12))]
    groups = np.arange(200) // (2 if grouped else 1)
    order = rng.permutation(200)
    plain, moved = (
        hd.CRKnockoff(n_features=6).fit(X[rows], y[rows], groups=groups[rows])
        for rows in (np.arange(200), order)
    )
    assert_allclose(moved.W_, plain.W_, atol=1e-9)
    assert_allclose(X[order][moved.testing_rows_], X[plain.testing_rows_])


@pytest.mark.parametrize("s", ["entropy", "sdp"])
@pytest.mark.parametrize("discrete", [False, True])
def test_knockoffs_and_their_statistics_follow_the_rows(s, discrete):
    data = hd.simulate.survival(60, 15, rho=0.7, random_state=0)
    X = data.X.round() if discrete else data.X
    order = np.random.default_rng(0).permutation(60)
    K = hd.make_knockoffs(X, s, random_state=1)
    assert_allclose(hd.make_knockoffs(X.iloc[order], s, random_state=1), K.iloc[order], atol=1e-9)
    W = hd.knockoff_statistics(X, K, data.y, random_state=1)
    moved = hd.knockoff_statistics(X.iloc[order], K.iloc[order], data.y[order], random_state=1)
    assert_allclose(moved, W, atol=1e-6)


@pytest.mark.parametrize("statistic", ["lasso", "score"])
@pytest.mark.parametrize(("scale", "origin"), [(1e-6, 0), (1e8, 0), (1, 1e8), (1e-12, 0)])
def test_the_units_and_origin_of_y_do_not_matter(statistic, scale, origin):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 60))
    y = X[:, :8].sum(axis=1) + rng.normal(size=300)
    plain, moved = (hd.CRKnockoff(statistic=statistic).fit(X, v) for v in (y, origin + scale * y))
    assert plain.get_support().any() and np.array_equal(moved.get_support(), plain.get_support())
    assert_allclose(moved.W_ / moved.W_.max(), plain.W_ / plain.W_.max(), atol=1e-6)


def test_polars_names_are_kept_and_checked():
    data = hd.simulate.noise(20, 3, random_state=0)
    X = pl.DataFrame(data.X.to_dict("list"))
    K, y = hd.make_knockoffs(X, random_state=0), np.asarray(data.y)
    assert K.columns == X.columns
    assert_allclose(K.to_numpy(), hd.make_knockoffs(data.X, random_state=0))
    for genes in [X, data.X]:
        with pytest.raises(ValueError, match="genes in another order"):
            hd.knockoff_statistics(genes, K[X.columns[::-1]], y)


@pytest.mark.parametrize("kind", [np.int64, np.random.default_rng, np.random.RandomState])
def test_every_kind_of_random_state_repeats(kind):
    X, y, _ = repeated(np.random.default_rng(0), p=8, samples=1)

    def results(seed):
        K = hd.make_knockoffs(X, random_state=kind(seed))
        vote = hd.Consensus(hd.Screen(n_features=3), cv=3, random_state=kind(seed))
        return np.r_[
            hd.knockoff_statistics(X, K, y, random_state=kind(seed)),
            hd.CRKnockoff(random_state=kind(seed)).fit(X, y).W_,
            hd.selection_frequencies(hd.CRKnockoff(0.5), X, y, 2, kind(seed)),
            vote.fit(X, y).votes_,
        ]

    assert np.array_equal(results(1), results(1)) and not np.array_equal(results(1), results(2))


def test_knockoffs_without_a_seed_are_fresh():
    X = np.random.default_rng(0).normal(size=(20, 3))
    assert not np.allclose(hd.make_knockoffs(X), hd.make_knockoffs(X))


def test_counts_use_the_poisson_lasso():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6))
    y = rng.poisson(np.exp(X[:, :3].sum(axis=1) / 2))
    K = hd.make_knockoffs(X, random_state=0)
    Z = np.c_[X, K] / np.c_[X, K].std(axis=0)
    lambda_max = np.abs(Z.T @ (y - y.mean())).max() / 400
    b = np.abs(hd.penalized_path(Z, y, "poisson", lambdas=[lambda_max / 20]).coef[0])
    assert_allclose(hd.knockoff_statistics(X, K, y, family="poisson"), b[:6] - b[6:], atol=1e-6)


def test_counts_hold_the_false_discovery_rate_with_power():
    fdp, power = [], []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(600, 60))
        y = rng.poisson(np.exp(0.3 * X[:, :10].sum(axis=1)))
        model = hd.CRKnockoff(family="poisson", random_state=seed).fit(X, y)
        chosen = model.get_support()
        fdp.append(chosen[10:].sum() / max(chosen.sum(), 1))
        power.append(chosen[:10].mean())
    assert model.family_ == "poisson" and controlled(np.array(fdp)) and np.mean(power) > 0.8
