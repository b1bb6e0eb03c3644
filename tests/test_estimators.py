"""What holds for every estimator: scikit-learn's contract, and the hard inputs."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import parametrize_with_checks

import hdteach as hd
from hdteach.survival.predictions import SurvivalPredictions

CLASSIFIERS = [hd.LDA(), hd.QDA(), hd.Logistic(), hd.LinearSVM()]
TRANSFORMERS = [hd.TFilter(4), hd.IQRFilter(), hd.PCA(), hd.PLS(), hd.SparsePLS(cv=3)]
TUNED = [
    hd.LDA(shrinkage=None, cv=3),
    hd.Logistic(None, cv=3),
    hd.LinearSVM(None, cv=3),
    hd.TFilter(None, cv=3),
    hd.PCA(None),
    hd.PLS(None, cv=3),
    hd.Calibrated(hd.LDA(), cv=3),
]
SURVIVAL = [hd.CoxPH(), hd.RidgeCox(cv=3), hd.SuperPCCox(cv=3), hd.PLSCox(cv=3)]
SPARSE = [
    hd.Penalized("logistic", cv=3),
    hd.Penalized("cox", "mcp", cv=3),
    hd.ISIS("logistic", n_features=9),
    hd.ScreenedLasso(None, 4, "cox", cv=3),
    hd.Screen(n_features=3),
    hd.FDRFilter(),
    hd.NonLocal("logistic", n_runs=1),
    hd.NonLocal("cox", search="enumerate"),
    hd.CRKnockoff(fdr=0.5),
    hd.Consensus(hd.TFilter(2), cv=3),
]
SURVIVAL += [model for model in SPARSE if getattr(model, "family", None) == "cox"]
ALL = list(dict.fromkeys(CLASSIFIERS + TRANSFORMERS + TUNED + SURVIVAL + SPARSE))
SUPERVISED = [model for model in ALL if get_tags(model).target_tags.required]
LABELLED = [model for model in SUPERVISED if model not in SURVIVAL]


def each(models):
    return pytest.mark.parametrize("model", models, ids=repr, indirect=True)


@pytest.fixture
def model(request):
    return clone(request.param)


@pytest.fixture
def X():
    X = hd.simulate.classes(80, 6, n_active=3, shift=0.8, rho=0.3, random_state=0).X
    return X.set_axis(list("ABCDEF"), axis=1).round(2)


@pytest.fixture
def y(model, X):
    if not isinstance(model, SurvivalPredictions) or getattr(model, "family", "cox") != "cox":
        return hd.simulate.classes(80, 6, random_state=0, n_active=3).y
    rng = np.random.default_rng(0)
    time = np.floor(8 * rng.exponential(size=80) / np.exp(X["A"] + X["B"]))  # ties, and zeros
    return pd.DataFrame({"time": time, "event": rng.uniform(size=80) < 0.8})


def output(model, X):
    methods = ["decision_function", "transform", "predict"]
    methods = methods[::2] if isinstance(model, SurvivalPredictions) else methods
    method = next(m for m in methods if hasattr(model, m))
    return np.asarray(getattr(model, method)(X))


SELECTORS = [
    hd.Penalized("gaussian", cv=2, lam=[1, 0.1, 0.01]),
    hd.Penalized("logistic", "mcp", "ebic"),
    hd.ISIS("gaussian"),
    hd.ScreenedLasso(family="logistic", tune="bic"),
    hd.Screen(),
    hd.CRKnockoff(),
    hd.NonLocal("gaussian", n_runs=1),
    hd.NonLocal("logistic", search="mcmc", n_runs=3),
    hd.Consensus(hd.Screen(), cv=2),
]


# The checks use data that are separable, or have fewer genes than the defaults ask for.
@pytest.mark.filterwarnings(
    "ignore:Logistic regression did not converge", "ignore:The outcomes are sep"
)
@pytest.mark.filterwarnings("ignore:.*but the data allow only", "ignore:ISIS filled")
@pytest.mark.filterwarnings("ignore:The path ended", "ignore:The best model has")
@parametrize_with_checks([type(model)() for model in CLASSIFIERS + TRANSFORMERS] + SELECTORS)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


class TakesLabels:
    """scikit-learn's checks cannot make a survival outcome, so turn theirs into one."""

    def fit(self, X, y):
        return super().fit(X, self.outcome(y))

    def score(self, X, y):
        return super().score(X, self.outcome(y))

    def outcome(self, y):
        time = None if y is None else np.asarray(y).real.astype(float).ravel()
        return None if y is None else hd.surv(np.abs(time), np.ones(len(time)))


class CoxPH(TakesLabels, hd.CoxPH): ...


class RidgeCox(TakesLabels, hd.RidgeCox): ...


class SuperPCCox(TakesLabels, hd.SuperPCCox): ...


class PLSCox(TakesLabels, hd.PLSCox): ...


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")
@parametrize_with_checks([CoxPH(), RidgeCox(cv=2), SuperPCCox(cv=2), PLSCox(cv=2)])
def test_scikit_learn_contract_with_a_survival_outcome(estimator, check):
    check(estimator)


@each(SURVIVAL)
def test_bad_survival_outcomes_are_named(model, X, y):
    edited = hd.surv(y["time"], y["event"])
    edited["time"][4] = -1
    for bad, message in [
        (edited, r"negative.*samples 4 "),
        (y.assign(time=y["time"].mask(y.index == 4)), r"missing.*samples 4 "),
        (y.assign(time=y["time"].mask(y.index == 4, np.inf)), r"infinite.*samples 4 "),
        (y.assign(event=np.arange(80) % 3), "Competing risks"),
        (y.assign(event=np.where(y["event"], "Dead", "Alive")), "'Dead'.*event_value"),
        (y.assign(event=False), "no events"),
        (y.assign(event=y["event"] + 1), "event_value"),
        (y["time"], "hd.surv"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.fit(X, bad)


@each(SURVIVAL)
def test_scikit_survivals_outcome_and_cross_val_score_work(model, X, y):
    theirs = np.array(y[["event", "time"]].to_records(index=False), [("dead", "?"), ("days", "f4")])
    assert_allclose(clone(model).fit(X, theirs).coef_, model.fit(X, y).coef_)
    assert cross_val_score(make_pipeline(hd.IQRFilter(1.0), model), X, theirs, cv=3).min() > 0.65


@each(SURVIVAL)
def test_ties_are_efrons_unless_breslows_are_asked_for(model, X, y):
    breslow = clone(model).set_params(ties="breslow")
    assert model.ties == "efron"
    assert not np.allclose(breslow.fit(X, y).coef_, model.fit(X, y).coef_)
    y["time"] += np.linspace(0, 0.5, 80)  # no ties, so no difference
    assert_allclose(breslow.fit(X, y).coef_, model.fit(X, y).coef_, atol=1e-6)


@each(SURVIVAL)
def test_the_brier_score_stays_within_the_training_follow_up(model, X, y):
    model.fit(X, y)
    longer = y.assign(time=100 * y["time"] + 1)
    scores = model.brier(X, longer)
    assert np.isfinite(scores).all() and scores.index.max() <= y["time"].max()
    with pytest.raises(ValueError, match="followed only to"):
        model.brier(X, longer, [y["time"].max() + 1])


@each([model for model in SUPERVISED if hasattr(model, "cv")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_fewer_events_than_folds(model, X, y):
    few = np.arange(80) % 20 == 3
    y = y.assign(event=few) if isinstance(y, pd.DataFrame) else few
    assert np.isfinite(output(model.set_params(cv=5).fit(X, y), X)).all()


@each(ALL)
def test_a_gene_that_is_constant_within_a_fold(model, X, y):
    X["rare"] = (X.index == 7) * 1.0
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*rare")  # it may separate its one patient
        assert np.isfinite(output(model.fit(X, y), X)).all()


@each(SUPERVISED)
def test_a_separating_gene_is_used_or_named(model, X, y):
    survival = isinstance(y, pd.DataFrame)
    X["perfect"] = -y["time"].rank() - 0.1 * ~y["event"] if survival else 9.0 * y + X["F"] / 9
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            model.fit(X, y)
        except ValueError as error:
            assert "perfect predicts" in str(error)
            return
    assert np.isfinite(output(model, X)).all()
    assert not [w for w in caught if w.category is RuntimeWarning]
    if repr(model) == "Logistic()":
        assert any("perfect" in str(w.message) for w in caught)
    if hasattr(model, "get_support") and not isinstance(model, hd.CRKnockoff):  # it needs several
        named = any("perfect " in str(w.message) for w in caught)
        assert named or model.get_support()[-1]


@each([model for model in ALL if hasattr(model, "random_state")])
def test_the_same_seed_gives_the_same_answer_with_any_workers(model, X, y):
    other = clone(model.set_params(random_state=7))
    if hasattr(other, "n_jobs"):
        other.set_params(n_jobs=2)
    with parallel_config("threading"):
        pd.testing.assert_frame_equal(other.fit(X, y).summary(), model.fit(X, y).summary())


@each([model for model in SUPERVISED if hasattr(model, "predict") and hasattr(model, "score")])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_noise_is_predicted_no_better_than_chance(model, X, y):
    """The mean of 3 x 80 held-out results has a standard error of about 0.04."""
    noise = np.random.default_rng(1).normal(size=(3, 80, 6))
    scoring = None if isinstance(y, pd.DataFrame) else "accuracy"
    scores = [
        cross_val_score(model, Z, y, cv=KFold(2, shuffle=True, random_state=0), scoring=scoring)
        for Z in noise
    ]
    assert abs(np.mean(scores) - 0.5) < 0.13


@each(ALL)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_missing_values_name_the_gene(model, X, y, bad):
    X.loc[3, "C"] = bad
    with pytest.raises(ValueError, match=r"genes C\..*SimpleImputer"):
        model.fit(X, y)


@each(ALL)
def test_a_column_of_text_is_named(model, X, y):
    with pytest.raises(ValueError, match="columns id "):
        model.fit(X.assign(id="patient"), y)


@each(ALL)
def test_a_constant_gene_has_no_weight(model, X, y):
    X.insert(2, "flat", 0.1)
    before = output(model.fit(X, y), X)
    assert np.isfinite(before).all()
    assert_allclose(output(model, X.assign(flat=1e3)), before, atol=1e-9)
    assert not model.summary().drop("flat").isna().any(axis=None)
    assert not model.summary().loc["flat"].get("selected", False)


@each(ALL)
@pytest.mark.parametrize("noise", [0, 1e-13, 1e-7])
def test_duplicated_genes_give_a_finite_answer(model, X, y, noise):
    X["copy"] = X["A"] + noise * np.random.default_rng(0).normal(size=len(X))
    assert np.isfinite(output(model.fit(X, y), X)).all()


@each(ALL)
def test_new_data_are_matched_by_name(model, X, y):
    model = pickle.loads(pickle.dumps(model.fit(X, y)))
    assert list(model.summary().index) == list(X.columns)
    assert_allclose(output(model, X.iloc[:, ::-1].assign(extra="text")), output(model, X))
    with pytest.raises(ValueError, match=r"lacks genes.*: B\."):
        output(model, X.drop(columns="B"))


@each(SUPERVISED)
def test_rows_that_may_not_match_are_refused(model, X, y):
    with pytest.raises(ValueError, match="different indexes"):
        model.fit(X, y[::-1])
    with pytest.raises(ValueError, match="80 samples but y has 79"):
        model.fit(X, np.asarray(y)[1:])
    with pytest.raises(ValueError, match="transposed"):
        model.fit(X.T, y)


@each(LABELLED)
def test_bad_labels_are_named(model, X, y):
    with pytest.raises(ValueError, match="one class"):
        model.fit(X, y * 0)
    with pytest.raises(ValueError, match=r"missing.*samples 5\."):
        model.fit(X, y.map({0: "a", 1: "b"}).mask(y.index == 5))
    if not isinstance(model, hd.Screen | hd.CRKnockoff | hd.Consensus):  # they take any family
        with pytest.raises(ValueError, match="survival outcome"):
            model.fit(X, hd.surv(np.arange(80), y))


@each(LABELLED)
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [1, 2], [-1.0, 1.0]])
def test_any_labels_give_the_same_fit(model, X, y, labels):
    coded, named = clone(model).fit(X, y), model.fit(X, pd.Series(np.array(labels)[y]))
    assert_allclose(output(named, X), output(coded, X))
    if hasattr(model, "predict"):
        assert named.predict(X).tolist() == np.array(labels)[coded.predict(X)].tolist()


@each(ALL)
@pytest.mark.parametrize("dtype", [np.float32, np.int16, np.float64])
def test_any_read_only_array_gives_the_same_answer(model, X, y, dtype):
    whole = (X.to_numpy() * 100).round()
    given = whole.astype(dtype)
    given.flags.writeable = False
    assert_allclose(output(clone(model).fit(given, y), given), output(model.fit(whole, y), whole))


@each(CLASSIFIERS + TRANSFORMERS[:-1] + SURVIVAL)
def test_the_order_of_rows_and_the_origin_of_genes_do_not_matter(model, X, y):
    moved = clone(model).fit(X[::-1] + 1000, y[::-1])
    shift = 1000 if isinstance(model, hd.TFilter | hd.IQRFilter) else 0
    assert_allclose(output(moved, X + 1000) - shift, output(model.fit(X, y), X), atol=1e-6)


@each([hd.LDA(), hd.LDA(shrinkage=0.5), hd.QDA(), hd.Logistic(), hd.CoxPH()])
def test_units_do_not_matter(model, X, y):
    rescaled = X * np.logspace(-8, 8, 6)
    assert_allclose(output(clone(model).fit(rescaled, y), rescaled), output(model.fit(X, y), X))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (hd.TFilter(0), "n_features must be a whole number"),
        (hd.TFilter(2, "student"), "statistic must be one of"),
        (hd.IQRFilter(0), "fraction must be"),
        (hd.PLS(2.5), "n_components must be a whole number"),
        (hd.SparsePLS(sparsity=1), "sparsity must be"),
        (hd.LDA(priors=[0.5, 0.6]), "sum to 1"),
        (hd.Logistic(-1), "ridge must be"),
        (hd.LinearSVM(0), "C must be"),
        (hd.CoxPH("exact"), "ties must be one of"),
        (hd.RidgeCox(0), "ridge must be"),
        (hd.RidgeCox(covariates=["age"]), "age are not columns"),
        (hd.RidgeCox(covariates=list("ABCDEF")), "no genes"),
        (hd.SuperPCCox(2), "fraction must be"),
        (hd.SuperPCCox(min_gain=-1), "min_gain must be"),
        (hd.PLSCox([]), "empty list"),
        (hd.PLSCox(damping=0), "damping must be"),
        (hd.PLS(None, cv=1), "cv must be"),
    ],
)
def test_a_bad_setting_is_named(model, message, X, y):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@each([hd.TFilter(7), hd.PCA(7), hd.PLS(7)])
def test_asking_for_too_much_is_reported(model, X, y):
    with pytest.warns(UserWarning, match="allow only 6"):
        assert model.fit_transform(X, y).shape == (80, 6)


def test_importing_the_package_loads_no_plotting_or_jupyter():
    code = "import sys, hdteach; print(*{m.split('.')[0] for m in sys.modules})"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"matplotlib", "IPython", "ipywidgets", "lifelines", "sphinx"} & set(loaded)
