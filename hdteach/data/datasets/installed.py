"""The data sets that are installed with the package."""

import warnings
from importlib.resources import files

import numpy as np
import pandas as pd
from SurvSet.data import SurvLoader

from hdteach.core.checks import check_choice
from hdteach.data.dataset import Dataset
from hdteach.data.datasets.assembly import lymphoma, with_card


def load_breast(outcome: str = "survival") -> Dataset:
    """Breast cancer, 78 patients by 4705 genes (:ref:`data card <data-breast>`).

    ``outcome="survival"`` is years to distant metastasis. ``outcome="class"`` is the prognosis:
    "poor" for a metastasis within five years, and otherwise "good".

    Examples
    --------
    >>> load_breast("class").y.value_counts().to_dict()
    {'good': 44, 'poor': 34}
    """
    check_choice("outcome", outcome, ["survival", "class"])
    X, clinical = _survset("vdv")
    clinical["prognosis"] = np.where(clinical["event"], "poor", "good")
    return with_card("breast", X, clinical, "prognosis" if outcome == "class" else None)


def load_aml(outcome: str = "survival") -> Dataset:
    """Acute myeloid leukaemia, 116 patients by 6283 genes (:ref:`data card <data-aml>`).

    The outcome is days to death. There is no class outcome.

    Examples
    --------
    >>> load_aml().X.shape
    (116, 6283)
    """
    check_choice("outcome", outcome, ["survival"])
    return with_card("aml", *_survset("AML_Bull"))


def load_mcl(outcome: str = "survival") -> Dataset:
    """Mantle cell lymphoma, 92 patients by 574 genes (:ref:`data card <data-mcl>`).

    The outcome is years to death. There is no class outcome.

    Examples
    --------
    >>> int(load_mcl().y["event"].sum())
    64
    """
    check_choice("outcome", outcome, ["survival"])
    return with_card("mcl", *_survset("MCLcleaned"))


def load_dlbcl(outcome: str = "survival", unclassified: bool | None = None) -> Dataset:
    """Diffuse large B-cell lymphoma, 414 patients by 3833 probes (:ref:`data card <data-dlbcl>`).

    ``outcome="survival"`` is years to death. ``outcome="class"`` is the subtype, "ABC" or "GCB",
    of the 350 patients who have one; ``unclassified=True`` keeps the other 64 as a third class.
    ``clinical`` holds the regimen, "CHOP" or "R-CHOP".

    Examples
    --------
    >>> load_dlbcl("class").X.shape
    (350, 3833)
    """
    check_choice("outcome", outcome, ["survival", "class"])
    X, clinical = _survset("chop")
    with files("hdteach.data.datasets").joinpath("GSE10846_subtypes.csv").open("rb") as file:
        facts = pd.read_csv(file, index_col="pid").loc[X.index]
    clinical = clinical.join(facts[["regimen", "subtype"]])
    X.index = clinical.index = pd.Index(facts["gsm"], name="sample")
    return lymphoma("dlbcl", X, clinical, outcome, unclassified)


def _survset(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    with warnings.catch_warnings():  # the pickles name a module that NumPy has since renamed
        warnings.simplefilter("ignore", DeprecationWarning)
        table = SurvLoader().load_dataset(name)["df"]
    samples = pd.Index(table["pid"].to_numpy(), name="sample")
    genes = table.drop(columns=["pid", "time", "event"])
    names = pd.Index(genes.columns.str.removeprefix("num_"), name="gene")
    clinical = table[["time", "event"]].astype({"time": float, "event": bool}).set_index(samples)
    return pd.DataFrame(genes.to_numpy(dtype=float), index=samples, columns=names), clinical
