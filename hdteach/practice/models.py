"""The methods that are worth comparing on a new study, each as a whole pipeline."""

from typing import Any, Self

import pandas as pd
from sklearn.pipeline import Pipeline, make_pipeline

from hdteach.classify.calibrated import Calibrated
from hdteach.classify.logistic import Logistic
from hdteach.core.checks import Array, with_contrast
from hdteach.core.classes import in_sorted_order
from hdteach.core.families import CoxFamily
from hdteach.practice.inputs import two_class_or_survival
from hdteach.practice.prepare import SCORE, Prepare, covariate_names
from hdteach.reduction.pls import PLS
from hdteach.reduction.plscox import PLSCox
from hdteach.reduction.superpc import SuperPCCox
from hdteach.selection.penalized import Penalized
from hdteach.survival.ridge import RidgeCox

FOLDS = 5  # for tuning, which is repeated in every outer fold


class PLSScore(PLS):
    """PLS regression of a 0/1 class, whose fitted value serves as a classifier's score.

    It puts samples in the same order as PLS and then LDA. But LDA's log odds grow without limit as
    components are added, so one calibration would not suit folds that chose different numbers.
    """

    def decision_function(self, X: Any) -> Array:
        """The fitted value less one half, positive for the second class in sorted order."""
        return in_sorted_order(self.fitted_values(X) - 0.5, self.levels_)


class CalibratedPLS(Calibrated):
    """A calibrated `PLSScore`. Both steps are linear, so each gene has one coefficient."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit and calibrate. ``coef_`` is the change in the log odds for one unit of each gene."""
        super().fit(X, y, groups)
        self.coef_ = self.slope_ * self.model_.coef_[None]
        return self

    def summary(self) -> pd.DataFrame:
        """The coefficients, by gene."""
        genes = self._genes()
        return with_contrast(pd.DataFrame({"coef": self.coef_[0]}, genes), self.levels_)


def candidates(
    y: Any, covariates: Any = (), n_genes: int = 5000, batch: Any = None
) -> dict[str, Pipeline]:
    """Pipelines that suit the outcome. "Baseline" uses the covariates alone; the rest add genes.

    Each starts with ``Prepare(covariates, n_genes, batch)``, and tunes itself. For two classes,
    "Ridge" is `~hdteach.Logistic`, and "PLS" is the fitted value of `~hdteach.PLS`, inside
    `~hdteach.Calibrated`. For survival they are `~hdteach.RidgeCox` and `~hdteach.PLSCox`, and
    "SuperPC" is `~hdteach.SuperPCCox`. "Lasso" is `~hdteach.Penalized`. See
    :ref:`chapter 14 <ch-own-data>`.

    Examples
    --------
    >>> list(candidates([0, 1, 0, 1]))
    ['Baseline', 'Ridge', 'PLS', 'Lasso']
    """
    outcome = two_class_or_survival(y)
    covariates = covariate_names(covariates, None)
    score = [SCORE] if covariate_names(covariates, batch) else None
    methods: dict[str, list[Any]]
    if isinstance(outcome, CoxFamily):
        methods = {
            "Baseline": [RidgeCox(ridge=1.0)],
            "Ridge": [RidgeCox(covariates=score, cv=FOLDS)],
            "SuperPC": [SuperPCCox(covariates=score, cv=FOLDS)],
            "PLS": [PLSCox(covariates=score, cv=FOLDS)],
        }
    else:
        methods = {
            "Baseline": [Logistic(ridge=1.0)],
            "Ridge": [Logistic(ridge=None, cv=FOLDS)],
            "PLS": [CalibratedPLS(PLSScore(None, cv=FOLDS))],
        }
    methods["Lasso"] = [Penalized(outcome.name, covariates=score, cv=FOLDS)]
    return {
        name: make_pipeline(
            Prepare(covariates, 0 if name == "Baseline" else n_genes, batch), *steps
        )
        for name, steps in methods.items()
    }
