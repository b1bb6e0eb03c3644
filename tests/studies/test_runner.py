import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from typer.testing import CliRunner

from hdteach.course.cli import app
from hdteach.data import datasets
from hdteach.studies import load, replicate, reproduce, runner
from hdteach.studies.papers import pls_classification, screening_knockoffs
from tests import geo_server

STUDY, PARTS, REPEATS = "screening-knockoffs", ["stress", "mcl_groups"], 12
COMMAND = ["reproduce", STUDY, "--repeats", str(REPEATS), *(f"--part={part}" for part in PARTS)]


@pytest.fixture(autouse=True)
def fresh_data():
    replicate.real_data.cache_clear()


def run(out, repeats=REPEATS, jobs=1, **more):
    return reproduce(STUDY, repeats, jobs, out, **{"parts": PARTS, "progress": False} | more)


def assert_same(found, expected):
    assert list(found.tables) == list(expected.tables) == sorted(PARTS)
    for part in PARTS:
        tables = (results[part].drop(columns="seconds") for results in (found, expected))
        pd.testing.assert_frame_equal(*tables, check_exact=True)


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    return run(tmp_path_factory.mktemp("alone"))


def test_tables_are_tidy_and_in_a_fixed_order(alone):
    table = alone["stress"]
    assert list(table.columns[:3]) == ["case", "replicate", "method"]
    assert list(table.columns[-2:]) == ["seconds", "error"]
    assert len(table) == 4 * REPEATS * 3 and alone.failures == 0
    assert table["replicate"].tolist() == 4 * sorted(3 * list(range(REPEATS)))
    assert table["size"].nunique() > 3 and alone.settings["versions"]["numpy"]


def test_two_workers_give_the_same_tables(alone, tmp_path):
    assert_same(run(tmp_path, jobs=2), alone)


def test_more_repeats_extend_a_run_and_a_torn_line_is_redone(alone, tmp_path):
    run(tmp_path, 3)
    journal = tmp_path / "journal.jsonl"
    journal.write_bytes(journal.read_bytes()[:-20])
    assert_same(run(tmp_path), alone)
    assert len(journal.read_text().split("\n")) == 1 + 5 * REPEATS + 1  # nothing else ran twice


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_tables(alone, tmp_path):
    pytest.importorskip("distributed")
    script = """if __name__ == "__main__":
        import subprocess, sys, distributed
        settings = dict(threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
        with distributed.LocalCluster(n_workers=2, **settings) as cluster:
            command = [sys.executable, "-m", "hdteach", *sys.argv[1:]]
            subprocess.run([*command, "--scheduler", cluster.scheduler_address], check=True)
            used = lambda: "hdteach.studies.replicate" in __import__("sys").modules
            assert any(cluster.get_client().run(used).values())"""
    subprocess.run([sys.executable, "-c", script, *COMMAND, "--out", tmp_path], check=True)
    assert_same(load(tmp_path), alone)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "send"),
    [(signal.SIGINT, os.killpg), (signal.SIGTERM, os.kill), (signal.SIGKILL, os.kill)],
)
def test_a_stopped_run_leaves_no_worker_and_resumes(alone, tmp_path, stop, send):
    journal = tmp_path / "journal.jsonl"
    command = [sys.executable, "-m", "hdteach", *COMMAND, "--jobs", "2", "--out", tmp_path]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # as at a terminal
    ) as process:
        while process.poll() is None and not (journal.exists() and journal.stat().st_size > 9000):
            time.sleep(0.01)
        send(process.pid, stop)
        # The workers share this pipe, so it closes only when the last of them has ended.
        said = process.communicate(timeout=60)[1].decode()
    before = journal.read_bytes()
    assert 0 < before.count(b"\n") < 5 * REPEATS
    assert stop == signal.SIGKILL or ("Nothing is lost" in said and process.returncode == 130)
    assert_same(run(tmp_path), alone)
    assert journal.read_bytes().startswith(before)


def test_other_settings_are_refused_and_nothing_is_touched(tmp_path, monkeypatch):
    first = run(tmp_path, 2)
    contents = {path: path.read_bytes() for path in tmp_path.glob("*.*") if path.name[0] != "."}
    for words, call in {
        "seed = 0": lambda: run(tmp_path, 2, seed=1),
        "run of 2 repeats": lambda: run(tmp_path, 1),
        "study = screening": lambda: reproduce("pls-classification", 2, 1, tmp_path),
        "other files": lambda: run(tmp_path.parent),
        "limit is": lambda: run(tmp_path, 10**9),
        "parts must be one of": lambda: run(tmp_path, parts=["table9"]),
        "no public copy": lambda: run(tmp_path, data="paper"),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()
    with runner._own(tmp_path), pytest.raises(ValueError, match="another run"):
        run(tmp_path, 2)
    monkeypatch.setattr(runner, "code_fingerprint", lambda: "later")
    with pytest.raises(ValueError, match="other versions"):
        run(tmp_path, 3)
    assert all(path.read_bytes() == content for path, content in contents.items())
    assert_same(run(tmp_path, 2), first)  # a finished run still opens


def test_the_command_names_its_own_options(tmp_path):
    (tmp_path / "mine.txt").touch()
    for option, value in ("--out", tmp_path), ("--part", "table9"):
        result = CliRunner().invoke(app, ["reproduce", STUDY, option, str(value)])
        assert result.exit_code == 1 and option in result.stderr


def test_a_later_format_is_named(tmp_path):
    (tmp_path / "settings.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ValueError, match="newer hdteach"):
        load(tmp_path)


def test_failures_are_recorded_and_counted(tmp_path, monkeypatch):
    sound = screening_knockoffs.discoveries

    def faulty(model, X, *rest):
        return sound(model, X, *rest) if model.s == "sdp" or X[0, 0] > 0 else 1 / 0

    monkeypatch.setattr(screening_knockoffs, "discoveries", faulty)
    result = CliRunner().invoke(
        app, [*COMMAND[:3], "2", "--part=stress", "--jobs=1", f"--out={tmp_path}"]
    )
    table = load(tmp_path)["stress"]
    failed = table[table["error"].notna()]
    assert len(table) == 4 * 2 * 3 and 0 < len(failed) < 8
    assert set(failed["method"]) == {"default"} and failed["size"].isna().all()
    assert failed["error"].str.startswith("ZeroDivisionError").all()
    assert result.exit_code == 0 and f"of which {len(failed)} had a failure" in result.stdout


def test_data_that_cannot_be_had_wait_for_a_later_run(tmp_path, monkeypatch):
    def offline(outcome):
        raise OSError("No network.")

    arguments = "pls-classification", 1, 1, tmp_path
    with monkeypatch.context() as patch, pytest.warns(UserWarning, match="lymphoma data are left"):
        patch.setattr(datasets, "load_dlbcl", offline)
        found = reproduce(*arguments, parts=["permuted"], progress=False)
    assert set(found["permuted"]["data"]) == {"breast"}
    assert found.settings["unavailable"] == ["lymphoma"]
    found = reproduce(*arguments, parts=["permuted"], progress=False)
    assert set(found["permuted"]["data"]) == {"breast", "lymphoma"}


def test_the_papers_serum_series_is_downloaded_and_never_replaced(tmp_path):
    arguments = "pls-classification", 1, 1, tmp_path / "out"
    settings = {"data": "paper", "parts": ["errors", "scores"], "progress": False}
    with geo_server.serve(tmp_path / "cache"), pytest.raises(OSError, match="GSE112840"):
        reproduce(*arguments, **settings)
    with geo_server.serve(tmp_path / "cache", escc=geo_server.escc()):
        table = reproduce(*arguments, **settings)["errors"]
    assert set(table["data"]) == {"oesophagus"}
    assert len(table) == 16 * len(pls_classification.PROTOCOLS) and table["test"].max() < 0.25
    assert list((tmp_path / "out/figures").glob("*.png"))


@pytest.mark.slow
def test_the_papers_lymphoma_series_is_downloaded(tmp_path):
    with geo_server.serve(tmp_path / "cache", dlbcl=geo_server.dlbcl(80, 60)):
        found = reproduce(
            "nonlocal-priors", 1, 1, tmp_path / "out", data="paper", parts=["lymphoma"]
        )
    genes = set(" ".join(found["lymphoma"]["genes"].dropna()).split())
    assert found.failures == 0 and genes and genes <= {f"{200000 + j}_at" for j in range(5)}
