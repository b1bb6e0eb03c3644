"""Partial least squares as a scikit-learn transformer, dense and sparse (chapter 3)."""

from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.core.checks import (
    Array,
    check_choice,
    check_labels,
    check_outcome,
    check_range,
    with_contrast,
)
from hdteach.core.estimator import at_most
from hdteach.core.families import MOST_CODES, GaussianFamily
from hdteach.core.folds import Splits, class_folds
from hdteach.core.frames import declared_order
from hdteach.core.groups import TakesGroups, check_groups
from hdteach.core.linalg import centre
from hdteach.core.tuning import best_row, tune
from hdteach.reduction.nipals import nipals
from hdteach.reduction.projection import Projection

MOST_COMPONENTS = 10  # that tuning tries


class PLS(TakesGroups, Projection):
    r"""The directions of largest covariance with the outcome (:ref:`chapter 3 <ch-pls>`).

    X is centred, not scaled. The first weight is :math:`w_1 \propto X^\top y`, and each later one
    repeats this on what the earlier scores leave unexplained. Two classes are coded 0 and 1, and
    more classes get one indicator each. It learns from the outcome, so in cross-validation it
    belongs inside the pipeline. It is a transformer, with no ``score``: to cross-validate it as a
    classifier, use ``make_pipeline(PLS(), LDA())``, and for probabilities wrap that in
    `Calibrated`.

    Parameters
    ----------
    n_components : int or None
        None tunes it, up to 10, by cross-validated squared error. Fewer are returned if they
        already reach the least-squares fit.
    outcome : {"auto", "class", "continuous"}
        "auto" takes text, booleans, categories, two values and up to 10 integers as classes, and
        floats as a measurement. It asks you to choose for more than 10 integers, and for floats
        that hold 3 to 10 whole numbers.
    cv, random_state
        The folds used for tuning.

    Attributes
    ----------
    weights_, loadings_, rotation_ : arrays
        :math:`W`, :math:`P` and :math:`R = W (P^\top W)^{-1}`, genes by components.
    coef_, intercept_
        The regression :math:`b = R q`, one entry per gene. With more than two classes, one row
        for each of ``levels_``.
    y_loadings_, mean_, n_components_
        :math:`q`, the outcome's slope on each score; the genes' means; and the number extracted.
    classes_, levels_ : arrays or None
        As in `TFilter`, or None for a continuous outcome. The second of two levels is coded 1.
    tuning_ : DataFrame
        If anything was tuned, the held-out squared error of each setting.

    Examples
    --------
    >>> X = [[0, 0], [1, 1], [3, 4], [4, 5]]
    >>> PLS(1).fit(X, [0, 0, 1, 1]).weights_.ravel()  # the direction of the mean difference
    array([0.6, 0.8])
    """

    _prefix = "PLS"

    def __init__(
        self,
        n_components: int | None = 3,
        outcome: str = "auto",
        cv: Any = 10,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.outcome = outcome
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Extract the components. `groups` holds each sample's patient, for tuning."""
        values = self._learn_genes(X, y)
        Y = self._responses(y)  # the measurement, or indicators of the classes
        K, self.sparsity_ = self._settings(values, Y, check_groups(X, groups))
        Xc, self.mean_ = centre(values)
        Yc, y_mean = centre(Y)
        W, P, Q, R = nipals(Xc, Yc, K, self.sparsity_)
        if W.size == 0:
            raise ValueError("No gene covaries with y, so there are no components.")
        self.n_components_ = W.shape[1]
        self.weights_ = W
        self.loadings_ = P
        self.rotation_ = R
        if Y.shape[1] == 1:  # one response gets vectors, not matrices of one row
            Q = Q[0]
            y_mean = y_mean[0]
        self.y_loadings_ = Q
        self.coef_ = Q @ R.T  # b = R q
        self.intercept_ = y_mean - self.coef_ @ self.mean_
        return self

    def fitted_values(self, X: Any) -> Array:
        """The regression's value for each sample: of the outcome, or of the class indicators."""
        return self._match_genes(X) @ self.coef_.T + self.intercept_

    def predict(self, X: Any) -> Array:
        """The fitted outcome, or the class whose indicator has the largest fitted value."""
        values = self.fitted_values(X)
        return values if self.levels_ is None else self.levels_[_likeliest(values)]

    def summary(self) -> pd.DataFrame:
        """By gene: the coefficient, and the weight in each component."""
        genes = self._genes()
        coef = ["coef"] if self.coef_.ndim == 1 else [f"coef_{k}" for k in self.levels_]
        columns = coef + [f"weight_{h + 1}" for h in range(self.n_components_)]
        values = np.column_stack([self.coef_.T, self.weights_])
        return with_contrast(pd.DataFrame(values, index=genes, columns=columns), self.levels_)

    def _sparsities(self) -> list[float]:
        return [0.0]

    def _responses(self, y: Any) -> Array:
        """The matrix Y."""
        check_choice("outcome", self.outcome, ["auto", "class", "continuous"])
        self.levels_: Any = None
        self.classes_: Any = None
        if self.outcome == "continuous" or (self.outcome == "auto" and _is_measurement(y)):
            return GaussianFamily.read(y).y[:, None]
        self.levels_, codes = check_labels(y)
        self.classes_ = np.sort(self.levels_)
        Y = np.eye(len(self.levels_))[codes]
        return Y[:, 1:] if len(self.levels_) == 2 else Y

    def _settings(self, X: Array, Y: Array, groups: Array | None) -> tuple[int, float]:
        """The number of components and the sparsity: as given, or tuned together."""
        most = min(len(X) - 1, X.shape[1])
        sparsities = self._sparsities()
        if self.n_components is None:
            counts = list(range(1, min(most, MOST_COMPONENTS) + 1))
        else:
            counts = [at_most("n_components", self.n_components, most)]
        grid = list(product(counts, sparsities))
        if len(grid) == 1:
            return grid[0]

        def squared_errors(train: Array, test: Array) -> list[float]:
            Xc, x_mean = centre(X[train])
            Yc, y_mean = centre(Y[train])
            loss = {}
            for sparsity in sparsities:
                _, _, Q, R = nipals(Xc, Yc, counts[-1], sparsity)
                T = (X[test] - x_mean) @ R
                for K in counts:  # the components are nested, so one fit serves every K
                    loss[K, sparsity] = np.sum((Y[test] - y_mean - T[:, :K] @ Q[:, :K].T) ** 2)
            return [loss[setting] for setting in grid]

        settings = pd.MultiIndex.from_tuples(grid, names=["n_components", "sparsity"])
        self.tuning_ = tune(settings, squared_errors, self._folds(X, Y, groups))
        return grid[best_row(self.tuning_)]

    def _folds(self, X: Array, Y: Array, groups: Array | None) -> Splits:
        if self.levels_ is None:
            return GaussianFamily(Y[:, 0]).folds(X, self.cv, self.random_state, groups)
        return class_folds(X, _likeliest(Y), self.cv, self.random_state, groups)


class SparsePLS(PLS):
    r"""PLS whose weights are soft-thresholded, so that it picks genes (:ref:`chapter 3 <ch-pls>`).

    Each weight is :math:`w \propto \operatorname{sign}(z) (|z| - s \max_j |z_j|)_+`, where
    :math:`z` is the ordinary weight at that step. Everything else is as in `PLS`: like it,
    ``transform`` gives the component scores and not the chosen genes, which `get_support` marks.

    Parameters
    ----------
    n_components : int or None
        None tries up to 10.
    sparsity : float or None
        :math:`s` in [0, 1); 0 is ordinary PLS. None tries 0.1, 0.3, ..., 0.9, jointly with the
        number of components.
    outcome, cv, random_state
        As in `PLS`.

    Attributes
    ----------
    sparsity_ : float
        The value used. The other attributes are those of `PLS`.

    Examples
    --------
    >>> X = [[0, 0, 1], [1, 1, 0], [3, 4, 1], [4, 5, 1]]
    >>> SparsePLS(1, sparsity=0.5).fit(X, [0, 0, 1, 1]).get_support()
    array([ True,  True, False])
    """

    def __init__(
        self,
        n_components: int | None = None,
        sparsity: float | None = None,
        outcome: str = "auto",
        cv: Any = 10,
        random_state: Any = 0,
    ) -> None:
        super().__init__(n_components, outcome, cv, random_state)
        self.sparsity = sparsity

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the genes with a weight in some component, or their column numbers."""
        self._require_fit()
        support = np.count_nonzero(self.weights_, axis=1) > 0
        return np.flatnonzero(support) if indices else support

    def _sparsities(self) -> list[float]:
        if self.sparsity is None:
            return [0.9, 0.7, 0.5, 0.3, 0.1]
        return [check_range("sparsity", self.sparsity, 0, 1, "[)")]


def _likeliest(indicators: Array) -> Array:
    """The code of the class with the largest indicator. Two classes have only the second's."""
    indicators = indicators.reshape(len(indicators), -1)
    if indicators.shape[1] == 1:
        return np.where(indicators[:, 0] > 0.5, 1, 0)
    return indicators.argmax(axis=1)


def _is_measurement(y: Any) -> bool:
    values = check_outcome(y)
    if values.dtype == object:  # numbers can arrive as objects
        values = pd.Series(values).infer_objects().to_numpy()
    if values.dtype.kind not in "fiu" or declared_order(y) is not None:
        return False
    levels = np.unique(values)
    if np.any(levels != np.round(levels)):
        return True
    if len(levels) <= 2:
        return False
    is_float = values.dtype.kind == "f"
    has_many = len(levels) > MOST_CODES
    if is_float != has_many:
        raise ValueError(
            f"y holds {len(levels)} different {'whole numbers' if is_float else 'integers'}, which "
            'could be classes or a measurement. Say which with outcome="class" or '
            'outcome="continuous".'
        )
    return is_float
