"""The AUC or concordance of held-out scores, with intervals for the sampling of patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from hdteach.core.checks import Array, check_choice
from hdteach.core.families import CoxFamily, Family
from hdteach.practice.inputs import id_codes, scarcest, two_class_or_survival
from hdteach.practice.validation import HeldOut

REUSE = 2.0  # each patient both trains and tests, which on noise doubles the variance
NO_VARIANCE = 1e-20  # anything less is rounding error


def known_lower(outcome: Family, i: np.integer) -> Array:
    """Which samples should score below sample i, which is a case or an event."""
    if not isinstance(outcome, CoxFamily):
        return outcome.y == 0
    time, event = outcome.y["time"], outcome.y["event"]
    return (time > time[i]) | ((time == time[i]) & ~event)


def jackknife(held: HeldOut, outcome: Family, patient: Array) -> tuple[float, Array]:
    """The share of pairs in the right order, and that share without each patient in turn."""
    weight = 1 / np.bincount(patient)[patient]  # a patient's samples have a total weight of 1
    pairs = np.zeros(patient.max() + 1)  # for each patient, the weight of their pairs
    right = np.zeros(patient.max() + 1)  # and of those that are in the right order

    for fold, score in zip(held.fold, held.score, strict=True):  # each repeat of the folds
        for i in np.flatnonzero(outcome.fold_strata == 1):  # each case or event
            # Its partners k should score lower, and are other patients in the same fold.
            same_model = fold == fold[i]
            k = np.flatnonzero(known_lower(outcome, i) & same_model & (patient != patient[i]))
            pair = weight[i] * weight[k]
            # The step function is 1 for the right order, 0 for the wrong one, and 1/2 for a tie.
            credit = pair * np.heaviside(score[i] - score[k], 0.5)
            # Add each pair to the totals of both its patients.
            pairs[patient[i]] += pair.sum()
            right[patient[i]] += credit.sum()
            np.add.at(pairs, patient[k], pair)
            np.add.at(right, patient[k], credit)

    all_pairs = pairs.sum() / 2  # every pair was counted twice
    all_right = right.sum() / 2
    if np.isclose(all_pairs, pairs.max()):  # without one patient, no pair would be left
        raise ValueError("Too few pairs of patients have a known order to judge a model.")
    theta = all_right / all_pairs
    theta_without = (all_right - right) / (all_pairs - pairs)
    return theta, theta_without


def _variance(without: Array) -> float:
    return float((len(without) - 1) * without.var())


def _wilson(share: float, size: float) -> tuple[float, float]:
    """The values c within 1.96 sqrt(c (1 - c) / size) of the share."""
    a = ndtri(0.975) ** 2 / size
    half = np.sqrt(a * share * (1 - share) + a**2 / 4)
    return max((share + a / 2 - half) / (1 + a), 0), min((share + a / 2 + half) / (1 + a), 1)


def _interval(held: HeldOut, outcome: Family, patient: Array) -> Array:
    """The share of pairs in the right order, and its limits."""
    share, without = jackknife(held, outcome, patient)
    variance = _variance(without)
    # The number of coin tosses that would be as precise. A perfect or constant score shows no
    # variance, so allow no more than a random score could be worth.
    most = 3 * scarcest(outcome, patient)
    size = min(share * (1 - share) / variance, most) if variance > NO_VARIANCE else most
    return np.array([share, *_wilson(share, size / REUSE)])


def _is_constant(held: HeldOut) -> bool:
    """Whether every fold's model gave all of its samples one score."""
    repeats = zip(held.fold, held.score, strict=True)
    return not any(np.ptp(score[fold == v]) for fold, score in repeats for v in np.unique(fold))


def _checked(results: Mapping[str, HeldOut], y: Any, patients: Any) -> tuple[Family, Array]:
    outcome = two_class_or_survival(y)
    if isinstance(results, HeldOut):
        raise ValueError('results must name each model, as in {"Ridge": out_of_fold(...)}.')
    for name, held in results.items():
        if (n := held.score.shape[1]) != len(outcome):
            raise ValueError(
                f"{name} predicts {n} samples but y has {len(outcome)}. For a subgroup, use its "
                "take(rows)."
            )
    return outcome, id_codes(patients, y)


def concordance_intervals(results: Mapping[str, HeldOut], y: Any, patients: Any) -> pd.DataFrame:
    """By model: the held-out AUC or concordance, with an approximate 95% interval.

    `results` maps names to results of `out_of_fold`. The interval is for the procedure's mean
    score in studies like this one. Its variance is twice that of a jackknife over patients, which
    is about right for noise, and cautious for a strong signal. See :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from hdteach import LDA, practice
    >>> y = np.arange(40) % 2
    >>> X = np.random.default_rng(0).normal(5 * y[:, None], size=(40, 2))
    >>> results = {"LDA": practice.out_of_fold(LDA(), X, y, range(40))}
    >>> concordance_intervals(results, y, range(40)).round(2)
         estimate  lower  upper
    LDA       1.0   0.89    1.0
    """
    outcome, patient = _checked(results, y, patients)
    rows = {name: _interval(held, outcome, patient) for name, held in results.items()}
    return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "lower", "upper"])


def paired_differences(
    results: Mapping[str, HeldOut], y: Any, patients: Any, baseline: str
) -> pd.DataFrame:
    """By model: its gain over the baseline on the same pairs, with an approximate 95% interval.

    As `concordance_intervals`, with the jackknife applied to the difference from the model named
    `baseline`. If no patient moves that difference, as when a model falls back on the baseline,
    the limits are NaN. Against a baseline that gives everyone one score, they are the model's own
    limits less one half. The columns are ``gain``, ``lower`` and ``upper``. See
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> from hdteach import LDA, practice
    >>> y = np.arange(80) % 2
    >>> X = np.random.default_rng(0).normal(np.outer(y, [0, 5]))
    >>> results = {k: practice.out_of_fold(LDA(), X[:, :k], y, range(80)) for k in (1, 2)}
    >>> bool(paired_differences(results, y, range(80), baseline=1).loc[2, "lower"] > 0)
    True
    """
    outcome, patient = _checked(results, y, patients)
    check_choice("baseline", baseline, results)
    base, base_without = jackknife(results[baseline], outcome, patient)
    t = stdtrit(scarcest(outcome, patient) - 1, 0.975)
    rows = {}
    for name, held in results.items():
        if not np.array_equal(held.fold, results[baseline].fold):
            raise ValueError(f"{name} and {baseline} have different folds, so cannot be paired.")
        if name == baseline:
            continue
        if _is_constant(results[baseline]) and not _is_constant(held):
            rows[name] = _interval(held, outcome, patient) - 0.5  # the baseline is exactly 1/2
            continue
        share, without = jackknife(held, outcome, patient)
        variance = _variance(without - base_without)
        half = t * np.sqrt(REUSE * variance) if variance > NO_VARIANCE else np.nan
        rows[name] = share - base + np.array([0, -half, half])
    return pd.DataFrame.from_dict(rows, orient="index", columns=["gain", "lower", "upper"])
