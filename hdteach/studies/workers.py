"""The processes that compute a study's replicates."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from joblib import Parallel, parallel_config

from hdteach.studies.study import StudyError

WATCH_SECONDS = 0.5


@contextmanager
def workers(jobs: int, scheduler: str | None = None) -> Iterator[Parallel]:
    """Local processes or a Dask cluster's, which hand back each result as soon as it is ready."""
    options = {"batch_size": 1, "return_as": "generator_unordered"}
    if not scheduler:
        yield Parallel(jobs, initializer=_end_with, initargs=(os.getpid(),), **options)
        return
    try:
        from distributed import Client
    except ImportError:
        raise StudyError(
            "A scheduler needs the dask extra. In the course's folder, run: "
            'python -m pip install ".[dask]"'
        ) from None
    with Client(scheduler, timeout=15), parallel_config(backend="dask"):
        yield Parallel(-1, **options)


def _end_with(parent: int) -> None:
    """Make this worker end when the process that started it does, however that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(WATCH_SECONDS)
        os._exit(1)

    if os.name == "posix":  # only there is an orphan given another parent
        threading.Thread(target=watch, daemon=True).start()
