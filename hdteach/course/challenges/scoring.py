"""Pair each file with its data set, and write the scores and each student's feedback."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from hdteach.course.challenges.answers import Record, code_of, score
from hdteach.course.challenges.making import PRIVATE
from hdteach.course.challenges.roster import likeness
from hdteach.course.grading.folder import MarksFolder, load_json
from hdteach.course.grading.senders import file_name, handed_in, printable, sender
from hdteach.course.grading.tables import publish_table, text_of
from hdteach.course.material import CourseError

MAX_MEGABYTES = 2
TASK = r"part.?\d(.answer)?"
# What a student was given, or worked in, and may hand in beside the answer
GIVEN, WORKINGS = {"train.csv", "test.csv"}, {".py", ".ipynb", ".md", ".r", ".rmd", ".pdf", ".html"}
COLUMNS = (
    "student part status measure score course_score naive_score estimate optimism listed false "
    "fdp power course_fdp course_power naive_fdp naive_power notes file"
)
METHODS = {"": "Your answer", "course_": "The course's method", "naive_": "A naive method"}
Row = dict[str, Any]


def score_class(
    challenge: Path, folder: Path, out: Path | None, names: str | None, say: Callable[[str], None]
) -> None:
    """Score every file, saying how each went and where the results are."""
    records = _records(challenge)
    files, results = handed_in(folder), MarksFolder(folder, out, "scored")
    files = [p for p in files if p.name not in GIVEN and p.suffix.lower() not in WORKINGS]
    rows = _one_each([_score_file(folder, path, records, names) for path in files], records)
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
    private = challenge / PRIVATE if (challenge / PRIVATE).is_dir() else challenge
    records = [load_json(path) for path in sorted(private.glob("[!.]*-[0-9].json"))]
    if not records:
        raise CourseError(f"{challenge} is not a folder that `hdteach challenge make` wrote.")
    return {record["code"]: record for record in records}


def _score_file(folder: Path, path: Path, records: dict[str, Record], names: str | None) -> Row:
    sent_by = sender(path, TASK, names)
    words = re.sub(TASK, "", sent_by, flags=re.IGNORECASE)  # or "part-1" would name student 1
    match = {r["student"]: likeness(words, r["aliases"]) for r in records.values()}
    named = [student for student, size in match.items() if size and size == max(match.values())]
    student = named[0] if len(named) == 1 else sent_by
    row = {"student": student, "part": "", "notes": "", "file": printable(path.as_posix())}
    try:
        text = text_of(folder / path, MAX_MEGABYTES)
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
        kept.append(row)
    seen, parts = {(row["student"], row["part"]) for row in kept}, {row["part"] for row in kept}
    due = {(r["student"], r["part"]) for r in records.values() if r["part"] in parts or not kept}
    kept += [_unscored(student, part, "missing") for student, part in due - seen]
    for row in kept:
        row["file"] += f" (made for {row['owner']})" if "owner" in row else ""
    return sorted(kept, key=lambda row: (row["student"].casefold(), str(row["part"])))


def _unscored(student: str, part: int, status: str) -> Row:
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
