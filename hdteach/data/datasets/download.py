"""Data sets that are not installed. Each is downloaded once, verified and cached."""

import os
import re
import tempfile
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import urlopen

import pandas as pd
import pooch
import rdata

from hdteach.data.readers import files
from hdteach.data.readers.geo import PLATFORM_END, SERIES_END

GEO_URL = "https://ftp.ncbi.nlm.nih.gov/geo"
LUNG_URL = (
    "https://raw.githubusercontent.com/cran/pensim/a113a3cfa6ba8b1d3a1d2c66224dc3bfaedcb2f2/data"
)
LUNG_FILES = {
    "beer.exprs": "03bc647a2945809013d42b08f193d97d086bec908f2572ff88cdcb8f286efcb0",
    "beer.survival": "5be21d8e41c8d2579fe3798fad5941cacadacf6c8cff3576a15f5455742d6cd0",
}
BREAST_URL = (
    "https://raw.githubusercontent.com/dajmcdon/suffpcr/cbdcce5f0b916468238a3c67fabb84bc27344808"
    "/data/vantveer.rda"
)
BREAST_SHA256 = "1d45fa293be04ab0823baa15b4a6a08484ea8042da780020767b5b0e3b31e7a2"


def cache() -> Path:
    """The folder of downloads."""
    return Path(os.environ.get("HDTEACH_DATA") or pooch.os_cache("hdteach") / "data").expanduser()


def download(url: str, sha256: str) -> Path:
    """The cached copy of a file. A download enters the cache only once its checksum is right."""
    folder, name = cache(), url.rpartition("/")[2]
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", name, folder))
    except ValueError as error:
        raise OSError(f"{url} arrived with the wrong checksum, and was discarded.") from error
    except OSError as error:
        raise _failure(url, error, folder / name) from error


def lung_tables() -> list[pd.DataFrame]:
    """The expression values, probe sets by patients, and the survival table."""
    paths = {name: download(f"{LUNG_URL}/{name}.rda", sha) for name, sha in LUNG_FILES.items()}
    return [rdata.read_rda(path, default_encoding="ascii")[name] for name, path in paths.items()]


def breast_fields() -> dict[str, Any]:
    """The R list that holds the values, gene names, times and status."""
    return rdata.read_rda(download(BREAST_URL, BREAST_SHA256), default_encoding="ascii")["vantveer"]


def geo_series(accession: str, platform: str | None = None) -> Path:
    """The cached series matrix. A series on several platforms has one file for each."""
    series = _accession("accession", accession, "GSE")
    stems = [f"{series}-{_accession('platform', platform, 'GPL')}"] if platform else []
    names = [f"{stem}_series_matrix.txt.gz" for stem in [*stems, series]]
    for name in sorted(names, key=lambda name: not (cache() / name).exists()):
        if path := _from_geo("series", series, f"matrix/{name}", SERIES_END):
            return path
    raise FileNotFoundError(
        f"GEO has no file {names[0]}. Check the accession; if the series has several platforms, "
        "choose one, as in platform='GPL570'."
    )


def geo_platform(accession: str) -> Path:
    """The cached annotation of a platform."""
    name = _accession("platform", accession, "GPL")
    if path := _from_geo("platforms", name, f"annot/{name}.annot.gz", PLATFORM_END):
        return path
    raise FileNotFoundError(
        f"GEO has no file {name}.annot.gz; many platforms have none. Download the full table from "
        "the platform's GEO page, and read it with hd.read_annotation."
    )


def _accession(argument: str, text: str, prefix: str) -> str:
    name = str(text).strip().upper()
    if not re.fullmatch(rf"{prefix}[0-9]+", name):
        raise ValueError(f"{argument}={text!r} is not a GEO accession of the form {prefix}1234.")
    return name


def _from_geo(kind: str, accession: str, file: str, marker: str) -> Path | None:
    """A file from GEO, or None if there is no such file. NCBI publishes no checksums."""
    base = (os.environ.get("HDTEACH_GEO_URL") or GEO_URL).rstrip("/")
    url = f"{base}/{kind}/{re.sub(r'[0-9]{1,3}$', 'nnn', accession)}/{accession}/{file}"
    target = cache() / url.rpartition("/")[2]
    if target.exists():
        return target
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=target.parent) as folder:
            draft = Path(folder, target.name)
            _stream(url, draft)
            _check_whole(draft, marker)
            return draft.replace(target)
    except (OSError, ValueError, HTTPException) as error:
        if isinstance(error, HTTPError):
            error.close()
            if error.code == 404:
                return None
        raise _failure(url, error, target) from error


def _stream(url: str, draft: Path) -> None:
    with urlopen(url, timeout=60) as response, draft.open("wb") as file:
        stated = int(response.headers.get("Content-Length", 0))
        while chunk := response.read(2**20):
            files.check_size(draft.name, max(stated, file.tell()), files.MAX_BYTES, "bytes")
            file.write(chunk)


def _check_whole(draft: Path, marker: str) -> None:
    tail = b""
    for chunk in files.gzip_chunks(draft, draft.name):
        tail = (tail + chunk[-1000:])[-1000:]
    if marker.encode() not in tail:
        raise ValueError(f"{draft.name} is cut off: it does not end with {marker}")


def _failure(url: str, error: Exception, target: Path) -> OSError:
    return OSError(
        f"Could not download {url} ({error}). Try again, or get the file some other way and "
        f"save it as {target}."
    )
