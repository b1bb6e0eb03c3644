"""One class for each kind of outcome, so that one method can serve them all."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, check_choice, check_outcome
from hdteach.core.families.base import Family
from hdteach.core.families.cox import CoxFamily
from hdteach.core.families.gaussian import GaussianFamily
from hdteach.core.families.logistic import LogisticFamily
from hdteach.core.frames import declared_order
from hdteach.core.outcome import is_survival

MOST_CODES = 10  # so few different whole numbers may be the codes of classes

for _file in iter_modules(__path__):  # a family needs no more than its file
    import_module(f"{__name__}.{_file.name}")


def family_named(name: str) -> type[Family]:
    """The family that the user asked for."""
    families = {family.name: family for family in Family.__subclasses__()}
    check_choice("family, unless it is None,", name, sorted(families))
    return families[name]


def guess_family(y: Any) -> type[Family]:
    """Cox for a survival outcome, logistic for labels or two values, and otherwise Gaussian."""
    if is_survival(y):
        return CoxFamily
    values = pd.unique(check_outcome(y))
    has_text = values.dtype.kind not in "biuf" and any(isinstance(v, str) for v in values)
    is_labels = has_text or declared_order(y) is not None or len(values) <= 2
    return LogisticFamily if is_labels else GaussianFamily


def check_family(
    y: Any, family: str | None = None, ties: str = "efron", strata: Array | None = None
) -> Family:
    """The outcome y, checked against the family that is named, or else the one that is guessed."""
    check_choice("ties", ties, ["efron", "breslow"])
    chosen = guess_family(y) if family is None else family_named(family)
    outcome = chosen.read(y).with_options(ties, strata)
    if family is None and chosen is GaussianFamily and _could_be_codes(np.asarray(y)):
        raise ValueError(
            "y holds a few whole numbers, which may be classes; only two classes are supported. "
            'If it is a measurement, pass it as floats. For counts there is family="poisson".'
        )
    return outcome


def _could_be_codes(y: Array) -> bool:
    return y.dtype.kind in "iu" and len(np.unique(y)) <= min(MOST_CODES, len(y) / 2)
