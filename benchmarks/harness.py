"""Timing one call, here or in a peer's own process, and the data that the workloads share."""

import json
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import hdteach as hd
from hdteach.data.simulate.designs import autoregressive

HERE = Path(__file__).parent


def timed(call: Callable[[], Any], budget: float = 3.0) -> tuple[float, Any]:
    """The least CPU time of up to five calls, stopping once `budget` seconds are spent."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < budget:
        with warnings.catch_warnings(action="ignore"):
            start = time.process_time()
            result = call()
            times.append(time.process_time() - start)
    return min(times), result


def workload(n: int, p: int, family: str, rng: np.random.Generator) -> tuple[pd.DataFrame, Any]:
    """Genes with correlation 0.5^|i-j|, and unit effects in columns 1, 11, 21, 31 and 41."""
    X = autoregressive(n, p, 0.5, rng)
    eta = X[:, :41:10].sum(axis=1)
    frame = pd.DataFrame(X, columns=[f"g{j}" for j in range(p)], copy=False)
    if family == "logistic":
        return frame, (rng.logistic(size=n) < eta).astype(int)
    T, C = rng.exponential(size=n) / np.exp(eta), rng.exponential(4, size=n)
    return frame, hd.surv(np.minimum(T, C), T <= C)


def peer(name: str, **inputs: Any) -> tuple[float, np.ndarray] | None:
    """Run a peer on these inputs in its own process: its time and answer, or None if it is absent.

    Names that begin "r_" are in peers.R, and the others in peers.py.
    """
    if name.startswith("r_"):
        command = [os.environ.get("RSCRIPT", "Rscript"), HERE / "peers.R"]
    else:  # adelie needs an older NumPy, so each peer may name its own Python
        variable = f"{name.split('_')[0].upper()}_PYTHON"
        python = os.environ.get(variable) or os.environ.get("PEER_PYTHON", sys.executable)
        command = [python, HERE / "peers.py"]
    with tempfile.TemporaryDirectory() as folder:
        for key, value in inputs.items():
            np.savetxt(Path(folder, f"{key}.txt"), np.asarray(value, dtype=float))
        try:
            done = subprocess.run([*command, name, folder], capture_output=True, text=True)
        except FileNotFoundError:
            return None
        if done.returncode == 3:
            return None
        if done.returncode:
            raise RuntimeError(f"{name} failed:\n{done.stderr}")
        seconds = json.loads(done.stdout.splitlines()[-1])
        return seconds, np.loadtxt(Path(folder, "answer.txt"))
