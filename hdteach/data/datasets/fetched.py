"""The data sets that are downloaded on first use."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import check_choice, listing
from hdteach.core.outcome import surv
from hdteach.data.dataset import Dataset
from hdteach.data.datasets.assembly import lymphoma, with_card
from hdteach.data.readers.matching import find_column
from hdteach.data.readers.probes import read_annotation, symbols_of
from hdteach.data.readers.reading import read_geo


def fetch_breast() -> Dataset:
    """The survival paper's breast data, 78 by 4751 (:ref:`data card <data-breast-full>`).

    The outcome is months to distant metastasis. It is downloaded once, like `fetch_lung`.

    Examples
    --------
    >>> fetch_breast().X.shape  # doctest: +SKIP
    (78, 4751)
    """
    from hdteach.data.datasets.download import breast_fields

    fields = breast_fields()
    X = pd.DataFrame(np.asarray(fields["x"]), columns=fields["gene_info"].tolist())
    X = X.rename_axis(index="sample", columns="gene")
    columns = {"time": fields["survival_time"], "event": fields["survival_status"] == 1}
    return with_card("breast-full", X, pd.DataFrame(columns, index=X.index))


def fetch_lung() -> Dataset:
    """Lung adenocarcinoma, 86 patients by 7129 probes (:ref:`data card <data-lung>`).

    The outcome is months to death. The first call downloads 2 MB to a cache, which is the folder
    named by the environment variable ``HDTEACH_DATA`` if that is set.

    Examples
    --------
    >>> fetch_lung().X.shape  # doctest: +SKIP
    (86, 7129)
    """
    from hdteach.data.datasets.download import lung_tables  # slow to import, and rarely needed

    expression, table = lung_tables()
    X = expression.T.astype(float).rename_axis(index="sample", columns="gene")
    columns = {"time": table["os"].to_numpy(float), "event": table["status"].to_numpy(int) == 1}
    return with_card("lung", X, pd.DataFrame(columns, index=X.index))


def fetch_geo(
    accession: str,
    platform: str | None = None,
    *,
    time: str | None = None,
    event: str | None = None,
    event_value: Any = None,
    label: str | None = None,
    annotation: bool = False,
) -> Dataset:
    """Download a GEO series once, for `~hdteach.read_geo` (:ref:`chapter 14 <ch-own-data>`).

    ``platform``, such as "GPL571", is needed if the series has several. ``annotation=True`` also
    downloads the platform's gene symbols. The environment variable ``HDTEACH_DATA`` names the
    cache, and ``HDTEACH_GEO_URL`` a mirror. This has not yet been run against NCBI itself.

    Examples
    --------
    >>> data = fetch_geo("GSE14520", "GPL571", label="Tissue")  # doctest: +SKIP
    """
    from hdteach.data.datasets.download import geo_platform, geo_series

    path = geo_series(accession, platform)
    data = read_geo(path, time=time, event=event, event_value=event_value, label=label)
    if not (platform or annotation):
        return data
    used = data.clinical[find_column(data.clinical, "platform", None, path.name)].iloc[0]
    if platform and platform.strip().upper() != used:
        raise ValueError(f"{accession} is on the platform {used}, not platform={platform!r}.")
    if not annotation:
        return data
    return replace(data, symbols=symbols_of(data.X, read_annotation(geo_platform(used))))


def fetch_escc() -> Dataset:
    """Serum microRNAs in oesophageal cancer, GSE112840 (:ref:`data card <data-escc>`).

    The outcome is "ESCC" or "healthy". The series is downloaded once, by `fetch_geo`; see
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> fetch_escc().y.value_counts()  # doctest: +SKIP
    """
    data = fetch_geo("GSE112840")
    source = data.clinical[find_column(data.clinical, "source name", None, "GSE112840")]
    healthy = source.str.contains("healthy", case=False)
    if healthy.nunique() != 2 or source.isna().any():
        raise ValueError(
            f"The source names of GSE112840 ({listing(source.unique())}) do not tell healthy "
            "people from patients. Read it with fetch_geo, and choose the label yourself."
        )
    clinical = data.clinical.assign(diagnosis=np.where(healthy, "healthy", "ESCC"))
    return with_card("escc", data.X, clinical, "diagnosis")


def fetch_dlbcl(outcome: str = "survival", unclassified: bool | None = None) -> Dataset:
    """The patients of `load_dlbcl` with all 54,675 probes (:ref:`data card <data-dlbcl-full>`).

    The arguments and the result are those of `load_dlbcl`, with more clinical columns. The series
    is downloaded once, by `fetch_geo`; see :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> fetch_dlbcl("class").X.shape  # doctest: +SKIP
    """
    check_choice("outcome", outcome, ["survival", "class"])
    data = fetch_geo("GSE10846")
    keys = ["Follow up years", "Follow up status", "Chemotherapy", "Final microarray diagnosis"]
    names = [find_column(data.clinical, key, None, "GSE10846") for key in keys]
    patients = data.clinical.dropna(subset=names[:2])
    patients = patients.drop(index=[f"GSM{n}" for n in range(361239, 361245)], errors="ignore")
    years, status, regimen, subtype = (patients[name] for name in names)
    y = np.asarray(surv(years, status, "DEAD"))
    clinical = pd.DataFrame({"time": y["time"], "event": y["event"]}, patients.index).assign(
        regimen=regimen.str.removesuffix("-Like Regimen"),
        subtype=subtype.str.removesuffix(" DLBCL"),
    )
    clinical = clinical.join(patients.drop(columns=names))
    return lymphoma("dlbcl-full", data.X.loc[clinical.index], clinical, outcome, unclassified)
