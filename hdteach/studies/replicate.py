"""One replicate, as any worker computes it."""

import math
import warnings
from collections.abc import Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from hdteach.data.dataset import Dataset
from hdteach.studies.catalogue import PAPERS, code_fingerprint
from hdteach.studies.study import (
    Design,
    Row,
    StudyError,
    Task,
    generator,
    rows_or_failure,
    skipping,
)

_threads = cache(ThreadpoolController)


class Plan(NamedTuple):
    """All that a worker must be told besides its task."""

    study: str
    data: str
    seed: int
    code: str

    @property
    def design(self) -> Design:
        return PAPERS[self.study].design(self.data)


@cache
def real_data(plan: Plan, name: str) -> Dataset:
    return plan.design.data[name]()


def compute(plan: Plan, task: Task, skip: Collection[str] = ()) -> tuple[Task, list[Row]]:
    """The rows of a replicate. It uses one thread, so that even its rounding is repeatable."""
    if plan.code != code_fingerprint():
        raise StudyError("A worker has another version of hdteach. Install the same on all.")
    design = plan.design
    part = design.parts[task.part]
    setting = given = part.settings[task.setting]
    if setting.get("data") in design.data:
        given = setting | {"data": real_data(plan, setting["data"])}
    rng = generator(plan.seed, task.part, setting, task.replicate)
    # The methods' warnings would drown the progress bar; what matters in them is in the rows.
    with _threads().limit(limits=1), warnings.catch_warnings(action="ignore"), skipping(skip):
        rows = rows_or_failure("all", lambda: part.run(rng, **given))
    start = setting | {"replicate": task.replicate}
    return task, [start | {name: _plain(value) for name, value in row.items()} for row in rows]


def _plain(value: Any) -> Any:
    """A value as it is stored: six significant digits, and nothing for NaN."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return None if math.isnan(value) else float(f"{value:.6g}")
    return int(value) if isinstance(value, bool) else value
