"""Recompute some parts and methods of a stored study, and replace just their rows.

    python maintenance/refresh_study.py nonlocal-priors --method "ISIS default" --jobs 2

The tables are then what `hdteach reproduce` would give, provided that no other method has changed.
If it is stopped, the same command goes on from where it was, unless the code has changed.

A method can be left out only where its paper runs it through `attempt`. Other parts are recomputed
whole. A method or a setting that the stored table lacks is always computed.
"""

import csv
import json
import shutil
import zlib
from collections import defaultdict
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import typer
from joblib import delayed
from tqdm import tqdm

from hdteach.core.checks import check_choice
from hdteach.course.commands import plain_errors
from hdteach.course.material import ROOT
from hdteach.studies import results
from hdteach.studies.catalogue import PAPERS, code_fingerprint
from hdteach.studies.replicate import Plan, compute, real_data
from hdteach.studies.runner import list_tasks
from hdteach.studies.study import SKIPPED, Row, Task
from hdteach.studies.workers import workers

STORED = ROOT / "book/studies/results"
Rows = dict[Task, list[Row]]


def refresh(folder: Path, parts: list[str], methods: list[str], jobs: int) -> None:
    """Recompute these methods in these parts. An empty list stands for all of them."""
    settings = results.read_settings(folder)
    plan = Plan(settings["study"], settings["data"], settings["seed"], code_fingerprint())
    for part in parts:
        check_choice("--part", part, plan.design.parts)
    stored = stored_rows(folder, plan, list_tasks(plan, settings["repeats"], parts))
    if methods:
        present = {(task.part, row["method"]) for task, rows in stored.items() for row in rows}
        for method in methods:
            check_choice("--method", method, sorted({name for _, name in present}))
        having = {part for part, name in present if name in methods}
        stored = {task: rows for task, rows in stored.items() if task.part in having}

    request = json.dumps([plan, sorted(parts), sorted(methods)])
    work = folder / f".refresh-{zlib.crc32(request.encode()):08x}"
    work.mkdir(exist_ok=True)
    fresh = recompute(plan, stored, methods, work, jobs)
    changed = sorted({task.part for task in stored})
    for part in changed:
        tasks = sorted(task for task in stored if task.part == part)
        rows = [row for task in tasks for row in merged(fresh[task], stored[task])]
        results.write_table(folder, part, rows)
    record_refresh(folder, plan, changed, methods)
    shutil.rmtree(work)


def stored_rows(folder: Path, plan: Plan, tasks: list[Task]) -> Rows:
    """Each task's rows as text, so that those that are kept are written back exactly."""
    parts = plan.design.parts
    found = defaultdict(list)
    for part in {task.part for task in tasks}:
        for row in read_table(folder, part):
            setting = [row.get(name) for name in parts[part].settings[0]]
            found[part, *setting, row["replicate"]].append(row)
    stored = {}
    for task in tasks:
        values = map(str, parts[task.part].settings[task.setting].values())
        stored[task] = found[task.part, *values, str(task.replicate)]
    return stored


def read_table(folder: Path, part: str) -> list[Row]:
    path = folder / f"{part}.csv"
    if not path.exists():
        return []
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def recompute(plan: Plan, stored: Rows, methods: list[str], work: Path, jobs: int) -> Rows:
    """Run the tasks that the journal in `work` lacks, skipping the methods whose rows are kept."""
    design = plan.design
    for task in stored:  # missing data stop the run now, and not an hour in
        name = design.parts[task.part].settings[task.setting].get("data")
        if name in design.data:
            real_data(plan, name)

    def kept(task: Task) -> set[str]:
        return {row["method"] for row in stored[task]} - set(methods) if methods else set()

    done = results.read_journal(work)
    waiting = [task for task in stored if task not in done]
    with workers(jobs) as parallel:
        found = parallel(delayed(compute)(plan, task, kept(task)) for task in waiting)
        for task, rows in tqdm(found, plan.study, len(stored), initial=len(done), smoothing=0):
            results.append(work, task, rows)
            done[task] = rows
    return done


def merged(fresh: list[Row], stored: list[Row]) -> Iterator[Row]:
    """A replicate's fresh rows, with the stored ones in place of each method that was skipped."""
    for row in fresh:
        if SKIPPED in row:
            yield from (old for old in stored if old["method"] == row["method"])
        else:
            yield row


def record_refresh(folder: Path, plan: Plan, changed: list[str], methods: list[str]) -> None:
    """Count the replicates again, and say in the settings which code gave the fresh rows."""
    settings = results.read_settings(folder)
    settings["tables"] = sorted({*settings["tables"], *changed})
    tasks = list_tasks(plan, settings["repeats"], [])
    done = [rows for rows in stored_rows(folder, plan, tasks).values() if rows]
    settings["remaining"] = len(tasks) - len(done)
    settings["replicates"] = len(done)
    settings["failed_replicates"] = sum(any(row["error"] for row in rows) for rows in done)
    code = f"hdteach {version('hdteach')}, code {plan.code}"
    refreshed = settings.setdefault("refreshed", {})
    for part in changed:
        if methods:
            refreshed[part] = refreshed.get(part, {}) | dict.fromkeys(methods, code)
        else:
            refreshed[part] = {"all": code}
    results.write_settings(folder, settings)


def main(
    study: str,
    part: Annotated[list[str] | None, typer.Option(help="A table; may be repeated.")] = None,
    method: Annotated[list[str] | None, typer.Option(help="A method; may be repeated.")] = None,
    jobs: Annotated[int, typer.Option(min=1, help="Worker processes.")] = 1,
) -> None:
    """Recompute rows of book/studies/results/STUDY. The default is every part and every method."""
    with plain_errors(ValueError):
        check_choice("STUDY", study, PAPERS)
        refresh(STORED / study, part or [], method or [], jobs)


if __name__ == "__main__":
    typer.run(main)
