"""The AUC or concordance of held-out scores, with intervals for the sampling of patients."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from hdteach.core.checks import Array, check_choice
from hdteach.core.families import Family
from hdteach.practice.validation import HeldOut, id_codes, scarcest, two_class_or_survival

REUSE = 2.0  # each patient both trains and tests, which on noise doubles the variance


def known_order(outcome: Family) -> Array:
    """Entry (i, k) says whether sample i should score above sample k."""
    if outcome.name != "cox":
        return outcome.y[:, None] > outcome.y
    time, event = outcome.y["time"], outcome.y["event"]
    return event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))


def jackknife(held: HeldOut, outcome: Family, patient: Array) -> tuple[float, Array]:
    """The share of pairs in the right order, and that share without each patient in turn."""
    weight = 1 / np.bincount(patient)[patient]  # a patient counts once, however many samples
    right, pairs = np.zeros((2, patient.max() + 1))
    for fold, score in zip(held.fold, held.score, strict=True):
        for v in np.unique(fold):  # compare only scores that came from one model
            rows = np.flatnonzero(fold == v)
            who, s, w = patient[rows], score[rows], weight[rows]
            counts = known_order(outcome.take(rows)) * (who[:, None] != who) * np.outer(w, w)
            credit = counts * (1 + np.sign(s[:, None] - s)) / 2
            np.add.at(right, who, credit.sum(axis=0) + credit.sum(axis=1))
            np.add.at(pairs, who, counts.sum(axis=0) + counts.sum(axis=1))
    all_right, all_pairs = right.sum() / 2, pairs.sum() / 2  # each pair has two patients
    if all_pairs - pairs.max() < 1e-9:
        raise ValueError("Too few pairs of patients have a known order to judge a model.")
    return all_right / all_pairs, (all_right - right) / (all_pairs - pairs)


def _variance(without: Array) -> float:
    return float((len(without) - 1) * without.var())


def _wilson(share: float, size: float) -> tuple[float, float]:
    """The values c within 1.96 sqrt(c (1 - c) / size) of the share."""
    a = ndtri(0.975) ** 2 / size
    half = np.sqrt(a * share * (1 - share) + a**2 / 4)
    return max((share + a / 2 - half) / (1 + a), 0), min((share + a / 2 + half) / (1 + a), 1)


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
    most, rows = 3 * scarcest(outcome, patient), {}
    for name, held in results.items():
        share, without = jackknife(held, outcome, patient)
        # The coin tosses that would be as precise. A perfect or constant score shows no variance,
        # so allow no more than a random score could be worth.
        variance = _variance(without)
        size = min(share * (1 - share) / variance, most) if variance > 1e-20 else most
        rows[name] = share, *_wilson(share, size / REUSE)
    return pd.DataFrame.from_dict(rows, orient="index", columns=["estimate", "lower", "upper"])


def paired_differences(
    results: Mapping[str, HeldOut], y: Any, patients: Any, baseline: str
) -> pd.DataFrame:
    """By model: its gain over the baseline on the same pairs, with an approximate 95% interval.

    As `concordance_intervals`, with the jackknife applied to the difference from the model named
    `baseline`. If no patient moves that difference, as when a model falls back on the baseline,
    the limits are NaN. The columns are ``gain``, ``lower`` and ``upper``. See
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
    t, rows = stdtrit(scarcest(outcome, patient) - 1, 0.975), {}
    for name, held in results.items():
        if not np.array_equal(held.fold, results[baseline].fold):
            raise ValueError(f"{name} and {baseline} have different folds, so cannot be paired.")
        if name != baseline:
            share, without = jackknife(held, outcome, patient)
            variance = _variance(without - base_without)
            half = t * np.sqrt(REUSE * variance) if variance > 1e-20 else np.nan
            rows[name] = share - base + np.array([0, -half, half])
    return pd.DataFrame.from_dict(rows, orient="index", columns=["gain", "lower", "upper"])
