"""A frozen model on a second cohort, and the candidates on real studies."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from SurvSet.data import SurvLoader

import hdteach as hd
from hdteach import practice
from tests.real_files import REAL

pytestmark = pytest.mark.filterwarnings("ignore::hdteach.NullModelWarning")


@pytest.fixture(scope="module")
def lymphoma():
    data = hd.datasets.load_dlbcl()
    chop = data.clinical["regimen"] == "CHOP"
    old, new = data.X[chop], data.X[~chop]
    return practice.Prepare().fit(old), old, new, data.clinical.loc[~chop, "subtype"]


def real_file(name):
    if not (path := REAL / "cohorts" / name).exists():
        pytest.skip(f"{path} is absent")
    return path


def test_another_cohort_of_the_same_platform_is_accepted(lymphoma):
    prepare, old, new, subtype = lymphoma
    gappy = new.mask(np.random.default_rng(0).random(new.shape) < 0.1)
    for X in new, new[subtype == "GCB"], new[:5], new[:1], gappy, gappy[:1]:
        assert np.allclose(prepare.transform(X), (X - old.mean()).fillna(0))


def test_one_class_is_accepted_however_far_it_is_from_the_other():
    rng, y = np.random.default_rng(0), np.arange(200) % 5 == 0
    X = pd.DataFrame(rng.normal(3 * y[:, None], 1 + y[:, None], (200, 50)))
    assert practice.Prepare().fit(X[:100], y[:100]).transform(X[100:][y[100:]]).shape == (20, 50)


@pytest.mark.parametrize(
    "change",
    [
        lambda X: (X - X.mean()) / X.std(),
        lambda X: X * np.log(2),
        lambda X: X + 1,
        lambda X: X.mean(axis=None) + 1.4 * (X - X.mean(axis=None)),
    ],
    ids=["z-scores", "natural logarithms", "doubled", "stretched"],
)
def test_another_scale_is_refused_with_a_remedy_that_works(lymphoma, change):
    prepare, old, new, _ = lymphoma
    with pytest.raises(ValueError, match=r"not on the scale.*match_scale"):
        prepare.transform(change(new))
    matched = prepare.transform(practice.match_scale(change(new), old))
    assert np.allclose(matched, old.std() * (new - new.mean()) / new.std())


def test_unmeasured_genes_are_refused(lymphoma):
    prepare, old, new, _ = lymphoma
    for X, message in [
        (new.assign(**{old.columns[5]: np.nan}), f"1 of the model's 3833 genes: {old.columns[5]}"),
        (new.iloc[:1, :2500].reindex(columns=new.columns), "1333 of the model's"),
        (new.iloc[1:].reindex(new.index), f"Samples {new.index[0]} lack most"),
    ]:
        with pytest.raises(ValueError, match=message):
            prepare.transform(X)


@pytest.mark.filterwarnings("ignore:numpy.core:DeprecationWarning")  # SurvSet's pickles
def test_risks_carry_over_to_another_platform_only_once_it_is_matched():
    old, new = (SurvLoader().load_dataset(name)["df"] for name in ("gse1992", "gse4335"))
    y_old, y_new = (hd.surv(table["time"], table["event"]) for table in (old, new))
    genes = old.filter(like="num_HS").columns.intersection(new.columns)
    model = practice.candidates(y_old)["Ridge"].set_params(ridgecox__ridge=1000.0)
    model.fit(old[genes], y_old)
    with pytest.raises(ValueError, match="not on the scale"):
        model.predict(new[genes])
    matched = model[0].transform(practice.match_scale(new[genes], old[genes]))
    observed = hd.kaplan_meier(y_new).loc[:24, "survival"].iloc[-1]
    assert np.mean(np.asarray(model[1].predict_survival(matched, 24))) == pytest.approx(
        observed, abs=0.08
    )


@pytest.mark.parametrize("study", ["breast", "noise"])
def test_no_candidate_is_much_worse_than_a_coin(study):
    data = hd.datasets.load_breast("class") if study == "breast" else hd.simulate.noise(60, 1000, 0)
    for name, model in practice.candidates(data.y, n_genes=1000).items():
        held = practice.out_of_fold(model, data.X, data.y, data.X.index)
        is_case = pd.Categorical(data.y).codes == 1
        assert log_loss(is_case, held.risk[0]) < 0.75, name


def test_golubs_negative_intensities_do_not_lead_the_filter():
    classes = pd.read_csv(real_file("golub/actual.csv"), index_col=0)["cancer"].rename(index=str)
    train, test = (
        pd.read_csv(real_file(f"golub/{name}.csv.gz"), index_col=1).filter(regex=r"^\d+$").T
        for name in ("train", "test")
    )
    y = classes[train.index]

    def errors(model, to_log):
        return np.sum(model.fit(to_log(train), y).predict(to_log(test)) != classes[test.index])

    models = practice.candidates(y)
    for name, most in [("Lasso", 2), ("PLS", 2), ("Ridge", 4)]:
        floored = errors(models[name], lambda X: practice.to_log(X, "intensities"))
        mirrored = errors(models[name], lambda X: np.arcsinh(X / 2) / np.log(2))
        assert floored <= most and floored <= mirrored / 2


def test_the_lung_baseline_is_calibrated_despite_ten_stages_and_twenty_batches():
    table = pd.read_csv(real_file("luad/clinical.csv"), index_col=0)
    table = table[table["type"] == "Primary Tumor"].drop_duplicates("_PATIENT")
    y = hd.surv(table["_OS"], table["_OS_IND"])
    model = practice.candidates(y, ["age", "sex", "stage", "batch_number"])["Baseline"]
    held = practice.out_of_fold(model, table, y, table["_PATIENT"], n_repeats=3)
    slopes = [hd.CoxPH().fit(score[:, None], y).coef_.item() for score in held.score]
    found = practice.concordance_intervals({"": held}, y, table["_PATIENT"])["estimate"].item()
    assert np.mean(slopes) > 0.85 and found > 0.64
