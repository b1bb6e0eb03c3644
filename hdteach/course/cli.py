"""The ``hdteach`` command."""

import io
import sys
from pathlib import Path
from typing import Annotated

import pooch
import typer

from hdteach.course import book as books
from hdteach.course import workspace
from hdteach.course.commands import challenge, grade, handouts, plain_errors, reproduce

app = typer.Typer(
    help="A course in high-dimensional biostatistics.", no_args_is_help=True, add_completion=False
)

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The port on 127.0.0.1.")]
Browser = Annotated[bool, typer.Option(help="Open a browser.")]


@app.callback()
def tolerate_any_name() -> None:
    # A character that the output's encoding lacks, as cp1252 lacks Chinese, is shown by its code.
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@app.command()
def book(
    out: Annotated[
        Path | None, typer.Option(help="The folder for the static site.", show_default="a cache")
    ] = None,
    serve: Annotated[bool, typer.Option(help="Serve the site when it is built.")] = True,
    port: Port = None,
    browser: Browser = True,
    page: Annotated[
        str | None, typer.Option(help="Build only the page whose path contains this.")
    ] = None,
    strict: Annotated[bool, typer.Option(help="Rebuild, and fail on any warning.")] = False,
) -> None:
    """Build the book, executing every page, and serve it on this machine."""
    site = out or pooch.os_cache("hdteach") / ("page" if page else "book")
    with plain_errors():
        books.build(site, page, strict)
        typer.echo(f"The site is in {site}")
        if serve:
            books.serve(site, port, browser)


@app.command()
def lab(
    folder: Annotated[Path, typer.Argument(help="Your workspace.")] = Path("~/hdteach-workspace"),
    serve: Annotated[bool, typer.Option(help="Start JupyterLab after copying.")] = True,
    port: Port = None,
    browser: Browser = True,
) -> None:
    """Copy the labs and exercises to your workspace, and open it in JupyterLab.

    Running it again adds what is missing, and never changes a file that is there.
    """
    folder = folder.expanduser()
    with plain_errors():
        added = workspace.populate(folder)
    typer.echo(f"Your workspace is {folder.resolve()} (notebooks: {len(added)} added).")
    if serve:
        workspace.open_lab(folder, port, browser)


app.command()(reproduce.reproduce)
app.command()(handouts.handouts)
app.command()(grade.grade)
app.add_typer(challenge.app, name="challenge")
