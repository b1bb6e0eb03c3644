import numpy as np
import pytest
from sklearn.pipeline import make_pipeline

import hdteach as hd


@pytest.fixture(scope="module")
def lymphoma():
    data = hd.datasets.load_dlbcl()
    old = (data.clinical["regimen"] == "CHOP").to_numpy()
    return hd.PLSCox(1).fit(data.X[old], data.y[old]), data.X[~old]


@pytest.mark.parametrize(
    "change",
    [
        lambda X: 2**X,
        lambda X: (X - X.mean()) / X.std(),
        lambda X: X * np.log(2),
        lambda X: X * np.log10(2),
    ],
    ids=["unlogged", "z-scores", "natural log", "log10"],
)
def test_a_cohort_on_another_scale_is_refused(lymphoma, change):
    model, new = lymphoma
    with pytest.raises(ValueError, match="not on the scale of the training data"):
        model.predict_survival(change(new), 1.0)


def test_one_unlogged_patient_is_refused(lymphoma):
    model, new = lymphoma
    with pytest.raises(ValueError, match="not on the scale"):
        model.predict(2 ** new[:1])


def test_a_later_cohort_and_each_of_its_patients_are_accepted(lymphoma):
    model, new = lymphoma
    singly = [model.predict(row[None])[0] for row in new.to_numpy()]
    assert singly == pytest.approx(model.predict(new))


def test_a_faulty_array_does_not_stop_leave_one_out():
    X = hd.datasets.load_breast().X.to_numpy()
    for i in range(len(X)):
        assert hd.IQRFilter().fit(np.delete(X[:, :400], i, 0)).transform(X[[i], :400]).size == 200


@pytest.mark.parametrize("n", [10, 20, 60])
@pytest.mark.parametrize("df", [3, 100])
def test_genes_kept_for_their_spread_are_accepted_in_new_samples(n, df):
    for seed in range(5):
        X = np.random.default_rng(seed).standard_t(df, size=(n + 10, 10_000))
        assert make_pipeline(hd.IQRFilter(0.02), hd.PCA()).fit(X[:n]).transform(X[n:]).size == 30
