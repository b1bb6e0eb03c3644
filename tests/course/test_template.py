"""Lab 14 is a template: it must work on other data, with only its settings changed."""

import re

import nbformat
import numpy as np
import openpyxl
import pandas as pd
import pytest
from nbclient import NotebookClient
from nbclient.exceptions import CellExecutionError

from hdteach.course.material import ROOT

pytestmark = pytest.mark.slow

HOSTILE = ["=1+1", "<img src=x onerror=alert(1)>", r"$\notacommand{$"]
SITE = r"<b>site</b> $\bad{$"


def write_cohort(folder, shift):
    """Counts for 30 patients, 9 of them ill, with three similar samples each."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(30), 3)
    ill = patient < 9
    level = 0.4 * rng.standard_normal((30, 120))[patient] + 0.4 * rng.standard_normal((90, 120))
    level[:, :3] += shift * ill[:, None]
    counts = pd.DataFrame(rng.poisson(200 * np.exp(level)), [f"s{i:03}" for i in range(90)])
    counts.columns = [*HOSTILE, *(f"g{j}" for j in range(117))]
    counts.mask(rng.random(counts.shape) < 0.01).T.to_csv(folder / "counts.csv")
    clinical = {
        "patient": patient,
        "=group": np.where(ill, "<i>ill</i>", "$well$"),
        SITE: np.where(patient % 2, "=north", "<u>south</u>"),
    }
    pd.DataFrame(clinical, counts.index.rename("sample"))[:-1].to_csv(folder / "clinical.csv")


def run(folder, **settings):
    lab = nbformat.read(ROOT / "notebooks/14-own-data.ipynb", as_version=4)
    (cell,) = [cell for cell in lab.cells if cell.source.startswith("EXPRESSION =")]
    files = {"EXPRESSION": "counts.csv", "CLINICAL": "clinical.csv"}
    outcome = {"TIME": None, "LABEL": "=group", "CLASSES": ("$well$", "<i>ill</i>")}
    outcome |= {"COVARIATES": []}
    cell.source += "".join(f"\n{k} = {v!r}" for k, v in (files | outcome | settings).items())
    NotebookClient(lab, timeout=600, resources={"metadata": {"path": folder}}).execute()
    outputs = [output for cell in lab.cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    return outputs, "".join(output.get("text", "") for output in outputs)


def test_a_binary_cohort_with_hostile_names_and_repeated_patients(tmp_path):
    write_cohort(tmp_path, shift=2.0)
    (tmp_path / "genes-1.xlsx").write_text("earlier work")
    outputs, text = run(tmp_path, PATIENT="patient", COVARIATES=[SITE])

    assert "s089" in text and "'counts'" in text and "89 samples from 30 patients" in text
    assert "Verdict. The genes improve on the covariates" in text
    assert "A case is '=group' = '<i>ill</i>'" in text and "<i>ill</i> minus $well$" in text
    assert all(name in text for name in HOSTILE)
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert "image/png" in kinds and not kinds & {"text/html", "text/markdown", "text/latex"}

    assert (tmp_path / "genes-1.xlsx").read_text() == "earlier work"
    assert not (tmp_path / "example-data").exists()
    top = openpyxl.load_workbook(tmp_path / "genes-2.xlsx").active["A"][1:4]
    assert {(cell.value, cell.data_type) for cell in top} == {(name, "s") for name in HOSTILE}


def test_the_cases_are_never_guessed(tmp_path):
    write_cohort(tmp_path, shift=0.0)
    with pytest.raises(CellExecutionError, match="Set CLASSES to two of the labels"):
        run(tmp_path, CLASSES=None)


def test_genes_earn_nothing_from_a_batch_or_a_coded_covariate_with_gaps(tmp_path):
    rng = np.random.default_rng(0)
    batch, subtype = rng.integers(2, size=150), rng.integers(1, 4, 150)
    ill = rng.random(150) < 0.1 + 0.4 * batch + 0.4 * (subtype == 2)
    genes = rng.normal(8, 1, (150, 120)) + np.outer(batch, rng.normal(0, 2, 120))
    genes[:, :5] += 3 * (subtype == 2)[:, None]
    ids = pd.Index([f"s{i:03}" for i in range(150)], name="sample")
    pd.DataFrame(genes, ids).add_prefix("g").T.to_csv(tmp_path / "counts.csv")
    clinical = {"ill": 1 * ill, "batch": batch, "subtype": np.r_[[np.nan] * 50, subtype[50:]]}
    clinical["batch"] = np.r_[np.nan, batch[1:]]
    pd.DataFrame(clinical, ids).to_csv(tmp_path / "clinical.csv")
    text = run(tmp_path, LABEL="ill", CLASSES=None, COVARIATES=["subtype"])[1]

    assert re.search(r"by chance\nbatch +0\.\d+ +0\.\d+", text)  # first, despite its empty cell
    assert "Gain over the covariates, in 100 patients" in text
    assert "Verdict. The genes are not shown to improve" in text
    table = pd.read_excel(tmp_path / "genes-1.xlsx", index_col=0)
    assert (table["p_bh"].drop([f"g{j}" for j in range(5)]) <= 0.1).sum() <= 3


def test_repeated_patients_do_not_make_noise_look_good(tmp_path):
    write_cohort(tmp_path, shift=0.0)
    with pytest.raises(CellExecutionError, match="Patients seem to repeat"):
        run(tmp_path)
    assert "Verdict. The genes are not shown to improve" in run(tmp_path, PATIENT="patient")[1]
