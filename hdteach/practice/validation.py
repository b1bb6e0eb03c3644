"""Nested cross-validation in which a patient's samples always stay together."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from hdteach.core.checks import Array, check_count, check_outcome, check_paired, check_range
from hdteach.core.families import Family, guess_family
from hdteach.core.random import own_stream

FEWEST = 6  # patients with an event, or in each class: enough to hold some out twice over


class HeldOut(NamedTuple):
    """What `out_of_fold` returns (:ref:`chapter 14 <ch-own-data>`).

    Attributes
    ----------
    fold : array
        The fold in which each sample was held out. This and the next two are repeats by samples.
    score : array
        The log odds of the second class, or the prognostic index.
    risk : array
        The probability of the second class, or of an event by the horizon.
    models : list
        The fit for each fold, repeat after repeat.

    Examples
    --------
    >>> from hdteach import LDA, simulate
    >>> data = simulate.noise(40, 5, random_state=0)
    >>> out_of_fold(LDA(), data.X, data.y, np.arange(40)).take([0, 1]).score.shape
    (1, 2)
    """

    fold: Array
    score: Array
    risk: Array
    models: list[Any]

    def take(self, rows: Any) -> "HeldOut":
        """The predictions for some of the samples."""
        return HeldOut(self.fold[:, rows], self.score[:, rows], self.risk[:, rows], self.models)


def two_class_or_survival(y: Any) -> Family:
    """The checked outcome. Its ``strata`` are 1 for an event or the second class, and else 0."""
    outcome = guess_family(y).read(y)
    if outcome.name == "gaussian":
        raise ValueError("y must have two classes, or be a survival outcome made by hd.surv.")
    return outcome


def id_codes(ids: Any, y: Any, name: str = "patients") -> Array:
    """Each sample's patient or batch as a number 0, 1, ..., in the order of the sorted ids."""
    if not np.ndim(ids):
        raise ValueError(f"{name} must hold one value for each sample; got {ids!r}.")
    check_paired(ids, y, np.shape(ids), name)
    return np.unique(check_outcome(ids, name).astype(str), return_inverse=True)[1]


def check_order(X: Any, **by_sample: Any) -> None:
    """Refuse a table or Series that lists the samples of X in another order."""
    for name, other in by_sample.items():
        indexed = isinstance(X, pd.DataFrame) and isinstance(other, pd.Series | pd.DataFrame)
        if indexed and not X.index.equals(other.index) and X.index.isin(other.index).all():
            raise ValueError(f"X and {name} differ in their rows; use {name}.loc[X.index].")


def scarcest(outcome: Family, patient: Array) -> int:
    """The number of patients with an event, or in the smaller class."""
    kinds = [1] if outcome.name == "cox" else [0, 1]
    return min(len(np.unique(patient[outcome.fold_strata == kind])) for kind in kinds)


def patient_folds(y: Any, patients: Any, n_folds: int = 5, random_state: Any = 0) -> Array:
    """Each sample's fold. Patients stay whole, and every fold has events, or both classes.

    There are fewer folds if the patients cannot fill them. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> patient_folds([0, 0, 0, 0, 1, 1, 1, 1], list("aabbccdd")).tolist().count(0)
    4
    """
    outcome, patient = two_class_or_survival(y), id_codes(patients, y)
    share = np.bincount(patient, outcome.fold_strata) / np.bincount(patient)
    count = min(check_count("n_folds", n_folds, 2), scarcest(outcome, patient), len(share) // 2)
    if count < 2:
        raise ValueError("Two folds need 4 patients, with 2 events or 2 patients in each class.")
    # Line up the controls, then patients with samples of both kinds, then the cases; and deal.
    line = np.lexsort((own_stream(random_state).random(len(share)), share))
    return (np.argsort(line) % count)[patient]


def fit_nested(model: Any, X: Any, y: Any, patients: Any, random_state: Any = 0) -> Any:
    """A fitted copy of a model or pipeline, in which every ``cv`` keeps patients whole.

    The arguments are those of `out_of_fold`. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from hdteach import Logistic
    >>> patients = np.arange(40) // 2
    >>> X = np.random.default_rng(0).normal(size=(40, 5))
    >>> len(fit_nested(Logistic(ridge=None), X, patients % 2, patients).cv)
    5
    """
    check_order(X, patients=patients)
    model = clone(model)
    if tuned := [name for name in model.get_params() if name.split("__")[-1] == "cv"]:
        fold = patient_folds(y, patients, 5, random_state)
        splits = [(np.flatnonzero(fold != v), np.flatnonzero(fold == v)) for v in np.unique(fold)]
        model.set_params(**dict.fromkeys(tuned, splits))
    return model.fit(X, y)


def out_of_fold(
    model: Any,
    X: Any,
    y: Any,
    patients: Any,
    horizon: float | None = None,
    n_folds: int = 5,
    n_repeats: int = 1,
    random_state: Any = 0,
) -> HeldOut:
    """Predict every sample from the other folds' patients (:ref:`chapter 14 <ch-own-data>`).

    Parameters
    ----------
    model : estimator or pipeline
        A classifier with ``predict_proba``, or a Cox model. It is tuned in each training set.
    X, y
        Samples by genes, and two classes or a survival outcome.
    patients : array-like
        Each sample's patient. Pass ``range(len(y))`` only if no patient has two samples.
    horizon : float, optional
        For survival, the time at which ``risk`` is given. By default, the median event time.
    n_folds, n_repeats, random_state
        The same values give the same folds, so that models can be compared patient by patient.

    Returns
    -------
    HeldOut
        ``fold``, ``score`` and ``risk``, each repeats by samples, and the fitted ``models``.

    Examples
    --------
    >>> from hdteach import LDA
    >>> patients = np.arange(40) // 2
    >>> X = np.random.default_rng(0).normal(size=(40, 5))
    >>> out_of_fold(LDA(), X, patients % 2, patients).risk.shape
    (1, 40)
    """
    check_paired(X, y, np.shape(X))
    check_order(X, patients=patients)
    outcome, patient = two_class_or_survival(y), id_codes(patients, y)
    if (few := scarcest(outcome, patient)) < FEWEST:
        kind = "with an event" if outcome.name == "cox" else "in each class"
        raise ValueError(f"Validation needs at least {FEWEST} patients {kind}; there are {few}.")
    if outcome.name == "cox" and horizon is None:
        horizon = float(np.median(outcome.y["time"][outcome.y["event"]]))
    elif outcome.name == "cox":  # nothing is known of risks after the end of follow-up
        check_range("horizon", horizon, 0, outcome.y["time"].max())
    rng, repeats = own_stream(random_state), range(check_count("n_repeats", n_repeats))
    fold = np.array([patient_folds(y, patient, n_folds, rng) for _ in repeats])
    held = HeldOut(fold, np.empty(fold.shape), np.empty(fold.shape), [])
    labels = outcome.y if outcome.levels is None else outcome.levels[outcome.y]
    for r, v in np.ndindex(len(fold), fold.max() + 1):
        train, test = np.flatnonzero(fold[r] != v), np.flatnonzero(fold[r] == v)
        fit = fit_nested(model, _safe_indexing(X, train), labels[train], patient[train], rng)
        held.score[r, test], held.risk[r, test] = _predict(fit, _safe_indexing(X, test), horizon)
        held.models.append(fit)
    return held


def _predict(model: Any, X: pd.DataFrame | Array, horizon: float | None) -> tuple[Array, Array]:
    if hasattr(model, "predict_proba"):
        risk = model.predict_proba(X)[:, 1]
        if hasattr(model, "decision_function"):
            return model.decision_function(X), risk
        return logit(risk.clip(1e-12, 1 - 1e-12)), risk  # a forest, say, which can give 0 or 1
    for _, step in getattr(model, "steps", [])[:-1]:  # a pipeline has no predict_survival
        X = step.transform(X)
    model = model[-1] if hasattr(model, "steps") else model
    if not hasattr(model, "predict_survival"):
        raise ValueError(
            f"{type(model).__name__} has neither predict_proba nor predict_survival, so it gives "
            "no risks. End the pipeline with a model such as Logistic, LDA or RidgeCox."
        )
    return model.predict(X), 1 - model.predict_survival(X, horizon)[:, 0]
