"""The longer commands. Each imports its machinery only when it runs, so that --help is quick."""

from collections.abc import Iterator
from contextlib import contextmanager

import typer

from hdteach.course.material import CourseError
from hdteach.data.folders import FolderError


@contextmanager
def plain_errors(*others: type[Exception]) -> Iterator[None]:
    """Show a problem that the user can put right as one message, with no traceback."""
    kinds: tuple[type[Exception], ...] = (CourseError, FolderError, OSError, *others)
    try:
        yield
    except kinds as error:
        typer.echo(f"Error: {error}", err=True)
        raise typer.Exit(1) from None
