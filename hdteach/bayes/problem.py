"""From a user's data and settings to a `Posterior`, and from its results back to their data."""

from typing import Any

import numpy as np

from hdteach.bayes.priors import Prior
from hdteach.bayes.scale import typical_size, with_tau
from hdteach.bayes.space import Model, Posterior, log_model_prior
from hdteach.core.checks import Array, check_choice, check_count
from hdteach.core.families import CoxFamily, Family
from hdteach.core.folds import row_order
from hdteach.core.groups import one_per_patient
from hdteach.core.linalg import centre, spread
from hdteach.selection.screening import default_size

SPARE_SAMPLES = 3  # the largest model leaves this many for the intercept and the residuals


def independent_rows(
    X: Array, outcome: Family, groups: Array | None, rng: np.random.Generator
) -> Array:
    """One row for each patient, in an order that depends on the samples' values alone.

    They are sorted by their genes. The outcome only breaks ties, so that recoding it cannot change
    the random draws that are made in this order.
    """
    by_outcome = outcome.row_order(X[:, :1])
    order = by_outcome[row_order(X[by_outcome])]
    rows = one_per_patient(order, groups, rng)
    if not outcome.take(rows).informative:
        raise ValueError(
            "With one sample for each patient in groups, y has no variation or no events left. "
            "Does groups hold patient ids?"
        )
    return rows


class SizePrior:
    """The model prior that the user chose, and its limit on the number of genes.

    The default limit only saves work, so it may grow to n / 2. Beyond that, different models can
    fit n samples equally well. A limit that the user gave stays as it is. So does that of a uniform
    prior with p > n, where nothing else holds a model back.
    """

    def __init__(self, choice: Any, max_size: int | None, n: int, p: int) -> None:
        if not (isinstance(choice, tuple | list) and len(choice) == 2):
            check_choice("model_prior, unless it is a pair (a, b),", choice, ["sparse", "uniform"])
        self.choice = choice
        self.p = p
        self.typical = typical_size(n, p)
        if max_size is not None:
            first = last = check_count("max_size", max_size)
        elif choice == "uniform" and p > n:
            first = last = self.typical
        else:
            first = default_size(n)
            last = max(first, n // 2)
        possible = min(p, max(n - SPARE_SAMPLES, 1))
        self.first_limit = min(first, possible)
        self.last_limit = min(last, possible)

    def up_to(self, limit: int) -> Array:
        """The log prior of one model of each size from 0 to the limit."""
        k = np.arange(limit + 1)
        if self.choice == "uniform":
            return np.full(len(k), -self.p * np.log(2))
        if self.choice == "sparse":
            return log_model_prior(k, self.p, self.typical, max(self.p - self.typical, 1))
        return log_model_prior(k, self.p, *self.choice)


class Problem:
    """The posterior for some rows of X, with the genes and the outcome standardised.

    Its models number the genes without the covariates, which `clinical` marks.
    """

    def __init__(
        self,
        X: Array,
        outcome: Family,
        clinical: Array,
        rows: Array,
        prior: Prior,
        sizes: SizePrior,
        rng: np.random.Generator,
    ) -> None:
        outcome, self.y_location, self.y_scale = outcome.take(rows).standardised()
        Z = X[rows]
        Z, self.x_mean = centre(Z, out=Z)
        self.x_scale = spread(Z)
        Z /= self.x_scale
        if isinstance(outcome, CoxFamily):  # a gene that no risk set can see is as good as constant
            Z[:, ~outcome.anchor(Z).any(axis=0)] = 0

        self.genes = np.flatnonzero(~clinical)
        self.covariates = np.flatnonzero(clinical & Z.any(axis=0))
        self.ones = outcome.intercept.shape[1]
        self.sizes = sizes
        C = np.hstack([outcome.intercept, Z[:, self.covariates]])
        G = Z[:, self.genes] if clinical.any() else Z
        prior = with_tau(prior, G, outcome, rng)
        self.posterior = Posterior(G, C, outcome, prior, sizes.up_to(sizes.first_limit))

    def at_limit(self) -> bool:
        """Whether the limit on size may be all that keeps the best model from growing."""
        posterior = self.posterior
        return len(posterior.best()) == posterior.max_size < posterior.p

    def raise_limit(self) -> bool:
        """Double the limit on size as far as that is allowed, and say whether it grew."""
        old = self.posterior.max_size
        new = min(2 * old, self.sizes.last_limit)
        self.posterior.size_prior = self.sizes.up_to(new)
        return new > old

    def in_columns(self, models: list[Model]) -> list[Model]:
        """The models, with their genes numbered as columns of X."""
        column = self.genes.tolist()
        return [tuple([column[j] for j in model]) for model in models]

    def coefficients(self, model: Model) -> tuple[Array, Array, float]:
        """A scored model's columns of X, and its slopes and intercept in the data's units.

        A family with no intercept gets the constant that centres its predictor at the mean.
        """
        mode = self.y_scale * self.posterior.modes[model]
        columns = np.concatenate([self.covariates, self.genes[list(model)]])
        slopes = mode[self.ones :] / self.x_scale[columns]
        intercept = self.y_location + mode[: self.ones].sum() - slopes @ self.x_mean[columns]
        return columns, slopes, float(intercept)
