import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import pytest
import rdata
from numpy.testing import assert_allclose

import hdteach as hd
from hdteach.data.datasets import download
from tests.real_files import REAL


@pytest.mark.parametrize("share", [0.0, 0.2, 0.5])
@pytest.mark.parametrize(
    ("simulate", "settings"),
    [
        (hd.simulate.blocks, {"p": 200}),
        (hd.simulate.blocks, {"p": 200, "mechanism": "coin"}),
        (hd.simulate.survival, {"rho": 0.5, "censoring_coef": [0, 1, 1]}),
        (hd.simulate.survival, {"coef": np.ones(5), "model": "nonlinear", "rho": 0.9}),
    ],
)
def test_censoring_meets_its_target(simulate, settings, share):
    y = simulate(10_000, censoring=share, random_state=1, **settings).y
    assert 1 - y["event"].mean() == pytest.approx(share, abs=0.02)


def test_the_block_design_has_the_stated_signal_and_correlation():
    data = hd.simulate.blocks(20_000, 300, rho=0.3, variance=2, random_state=0)
    assert np.var(data.X @ data.coef) == pytest.approx(2 * (0.395 + 30.855 * 0.3), rel=0.04)
    wanted = [[2, 0.6, 0, 0], [0.6, 2, 0, 0], [0, 0, 1, 0.3], [0, 0, 0.3, 1]]
    assert_allclose(data.X.iloc[:, [100, 199, 200, 299]].cov(), wanted, atol=0.07)
    assert hd.calibration_slope(data.y, data.X @ data.coef) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize(("mechanism", "wanted"), [("times", 0.5), ("coin", 0.5**0.5)])
def test_only_real_censoring_leaves_the_curve_unbiased(mechanism, wanted):
    y = hd.simulate.blocks(10_000, 200, 0, 1, 0.5, mechanism, signal=0, random_state=0).y
    at_median = hd.kaplan_meier(y)["survival"].loc[: np.log(2)].iloc[-1]
    assert at_median == pytest.approx(wanted, abs=0.025)


@pytest.fixture
def served(tmp_path, monkeypatch):
    """Small files in the layout of the lung data, on a loopback server that can misbehave."""
    tables = {
        "beer.exprs": pd.DataFrame({"A": [1.0, 2.0], "B": [3.0, 4.0]}, index=["g1", "g2"]),
        "beer.survival": pd.DataFrame({"status": [1.0, 0.0], "os": [5.0, 9.0]}),
    }
    state = {"fault": None, "requests": 0}
    for name, table in tables.items():
        table.columns = table.columns.astype(object)  # rdata cannot write pandas 3's text index
        table.index = table.index.astype(object) if name == "beer.exprs" else table.index
        rdata.write_rda(tmp_path / f"{name}.rda", {name: table})
        checksum = hashlib.sha256((tmp_path / f"{name}.rda").read_bytes()).hexdigest()
        monkeypatch.setitem(download.LUNG_FILES, name, checksum)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state["requests"] += 1
            body = (tmp_path / self.path[1:]).read_bytes()
            self.send_response(404 if state["fault"] == "gone" else 200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write({"cut": body[:20], "changed": body[::-1]}.get(state["fault"], body))

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(download, "LUNG_URL", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("HDTEACH_DATA", str(tmp_path / "cache"))
        yield state
        server.shutdown()


def test_the_lung_data_download_once(served):
    for _ in range(2):
        data = hd.datasets.fetch_lung()
    assert served["requests"] == 2
    assert data.X.loc["B"].to_dict() == {"g1": 3, "g2": 4}
    assert data.y.tolist() == [(True, 5), (False, 9)]


@pytest.mark.parametrize(
    ("fault", "message"), [("cut", "Could not"), ("changed", "checksum"), ("gone", "404")]
)
def test_a_failed_download_leaves_nothing_behind(served, tmp_path, fault, message):
    served["fault"] = fault
    with pytest.raises(OSError, match=message):
        hd.datasets.fetch_lung()
    assert not list((tmp_path / "cache").iterdir())
    served["fault"] = None
    assert hd.datasets.fetch_lung().X.shape == (2, 2)


@pytest.mark.skipif(not (REAL / "beer.exprs.rda").exists(), reason="no local copy of the lung data")
def test_the_real_lung_files_match_their_checksums_and_card(served, monkeypatch):
    address = download.LUNG_URL
    monkeypatch.undo()  # the real checksums, but never the real address
    monkeypatch.setattr(download, "LUNG_URL", address)
    monkeypatch.setenv("HDTEACH_DATA", str(REAL))
    data = hd.datasets.fetch_lung()
    assert data.X.shape == (86, 7129) and data.y["event"].sum() == 24 and not served["requests"]


@pytest.mark.skipif(not (REAL / "vantveer.rda").exists(), reason="no local copy of the breast data")
def test_the_papers_breast_data_are_the_installed_patients(monkeypatch):
    monkeypatch.setenv("HDTEACH_DATA", str(REAL))
    full, installed = hd.datasets.fetch_breast(), hd.datasets.load_breast()
    assert full.X.shape == (78, 4751) and np.array_equal(full.y["event"], installed.y["event"])
    assert np.sum(abs(full.y["time"] - 12 * installed.y["time"]) > 1.05) == 2
