"""Summaries that weight many models: inclusion probabilities, and the model average."""

import numpy as np
from scipy.special import log_softmax

from hdteach.bayes.problem import Problem
from hdteach.bayes.space import Model
from hdteach.core.checks import Array
from hdteach.core.families import CoxFamily
from hdteach.survival.baseline import BaselineHazard


def inclusion(models: list[Model], weights: Array, clinical: Array) -> Array:
    """For each column, the total weight of the models that hold it. A covariate is in them all."""
    members = np.array([j for model in models for j in model], dtype=int)
    member_weights = np.repeat(weights, [len(model) for model in models])
    total = np.bincount(members, member_weights, minlength=len(clinical))
    return np.where(clinical, 1.0, np.minimum(total, 1))


class ModelAverage:
    """Some scored models, each at its posterior mode, weighted by their posterior probabilities.

    `slopes` is models by the columns of X that any of them uses, which are listed in `used`.
    """

    def __init__(self, problem: Problem, models: list[Model]) -> None:
        fits = [problem.coefficients(model) for model in models]
        self.p = len(problem.x_mean)
        self.used = np.unique(np.concatenate([columns for columns, _, _ in fits]))
        self.slopes = np.zeros((len(models), len(self.used)))
        for row, (columns, slopes, _) in zip(self.slopes, fits, strict=True):
            row[np.searchsorted(self.used, columns)] = slopes
        self.intercepts = np.array([intercept for _, _, intercept in fits])
        self.log_weights = log_softmax(problem.posterior(models))
        self.weights = np.exp(self.log_weights)
        self.baselines: list[BaselineHazard] = []

    def for_every_column(self, slopes: Array) -> Array:
        """Slopes of the used columns, with zeros for the rest of X."""
        coef = np.zeros(self.p)
        coef[self.used] = slopes
        return coef

    def predictors(self, X: Array) -> Array:
        """Each model's linear predictor, samples by models."""
        return X[:, self.used] @ self.slopes.T + self.intercepts

    def learn_baselines(self, X: Array, outcome: CoxFamily) -> None:
        """Give each Cox model a baseline hazard of its own."""
        self.baselines = [BaselineHazard(outcome, eta) for eta in self.predictors(X).T]

    def cumulative_hazard(self, X: Array, times: Array, strata: Array | None) -> Array:
        """Minus the log of the average survival curve, samples by times."""
        log_S = np.full((len(X), len(times)), -np.inf)
        models = zip(self.log_weights, self.predictors(X).T, self.baselines, strict=True)
        for log_weight, eta, baseline in models:
            H = baseline.cumulative_hazard(eta, times, strata)
            log_S = np.logaddexp(log_S, log_weight - H)  # S += weight * exp(-H)
        return np.maximum(-log_S, 0)
