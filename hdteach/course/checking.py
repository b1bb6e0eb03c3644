"""Instant feedback on an exercise: right, wrong with a hint, or not attempted."""

import os
import re
import traceback
import warnings
from collections.abc import Callable
from contextlib import redirect_stderr
from copy import deepcopy
from dataclasses import dataclass
from functools import wraps
from html import escape
from importlib import import_module
from importlib.util import find_spec
from io import StringIO
from typing import Any, TypeVar

import numpy as np

Checker = TypeVar("Checker", bound=Callable[..., None])
Answer = Callable[..., Any]

CHECKERS: dict[str, Callable[..., None]] = {}
_latest: dict[str, bool] = {}
_LOOK = {"right": ("✓", "#009E73"), "wrong": ("✗", "#D55E00"), "not attempted": ("○", "#777777")}


class Wrong(Exception):
    """The answer is wrong; the message is the hint."""


class NotAttempted(Exception):
    """The answer is still the stub."""


@dataclass(frozen=True, repr=False)
class Verdict:
    """What a check found."""

    exercise: str
    status: str
    hint: str = ""

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        mark = _LOOK[self.status][0]
        return f"{mark} Exercise {self.exercise}: {self.status}. {self.hint}".strip()

    def _repr_html_(self) -> str:
        style = f"border-left: 4px solid {_LOOK[self.status][1]}; padding: 0.4em 0.8em"
        return f'<div role="status" style="{style}">{escape(repr(self))}</div>'


def check(exercise: str, *answers: Any) -> Verdict:
    """Check an answer. It raises only under nbgrader, where anything but right earns nothing."""
    verdict = judge(exercise, *answers)
    if not verdict and os.environ.get("NBGRADER_EXECUTION"):
        raise AssertionError(repr(verdict))
    return verdict


def judge(exercise: str, *answers: Any) -> Verdict:
    """Run an exercise's checker, and turn whatever happens into a verdict."""
    run = _find(exercise)
    try:
        with warnings.catch_warnings(), redirect_stderr(StringIO()):  # nbgrader fails any stderr
            warnings.simplefilter("ignore")
            run(*map(_watched, answers))
        verdict = Verdict(exercise, "right")
    except NotAttempted as blank:
        verdict = Verdict(exercise, "not attempted", str(blank))
    except Wrong as mistake:
        verdict = Verdict(exercise, "wrong", str(mistake))
    except Exception as error:  # the answer ran, but the checker could not use what it returned
        hint = f"The result is not of the kind that the task asks for ({_describe(error)})."
        verdict = Verdict(exercise, "wrong", hint)
    _latest[exercise] = bool(verdict)
    return verdict


def passed(exercise: str) -> bool:
    """Whether the last check of this exercise was right. It guards cells that use the answer."""
    if not _latest.get(exercise):
        print(f"This cell runs once Exercise {exercise} passes its check.")
    return _latest.get(exercise, False)


def checker(exercise: str) -> Callable[[Checker], Checker]:
    """Register the check of an exercise: a function of the answers that calls `expect`."""

    def register(function: Checker) -> Checker:
        CHECKERS[exercise] = function
        return function

    return register


def expect(condition: Any, hint: str) -> None:
    """Stop the check with this hint unless the condition holds."""
    if not condition:
        raise Wrong(hint)


def expect_parts(answer: Any, count: int, hint: str) -> None:
    """Stop the check unless the answer is a tuple or list of `count` results."""
    expect(isinstance(answer, tuple | list) and len(answer) == count, hint)


def close(got: Any, wanted: Any, tolerance: float = 1e-6) -> bool:
    """Whether two results have the same shape and, to a tolerance, the same values."""
    same_shape = np.shape(got) == np.shape(wanted)
    return same_shape and np.allclose(np.asarray(got, float), wanted, tolerance, tolerance)


def compare(
    got: Any, wanted: Any, hint: str, *mistakes: tuple[Any, str], tol: float = 1e-6
) -> None:
    """Expect `wanted`. Each mistake is what a usual slip would give, and the hint that names it."""
    if close(got, wanted, tol):
        return
    for value, named in mistakes:
        expect(not close(got, value, tol), named)
    shapes = f"The result has shape {np.shape(got)}, and should have shape {np.shape(wanted)}."
    raise Wrong(hint if np.shape(got) == np.shape(wanted) else shapes)


def _find(exercise: str) -> Callable[..., None]:
    number = re.fullmatch(r"(\d+)\.\d+", exercise) if isinstance(exercise, str) else None
    if number and find_spec(module := f"hdteach.course.checks.ch{int(number[1]):02d}"):
        import_module(module)
    if not number or exercise not in CHECKERS:
        raise ValueError(f'There is no check for exercise {exercise!r}; write, say, "1.2".')
    return CHECKERS[exercise]


def _watched(answer: Any) -> Any:
    """A student's function, made to report a stub or a crash, and to work on its own copies."""
    if answer is None or answer is ...:
        raise NotAttempted("Replace the ... with your answer, and run the cell again.")
    if not callable(answer):
        return answer
    name = getattr(answer, "__name__", "Your function")

    @wraps(answer)
    def watched(*args: Any, **kwargs: Any) -> Any:
        try:
            result = answer(*map(_copied, args), **kwargs)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            where = f' at "{frames[0].line}"' if frames and frames[0].line else ""
            raise Wrong(f"{name} stopped{where} with {_describe(error)}") from None
        if result is None or result is ...:
            raise NotAttempted(f"{name} returns nothing yet.")
        return result

    return watched


def _copied(argument: Any) -> Any:
    return deepcopy(argument) if hasattr(argument, "shape") else argument


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
