"""Nested cross-validation in which a patient's samples always stay together."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logit
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from hdteach.core.checks import Array, check_count, check_paired, check_range
from hdteach.core.families import CoxFamily
from hdteach.core.groups import fit_with_groups
from hdteach.core.random import own_stream
from hdteach.practice.inputs import check_order, id_codes, scarcest, two_class_or_survival
from hdteach.practice.splitter import grouped_splitters

FEWEST = 6  # patients with an event, or in each class: enough to hold some out twice over


class HeldOut(NamedTuple):
    """What `out_of_fold` returns (:ref:`chapter 14 <ch-own-data>`).

    Attributes
    ----------
    fold : array
        The fold in which each sample was held out. This and the next two are repeats by samples.
    score : array
        The log odds of being a case, or the prognostic index. The cases are the second category of
        a Categorical, and otherwise the second class in sorted order.
    risk : array
        The probability of being a case, or of an event by the horizon.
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


def patient_folds(y: Any, patients: Any, n_folds: int = 5, random_state: Any = 0) -> Array:
    """Each sample's fold. Patients stay whole, and every fold has events, or both classes.

    There are fewer folds if the patients cannot fill them. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> patient_folds([0, 0, 0, 0, 1, 1, 1, 1], list("aabbccdd")).tolist().count(0)
    4
    """
    outcome = two_class_or_survival(y)
    patient = id_codes(patients, y)  # for each sample, its patient's number
    n_patients = patient.max() + 1
    check_count("n_folds", n_folds, least=2)
    n_folds = min(n_folds, scarcest(outcome, patient), n_patients // 2)
    if n_folds < 2:
        raise ValueError("Two folds need 4 patients, with 2 events or 2 patients in each class.")

    # For each patient, the share of their samples that are cases or events.
    share = np.bincount(patient, outcome.fold_strata) / np.bincount(patient)
    # Line the patients up by that share, and in random order where it is equal.
    luck = own_stream(random_state).random(n_patients)
    line = np.lexsort((luck, share))
    # Deal them out along the line, to folds 0, 1, 2, ... and then 0 again.
    fold = np.empty(n_patients, dtype=int)
    fold[line] = np.arange(n_patients) % n_folds
    return fold[patient]


def fit_nested(model: Any, X: Any, y: Any, patients: Any, random_state: Any = 0) -> Any:
    """A fitted copy of a model or pipeline, in which every inner split keeps patients whole.

    The arguments are those of `out_of_fold`. Each part that takes ``groups`` is given the patients.
    A scikit-learn part with a ``cv`` gets a splitter that takes them, seeded by `random_state`.
    To fit the result to other rows, call this function again, with their patients. See
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from sklearn.model_selection import GridSearchCV
    >>> from hdteach import Logistic
    >>> patients = np.arange(40) // 2
    >>> X = np.random.default_rng(0).normal(size=(40, 5))
    >>> search = GridSearchCV(Logistic(), {"ridge": [1.0, 100.0]})
    >>> fit_nested(search, X, patients % 2, patients).n_splits_
    5
    """
    check_order(X, patients=patients)
    patient = id_codes(patients, y)
    model = clone(model)  # an unfitted copy, so that the user's model is not changed
    with grouped_splitters(model, patient, random_state):
        return fit_with_groups(model, X, y, groups=patient)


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
    outcome = two_class_or_survival(y)
    patient = id_codes(patients, y)
    if (few := scarcest(outcome, patient)) < FEWEST:
        (kind,) = outcome.needed_strata
        raise ValueError(f"Validation needs at least {FEWEST} patients {kind}; there are {few}.")
    if isinstance(outcome, CoxFamily):
        predict = partial(_index_and_risk, horizon=_horizon(outcome.y, horizon))
    else:
        predict = partial(_log_odds_and_risk, levels=outcome.levels)

    rng = own_stream(random_state)
    repeats = range(check_count("n_repeats", n_repeats))
    fold = np.array([patient_folds(y, patient, n_folds, rng) for _ in repeats])
    held = HeldOut(fold, np.empty(fold.shape), np.empty(fold.shape), [])
    for r, v in np.ndindex(len(fold), fold.max() + 1):
        train = np.flatnonzero(fold[r] != v)
        test = np.flatnonzero(fold[r] == v)
        X_train, y_train = _safe_indexing(X, train), _safe_indexing(y, train)
        fit = fit_nested(model, X_train, y_train, patient[train], rng)
        held.score[r, test], held.risk[r, test] = predict(fit, _safe_indexing(X, test))
        held.models.append(fit)
    return held


def _horizon(y: Array, horizon: float | None) -> float:
    if horizon is None:
        return float(np.median(y["time"][y["event"]]))
    return check_range("horizon", horizon, 0, y["time"].max())  # nothing is known after follow-up


def _log_odds_and_risk(model: Any, X: Any, levels: Any) -> tuple[Array, Array]:
    _require(model, "predict_proba", "Logistic or LDA")
    case = list(model.classes_).index(levels[1])  # a model's own columns are in sorted order
    risk = np.asarray(model.predict_proba(X))[:, case]
    if not hasattr(model, "decision_function"):  # a forest, say, which can give 0 or 1
        return logit(risk.clip(1e-12, 1 - 1e-12)), risk
    log_odds = np.asarray(model.decision_function(X))
    return (log_odds if case == 1 else -log_odds), risk


def _index_and_risk(model: Any, X: Any, horizon: float) -> tuple[Array, Array]:
    if hasattr(model, "best_estimator_"):  # neither a search nor a pipeline has predict_survival
        return _index_and_risk(model.best_estimator_, X, horizon)
    if isinstance(model, Pipeline):
        return _index_and_risk(model[-1], model[:-1].transform(X) if len(model) > 1 else X, horizon)
    _require(model, "predict_survival", "RidgeCox")
    return np.asarray(model.predict(X)), 1 - np.asarray(model.predict_survival(X, horizon))[:, 0]


def _require(model: Any, method: str, examples: str) -> None:
    if not hasattr(model, method):
        raise ValueError(
            f"{type(model).__name__} has no {method}, so it gives no risks. End the pipeline with "
            f"a model such as {examples}."
        )
