"""Running a study: many replicates, on any number of workers, with nothing lost if it stops."""

import platform
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from itertools import groupby
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from joblib import cpu_count, delayed
from tqdm import tqdm

from hdteach.core.checks import check_choice, check_count
from hdteach.data.folders import FolderError
from hdteach.studies import results
from hdteach.studies.catalogue import PAPERS, code_fingerprint
from hdteach.studies.replicate import Plan, compute, real_data
from hdteach.studies.results import Results
from hdteach.studies.study import Row, StudyError, Task
from hdteach.studies.workers import workers

MAX_REPEATS = 10_000
LIBRARIES = ["hdteach", "numpy", "scipy", "pandas", "scikit-learn"]


def reproduce(
    study: str,
    repeats: int | None = None,
    jobs: int | None = None,
    out: str | Path | None = None,
    *,
    data: str = "installed",
    parts: Sequence[str] = (),
    seed: int = 0,
    scheduler: str | None = None,
    progress: bool = True,
) -> Results:
    """Redo one paper, and write its tables and figures to a folder (:ref:`guide <studies-guide>`).

    Each replicate is recorded as it ends, so the same call resumes a run that was stopped. The
    results do not depend on the workers.

    Parameters
    ----------
    study : {"pls-classification", "survival-prediction", "screening-knockoffs", "nonlocal-priors"}
    repeats : int, optional
        By default the full size. A larger number extends an earlier run. At most 10,000.
    jobs : int, optional
        Worker processes; by default, one for each core.
    out : path, optional
        A new or empty folder, or that of an earlier run; by default ``results/STUDY``.
    data : {"installed", "paper"}
        "paper" downloads the paper's own data. Those from GEO have been tried only on imitations.
    parts : list of str
        Run only these tables of the study.
    seed : int
        The same seed gives the same tables.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers must have this version of hdteach.
    progress : bool
        Show a progress bar.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as out:
    ...     found = reproduce("pls-classification", 2, 1, out, parts=["angles"], progress=False)
    >>> len(found["angles"])  # three correlations, two repeats and three directions
    18
    """
    check_choice("study", study, PAPERS)
    check_choice("data", data, ["installed", "paper"])
    repeats = check_count("repeats", PAPERS[study].REPEATS if repeats is None else repeats)
    if repeats > MAX_REPEATS:
        raise StudyError(f"repeats is {repeats}, and the limit is {MAX_REPEATS}.")
    jobs = cpu_count() if jobs in (None, -1) else check_count("jobs", jobs)
    plan = Plan(study, data, check_count("seed", seed, 0), code_fingerprint())
    tasks = list_tasks(plan, repeats, [parts] if isinstance(parts, str) else parts)
    folder = Path(out or Path("results", study)).expanduser()

    with _own(folder):
        settings, done = _settings(folder, plan, repeats), results.read_journal(folder)
        waiting, settings["unavailable"] = _with_data(plan, [t for t in tasks if t not in done])
        if waiting:
            _require_same_code(folder, settings, plan, started=bool(done))
        start = time.monotonic()
        with workers(min(jobs, len(waiting) or 1), scheduler) as parallel:
            results.write_settings(folder, settings)
            try:
                found = parallel(delayed(compute)(plan, task) for task in waiting)
                total, before = len(tasks), sum(task in done for task in tasks)
                bar = tqdm(found, study, total, initial=before, smoothing=0, disable=not progress)
                for task, rows in bar:
                    results.append(folder, task, rows)
                    done[task] = rows
            finally:
                settings["elapsed_seconds"] += round(time.monotonic() - start)
                settings["remaining"] = sum(
                    task not in done for task in list_tasks(plan, repeats, [])
                )
                _write(folder, settings, done)
        from hdteach.studies.reports import save  # only now is matplotlib needed

        finished = results.load(folder)
        save(finished, folder)
    return finished


def list_tasks(plan: Plan, repeats: int, chosen: Sequence[str]) -> list[Task]:
    """Every task, with the parts advancing together so that the progress bar can tell the time."""
    parts = plan.design.parts
    for name in chosen:
        check_choice("parts", name, parts)
    tasks = [
        Task(name, setting, replicate)
        for name, part in parts.items()
        if name in chosen or not chosen
        for setting in range(len(part.settings))
        for replicate in range(part.replicates(repeats))
    ]
    return sorted(tasks, key=lambda task: task.replicate / parts[task.part].replicates(repeats))


@contextmanager
def _own(folder: Path) -> Iterator[None]:
    """Hold a folder that is new, empty or a study's, against any other run."""
    results.FORMAT.check(folder, "out")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock", timeout=0).acquire()
    except Timeout:
        raise FolderError(folder, "out", "is being written by another run.") from None
    with held:
        yield


def _settings(folder: Path, plan: Plan, repeats: int) -> dict[str, Any]:
    """The settings of this run, which must agree with those of any results in the folder."""
    wanted = {"study": plan.study, "data": plan.data, "seed": plan.seed}
    settings = results.FORMAT.read(folder, "out")
    if not settings:
        return wanted | {"repeats": repeats, "elapsed_seconds": 0, "tables": []}
    for name, value in wanted.items():
        if settings[name] != value:
            problem = (
                f"holds results with {name} = {settings[name]}, and you asked for {value}. "
                "Results with other settings are never mixed: choose another folder."
            )
            raise FolderError(folder, "out", problem)
    if settings["tables"] and not (folder / results.JOURNAL).exists():
        raise FolderError(folder, "out", "has tables but no journal to go on from. Choose another.")
    if repeats < settings["repeats"]:
        problem = (
            f"holds a run of {settings['repeats']} repeats, and you asked for {repeats}. "
            "Ask for at least as many, or choose another folder."
        )
        raise FolderError(folder, "out", problem)
    return settings | {"repeats": repeats}


def _require_same_code(folder: Path, settings: dict[str, Any], plan: Plan, started: bool) -> None:
    now = {name: version(name) for name in LIBRARIES} | {"code": plan.code}
    then = settings.get("versions", now)
    if started and (changed := [f"{k} {then.get(k)}" for k in now if then.get(k) != now[k]]):
        problem = (
            f"was begun with other versions ({', '.join(changed)}), so new replicates would not "
            "match its own. Go back to those versions, or choose another folder."
        )
        raise FolderError(folder, "out", problem)
    settings["versions"] = now | {"python": platform.python_version()}


def _with_data(plan: Plan, tasks: list[Task]) -> tuple[list[Task], list[str]]:
    """The tasks whose data can be had, and the data that cannot. Nothing takes their place."""
    design, missing = plan.design, []
    needs = {task: design.parts[task.part].settings[task.setting].get("data") for task in tasks}
    for name in [name for name in design.data if name in needs.values()]:
        try:
            real_data(plan, name)
        except OSError as error:
            if plan.data == "paper":
                raise
            missing.append(name)
            message = f"The {name} data are left out until a later run can get them. {error}"
            warnings.warn(message, stacklevel=3)
    return [task for task in tasks if needs[task] not in missing], missing


def _write(folder: Path, settings: dict[str, Any], done: dict[Task, list[Row]]) -> None:
    for part, tasks in groupby(sorted(done), key=lambda task: task.part):
        results.write_table(folder, part, (row for task in tasks for row in done[task]))
    failed = sum(any("error" in row for row in rows) for rows in done.values())
    counts = {"replicates": len(done), "failed_replicates": failed}
    results.write_settings(folder, settings | counts | {"tables": sorted({t.part for t in done})})
