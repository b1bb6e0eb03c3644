"""What a study is made of: parts, each a grid of settings and a function for one replicate."""

import json
import math
import time
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from hdteach.data.dataset import Dataset

Row = dict[str, Any]
SKIPPED = "skipped"  # the key of a row that only keeps the place of a method that was not run

_skip: ContextVar[Collection[str]] = ContextVar("skip", default=())


class StudyError(ValueError):
    """A study cannot be run or read as asked."""


@dataclass(frozen=True)
class Part:
    """One table of results. ``run(rng, **setting)`` gives the rows of one replicate.

    A costly or minor part has one replicate for `every` so many of the study's repeats.
    """

    run: Callable[..., Iterable[Row]]
    settings: list[Row]
    every: float = 1

    def replicates(self, repeats: int) -> int:
        return max(1, math.ceil(repeats / self.every))


ONCE = math.inf  # as `every`, for a part that is a single analysis


@dataclass(frozen=True)
class Design:
    """A study's parts, and the real data that a setting may name under the key "data"."""

    parts: dict[str, Part]
    data: dict[str, Callable[[], Dataset]] = field(default_factory=dict)


class Task(NamedTuple):
    """One replicate of one setting. Tasks sort into the order of the tables."""

    part: str
    setting: int
    replicate: int


def grid(**values: Iterable[Any]) -> list[Row]:
    """Every combination of the values, the last varying fastest."""
    return [dict(zip(values, chosen, strict=True)) for chosen in product(*values.values())]


def generator(seed: int, part: str, setting: Row, replicate: int) -> np.random.Generator:
    """A replicate's random numbers depend on what it is, and not on who runs it or when."""
    name = zlib.crc32(json.dumps([part, setting], sort_keys=True).encode())
    return np.random.default_rng([seed, name, replicate])


def draw_seed(rng: np.random.Generator) -> int:
    """A ``random_state`` for an estimator."""
    return int(rng.integers(2**32))


@contextmanager
def skipping(methods: Collection[str]) -> Iterator[None]:
    """Have `attempt` pass over these methods, as when the others' stored rows are recomputed."""
    token = _skip.set(methods)
    try:
        yield
    finally:
        _skip.reset(token)


def attempt(method: str, call: Callable[..., Any], *args: Any) -> list[Row]:
    """The rows of one method in a replicate.

    `call` must not draw from the replicate's generator, or change what another method is given:
    a method's rows must be the same whichever others are skipped.
    """
    if method in _skip.get():
        return [{"method": method, SKIPPED: True}]
    return rows_or_failure(method, call, *args)


def rows_or_failure(method: str, call: Callable[..., Any], *args: Any) -> list[Row]:
    """The row or rows of ``call(*args)``, with its CPU time; or one row that says how it failed."""
    start = time.thread_time()
    try:
        found = call(*args)
        rows = [found] if isinstance(found, dict) else list(found)
    except (MemoryError, OSError):  # the machine's trouble, not the method's: a rerun may succeed
        raise
    except Exception as error:
        rows = [{"error": " ".join(f"{type(error).__name__}: {error}".split())}]
    seconds = round(time.thread_time() - start, 3)
    return [{"method": method, "seconds": seconds} | row for row in rows]


def words(values: Iterable[Any]) -> str:
    """A list, for one cell of a table."""
    return " ".join(f"{v:.3g}" if isinstance(v, float) else str(v) for v in values)
