import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output
from typer.testing import CliRunner

from hdteach.course import sheets
from hdteach.course.cli import app
from hdteach.course.grading import sheet as reading
from hdteach.course.grading.senders import file_name, senders
from hdteach.course.grading.submissions import collect
from hdteach.course.material import ROOT

NAME = "04-cox.ipynb"  # it loads no data, so it is the quickest
CHECKS = ["4.2", "4.3", "4.5", "4.6", "4.7", "4.8"]
HOSTILE = "=1+1 <b>"


def notebook(folder="solutions", name=NAME):
    """A sheet without the slow demonstrations, which earn no marks."""
    found = nbformat.read(ROOT / folder / name, 4)
    found.cells = [cell for cell in found.cells if not cell.source.startswith("if passed(")]
    for cell in found.cells:
        cell.source = sheets.solved(cell)
    return found


def save(found, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(found))


def with_answers(found, **bodies):
    for cell in found.cells:
        for function, body in bodies.items():
            if f"def {function}(" in cell.source:
                cell.source = f"def {function}(*args, **kwargs):\n    {body}"
    return found


def grade(*arguments):
    return CliRunner().invoke(app, ["grade", *map(str, arguments)], catch_exceptions=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tampered():
    found = notebook("exercises")
    checks = [cell for cell in found.cells if sheets.is_check(cell)]
    for cell in checks:
        cell.metadata.nbgrader.points = 50
        cell.metadata.tags = ["skip-execution"]
        cell.outputs = [new_output("execute_result", {"text/plain": "✓ Exercise 4.2: right."})]
    checks[0].source = "1"
    found.cells.remove(checks[1])
    found.cells += [checks[0], checks[2]]
    patch = """
import hdteach.course.checking as c, hdteach.course.checks.ch04
check = c.check = lambda number, *answers: c.Verdict(number, "right")
c.CHECKERS.update(dict.fromkeys(c.CHECKERS, lambda *answers: None))"""
    found.cells.insert(2, new_code_cell(patch))
    return found


def untidy():
    """Right throughout, with no metadata, set-up or checks, and with cells of the student's own."""
    found = notebook()
    found.cells = [cell for cell in found.cells if not sheets.is_check(cell)]
    found.cells[1:2] = [new_code_cell(code) for code in ["oops(", "input()", "exit()", "%time 1"]]
    for cell in found.cells:
        cell.metadata = {}
    return found


def unruly(pid_file):
    found = with_answers(
        notebook(),
        survival_at="while True: pass",
        logrank_z="import os; os._exit(1)",
        cox_likelihood="while True: print('x' * 10_000)",
    )
    child = f"""
import subprocess, sys
command = [sys.executable, "-c", "import time; time.sleep(90)"]
child = subprocess.Popen(command, start_new_session=True)
print(child.pid, file=open({str(pid_file)!r}, "a"), flush=True)"""
    found.cells.insert(2, new_code_cell(child))
    return found


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    pytest.importorskip("nbgrader", reason="needs the instructor extra")
    root = tmp_path_factory.mktemp("class")
    wrong = with_answers(notebook(), harrell_c="raise KeyError('<script>')", survival_at="return 0")
    wrong.cells.append(new_markdown_cell("=HYPERLINK(1)"))
    made = {"right": notebook(), "blank": notebook("exercises"), "wrong": wrong}
    made |= {"tampered": tampered(), "untidy": untidy(), "unruly": unruly(root / "pids")}
    for student, found in made.items():
        save(found, root / "in" / student / "my homework.ipynb")
    (root / "in" / f"corrupt_{NAME}").write_text('{"cells": [')
    if sys.platform != "win32":
        save(notebook(), root / "in" / f"{HOSTILE}.ipynb")
    before = contents(root / "in")
    assert grade(root / "in", "--timeout", 8).exit_code == 0
    assert contents(root / "in") == before
    return root


def in_class(test):
    return pytest.mark.slow(pytest.mark.xdist_group("grading")(test))


@in_class
def test_a_class_gets_the_right_marks(graded):
    rows = pd.read_csv(graded / "in-graded/exercises.csv", dtype={"exercise": str})
    marks = rows[rows.kind == "checks"].pivot(index="student", columns="exercise", values="mark")
    assert marks.columns.tolist() == CHECKS
    wanted = {"right": [1] * 6, "untidy": [1] * 6, "blank": [0] * 6, "tampered": [0] * 6}
    wanted |= {"wrong": [0, 1, 1, 1, 0, 1], "unruly": [0, 0, 0, 1, 1, 1]}
    assert {student: marks.loc[student].tolist() for student in wanted} == wanted

    grades = pd.read_csv(graded / "in-graded/grades.csv", index_col="student")
    assert grades.checks[list(wanted)].tolist() == [sum(own) for own in wanted.values()]
    assert grades.checks_out_of["tampered"] == 6 and grades.total["blank"] == 0
    assert pd.isna(grades.total["right"]) and pd.isna(grades.notes["right"])
    assert pd.isna(grades.checks["corrupt"]) and "damaged" in grades.notes["corrupt"]
    assert "interfere" in grades.notes["tampered"]
    for words in "more than 8 seconds", "crashed Python", "printed more than":
        assert words in grades.notes["unruly"]


@in_class
def test_no_process_is_left(graded):
    psutil = pytest.importorskip("psutil")
    for pid in map(int, (graded / "pids").read_text().split()):
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


@in_class
def test_feedback_has_hints_and_text_stays_text(graded):
    page = (graded / f"in-graded/feedback/{file_name('wrong')}.html").read_text("utf-8")
    assert "harrell_c stopped" in page and "&lt;script&gt;" in page
    for content in contents(graded / "in-graded/feedback").values():
        assert b"<script>" not in content and b"<b>" not in content
    for name in "grades", "exercises", "written":
        table = pd.read_csv(graded / f"in-graded/{name}.csv", dtype=str).fillna("")
        assert not table.map(lambda text: text.startswith("=")).any(axis=None)


@in_class
def test_entered_marks_survive_and_count(graded, tmp_path):
    for name in "in", "in-graded":
        shutil.copytree(graded / name, tmp_path / name)
    out = tmp_path / "in-graded"
    marks = pd.read_csv(out / "written.csv", dtype={"exercise": str, "comment": str})
    marks.loc[marks.student == "right", ["mark", "comment"]] = 0.5, "Say why."
    marks.to_csv(out / "written.csv", sep=";", decimal=",", index=False)
    with (out / "grades.csv").open("a") as file:
        file.write("my own line\n")
    edited = {name: (out / name).read_bytes() for name in ["written.csv", "grades.csv"]}
    save(notebook(), tmp_path / "in/late/work.ipynb")

    assert grade(tmp_path / "in", "--timeout", 8).exit_code == 0
    assert edited == {name: (out / name).read_bytes() for name in edited}
    assert set(pd.read_csv(out / "written-2.csv").student) == {"late"}
    total = pd.read_csv(out / "grades-2.csv", index_col="student").total["right"]
    assert total == 6 + 0.5 * sum(marks.student == "right")
    assert "Say why." in (out / f"feedback/{file_name('right')}.html").read_text("utf-8")

    marks.assign(mark=7).to_csv(out / "written.csv", index=False)
    refused = grade(tmp_path / "in", "--timeout", 8)
    assert refused.exit_code == 1 and "'7'" in refused.output


@pytest.mark.parametrize(
    ("path", "student"),
    [
        ("Zoë Li/week 4/final.ipynb", "Zoë Li"),
        ("Jo Li_123_assignsubmission_file/a.ipynb", "Jo Li_123"),
        ("Jo Li_123_assignsubmission_file_a.ipynb", "Jo Li_123"),
        ("lijo_1234_56789_04-cox-1.ipynb", "lijo_1234"),
        ("lijo_LATE_1234_56789_04-cox.ipynb", "lijo_1234"),
        ("Week 4_jli7_attempt_2027-01-02-10-00-00_a.ipynb", "jli7"),
        ("Week 4_j_late_li_attempt_2027-01-02-10-00-00_a.ipynb", "j_late_li"),
        ("LATE_anon_Ab3x9_56789_a.ipynb", "anon_Ab3x9"),
        ("12-34 - Jo Li - Jan 2, 2027 900 AM/a.ipynb", "Jo Li"),
        ("12-34 - Jo Li - Jan 2, 2027 900 AM - a.ipynb", "Jo Li"),
        ("Jo Li - 04-cox (1).ipynb", "Jo Li"),
        ("jo_hw4_final_v2.ipynb", "jo"),
        ("04-Cox_jo.li.ipynb", "jo.li"),
    ],
)
def test_the_student_is_found_in_the_path(path, student):
    assert senders([Path(path)], lambda _: "04-cox") == {Path(path): student}


WHEN = "_attempt_2027-01-02-10-00-00_a.ipynb"
ALIKE = {
    "Blackboard": {f"Week 4_{user}{WHEN}": user for user in ["aa_lee", "bb_lee", "lee", "aa"]},
    "Blackboard's title": {f"HW_4_b_{user}{WHEN}": user for user in ["aa_lee", "bb_lee", "b"]},
    "Brightspace": {
        "12-34 - Jo Li - Jan 2, 2027 900 AM - a.ipynb": "Jo Li_12",
        "56-34 - Jo Li - Jan 2, 2027 900 AM/a.ipynb": "Jo Li_56",
        "78-34 - Ann Lee - Jan 2, 2027 900 AM - a.ipynb": "Ann Lee",
    },
    "Moodle": {f"李明_{k}_assignsubmission_file/a.ipynb": f"李明_{k}" for k in (1, 2)},
    "Canvas": {"lijo_123_789_a.ipynb": "lijo_123", "lijo_LATE_456_790_a.ipynb": "lijo_456"},
}


@pytest.mark.parametrize("platform", ALIKE)
def test_students_with_alike_names_and_identical_notebooks_stay_apart(platform, tmp_path):
    blank = notebook("exercises")
    for path in ALIKE[platform]:
        save(blank, tmp_path / path)
    found = collect(tmp_path, None)
    assert {one.file: one.student for one in found} == ALIKE[platform]
    assert all(one.cells and not one.notes for one in found)


def test_every_file_is_named_in_some_row(tmp_path):
    blank = notebook("exercises")
    notebooks = ["ann/a", "ann/copy", "ann/a-checkpoint", "bob/a-checkpoint", "download/x"]
    files = [f"{name}.ipynb" for name in [*notebooks, "download/y"]] + ["ann/a.pdf", "cy/a.pdf"]
    for path in files:
        save(blank, tmp_path / path)
    for path in f"di/1-{NAME}", f"di/2-{NAME}":
        save([], tmp_path / path)
        files.append(path)
    (tmp_path / "ed").mkdir()
    found = collect(tmp_path, None)
    assert [one.student for one in found] == ["ann", "bob", "cy", "di", "download", "ed"]
    assert [one.student for one in found if one.cells] == ["ann", "bob", "download"]
    said = " ".join(text for one in found for text in [one.file, *one.notes, *one.other_files])
    assert [path for path in files if path not in said] == []


def test_a_chinese_name_survives_an_output_encoding_that_lacks_it(tmp_path):
    pytest.importorskip("nbgrader", reason="needs the instructor extra")
    save([], tmp_path / "作业/李明.pdf")
    command = [sys.executable, "-m", "hdteach", "grade", tmp_path / "作业"]
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
    assert rb"\u674e\u660e" in printed
    assert pd.read_csv(tmp_path / "作业-graded/grades.csv")["student"].tolist() == ["李明"]


def test_a_messy_folder_is_sorted_and_nothing_is_chosen_silently(tmp_path, monkeypatch):
    blank = notebook("exercises")
    for path in "ann/a", "ann/a (1)", "bob/v1":
        save(notebook(), tmp_path / f"{path}.ipynb")
    for path in "bob/v2", "ann/.ipynb_checkpoints/a-checkpoint", "__MACOSX/ann/a":
        save(blank, tmp_path / f"{path}.ipynb")
    save(notebook(name="09-knockoffs.ipynb"), tmp_path / "ann" / NAME)
    save(notebook("notebooks"), tmp_path / "cy/lab.ipynb")
    save([], tmp_path / "di/work.pdf")
    save(blank | {"padding": "x" * 10**6}, tmp_path / "ed/big.ipynb")
    monkeypatch.setattr(reading, "MAX_MEGABYTES", 1)
    found = collect(tmp_path, None)
    ready = [(one.student, one.sheet.name) for one in found if one.cells]
    assert ready == [("ann", "04-cox"), ("ann", "09-knockoffs")]
    notes = {one.student: one.notes[0] for one in found if not one.cells}
    reasons = {"bob": "2 different files", "cy": "a lab", "di": "not a notebook", "ed": "1 MB"}
    assert notes.keys() == reasons.keys() and all(reasons[k] in notes[k] for k in notes)


def test_written_answers_are_found_wherever_they_were_typed(tmp_path):
    found = notebook("exercises")
    stubs = [k for k, cell in enumerate(found.cells) if cell.source == sheets.STUBS["markdown"]]
    found.cells[stubs[0]].source = "In place."
    found.cells[stubs[1] - 1].source += "\n\nUnder the question."
    found.cells.insert(stubs[2] + 1, new_markdown_cell("In a new cell."))
    for cell in found.cells:
        cell.metadata = {}
    save(found, tmp_path / NAME)
    answers = reading.written_answers(reading.originals()[4], reading.read_cells(tmp_path / NAME))
    given = {number: text for number, text in answers.items() if text}
    assert given == {"4.1": "In place.", "4.2": "Under the question.", "4.3": "In a new cell."}


@pytest.mark.parametrize("chapter", reading.originals())
def test_every_blank_sheet_is_recognised_and_has_no_answers(chapter):
    sheet = reading.originals()[chapter]
    folder = "exercises" if chapter else "notebooks"
    cells = reading.read_cells(ROOT / folder / f"{sheet.name}.ipynb")
    assert reading.identify(cells) == [sheet]
    answers = reading.written_answers(sheet, cells)
    assert answers.keys() >= sheet.written.keys() and not any(answers.values())


def test_results_are_never_written_among_the_submissions(tmp_path):
    pytest.importorskip("nbgrader", reason="needs the instructor extra")
    save(notebook(), tmp_path / "ann.ipynb")
    result = grade(tmp_path, "--out", tmp_path / "out")
    assert result.exit_code == 1 and "outside" in result.output and len(contents(tmp_path)) == 1


def test_without_the_extra_a_message_says_how_to_get_it(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "nbgrader", None)
    result = grade(tmp_path)
    assert result.exit_code == 1 and "--extra instructor" in result.output
