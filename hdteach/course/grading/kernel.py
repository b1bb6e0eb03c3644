"""nbgrader's executor, with limits on time, memory and output. It is not a sandbox."""

import logging
import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import nbformat
import psutil
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient.exceptions import CellTimeoutError, DeadKernelError
from nbformat import NotebookNode
from nbgrader.preprocessors import Execute

MAX_MEMORY_GB, MAX_OUTPUT_MB = 2, 20
# Students' code sees only these variables, so none of the instructor's tokens.
INHERITED = (
    "PATH PYTHONPATH LD_LIBRARY_PATH LANG LC_ALL HOME XDG_CACHE_HOME MPLCONFIGDIR "
    "SYSTEMROOT USERPROFILE LOCALAPPDATA"
)
QUIET = logging.Logger("hdteach.grade", logging.CRITICAL + 1)


class Stopped(Exception):
    """The kernel is gone. The message says what the cell did."""


class Kernel(Execute):
    """Runs one cell at a time. Past a limit it kills the kernel, since an interrupt can fail."""

    def __init__(self, folder: Path) -> None:
        super().__init__(timeout=None, iopub_timeout=60, shutdown_kernel="immediate", log=QUIET)
        self.nb = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()])
        self.km = AsyncKernelManager(  # with no folder to search, "python3" is this interpreter
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            connection_file=str(folder / ".kernel.json"),
            log=QUIET,
        )
        self.folder, self.reason, self.printed = folder, "", 0
        self.family: set[psutil.Process] = set()

    def run(self, cell: NotebookNode, seconds: float) -> NotebookNode:
        """The cell, with its errors and its result as outputs."""
        self.printed, done = 0, threading.Event()
        watcher = threading.Thread(target=self._watch, args=(seconds, done), daemon=True)
        watcher.start()
        try:
            self.execute_cell(cell, 0, store_history=False)
        except (DeadKernelError, CellTimeoutError):
            self.reason = self.reason or "crashed Python"
        finally:
            done.set()
            watcher.join()
        if self.reason:
            raise Stopped(self.reason)
        return cell

    def process_message(self, msg: dict[str, Any], cell: NotebookNode, cell_index: int) -> Any:
        """Count all output, and keep only what a mark depends on."""
        self.printed += len(str(msg["content"])) + 200
        if msg["msg_type"] in ("status", "error", "execute_result"):
            return super().process_message(msg, cell, cell_index)
        return None

    def _watch(self, seconds: float, done: threading.Event) -> None:
        deadline = time.monotonic() + seconds
        while not self.reason and not done.wait(0.1):
            if self.printed > MAX_OUTPUT_MB * 10**6:
                self.reason = f"printed more than {MAX_OUTPUT_MB} MB"
            elif self._memory() > MAX_MEMORY_GB * 10**9:
                self.reason = f"used more than {MAX_MEMORY_GB} GB of memory"
            elif time.monotonic() > deadline:
                self.reason = f"ran for more than {seconds:g} seconds"
        if self.reason:
            self.kill()

    def _memory(self) -> int:
        """The memory of the kernel and all that it has started, which are noted on the way."""
        total = 0
        launcher: Any = self.km and self.km.provisioner  # the local one, which has a pid
        with suppress(psutil.Error):
            kernel = psutil.Process(launcher.pid)
            self.family |= {kernel, *kernel.children(recursive=True)}
        for process in list(self.family):
            try:
                total += process.memory_info().rss
            except psutil.Error:
                self.family.discard(process)
        return total

    def kill(self) -> None:
        """End the kernel and its descendants. One that detached is known by its working folder."""
        self._memory()
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process in self.family or Path(process.cwd()).is_relative_to(self.folder):
                    process.kill()


@contextmanager
def fresh_kernel() -> Iterator[Kernel]:
    """A kernel in an empty folder. Nothing of either is left afterwards."""
    with tempfile.TemporaryDirectory(prefix="hdteach-", ignore_cleanup_errors=True) as scratch:
        kernel = Kernel(Path(scratch).resolve())
        env = {name: os.environ[name] for name in INHERITED.split() if name in os.environ}
        env |= dict.fromkeys(["IPYTHONDIR", "TMPDIR", "TEMP"], scratch)
        env |= {"NBGRADER_EXECUTION": "autograde", "OMP_NUM_THREADS": "1"}
        silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with kernel.setup_kernel(cwd=scratch, env=env, cleanup_kc=True, **silent):
            try:
                yield kernel
            finally:
                kernel.kill()
