"""Output folders. Those in format1/ were written by release 0.3.0, and must never be remade."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from hdteach.course import book
from hdteach.course.cli import app
from hdteach.course.grading.folder import MarksFolder
from hdteach.course.printing import output
from hdteach.data.folders import FolderError
from hdteach.studies import load

MARKED = {  # the submissions behind format1/week4-graded, each of which was given 0.5 for 4.1
    "Week 4_aa_lee_attempt_2027-01-02-10-00-00_w.ipynb": "First answer.",
    "12-34 - Jo Li - Jan 2, 2027 900 AM - w.ipynb": "Second answer.",
}
TRUTH = {"student": "7", "aliases": ["7"], "part": 3, "code": "0123ABCD", "kind": "gene"}
TRUTH |= {"names": [], "truth": {}, "answers": {}}
COMMANDS = {  # the arguments, the name of the folder among them, and the folder's record
    "reproduce": ("reproduce survival-prediction --out out", "--out", "settings.json"),
    "book": ("book --no-serve --out out", "--out", ".hdteach-book.json"),
    "pdfs": ("handouts --out out", "--out", ".hdteach-print.json"),
    "pdfs' book": ("handouts --book out", "--book", ".hdteach-book.json"),
    "grade": ("grade week4 --out out", "--out", ".hdteach.json"),
    "score": ("challenge score truth week4 --out out", "--out", ".hdteach.json"),
    "make": ("challenge make class.txt out", "CHALLENGE", "instructor-only/a-1.json"),
}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, "utf-8")


def hand_in(name, answer):
    cells = [{"cell_type": "markdown", "source": text} for text in ["## Exercise 4.1", answer]]
    write(f"week4/{name}", json.dumps({"cells": cells}))


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("format1"), tmp_path / "old"))
    for name, answer in MARKED.items():
        hand_in(name, answer)
    return tmp_path / "old"


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("case", ["other files", "is a file", "damaged", "newer hdteach"])
def test_a_folder_that_cannot_be_used_is_refused_untouched(command, case, old):
    pytest.importorskip("nbgrader", reason="needs the instructor extra")
    arguments, name, record = COMMANDS[command]
    write("class.txt", "ann")
    write("truth/7-3.json", json.dumps({"format": 1} | TRUTH))
    path, text = {
        "other files": ("out/deep/mine.txt", "mine"),
        "is a file": ("out", "mine"),
        "damaged": (f"out/{record}", '{"format": 1, "version": 1}'),
        "newer hdteach": (f"out/{record}", '{"format": 2, "version": 2}'),
    }[case]
    write(path, text)
    before = contents(old)
    result = CliRunner().invoke(app, arguments.split(), catch_exceptions=False)
    assert result.exit_code == 1 and f"out ({name})" in result.stderr and case in result.stderr
    assert contents(old) == before


def test_scores_never_take_the_place_of_grades(old):
    before = contents(old)
    with pytest.raises(FolderError, match="another command's grades"):
        MarksFolder(Path("week4"), Path("week4-graded"), "scored")
    assert contents(old) == before


def test_folders_of_format_1_open_whole_and_unchanged(old):
    before = contents(old)
    study = load("study")
    assert study["coin"]["method"].tolist() == ["times", "coin", "times", "coin"]
    assert study.settings == json.loads(Path("study/settings.json").read_text())
    output.check(Path("pdfs"), ["slides/01.pdf"])
    book.FORMAT.check(Path("site"), "--out")
    assert len(MarksFolder(Path("week4"), None, "graded").runs) == 1
    assert contents(old) == before


def test_pdfs_and_a_site_of_format_1_are_renewed(monkeypatch):
    output.publish(Path("pdfs"), {"slides/01.pdf": b"fresh"})
    assert Path("pdfs/slides/01.pdf").read_bytes() == b"fresh"
    monkeypatch.setattr(book, "_sphinx", lambda _, site, __: write(site / "book/index.html", "new"))
    book.build(Path("site"))
    assert Path("site/book/index.html").read_text() == "new"


def test_marks_of_format_1_follow_students_whose_names_change(monkeypatch):
    pytest.importorskip("nbgrader", reason="needs the instructor extra")
    from hdteach.course.grading import report, rerun

    def not_attempted(sheet, cells, timeout):
        return rerun.Rerun(dict.fromkeys(sheet.checks, rerun.Result(0, "not attempted", "")))

    monkeypatch.setattr(report, "rerun", not_attempted)
    marks = Path("week4-graded/written.csv").read_bytes()
    hand_in("56-34 - Jo Li - Jan 3, 2027 900 AM - w.ipynb", "Second answer.")
    report.grade_class(Path("week4"), None, 60, None, print)
    grades = pd.read_csv("week4-graded/grades.csv", index_col="student")
    assert grades["written"].to_dict() == {"aa_lee": 0.5, "Jo Li_12": 0.5, "Jo Li_56": 0}
    assert set(pd.read_csv("week4-graded/written-2.csv")["student"]) == {"Jo Li_56"}
    assert Path("week4-graded/written.csv").read_bytes() == marks
