"""From a data set's tables and its card to a `Dataset`."""

from importlib.resources import files

import pandas as pd

from hdteach.core.outcome import surv
from hdteach.data.dataset import Dataset


def card(name: str) -> str:
    """A data set's card, in Markdown."""
    return files("hdteach.data.datasets").joinpath(f"cards/{name}.md").read_text(encoding="utf-8")


def with_card(
    name: str, X: pd.DataFrame, clinical: pd.DataFrame, label: str | None = None
) -> Dataset:
    if label:
        y = clinical[label].copy()
    else:
        y = surv(clinical["time"].to_numpy(), clinical["event"].to_numpy())
    return Dataset(X, y, clinical, card(name))


def lymphoma(
    name: str, X: pd.DataFrame, clinical: pd.DataFrame, outcome: str, unclassified: bool | None
) -> Dataset:
    if not (outcome == "survival" if unclassified is None else unclassified):
        known = clinical["subtype"].isin(["ABC", "GCB"])
        X, clinical = X[known].copy(), clinical[known].copy()
    return with_card(name, X, clinical, "subtype" if outcome == "class" else None)
