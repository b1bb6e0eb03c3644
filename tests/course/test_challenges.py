import json
import runpy
import shutil

import numpy as np
import pandas as pd
import pytest
from lifelines.utils import concordance_index
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import hdteach as hd
from hdteach.course.challenges.expected import summary
from hdteach.course.challenges.roster import read_class
from hdteach.course.cli import app
from hdteach.course.grading.senders import file_name
from hdteach.course.material import CourseError

pytestmark = pytest.mark.xdist_group("challenges")
SECRET = np.random.default_rng(0).bytes(32).hex()


def run(*arguments):
    return CliRunner().invoke(app, ["challenge", *map(str, arguments)], catch_exceptions=False)


def make(root, students, *options, secret=SECRET):
    (root / "class.txt").write_text("\n".join(students))
    (root / "seed.txt").write_text(secret)
    return run("make", root / "class.txt", root / "c", "--secret-file", root / "seed.txt", *options)


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    root = tmp_path_factory.mktemp("challenge")
    assert make(root, ["ann"]).exit_code == 0
    assert make(root, ["bob", "ann"], "--part", 1).exit_code == 0
    return root / "c"


def given(made, student, part):
    return made / "for-students" / file_name(student) / f"part-{part}"


def stored(made, student, part):
    return json.loads((made / "instructor-only" / f"{file_name(student)}-{part}.json").read_text())


def score(made, root, files):
    for name, content in files.items():
        (root / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str) else content.to_csv(index=False)
        (root / "in" / name).write_text(text, encoding="utf-8")
    assert run("score", made, root / "in").exit_code == 0
    return pd.read_csv(root / "in-scored/scores.csv").set_index(["student", "part"]).sort_index()


def start(made, part, root, monkeypatch):
    """Run a student's starter in a copy of their folder."""
    monkeypatch.chdir(shutil.copytree(given(made, "ann", part), root / f"part-{part}"))
    return runpy.run_path("starter.py")


def test_a_challenge_is_made_solved_and_scored(made, tmp_path, monkeypatch):
    one, two, three, four = (start(made, k, tmp_path, monkeypatch) for k in (1, 2, 3, 4))
    model = make_pipeline(hd.TFilter(50), hd.PLS(3), hd.LDA())
    leaked = hd.TFilter(50).fit_transform(one["X"], one["y"])
    estimate = cross_val_score(model[1:], leaked, one["y"], scoring="roc_auc").mean()
    risk1 = model.fit(one["X"], one["y"]).decision_function(one["new"])
    risk2 = hd.SuperPCCox(0.04, 1).fit(two["X"], two["y"]).predict(two["new"])
    chosen = hd.CRKnockoff().fit(three["X"], three["y"]).get_support()
    files = {
        "ann/1.csv": one["answer"].assign(risk=risk1, estimate=estimate),
        "ann/2.csv": two["answer"].assign(risk=risk2),
        "ann/3.csv": three["answer"].assign(selected=chosen),
        "ann/4.csv": four["answer"],
    }
    scores = score(made, tmp_path, files)
    ann, truth = scores.loc["ann"], {k: stored(made, "ann", k)["truth"] for k in (1, 2, 3)}
    assert ann.score[1] == pytest.approx(roc_auc_score(truth[1]["case"], risk1), abs=1e-3)
    wanted = concordance_index(truth[2]["time"], -risk2, truth[2]["event"])
    assert ann.score[2] == pytest.approx(wanted, abs=1e-3)
    assert ann.score[1] == ann.course_score[1] > 0.7 and ann.optimism[1] > 0.05
    assert ann.course_score[2] > 0.62 and all((ann.course_score > ann.naive_score)[[1, 2]])
    found = np.sum(chosen & truth[3]["active"])
    assert (ann.power[3], ann["false"][3]) == (found / 10, chosen.sum() - found)
    assert ann.power[3] == ann.course_power[3] and all((ann.course_power > 0.5)[[3, 4]])
    assert all((ann.naive_fdp > ann.course_fdp + 0.2)[[3, 4]])
    assert (ann.listed[4], ann.fdp[4], ann.power[4]) == (0, 0, 0)
    assert scores.status["bob", 1] == "missing"


def test_students_files_reveal_nothing(made):
    files = [path for path in (made / "for-students").rglob("*") if path.is_file()]
    assert {path.name for path in files} == {"brief.md", "starter.py", "train.csv", "test.csv"}
    assert not any(SECRET[:12] in path.read_text("utf-8").lower() for path in files)
    assert "case" not in pd.read_csv(given(made, "ann", 1) / "test.csv", nrows=1)
    assert len(set(np.diff(np.flatnonzero(stored(made, "ann", 3)["truth"]["active"])))) > 5
    ann, bob = (pd.read_csv(given(made, s, 1) / "train.csv", index_col=0) for s in ["ann", "bob"])
    assert abs(np.corrcoef(ann.to_numpy().ravel(), bob.to_numpy().ravel())[0, 1]) < 0.05


def test_data_depend_on_the_secret_and_the_student_alone(made, tmp_path):
    wanted = (given(made, "bob", 1) / "train.csv").read_bytes()
    make(tmp_path, ["Bob"], "--part", 1)
    assert (given(tmp_path / "c", "bob", 1) / "train.csv").read_bytes() == wanted
    other = make(tmp_path, ["bob"], secret=SECRET[::-1])
    assert other.exit_code == 1 and "another secret" in other.output
    fresh = run("make", tmp_path / "class.txt", tmp_path / "d", "--part", 1)
    assert (given(tmp_path / "d", "bob", 1) / "train.csv").read_bytes() != wanted
    assert (tmp_path / "d/instructor-only/secret.txt").read_text()[:12] not in fresh.output


@pytest.mark.parametrize("secret", ["2027", "correct horse", f"{42:064x}", "0123456789abcdef" * 4])
def test_a_guessable_secret_is_refused(secret, tmp_path):
    result = make(tmp_path, ["ann"], secret=secret)
    assert result.exit_code == 1 and "64 random" in result.output and not (tmp_path / "c").exists()


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("Ann Lee\n\nZoë Li\n", ["Ann Lee", "Zoë Li"]),
        ("\ufeffName;Student ID\r\nAnn;007\r\nAnn;008\r\n", ["007", "008"]),
        ("Class of 2027,\nFirst name,Surname\nAnn,Lee\nZoë,Li\n", ["Ann Lee", "Zoë Li"]),
        ('Student,ID\n    Points Possible,\n"Lee, Ann",12\n', ["12"]),
        ("name\nAnn Lee\nann  lee\n", "twice"),
        ("name,id\nAnn,1\nBob,\n", "has no id"),
        ("Ann,3\nBob,4\n", "--column"),
    ],
)
def test_class_lists(text, ids, tmp_path):
    (tmp_path / "class.csv").write_bytes(text.encode())
    if isinstance(ids, str):
        with pytest.raises(CourseError, match=ids):
            read_class(tmp_path / "class.csv", None)
    else:
        assert [student.id for student in read_class(tmp_path / "class.csv", None)] == ids


G, P = ([f"{letter}0123ABCD_000{k}" for k in range(1, 5)] for letter in "GP")


@pytest.fixture
def old(tmp_path):
    """A challenge in format 1, which every release must score."""
    genes = {"kind": "gene", "names": G, "truth": {"active": [True, True, False, False]}}
    genes |= {"answers": {"course": [True, False, False, False], "naive": [True] * 4}}
    cases = {"kind": "patient", "names": [p.replace("D", "E") for p in P], "code": "0123ABCE"}
    cases |= {
        "truth": {"case": [0, 0, 1, 1]},
        "answers": {"course": [1, 2, 3, 4], "naive": [0] * 4},
    }
    (tmp_path / "old/instructor-only").mkdir(parents=True)
    for part, record in (3, genes), (1, cases):
        about = {"format": 1, "student": "7", "aliases": ["7", "Ann Lee"], "code": "0123ABCD"}
        text = json.dumps(about | record | {"part": part})
        (tmp_path / f"old/instructor-only/7-{part}.json").write_text(text)
    return tmp_path / "old"


@pytest.mark.parametrize(
    "text",
    [
        "gene,selected\n{0},1\n{1},0\n{2},1\n{3},0\n",
        '"";"Gene";"Selected"\r\n1;{2};TRUE\r\n2;{1};FALSE\r\n3;{0};TRUE\r\n',
        "{0}\n{2}\n",
        "{0}, {2}\n",
        "my genes\n{2}\n{0}\n{0}\n",
        ",gene\n0,{0}\n1,{2}\n",
    ],
)
def test_gene_lists_score_the_same_however_saved(text, old, tmp_path):
    row = score(old, tmp_path, {"leeann_123_456_a.csv": text.format(*G)}).loc[7, 3]
    assert (row.listed, row.fdp, row.power, row.naive_power) == (2, 0.5, 0.5, 1)
    assert pd.isna(row.notes)


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("patient,risk\n{0},.1\n{1},.4\n{2},.35\n{3},.8\n", 0.75),
        ("Risk;Patient\n0,8;{3}\n0,1;{0}\n0,35;{2}\n0,4;{1}\n", 0.75),
        ("patient,risk\n{0},1\n{1},2\n{2},3\n", "no risk for 1"),
        ("patient,risk\n{0},1\n{1},2\n{2},3\n{3},NA\n", "_0004"),
        ("patient,risk\n{0},1\n{1},2\n{2},3\n{3},4\n{3},0\n", "twice"),
        ("patient,guess\n{0},1\n", "no column 'risk'"),
        ("patient,risk\nP99999999_0001,1\n", "not in this challenge"),
        ("\0\1\2", ""),
    ],
)
def test_predictions_score_or_get_a_message(text, outcome, old, tmp_path):
    files = {"Ann Lee/a.csv": text.format(*(p.replace("D", "E") for p in P)), "Ann Lee/b.txt": G[0]}
    scores = score(old, tmp_path, files).reset_index().set_index("file")
    row = scores.loc["Ann Lee/a.csv"]
    if isinstance(outcome, str):
        assert row.status == "not scored" and outcome in row.notes
    else:
        assert row.score == outcome
    assert scores.power["Ann Lee/b.txt"] == 0.5


def test_flags_under_another_heading_are_not_taken_for_a_list(old, tmp_path):
    text = "keep,gene\n0,{}\n1,{}\n0,{}\n1,{}\n".format(*G)
    assert "no column 'selected'" in score(old, tmp_path, {"Ann Lee/a.csv": text}).notes[7, 3]


def test_wrong_pairings_and_rival_answers_are_reported(made, tmp_path):
    record = stored(made, "ann", 1)
    answer = pd.DataFrame({"patient": record["names"], "risk": record["truth"]["case"]})
    scores = score(made, tmp_path, {"ann/a.csv": answer, "bob/a.csv": answer})
    assert scores.score["ann", 1] == 1 and "another student's" in scores.notes["bob", 1]
    scores = score(made, tmp_path, {"ann/b.csv": answer.assign(risk=0)})
    assert scores.status["ann", 1] == "not scored" and "different answers" in scores.notes["ann", 1]


def test_files_that_are_not_answers_are_named_and_the_truth_is_only_read(old, tmp_path):
    before = {path: path.read_bytes() for path in old.rglob("*.json")}
    files = {"Ann Lee/a.txt": G[0], "Ann Lee/b.txt": G[0], "Ann Lee/a.py": "", "Cy/a.pdf": ""}
    scores = score(old, tmp_path, files).reset_index().set_index("student")
    assert scores.other_files.to_dict() == {"7": "Ann Lee/a.py", "Cy": "Cy/a.pdf"}
    assert scores.status.to_dict() == {"7": "scored", "Cy": "not scored"}
    assert scores.file["7"] == "Ann Lee/a.txt; Ann Lee/b.txt" and "2 files" in scores.notes["7"]
    assert before == {path: path.read_bytes() for path in old.rglob("*.*")}


def test_a_newer_format_is_refused(old, tmp_path):
    (old / "instructor-only/7-1.json").write_text('{"format": 99}')
    result = run("score", old, tmp_path)
    assert result.exit_code == 1 and "newer hdteach" in result.output


def test_the_expected_figures_show_the_leak():
    means = summary(1, students=5)["mean"]
    assert means["course score"] > means["naive score"] > 0.5
    assert means["optimism, leaking"] > max(0, means["optimism, honest"])
