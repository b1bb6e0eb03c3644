"""Refreshing some rows of a stored study must give what a full run gives."""

import ast
import csv
import inspect
import json
import shutil

import pytest

from hdteach.studies import load, reproduce, results
from hdteach.studies.catalogue import PAPERS
from hdteach.studies.papers import screening_knockoffs
from maintenance import refresh_study
from maintenance.refresh_study import read_table, refresh

PARTS = ["mcl_groups", "stress"]


@pytest.fixture(scope="module")
def full(tmp_path_factory):
    folder = tmp_path_factory.mktemp("full")
    reproduce("screening-knockoffs", 2, 1, folder, parts=PARTS, progress=False)
    return folder


@pytest.fixture
def stale(full, tmp_path):
    """A copy in which the method "default" has wrong sizes, and every row has an odd time."""
    shutil.copytree(full, tmp_path, dirs_exist_ok=True)
    for part in PARTS:
        rows = [row | {"seconds": "99"} for row in read_table(full, part)]
        for row in rows:
            if row["method"] == "default":
                row["size"] = "-1"
        results.write_table(tmp_path, part, rows)
    return tmp_path


def cells(folder, part):
    """The table as text, heading included, without the times."""
    lines = csv.reader((folder / f"{part}.csv").read_text().splitlines())
    return [[*line[:-2], line[-1]] for line in lines]


def recomputed(folder, part):
    return {row["method"] for row in read_table(folder, part) if row["seconds"] != "99"}


def test_only_the_chosen_rows_are_replaced(full, stale):
    other = (stale / "mcl_groups.csv").read_bytes()
    refresh(stale, ["stress"], ["default"], 1)
    assert cells(stale, "stress") == cells(full, "stress")
    assert recomputed(stale, "stress") == {"default"}
    assert (stale / "mcl_groups.csv").read_bytes() == other
    settings = load(stale).settings
    assert list(settings.pop("refreshed")["stress"]) == ["default"]
    assert settings == load(full).settings


def test_a_stopped_refresh_changes_nothing_and_resumes(full, stale, monkeypatch):
    compute, calls = refresh_study.compute, []

    def interrupted(plan, task, skip):
        calls.append(task)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return compute(plan, task, skip)

    monkeypatch.setattr(refresh_study, "compute", interrupted)
    before = [cells(stale, part) for part in PARTS]
    with pytest.raises(KeyboardInterrupt):
        refresh(stale, PARTS, ["default"], 1)
    assert [cells(stale, part) for part in PARTS] == before
    refresh(stale, PARTS, ["default"], 1)
    assert len(calls) == load(full).settings["replicates"] + 1
    assert all(cells(stale, part) == cells(full, part) for part in PARTS)
    assert not list(stale.glob(".refresh*"))


def test_rows_that_are_missing_are_computed_and_failures_are_counted(full, stale, monkeypatch):
    rows = [row for row in read_table(stale, "stress") if row["method"] != "paper"]
    failed = {"case": "normal", "replicate": 0, "method": "all", "error": "ValueError: planted"}
    results.write_table(stale, "stress", [*rows[2:], failed])
    refresh(stale, ["stress"], ["default"], 1)
    assert cells(stale, "stress") == cells(full, "stress")
    monkeypatch.setattr(screening_knockoffs, "risk_groups", lambda *arguments: 1 / 0)
    refresh(stale, ["mcl_groups"], ["top five"], 1)
    assert json.loads((stale / "settings.json").read_text())["failed_replicates"] == 2


def test_an_unknown_method_is_refused(stale):
    with pytest.raises(ValueError, match="--method must be one of"):
        refresh(stale, [], ["defualt"], 1)


@pytest.mark.parametrize("study", PAPERS)
def test_no_method_is_handed_the_replicates_generator(study):
    """If one were, skipping it would shift the random numbers of those after it."""
    for node in ast.walk(ast.parse(inspect.getsource(PAPERS[study]))):
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "attempt":
            assert "rng" not in {name.id for name in ast.walk(node) if isinstance(name, ast.Name)}
