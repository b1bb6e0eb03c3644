"""Grade a class, and write the marks and each student's feedback."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from html import escape
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from hdteach.course.grading import written
from hdteach.course.grading.folder import MarksFolder
from hdteach.course.grading.rerun import Rerun, Result, rerun
from hdteach.course.grading.senders import digest, file_name
from hdteach.course.grading.submissions import Submission, collect
from hdteach.course.grading.tables import publish_table

GRADES = (
    "student sheet total out_of checks checks_out_of written written_out_of to_mark notes file "
    "other_files"
)
EXERCISES = "student sheet exercise kind mark out_of status feedback"
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{title}</title>
<style>
body {{ font: 16px/1.5 system-ui, sans-serif; max-width: 50em; margin: 2em auto; padding: 0 1em }}
table {{ border-collapse: collapse; width: 100% }}
td, th {{ border-top: 1px solid #ccc; padding: .3em .6em; text-align: left; vertical-align: top }}
td {{ white-space: nowrap }}
td:last-child, li, blockquote {{ white-space: pre-wrap; overflow-wrap: anywhere }}
</style>
<h1>{title}</h1>
{sections}
</html>
"""
Row = dict[str, Any]


class Graded(NamedTuple):
    summary: Row
    exercises: list[Row]
    notes: list[str]


def grade_class(
    folder: Path, out: Path | None, timeout: float, names: str | None, say: Callable[[str], None]
) -> None:
    """Grade every submission, saying how each went and where the results are."""
    submissions = collect(folder, names)
    results = MarksFolder(folder, out, "graded")
    entered = written.entered(results.folder)
    graded, to_list = [], []
    for position, found in enumerate(submissions, 1):
        rows = []
        notes = found.notes
        if found.cells:
            run = _rerun_once(found, timeout, results)
            answers = written.answers(found, entered)
            rows = [*_checks(found, run), *_written(answers, entered.marks)]
            notes = notes + run.notes
            to_list += answers
        graded.append(_summarise(found, rows, notes))
        say(f"[{position}/{len(submissions)}] {_progress(graded[-1])}")
    to_list.sort(key=lambda row: [int(k) for k in row["exercise"].split(".")])
    if listed := written.list_new(to_list, entered.marks, results.folder):
        say(f"Enter marks for the written answers in {listed}, then run this command again.")
    try:
        _page(results, "answers.html", "Written answers", map(_answer, to_list))
        say(f"The marks are in {_publish(graded, results)}, and the feedback is beside them.")
        results.finish()
    finally:
        results.save()
    if left := sum(not one.exercises for one in graded):
        say(f"Not graded: {left} of {len(graded)}. The notes column says why.")


def _rerun_once(found: Submission, timeout: float, results: MarksFolder) -> Rerun:
    """The run is kept, so that a late submission or new written marks do not repeat it."""
    assert found.sheet is not None
    code = [cell.source if cell.kind == "code" else "" for cell in found.cells]
    key = digest(version("hdteach"), str(timeout), found.sheet.name, *code)
    if key not in results.runs:
        run = rerun(found.sheet, found.cells, timeout)
        results.runs[key] = [run.results, run.notes]
        results.save()
    checks, notes = results.runs[key]
    return Rerun({number: Result(*result) for number, result in checks.items()}, notes)


def _checks(found: Submission, run: Rerun) -> Iterator[Row]:
    assert found.sheet is not None
    for exercise, cell in found.sheet.checks.items():
        mark, status, hint = run.results[exercise]
        yield _row(exercise, "checks", mark, cell.metadata.nbgrader.points, status, hint)


def _written(answers: list[Row], marks: dict[str, written.Mark]) -> Iterator[Row]:
    for answer in answers:
        mark, comment = marks.get(answer["id"], (answer["mark"], ""))
        status = "not attempted" if answer["blank"] and not mark else "marked"
        status = "to mark" if mark is None else status
        yield _row(answer["exercise"], "written", mark, answer["out_of"], status, comment)


def _row(*values: Any) -> Row:
    return dict(zip(EXERCISES.split()[2:], values, strict=True))


def _summarise(found: Submission, rows: list[Row], notes: list[str]) -> Graded:
    """The total stays empty until every mark is in, so that it is never mistaken for a low one."""
    who = {"student": found.student, "sheet": found.sheet.name if found.sheet else ""}
    notes = notes if len(notes) <= 20 else [*notes[:10], f"({len(notes) - 20} more)", *notes[-10:]]
    summary: Row = who | {"notes": " | ".join(notes), "file": found.file}
    summary["other_files"] = "; ".join(found.other_files)
    if rows:
        for kind in "checks", "written":
            summary[kind] = sum(row["mark"] or 0 for row in rows if row["kind"] == kind)
            summary[f"{kind}_out_of"] = sum(row["out_of"] for row in rows if row["kind"] == kind)
        summary["to_mark"] = sum(row["mark"] is None for row in rows)
        summary["total"] = None if summary["to_mark"] else summary["checks"] + summary["written"]
        summary["out_of"] = summary["checks_out_of"] + summary["written_out_of"]
    rows = sorted(rows, key=lambda row: int(row["exercise"].split(".")[1]))
    return Graded(summary, [who | row for row in rows], notes)


def _progress(one: Graded) -> str:
    row = one.summary
    score = f"{row['checks']:g} of {row['checks_out_of']} checks" if one.exercises else row["file"]
    return "\n    ".join([f"{row['student']}, {row['sheet'] or 'no sheet'}: {score}", *one.notes])


def _publish(graded: list[Graded], results: MarksFolder) -> Path:
    students = defaultdict(list)
    for one in graded:
        students[file_name(one.summary["student"].casefold())].append(one)
    for name, own in students.items():
        title = f"Feedback for {own[0].summary['student']}"
        _page(results, f"feedback/{name}.html", title, map(_section, own))
    exercises = [row for one in graded for row in one.exercises]
    publish_table(results, "exercises.csv", exercises, EXERCISES)
    return publish_table(results, "grades.csv", [one.summary for one in graded], GRADES)


def _page(results: MarksFolder, name: str, title: str, sections: Iterable[str]) -> None:
    page = PAGE.format(title=escape(title), sections="\n".join(sections))
    results.publish(name, partial(Path.write_text, data=page, encoding="utf-8"))


def _answer(row: Row) -> str:
    heading = escape(f"{row['exercise']}: {row['student']}")
    return f"<h3>{heading}</h3><blockquote>{escape(row['answer'])}</blockquote>"


def _section(one: Graded) -> str:
    row = one.summary
    html = [f"<h2>{escape(row['sheet'] or 'Not graded')}</h2>"]
    if one.exercises:
        waiting = f" Still to be marked: {row['to_mark']}." if row["to_mark"] else ""
        html += [
            f"<p>Checks: {row['checks']:g} of {row['checks_out_of']}. "
            f"Written answers: {row['written']:g} of {row['written_out_of']}.{waiting}</p>",
            "<table><tr><th>Exercise<th>Mark<th>Result<th>Hint or comment</tr>",
            *map(_line, one.exercises),
            "</table>",
        ]
    notes = "".join(f"<li>{escape(note)}</li>" for note in one.notes)
    return "\n".join([*html, f"<ul>{notes}</ul>" if notes else ""])


def _line(row: Row) -> str:
    name = row["exercise"] + (" written" if row["kind"] == "written" else " code")
    mark = "" if row["mark"] is None else f"{row['mark']:g} of {row['out_of']}"
    cells = [name, mark, row["status"], row["feedback"]]
    return "<tr>" + "".join(f"<td>{escape(cell)}</td>" for cell in cells) + "</tr>"
