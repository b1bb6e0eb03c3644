"""Real expression data. The ``load_`` functions read installed files, never the network."""

from hdteach.data.datasets.assembly import card as card
from hdteach.data.datasets.fetched import (
    fetch_breast,
    fetch_dlbcl,
    fetch_escc,
    fetch_geo,
    fetch_lung,
)
from hdteach.data.datasets.installed import load_aml, load_breast, load_dlbcl, load_mcl

__all__ = [
    "fetch_breast",
    "fetch_dlbcl",
    "fetch_escc",
    "fetch_geo",
    "fetch_lung",
    "load_aml",
    "load_breast",
    "load_dlbcl",
    "load_mcl",
]
