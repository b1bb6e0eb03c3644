"""A stand-in for GEO on the loopback interface, with simulated series in the real layouts.

    with serve(cache, escc=escc(20, 100), dlbcl=dlbcl(60, 200)) as server:
        hd.datasets.fetch_escc()

Inside the block, HDTEACH_GEO_URL and HDTEACH_DATA are set, for subprocesses too.
"""

import gzip
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest import mock

import numpy as np
import pandas as pd

ESCC = "/series/GSE112nnn/GSE112840/matrix/GSE112840_series_matrix.txt.gz"
DLBCL = "/series/GSE10nnn/GSE10846/matrix/GSE10846_series_matrix.txt.gz"


def series_matrix(X, fields, platform="GPL570"):
    """The text of a series. X is samples by probes; fields are pairs of a key and its cells."""
    rows = [("geo_accession", X.index), *fields, ("platform_id", [platform] * len(X))]
    lines = ['!Series_title\t"Simulated"', ""]
    lines += ["\t".join([f"!Sample_{key}", *(f'"{c}"' for c in cells)]) for key, cells in rows]
    lines += ["!series_matrix_table_begin", "\t".join(f'"{c}"' for c in ["ID_REF", *X.index])]
    for probe, values in zip(X.columns, X.to_numpy().T.tolist(), strict=True):
        lines.append("\t".join([f'"{probe}"', *("null" if v != v else str(v) for v in values)]))
    return "\n".join([*lines, "!series_matrix_table_end", ""])


def escc(n_samples=104, n_probes=300, seed=0):
    """GSE112840. The first half are healthy; ten probes after "Blank" are raised in the rest."""
    rng = np.random.default_rng(seed)
    ill = np.arange(n_samples) >= n_samples // 2
    values = rng.normal(6, 1, (n_samples, n_probes))
    values[:, 1:11] += 1.2 * ill[:, None]
    probes = ["Blank", *(f"hsa-miR-{j}" for j in range(n_probes - 2)), "Negative Control"]
    X = pd.DataFrame(values.round(4), [f"GSM{3000000 + i}" for i in range(n_samples)], probes)
    fields = [
        ("title", [f"Serum {i}" for i in range(n_samples)]),
        ("source_name_ch1", np.where(ill, "ESCC patient serum", "Healthy control serum")),
        ("characteristics_ch1", [f"age: {age}" for age in rng.integers(40, 80, n_samples)]),
        ("characteristics_ch1", [f"Sex: {s}" for s in rng.choice(["male", "female"], n_samples)]),
        ("characteristics_ch1", ["tissue: serum"] * n_samples),
    ]
    return series_matrix(X, fields, "GPL1")


def dlbcl(n_samples=120, n_probes=300, seed=0):
    """GSE10846, with its six extra samples. Probes 0-4 mark the subtype, and 5-7 the hazard."""
    rng, n = np.random.default_rng(seed), n_samples
    subtype = np.resize(["ABC", "GCB", "ABC", "GCB", "GCB", "ABC", "Unclassified"], n)
    values = rng.normal(8, 1, (n + 6, n_probes)) + rng.normal(0, 0.2, n_probes)
    values[:, :8] = 8 + 1.5 * (values[:, :8] - 8)  # wide enough to pass a filter on spread
    values[:n, :5] += 2.5 * (subtype == "ABC")[:, None]
    death = 5 * rng.exponential(size=n) / np.exp(0.6 * (values[:n, 5:8] - 8).sum(axis=1))
    end = rng.uniform(1, 12, n)
    info = {
        "Submitting diagnosis": ["Diffuse large B-cell lymphoma"] * n,
        "Final microarray diagnosis": [f"{name} DLBCL" for name in subtype],
        "Follow up status": np.where(death <= end, "DEAD", "ALIVE"),
        "Follow up years": np.minimum(death, end).round(2),
        "Chemotherapy": [f"{'CHOP' if i < 0.44 * n else 'R-CHOP'}-Like Regimen" for i in range(n)],
        "ECOG performance status": rng.choice(["0", "1", "2", "NA"], n),
        "Stage": rng.integers(1, 5, n),
        "LDH ratio": rng.uniform(0.3, 4, n).round(2),
        "Number of extranodal sites": rng.integers(0, 3, n),
    }
    facts = {
        "Gender": rng.choice(["male", "female", "NA"], n),
        "Age": rng.integers(20, 90, n),
        "Tissue": ["lymph node"] * n,
        "Disease state": ["DLBCL"] * n,
        "Individual": range(n),
    } | {f"Clinical info: {key}": cells for key, cells in info.items()}
    samples = [f"GSM{i}" for i in [*range(274895, 274895 + n), *range(361239, 361245)]]
    X = pd.DataFrame(values.round(3), samples, [f"{200000 + j}_at" for j in range(n_probes)])
    fields = [("title", [f"Biopsy {i}" for i in range(n + 6)])]
    for key, cells in facts.items():
        fields.append(("characteristics_ch1", [f"{key}: {cell}" for cell in cells] + [""] * 6))
    return series_matrix(X, fields)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        content = self.server.files.get(self.path, 404)
        if isinstance(content, int):
            return self.send_error(content)
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *args):
        pass


@contextmanager
def serve(cache, escc=None, dlbcl=None):
    """Serve these texts. The server's `files` maps paths to bytes or to an error code."""
    texts = {ESCC: escc, DLBCL: dlbcl}
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files = {path: gzip.compress(text.encode()) for path, text in texts.items() if text}
        server.requests = []
        url = f"http://127.0.0.1:{server.server_port}"
        settings = {"HDTEACH_GEO_URL": url, "HDTEACH_DATA": str(cache), "no_proxy": "127.0.0.1"}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            with mock.patch.dict(os.environ, settings):
                yield server
        finally:
            server.shutdown()
