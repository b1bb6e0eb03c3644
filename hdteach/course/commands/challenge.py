"""``hdteach challenge``."""

from pathlib import Path
from typing import Annotated

import typer

from hdteach.course.commands import plain_errors
from hdteach.course.commands.grade import Names, say

app = typer.Typer(
    help="Set homework on data that differ for each student, and score it.",
    no_args_is_help=True,
    pretty_exceptions_show_locals=False,  # one of them is the secret
)
Folder = Annotated[Path, typer.Argument(metavar="CHALLENGE", help="The challenge's folder.")]


@app.command()
def make(
    class_list: Annotated[
        Path, typer.Argument(metavar="CLASS", help="A table of students, or one on each line.")
    ],
    folder: Folder,
    part: Annotated[
        list[int] | None,
        typer.Option(min=1, max=4, help="Make this part; may be repeated.", show_default="all"),
    ] = None,
    column: Annotated[
        str | None,
        typer.Option(help="The column that identifies a student.", show_default="an id or a name"),
    ] = None,
    secret_file: Annotated[
        Path | None,
        typer.Option(help="A file that holds your secret seed.", show_default="a new secret"),
    ] = None,
) -> None:
    """Make each student's data, brief and starter, and store the truth for you alone.

    Running it again adds new students and parts, and changes nothing that is there.
    """
    from hdteach.course.challenges.making import make_class
    from hdteach.course.challenges.roster import read_class

    with plain_errors(ValueError):
        students = read_class(class_list.expanduser(), column)
        parts = sorted(set(part or [1, 2, 3, 4]))
        make_class(students, folder.expanduser(), parts, secret_file, say)


@app.command()
def score(
    folder: Folder,
    answers: Annotated[Path, typer.Argument(metavar="DIR", help="The students' answers.")],
    out: Annotated[
        Path | None, typer.Option(help="The folder for the results.", show_default="DIR-scored")
    ] = None,
    names: Names = None,
) -> None:
    """Score the answers, beside the course's method on the same data. No student's code is run."""
    from hdteach.course.challenges.scoring import score_class

    with plain_errors():
        score_class(folder.expanduser(), answers.expanduser(), out and out.expanduser(), names, say)
