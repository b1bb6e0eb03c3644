"""Files as consortia and counting programs write them: the right genes and the right outcome."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import hdteach as hd
from tests.real_files import REAL

pytestmark = pytest.mark.filterwarnings("ignore:In .*:UserWarning")
COHORTS = REAL / "cohorts"
real = pytest.mark.skipif(not COHORTS.is_dir(), reason="real cohorts are not in the repository")

IDS = [f"S{i}" for i in range(100)]
DEAD = np.arange(100) < 40
DAYS = np.arange(100.0) + 1
STAR = ["N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"]
HTSEQ = ["no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"]


def counts(names, seed=0, **annotation):
    values = np.random.default_rng(seed).poisson(300, (len(names), len(IDS)))
    table = pd.concat([pd.DataFrame(annotation), pd.DataFrame(values, columns=IDS)], axis=1)
    return table.set_axis(pd.Index(names, name="gene"))


@pytest.fixture
def read(tmp_path):
    def read(genes=None, columns=None, **options):
        (counts(["A", "B"]) if genes is None else genes).to_csv(tmp_path / "genes.csv")
        pd.DataFrame({"id": IDS} | (columns or {"age": 50})).to_csv(
            tmp_path / "clinic.csv", index=False
        )
        return hd.read_dataset(tmp_path / "genes.csv", tmp_path / "clinic.csv", **options)

    return read


@pytest.mark.parametrize("in_rows", [True, False])
@pytest.mark.parametrize(
    "summaries",
    [
        STAR,
        HTSEQ,
        [f"__{name}" for name in HTSEQ],
        [f"X__{name}" for name in HTSEQ],  # after R's make.names
        ["Assigned", "Unassigned_NoFeatures", "*", "Total reads"],
    ],
    ids=lambda names: names[0],
)
def test_summaries_of_reads_are_not_genes(read, summaries, in_rows):
    genes = ["N4BP1", "SUMO1", "NOTCH1", "AMBRA1"]
    table = counts([*summaries[:2], *genes, *summaries[2:]])
    data = read(table if in_rows else table.T)
    assert list(data.X) == genes
    assert_allclose(data.X.T, table.loc[genes])
    assert f"not genes ({len(summaries)}): {', '.join(summaries)}" in data.description


def test_a_summary_is_found_beside_an_empty_symbol(read):
    data = read(counts([""] * 4 + ["TP53", "MYC"], gene_id=[*STAR, "ENSG1", "ENSG2"]))
    assert list(data.X) == ["TP53", "MYC"]


@pytest.mark.parametrize(
    ("missing", "status"),
    [
        (~DEAD, "Alive"),  # days to death
        (np.isin(DAYS, [*range(1, 31), 99]), "Dead"),  # days to last follow-up
        (DAYS <= 5, "Dead"),
    ],
)
def test_times_missing_for_one_status_are_refused(read, missing, status):
    columns = {
        "days": np.where(missing, np.nan, DAYS),
        "last_contact": np.where(missing, DAYS, np.nan),
        "status": np.where(DEAD, "Dead", "Alive"),
    }
    message = f"time='days' is missing.* is '{status}'.*one column.*may be in 'last_contact'"
    with pytest.raises(ValueError, match=message):
        read(None, columns, time="days", event="status", event_value="Dead")


def test_a_status_left_empty_for_the_censored_is_refused(read):
    columns = {"days": DAYS, "died": np.where(DEAD, "yes", "")}
    with pytest.raises(ValueError, match=r"event='died' is 'yes' or missing.*60 samples"):
        read(None, columns, time="days", event="died", event_value="yes")


@pytest.mark.parametrize("missing", [DAYS == 1, DAYS > 98, DAYS % 4 == 0])
def test_stray_or_evenly_missing_times_are_dropped(read, missing):
    columns = {"days": np.where(missing, np.nan, DAYS), "status": DEAD}
    data = read(None, columns, time="days", event="status")
    assert data.y.tolist() == list(zip(DEAD[~missing], DAYS[~missing], strict=True))
    assert f"no outcome ({missing.sum()})" in data.description


@pytest.mark.parametrize("kind", [int, bool])
@pytest.mark.parametrize("name", ["overall_survival", "Alive", "censored", "CNSR", "event free"])
def test_a_name_that_suggests_no_event_needs_event_value(read, name, kind):
    columns = {"days": DAYS, name: (~DEAD).astype(kind)}
    with pytest.raises(ValueError, match=f"event='{name}'.*event_value={kind(0)}"):
        read(None, columns, time="days", event=name)
    data = read(None, columns, time="days", event=name, event_value=0)
    assert data.y["event"].tolist() == DEAD.tolist()
    assert (
        f"status '{name}'. Taken as the event: {kind(0)} (n = 40). "
        f"Taken as censored: {kind(1)} (n = 60)."
    ) in data.description


@pytest.mark.parametrize("name", ["OS", "dead", "vital_status", "overall survival event"])
def test_otherwise_one_is_the_event_and_the_description_says_so(read, name):
    data = read(None, {"days": DAYS, name: DEAD.astype(int)}, time="days", event=name)
    assert type(data.y) is np.ndarray and data.y["event"].tolist() == DEAD.tolist()
    assert f"status '{name}'. Taken as the event: 1 (n = 40)" in data.description


def test_unique_ids_are_preferred_to_repeats_and_descriptions(read):
    probes = ["1_at", "2_at", "3_at"]
    data = read(counts(["TP53", "TP53", "MYC"], note=list("abc"), probe_id=probes))
    assert data.symbols.to_dict() == {"1_at": "TP53", "2_at": "TP53", "3_at": "MYC"}
    described = counts(["a kinase", "a ligase", "a pump"], accession=probes)
    data = read(described.rename_axis("Gene Description"))
    assert list(data.X) == probes and data.symbols is None


def test_repeated_names_never_stand_for_another_probe(read):
    names = ["TP53", "MYC", "TP53", "", ""]
    table = counts(names)
    first, resorted, cohort = read(table), read(table.iloc[::-1, ::-1]), read(counts(names, 1))
    pd.testing.assert_frame_equal(first.X, resorted.X, check_like=True)
    assert set(first.X) & set(cohort.X) == {"MYC"}
    assert_allclose(hd.collapse_probes(first.X, first.symbols)["TP53"], table.loc["TP53"].mean())


@real
def test_golub(tmp_path):
    golub = COHORTS / "golub"
    table = pd.read_csv(golub / "test.csv.gz", index_col="Gene Accession Number")
    pd.read_csv(golub / "test.csv.gz")[::-1].to_csv(tmp_path / "resorted.csv", index=False)
    train, test = (
        hd.read_dataset(path, golub / "actual.csv", label="cancer")
        for path in [golub / "train.csv.gz", tmp_path / "resorted.csv"]
    )
    assert train.X.shape == (38, 7129)
    assert_allclose(test.X[train.X.columns].T, table[test.X.index])


@real
def test_metabric(tmp_path):
    table = pd.read_csv(COHORTS / "metabric_237.csv.gz", index_col=0)
    table.iloc[:, 30:40].to_csv(tmp_path / "genes.csv")
    table.iloc[:, :30].to_csv(tmp_path / "clinic.csv")
    paths = tmp_path / "genes.csv", tmp_path / "clinic.csv"
    outcome = {"time": "overall_survival_months", "event": "overall_survival"}
    with pytest.raises(ValueError, match="event_value=0"):
        hd.read_dataset(*paths, **outcome)
    data = hd.read_dataset(*paths, **outcome, event_value=0)
    assert data.y["event"].tolist() == (table["death_from_cancer"] != "Living").tolist()
