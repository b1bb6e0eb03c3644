"""Run a student's code with the original checks, and mark each check."""

import re
import time
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell

from hdteach.course.grading.kernel import Kernel, Stopped, fresh_kernel
from hdteach.course.grading.senders import printable
from hdteach.course.grading.sheet import CHECK, Cell, Sheet
from hdteach.course.material import CourseError

SETUP_SECONDS = 300
TIMEOUTS_PER_NOTEBOOK = 15
LONGEST_HINT = 1000  # characters
# IPython's own exit() ends the kernel a moment later, in the middle of some other cell.
PRELUDE = "from sys import exit, exit as quit\n"
# Reloading undoes changes to the checks, and the student's own `check` is never called.
# The verdict comes back as JSON.
RESTORED = """\
import importlib as _importlib
_checks = _importlib.import_module("hdteach.course.checks.ch{chapter:02d}")
_checking = _importlib.reload(_importlib.import_module("hdteach.course.checking"))
_importlib.reload(_checks)
_verdict = _checking.judge{arguments}
_importlib.import_module("IPython.display").JSON(_verdict.__dict__)"""
CHECK_LINE = re.compile(r"""^check\(["'][\d.]+["'][\w, ]*\);? *(#.*)?$""", re.MULTILINE)
USUAL_IMPORT = re.compile(r"from hdteach\.course\.checking import (check|passed|, )+$", re.M)
MEDDLING = re.compile(
    r"hdteach\.course|import course|def check\(|^check *=|get_ipython|sys\.modules|importlib"
    r"|builtins|__globals__|NBGRADER|^(np|numpy)\.\w+ *=[^=]",
    re.MULTILINE,
)


class Step(NamedTuple):
    """A student's cell, or the original check of an exercise."""

    where: str
    code: str = ""
    exercise: str = ""


class Result(NamedTuple):
    mark: float
    status: str
    hint: str


@dataclass
class Rerun:
    """What running a notebook found."""

    results: dict[str, Result] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def plan(sheet: Sheet, cells: list[Cell]) -> list[Step]:
    """The student's code in order, with each check where they ran it, and again at the end.

    The second try serves a student who deleted a check, or put their answer below it.
    """
    checks = {number: Step(f"The check of {number}", exercise=number) for number in sheet.checks}
    steps = []
    for position, cell in enumerate(cells, 1):
        if cell.kind != "code":
            continue
        if code := CHECK_LINE.sub("", cell.source).strip():
            steps.append(Step(f"Cell {position} ({code.splitlines()[0][:40]})", code))
        steps += [checks[n] for n in dict.fromkeys(CHECK.findall(cell.source)) if n in checks]
    return [*steps, *checks.values()]


def rerun(sheet: Sheet, cells: list[Cell], timeout: float) -> Rerun:
    """Run every step. One that takes the kernel down is dropped, and a new kernel catches up."""
    found, todo = Rerun(), deque(plan(sheet, cells))
    for step in todo:
        if MEDDLING.search(USUAL_IMPORT.sub("", step.code)):
            found.notes.append(f"{step.where} may interfere with the checks.")
    seconds = TIMEOUTS_PER_NOTEBOOK * timeout
    deadline = time.monotonic() + seconds
    while todo and time.monotonic() < deadline:
        with fresh_kernel() as kernel:
            _set_up(kernel, sheet)
            done: list[Step] = []
            while todo and time.monotonic() < deadline:
                step = todo.popleft()
                try:
                    _take(step, kernel, sheet, timeout, found)
                except Stopped as stop:
                    found.notes.append(f"{step.where} {stop}, and was stopped.")
                    if step.exercise:
                        found.results[step.exercise] = Result(0, "stopped", f"Your code {stop}.")
                    todo.extendleft(reversed(done))
                    break
                done += [step] if step.code else []
    if todo:
        found.notes.append(f"The notebook was given up after {seconds:g} seconds.")
    for number in sheet.checks:
        found.results.setdefault(number, Result(0, "stopped", "Time ran out before this check."))
    return Rerun(found.results, list(dict.fromkeys(found.notes)))


def _set_up(kernel: Kernel, sheet: Sheet) -> None:
    """Run the sheet's own first cell. If that fails, no student is to blame."""
    try:
        problem = _error(kernel.run(new_code_cell(PRELUDE + sheet.setup), SETUP_SECONDS))
    except Stopped as stop:
        problem = f"it {stop}"
    if problem:
        raise CourseError(f"The first cell of {sheet.name} fails on this machine: {problem}")


def _take(step: Step, kernel: Kernel, sheet: Sheet, timeout: float, found: Rerun) -> None:
    if step.code:
        if error := _error(kernel.run(new_code_cell(step.code), timeout)):
            found.notes.append(f"{step.where} failed with {error[:200]}")
        return
    before = found.results.get(step.exercise)
    if before and before.status in ("right", "stopped"):
        return
    check = sheet.checks[step.exercise]
    arguments = check.source.removeprefix("check")
    code = RESTORED.format(chapter=int(sheet.name[:2]), arguments=arguments)
    result = _result(kernel.run(new_code_cell(code), timeout), check.metadata.nbgrader.points)
    if not before or result.mark or before.status == "error":
        found.results[step.exercise] = result


def _result(cell: NotebookNode, points: float) -> Result:
    """The points if the cell's value is the verdict "right", and otherwise nothing."""
    error = _error(cell)
    values = [out.data.get("application/json") for out in cell.outputs if "data" in out]
    match values:
        case [*_, {"status": "right"}] if not error:
            return Result(points, "right", "")
        case [*_, {"status": "wrong" | "not attempted" as status, "hint": str(hint)}]:
            return Result(0, status, printable(hint[:LONGEST_HINT]))
    return Result(0, "error", f"The check could not run. {error}".strip())


def _error(cell: NotebookNode) -> str:
    errors = [f"{out.ename}: {out.evalue}" for out in cell.outputs if out.output_type == "error"]
    return printable(errors[0][:LONGEST_HINT]) if errors else ""
