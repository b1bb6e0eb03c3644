"""Pair each file with its data set, and write the scores and each student's feedback."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hdteach.course.challenges.answers import Record, code_of, score
from hdteach.course.challenges.making import FORMAT, PRIVATE, RECORDS
from hdteach.course.challenges.roster import likeness
from hdteach.course.grading.folder import MarksFolder
from hdteach.course.grading.inbox import Item, handed_in
from hdteach.course.grading.senders import file_name, printable
from hdteach.course.grading.tables import publish_table, text_of
from hdteach.course.material import CourseError
from hdteach.data.folders import FolderError

MAX_MEGABYTES = 2
TASK = r"part.?\d(.answer)?"
# What a student was given, or worked in, and may hand in beside the answer
GIVEN = {"train.csv", "test.csv"}
WORKINGS = {".py", ".ipynb", ".md", ".r", ".rmd", ".pdf", ".html"}
COLUMNS = (
    "student part status measure score course_score naive_score estimate optimism listed false "
    "fdp power course_fdp course_power naive_fdp naive_power notes file other_files"
)
METHODS = {"": "Your answer", "course_": "The course's method", "naive_": "A naive method"}
Row = dict[str, Any]


def score_class(
    challenge: Path, folder: Path, out: Path | None, names: str | None, say: Callable[[str], None]
) -> None:
    """Score every file, saying how each went and where the results are."""
    records = _records(challenge)
    items = handed_in(folder, _may_be_answer, lambda path: TASK, names)
    results = MarksFolder(folder, out, "scored")
    answers = [_score_file(folder, item, records) for item in items if item.wanted]
    others = [item for item in items if not item.wanted]
    rows = _with_other_files(_one_each(answers, records), others, records)
    rows.sort(key=lambda row: (row["student"].casefold(), str(row["part"])))
    for row in rows:
        say(f"{row['student']}, part {row['part'] or '?'}: {_outcome(row)} {row['notes']}".strip())
    students = defaultdict(list)
    for row in rows:
        students[file_name(row["student"])].append(row)
    try:
        for name, own in students.items():
            write = partial(Path.write_text, data="\n".join(map(_feedback, own)), encoding="utf-8")
            results.publish(f"feedback/{name}.txt", write)
        path = publish_table(results, "scores.csv", rows, COLUMNS)
        results.finish()
    finally:
        results.save()
    say(f"The scores are in {path}, and the feedback is beside them.")


def _records(challenge: Path) -> dict[str, Record]:
    """The truth, from a challenge's folder or from its private part alone."""
    layout = FORMAT if (challenge / PRIVATE).is_dir() else replace(FORMAT, record=RECORDS)
    records = layout.records(challenge, "CHALLENGE")
    if not records:
        problem = "is not a folder that `hdteach challenge make` wrote."
        raise FolderError(challenge, "CHALLENGE", problem)
    return {record["code"]: record for record in records}


def _may_be_answer(path: Path) -> bool:
    return path.name not in GIVEN and path.suffix.lower() not in WORKINGS


def _candidates(item: Item, records: dict[str, Record]) -> list[str]:
    """The students of the class whom a file's path names best."""
    words = re.sub(TASK, "", item.student, flags=re.IGNORECASE)  # or "part-1" would name student 1
    match = {r["student"]: likeness(words, r["aliases"]) for r in records.values()}
    best = max(match.values())
    return [student for student, size in match.items() if size and size == best]


def _score_file(folder: Path, item: Item, records: dict[str, Record]) -> Row:
    named = _candidates(item, records)
    student = named[0] if len(named) == 1 else item.student
    row = {"student": student, "part": "", "notes": "", "file": item.file}
    try:
        text = text_of(folder / item.path, MAX_MEGABYTES)
        if (record := records.get(code_of(text))) is None:
            raise CourseError("It answers a data set that is not in this challenge's folder.")
        row["part"] = record["part"]
        if named and record["student"] not in named:
            row["owner"] = record["student"]
            raise CourseError("It answers another student's data set.")
        row["student"] = record["student"]
        if not named:
            row["notes"] = "The file's name and folder do not show who sent it."
        return row | {"status": "scored"} | score(text, record)
    except Exception as error:  # whatever a file does to a reader, it costs only its sender
        return row | {"status": "not scored", "notes": printable(str(error))[:500]}


def _one_each(rows: list[Row], records: dict[str, Record]) -> list[Row]:
    """Refuse to choose between two answers, and add a line for each that is missing."""
    scored = defaultdict(list)
    for row in rows:
        if row["status"] == "scored":
            scored[row["student"], row["part"]].append(row)
    kept = [row for row in rows if row["status"] != "scored"]
    for (student, part), rivals in scored.items():
        row = rivals[0] | {"file": "; ".join(rival["file"] for rival in rivals)}
        measures = [{k: v for k, v in r.items() if k not in ("file", "notes")} for r in rivals]
        if any(other != measures[0] for other in measures):
            note = "There are different answers to this data set. Move all but one away."
            row = _unscored(student, part, "not scored") | {"notes": note, "file": row["file"]}
        elif len(rivals) > 1:
            row["notes"] = f"This row stands for {len(rivals)} files that score the same."
        kept.append(row)
    seen, parts = {(row["student"], row["part"]) for row in kept}, {row["part"] for row in kept}
    due = {(r["student"], r["part"]) for r in records.values() if r["part"] in parts or not kept}
    kept += [_unscored(student, part, "missing") for student, part in due - seen]
    for row in kept:
        row["file"] += f" (made for {row['owner']})" if "owner" in row else ""
    return kept


def _with_other_files(rows: list[Row], others: list[Item], records: dict[str, Record]) -> list[Row]:
    """Name the files that are not answers beside their sender, who gets a line if they lack one."""
    files = defaultdict(list)
    for item in others:
        named = _candidates(item, records)
        files[named[0] if len(named) == 1 else item.student].append(item.file)
    note = "None of these files is an answer, which is a table or a list of genes."
    unlisted = files.keys() - {row["student"] for row in rows}
    rows = rows + [_unscored(student, "", "not scored") | {"notes": note} for student in unlisted]
    return [row | {"other_files": "; ".join(files[row["student"]])} for row in rows]


def _unscored(student: str, part: int | str, status: str) -> Row:
    return {"student": student, "part": part, "status": status, "notes": "", "file": ""}


def _outcome(row: Row, method: str = "") -> str:
    if row["status"] != "scored":
        return f"{row['status']}."
    if "measure" in row:
        return f"{row['measure']} {row[method + 'score']:.3f}."
    listed, false, power = (row[method + name] for name in ("listed", "false", "power"))
    return f"{listed} genes listed, {false} false; power {power:.2f}."


def _feedback(row: Row) -> str:
    """Scores only. The truth stays hidden, since others may not have handed in."""
    methods = METHODS if row["status"] == "scored" else {"": METHODS[""]}
    lines = [f"{row['student']}, part {row['part'] or '?'}"]
    lines += [f"  {label}: {_outcome(row, method)}" for method, label in methods.items()]
    if "estimate" in row:
        lines.append(f"  You expected {row['estimate']:.3f}, a gap of {row['optimism']:+.3f}.")
    elif "measure" in row:
        lines.append("  You gave no estimate of it.")
    return "\n".join([*lines, f"  {row['notes']}\n" if row["notes"] else ""])
