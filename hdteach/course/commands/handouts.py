"""``hdteach handouts``: the course's PDFs."""

from enum import StrEnum
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import pooch
import typer

from hdteach.course import book as books
from hdteach.course.commands import plain_errors
from hdteach.course.material import CourseError


class Paper(StrEnum):
    a4 = "a4"
    letter = "letter"


def handouts(
    out: Annotated[Path, typer.Option(help="The folder for the PDFs.")] = Path("hdteach-pdfs"),
    paper: Annotated[
        Paper, typer.Option(case_sensitive=False, help="For the book, handouts and keys.")
    ] = Paper.a4,
    only: Annotated[
        list[str] | None,
        typer.Option(help="Only PDFs whose path contains this, such as slides/04. Repeatable."),
    ] = None,
    book: Annotated[
        Path | None, typer.Option(help="The folder of the built site.", show_default="a cache")
    ] = None,
    as_is: Annotated[
        bool, typer.Option("--as-is", help="Use that site even if it is out of date.")
    ] = False,
    labels: Annotated[
        str | None, typer.Option(help="List the labels of the page whose path contains this.")
    ] = None,
) -> None:
    """Make the workshop handouts, their keys, the slides and the whole book as PDFs."""
    folder, out = (book or pooch.os_cache("hdteach") / "book").expanduser(), out.expanduser()
    with plain_errors():
        if not (find_spec("typst") and find_spec("pypandoc")):
            raise CourseError(
                "Making PDFs needs the instructor extra. From the course's folder, run\n"
                "  python -m uv run --extra instructor hdteach handouts\n"
                'or install it with: python -m pip install ".[instructor]"'
            )
        from hdteach.course.printing import documents, output, site, typeset

        chosen = {} if labels else documents.choose(only or [])
        if chosen:
            output.check(out, chosen)
        if as_is:
            books.FORMAT.read(folder, "--book")  # refuses a site of a newer version
        else:
            books.build(folder, argument="--book")
        built = site.Site(folder)
        if labels:
            typer.echo("\n".join(documents.describe(built.page(labels))))
            return
        pdfs = {}
        for name, write in chosen.items():
            typer.echo(f"  setting {name}")
            try:
                pdfs[name] = typeset.typeset(write, built, paper)
            except CourseError as error:
                raise CourseError(f"{name}: {error}") from None
        output.publish(out, pdfs)
    typer.echo(f"The PDFs are in {out.resolve()} ({len(pdfs)} written).")
