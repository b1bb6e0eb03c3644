"""Clinical covariates as numbers. A coding is learned from one table, and applied to others."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from hdteach.core.checks import Array, listing
from hdteach.core.families import MOST_CODES
from hdteach.core.frames import declared_order
from hdteach.practice.inputs import as_table

MAX_LEVELS = 30
MAX_NUMBERS = 5  # more different numbers than this among text suggest a measurement
INDICATOR = re.compile(r"clinical: (.+?) = .*", re.DOTALL)  # a 0/1 column of `clinical_columns`


def labels(values: pd.Series) -> pd.Series:
    """The values as text that is the same for 1, 1.0 and True. Gaps and blanks are missing."""
    text = pd.Series([_label(value) for value in values], values.index, dtype=object)
    return text.where(values.notna().to_numpy() & (text != "").to_numpy())


def _label(value: Any) -> str:
    is_number = isinstance(value, float | np.floating | bool | np.bool_)
    return str(int(value)) if is_number and float(value).is_integer() else str(value).strip()


def _numbers(text: pd.Series) -> pd.Series:
    return pd.to_numeric(text, errors="coerce").astype(float)


@dataclass(frozen=True)
class Measurement:
    """A covariate that is a number, and the range that it had."""

    name: Any
    low: float
    high: float

    def blocks(self, values: pd.Series) -> list[Array]:
        """One column, in units of a quarter of the range, which is about a standard deviation."""
        return [_numbers(labels(values)).to_numpy()[:, None] * 4 / (self.high - self.low)]

    def check(self, values: pd.Series) -> None:
        """Refuse text, and values that are mostly far outside the range."""
        text = labels(values).dropna()
        numbers = _numbers(text)
        if len(words := text[~np.isfinite(numbers)].unique()):
            raise ValueError(
                f"The covariate {self.name!r} was a number in training, but here it holds "
                f"{listing(map(repr, words))}. Write those as numbers, or empty their cells."
            )
        margin = (self.high - self.low) / 2
        if len(numbers) and not self.low - margin <= numbers.median() <= self.high + margin:
            raise ValueError(
                f"The covariate {self.name!r} ran from {self.low:.3g} to {self.high:.3g} in "
                f"training, but here its median is {numbers.median():.3g}. Use the same units."
            )


@dataclass(frozen=True)
class Category:
    """A covariate with a few levels. The first is the reference."""

    name: Any
    levels: list[str]

    def indicators(self, values: pd.Series) -> Array:
        """A 0/1 column for each level. A row is missing if it holds none of the levels."""
        position = pd.Index(self.levels, dtype=object).get_indexer(labels(values))[:, None]
        return np.where(position >= 0, position == np.arange(len(self.levels)), np.nan)

    def blocks(self, values: pd.Series) -> list[Array]:
        """A column for each level, and one for each step from a level to the next.

        The steps let a rare level borrow from its neighbours, if the order means anything.
        """
        indicators = self.indicators(values)
        if len(self.levels) <= 2:
            return [indicators]
        return [indicators, np.cumsum(indicators, axis=1)[:, :-1]]

    def check(self, values: pd.Series) -> None:
        """Refuse a level that no training patient had."""
        unseen = [level for level in labels(values).dropna().unique() if level not in self.levels]
        if unseen:
            raise ValueError(
                f"The covariate {self.name!r} holds {listing(map(repr, unseen))}, which no "
                f"training patient had: they had {listing(map(repr, self.levels), MAX_LEVELS)}. "
                "Spell each value as in training, or merge a new one with the nearest known one."
            )


class Batch(Category):
    """A technical category. It has no order, and a new batch is expected to be an average one."""

    def blocks(self, values: pd.Series) -> list[Array]:
        return [self.indicators(values)]

    def check(self, values: pd.Series) -> None:
        """Any batch is allowed."""


def levels_of(values: pd.Series) -> list[str]:
    """The levels that occur: in a Categorical's order, or else by size or by the alphabet."""
    seen = pd.Series(labels(values).dropna().unique(), dtype=object)
    if (declared := declared_order(values)) is not None:
        return [level for level in map(_label, declared) if level in set(seen)]
    if _numbers(seen).notna().all():
        return sorted(seen, key=float)
    return sorted(seen, key=lambda level: (level.casefold(), level))


def learn_coding(name: Any, values: pd.Series) -> Measurement | Category:
    """Text and a few repeated whole numbers are categories. Other numbers are measurements."""
    levels = levels_of(values)
    numbers = _numbers(pd.Series(levels, dtype=object))
    is_declared = declared_order(values) is not None
    if len(levels) < 2:
        return Category(name, levels)
    if numbers.notna().all() and not is_declared:
        if np.isinf(numbers).any():
            raise ValueError(f"The covariate {name!r} has infinite values; empty those cells.")
        if _could_be_codes(numbers, values.count()):
            return Category(name, levels)
        return Measurement(name, numbers.min(), numbers.max())
    if len(levels) > MAX_LEVELS or (numbers.count() > MAX_NUMBERS and not is_declared):
        words = [level for level, number in zip(levels, numbers, strict=True) if np.isnan(number)]
        raise ValueError(
            f"The covariate {name!r} has {len(levels)} different values, such as "
            f"{listing(map(repr, words or levels))}. If it is a measurement, empty the cells "
            "that hold text; if it is a category, merge its rare values."
        )
    spellings = pd.Series(levels)
    alike = spellings[spellings.str.casefold().duplicated(keep=False)]
    if len(alike) and not is_declared:
        raise ValueError(
            f"The covariate {name!r} holds {listing(map(repr, alike))}, which differ only in their "
            "capitals. Spell them alike, or if they do differ, make the column a pd.Categorical."
        )
    return Category(name, levels)


def _could_be_codes(distinct: pd.Series, n: int) -> bool:
    """Whether these are a few whole numbers, and not merely the ages of a few patients."""
    is_few = len(distinct) <= MOST_CODES and (distinct == distinct.round()).all()
    return bool(is_few and (np.ptp(distinct) < MOST_CODES or n >= 2 * len(distinct)))


def clinical_columns(table: Any) -> pd.DataFrame:
    """Covariates as numbers, for a model such as `~hdteach.CoxPH`. Gaps stay missing.

    A category gets a 0/1 column for each level but the reference, so a coefficient compares its
    level with the reference. As in R, that is a Categorical's first level, and otherwise the
    smallest number or the first in the alphabet. Three to ten different whole numbers are taken
    for the codes of a category. `Prepare` needs none of this, and takes the raw columns. See
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> list(clinical_columns(pd.DataFrame({"age": [51, 64], "sex": ["f", "m"]})))
    ['clinical: age', 'clinical: sex = m']
    """
    table = as_table(table)
    columns = {}
    for name, values in table.items():
        levels = levels_of(values)
        if len(levels) < 2:
            raise ValueError(f"The covariate {name!r} does not vary; leave it out.")
        coding = learn_coding(name, values)
        numbers = _numbers(labels(values))
        is_numeric = numbers.count() == labels(values).count() and declared_order(values) is None
        if isinstance(coding, Measurement) or (is_numeric and len(levels) == 2):
            columns[f"clinical: {name}"] = numbers.to_numpy()
        else:
            for level, column in zip(levels[1:], coding.indicators(values).T[1:], strict=True):
                columns[f"clinical: {name} = {level}"] = column
    return pd.DataFrame(columns, index=table.index, dtype=float)


def indicator_sets(table: pd.DataFrame) -> dict[str, list[str]]:
    """For each category that `clinical_columns` has coded in this table, its 0/1 columns."""
    sets: dict[str, list[str]] = {}
    for column in table.columns:
        if found := INDICATOR.fullmatch(str(column)):
            sets.setdefault(found[1], []).append(column)
    return {name: columns for name, columns in sets.items() if _one_or_none(table[columns])}


def _one_or_none(columns: pd.DataFrame) -> bool:
    known = columns.dropna()
    return bool(known.isin([0, 1]).all(axis=None) and (known.sum(axis=1) <= 1).all())


def decoded(indicators: pd.DataFrame) -> pd.Series:
    """The category from which `clinical_columns` made these 0/1 columns."""
    levels = ["the reference level", *(column.split(" = ", 1)[1] for column in indicators)]
    position = indicators.to_numpy(dtype=float) @ np.arange(1, len(levels))
    codes = np.nan_to_num(position, nan=-1).astype(int)
    return pd.Series(pd.Categorical.from_codes(codes, levels), indicators.index)
