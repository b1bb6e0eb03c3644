"""``hdteach grade``."""

import re
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from hdteach.course.commands import plain_errors
from hdteach.course.material import CourseError

NO_EXTRA = (
    "Grading needs the instructor extra. In the course's folder, run "
    '`python -m uv run --extra instructor hdteach grade DIR`, or `pip install ".[instructor]"`.'
)


def _one_group(pattern: str | None) -> str | None:
    try:
        if pattern is not None and re.compile(pattern).groups != 1:
            raise typer.BadParameter("Put one pair of brackets round the name, as in '^(.+?)_'.")
    except re.error as error:
        raise typer.BadParameter(f"This is not a regular expression: {error}.") from None
    return pattern


Names = Annotated[
    str | None,
    typer.Option(
        help="A regular expression whose one group finds the student in a file's path.",
        show_default="the folder, or the file's name",
        callback=_one_group,
    ),
]


def say(text: str) -> None:
    """Print text that may quote a student, without any codes that a terminal would obey."""
    typer.echo(re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text))


def grade(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The submitted notebooks.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results.", show_default="DIR-graded")
    ] = None,
    timeout: Annotated[int, typer.Option(min=1, help="The seconds that one cell may take.")] = 60,
    names: Names = None,
) -> None:
    """Grade submitted exercise sheets, into a CSV and feedback for each student.

    This runs the students' code, which can do whatever your account can. Use a container or a
    spare account: see "Handouts, grading and challenges" in the book.
    """
    with plain_errors():
        if find_spec("nbgrader") is None:
            raise CourseError(NO_EXTRA)
        from hdteach.course.grading.report import grade_class

        grade_class(folder.expanduser(), out and out.expanduser(), timeout, names, say)
