"""``hdteach reproduce``."""

import signal
import warnings
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from hdteach.core.checks import check_choice
from hdteach.course.commands import plain_errors
from hdteach.data.folders import FolderError

STUDIES = "pls-classification, survival-prediction, screening-knockoffs or nonlocal-priors."
DATA = (
    '"paper" downloads the paper\'s own data. Those from GEO have been tried only on imitations, '
    "not yet on the real files."
)


def reproduce(
    study: Annotated[str, Argument(help=STUDIES)],
    repeats: Annotated[int | None, Option(show_default="the full size")] = None,
    jobs: Annotated[int | None, Option(help="Worker processes.", show_default="all cores")] = None,
    out: Annotated[Path | None, Option(help="The folder.", show_default="results/STUDY")] = None,
    data: Annotated[str, Option(help=DATA)] = "installed",
    part: Annotated[list[str] | None, Option(help="Run only this table; may be repeated.")] = None,
    seed: Annotated[int, Option(help="Another seed gives independent replicates.")] = 0,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Redo one of the four papers, and write its tables and figures.

    If it is stopped, the same command goes on from where it was.
    """
    from hdteach import studies
    from hdteach.studies.catalogue import PAPERS

    folder = out or Path("results", study)
    settings: dict[str, Any] = {"data": data, "seed": seed, "scheduler": scheduler}
    with plain_errors(ValueError), warnings.catch_warnings(), _sigterm_as_ctrl_c():
        check_choice("STUDY", study, PAPERS)
        for name in part or []:
            check_choice("--part", name, PAPERS[study].design("installed").parts)
        warnings.showwarning = lambda message, *_, **__: typer.echo(f"Note: {message}", err=True)
        try:
            found = studies.reproduce(study, repeats, jobs, folder, parts=part or [], **settings)
        except FolderError as error:
            raise FolderError(error.folder, "--out", error.problem) from None
        except (KeyboardInterrupt, BrokenExecutor) as stop:
            interrupted = isinstance(stop, KeyboardInterrupt)
            cause = "Stopped" if interrupted else "A worker was killed, perhaps for want of memory"
            typer.echo(f"{cause}. Nothing is lost: run the same command to go on.", err=True)
            raise typer.Exit(130 if interrupted else 1) from None
    done, failed = found.settings["replicates"], found.settings["failed_replicates"]
    typer.echo(f"{done} replicates, of which {failed} had a failure (see the column 'error').")
    for name in found.settings["unavailable"]:
        typer.echo(f"The {name} data could not be had, so their replicates are still to be run.")
    typer.echo(f"The tables and figures are in {folder}")


@contextmanager
def _sigterm_as_ctrl_c() -> Iterator[None]:
    """`kill` and job schedulers send SIGTERM, after which the tables so far should be written."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
