"""Bayesian gene selection as an estimator: a prior, a search, and summaries of the posterior."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import log_expit, logsumexp, softmax
from sklearn.base import clone
from tqdm import tqdm

from hdteach.bayes import search
from hdteach.bayes.priors import PiMOM, check_prior
from hdteach.bayes.scale import typical_size, with_tau
from hdteach.bayes.space import Model, Posterior, log_model_prior
from hdteach.core.checks import Array, check_choice, check_count
from hdteach.core.families import CoxFamily, Family
from hdteach.core.folds import row_order
from hdteach.core.linalg import centre, spread
from hdteach.core.random import own_stream
from hdteach.selection.model import SparseModel
from hdteach.selection.screening import default_size
from hdteach.survival.baseline import BaselineHazard

AVERAGED = 200  # the most probable models, which predictions are averaged over


class NonLocal(SparseModel):
    r"""Bayesian gene selection with a non-local prior (:ref:`chapter 13 <ch-search>`).

    A model M is a set of genes, with posterior :math:`\pi(M \mid y) \propto m(M)\,\pi(M)`. Here
    :math:`\log m` is `log_marginal` on standardised genes, and :math:`\pi(M)` is the model prior.
    ``get_support()`` and ``coef_`` describe the highest-posterior model. The estimator predicts
    like a regressor, a classifier or `CoxPH`, according to the family.

    Give it all the genes. The model prior allows for the number that it sees, so after a filter
    that used the outcome it takes chance survivors for real effects.

    Parameters
    ----------
    family : {"gaussian", "logistic", "cox"}, optional
        As in `Penalized`.
    prior : PiMOM, PMOM, PeMOM or NormalPrior, optional
        By default ``PiMOM(r=1)``. A tau left as None comes from the overlap rule for piMOM, and for
        the others from matching piMOM's median effect size.
    search : {"s5", "mcmc", "enumerate"}
        A screened stochastic search, which is quick; a birth-death Markov chain, which is the check
        on it; or every model, for at most 20 genes.
    model_prior : (a, b), "sparse" or "uniform"
        The beta-binomial of `log_model_prior`. "sparse" is :math:`(a, p - a)` with :math:`a` about
        :math:`\log p`. "uniform" makes all models equally likely, which does not allow for the
        number of genes tried and lets many false ones in.
    n_runs : int, optional
        The restarts of S5 (5 by default), or the sweeps of the chain (30).
    max_size : int, optional
        The most genes in a model; by default :math:`n / \log n`, or about :math:`\log p` for a
        uniform model prior with :math:`p > n`. A best model of this size raises a warning.
    average : bool
        Whether predictions average the 200 most probable models, each at its posterior mode, or use
        the best alone.
    covariates : list, optional
        Columns of X, by name or for an array by number, that every model has, with a flat prior.
    ties, random_state
        The rule for tied events, as in `CoxPH`, and the seed of the search.
    progress : bool
        Show a bar once a search has taken two seconds.

    Attributes
    ----------
    coef_, intercept_, family_
        The best model at its posterior mode, and the family that was used.
    average_coef_ : array
        The coefficients averaged over the leading models. Like ``coef_``, they are in X's units.
    prior_ : PiMOM, PMOM, PeMOM or NormalPrior
        The prior that was used, with its tau.
    inclusion_ : array
        Each gene's posterior probability among the models that were scored. That is exact under
        enumeration; otherwise it overstates the leaders, since most poor models are never scored.
    median_model_ : array
        A mask of the genes with probability one half or more.
    models_ : DataFrame
        Every model scored, best first: its ``genes`` as column numbers, ``size``,
        ``log_posterior`` and ``probability``.
    trace_ : list
        The model after each step of S5 or each sweep of the chain.
    visits_ : array
        For the chain, the share of sweeps that held each gene, leaving out the first tenth.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.sparse(n=400, p=1000, random_state=0)
    >>> NonLocal("logistic").fit(data.X, data.y).get_support(indices=True)
    array([0, 1, 2, 3, 4])
    """

    def __init__(
        self,
        family: str | None = None,
        prior: Any = None,
        search: str = "s5",
        model_prior: Any = (1, 1),
        n_runs: int | None = None,
        max_size: int | None = None,
        average: bool = True,
        covariates: Any = None,
        ties: str = "efron",
        random_state: Any = 0,
        progress: bool = True,
    ) -> None:
        self.family = family
        self.prior = prior
        self.search = search
        self.model_prior = model_prior
        self.n_runs = n_runs
        self.max_size = max_size
        self.average = average
        self.covariates = covariates
        self.ties = ties
        self.random_state = random_state
        self.progress = progress

    def fit(self, X: Any, y: Any) -> Self:
        """Search the models, and summarise those that were scored."""
        check_choice("search", self.search, ["s5", "mcmc", "enumerate"])
        (X, outcome, clinical), rng = self._learn(X, y), own_stream(self.random_state)
        posterior = self._posterior(X, outcome, clinical, rng)
        self.prior_, genes = posterior.prior, np.flatnonzero(~clinical)
        self.trace_ = [tuple(genes[list(m)].tolist()) for m in self._search(posterior, rng)]

        models = sorted(posterior.scores, key=lambda m: (-posterior.scores[m], m))
        scores = posterior(models)
        probability, named = softmax(scores), [tuple(genes[list(m)].tolist()) for m in models]
        self.models_ = pd.DataFrame({"genes": named, "size": list(map(len, models))})
        self.models_ = self.models_.assign(log_posterior=scores, probability=probability)
        self.inclusion_ = _share(named, probability, clinical)
        self.median_model_ = self.inclusion_ >= 0.5
        if self.search == "mcmc":
            kept = self.trace_[len(self.trace_) // 10 :]
            self.visits_ = _share(kept, np.full(len(kept), 1 / len(kept)), clinical)
        if len(models[0]) == len(posterior.size_prior) - 1 < posterior.p:
            message = f"The best model has {len(models[0])} genes, which is the most allowed."
            warnings.warn(f"{message} Raise max_size to see whether it grows.", stacklevel=2)

        top = models[: min(AVERAGED, np.isfinite(scores).sum())]
        self._keep_models(X, outcome, clinical, posterior, top)
        return self

    def coupling(self, X: Any, y: Any, n_pairs: int = 10, max_sweeps: int = 30) -> pd.Series:
        """For pairs of chains from independent starts, the sweeps until the two became equal.

        Infinity means that a pair never met, and so that the chain cannot be trusted in that many
        sweeps. Quick coupling is reassuring, but cannot reveal a mode that no chain found.
        """
        twin = clone(self)
        rng = own_stream(self.random_state)
        posterior = twin._posterior(*twin._learn(X, y), rng)
        pairs = self._bar(range(check_count("n_pairs", n_pairs)), n_pairs)
        most = check_count("max_sweeps", max_sweeps)
        times = [search.coupling_time(posterior, most, rng) for _ in pairs]
        return pd.Series(times, dtype=float, name="sweeps").rename_axis("pair")

    def summary(self) -> pd.DataFrame:
        """By gene: the best model's coefficient, the average one, and the inclusion probability."""
        table = super().summary()
        return table.assign(average_coef=self.average_coef_, inclusion=self.inclusion_)

    def _posterior(self, X: Array, outcome: Family, clinical: Array, rng: Any) -> Posterior:
        rows = row_order(X, after=[outcome.y])
        Z, outcome = X[rows], outcome.take(rows)
        centre(Z, out=Z)
        Z /= spread(Z)
        if outcome.name == "gaussian":
            outcome = replace(outcome, y=(outcome.y - outcome.y.mean()) / outcome.y.std())
        genes = Z[:, ~clinical] if clinical.any() else Z
        prior = with_tau(check_prior(self.prior or PiMOM()), genes, outcome, rng)
        C = np.hstack([outcome.intercept, Z[:, clinical & Z.any(axis=0)]])
        return Posterior(genes, C, outcome, prior, self._size_prior(*genes.shape))

    def _size_prior(self, n: int, p: int) -> Array:
        a, choice = typical_size(n, p), self.model_prior
        if not (isinstance(choice, tuple | list) and len(choice) == 2):
            check_choice("model_prior, unless it is a pair (a, b),", choice, ["sparse", "uniform"])
        most = a if choice == "uniform" and p > n else default_size(n)
        most = most if self.max_size is None else check_count("max_size", self.max_size)
        k = np.arange(min(most, p, max(n - 3, 1)) + 1)
        if choice == "uniform":
            return np.full(len(k), -p * np.log(2))
        return log_model_prior(k, p, *((a, max(p - a, 1)) if choice == "sparse" else choice))

    def _search(self, posterior: Posterior, rng: Any) -> Any:
        if self.search == "enumerate":
            return self._bar(search.enumeration(posterior), len(posterior.size_prior))
        runs = {"s5": 5, "mcmc": 30}[self.search] if self.n_runs is None else self.n_runs
        check_count("n_runs", runs)
        if self.search == "mcmc":
            return self._bar(search.birth_death(posterior, runs, rng), runs)
        steps = self._bar(search.s5(posterior, runs, rng), runs * len(search.HEATS) + 1)
        return [model for _, model in sorted(steps, key=lambda step: step[0])]  # run by run

    def _bar(self, steps: Any, total: int) -> Any:
        return tqdm(steps, "Searching", total, leave=False, delay=2, disable=not self.progress)

    def _keep_models(
        self, X: Array, outcome: Family, clinical: Array, posterior: Posterior, top: list[Model]
    ) -> None:
        """Put the leading models' modes on the scale of the data."""
        Xc, mean = centre(X)
        fixed, genes = np.flatnonzero(clinical & Xc.any(axis=0)), np.flatnonzero(~clinical)
        self._used = np.unique(np.concatenate([fixed, *(genes[list(m)] for m in top)]))
        ones = outcome.intercept.shape[1]
        B, intercepts = np.zeros((len(top), len(self._used))), np.zeros(len(top))
        for i, model in enumerate(top):
            mode, columns = posterior.modes[model], np.r_[fixed, genes[list(model)]]
            B[i, np.searchsorted(self._used, columns)], intercepts[i] = (
                mode[ones:],
                mode[:ones].sum(),
            )
        if outcome.name == "gaussian":
            B, intercepts = B * outcome.y.std(), outcome.y.mean() + intercepts * outcome.y.std()
        self._B = B / spread(Xc[:, self._used])
        self._intercepts = intercepts - self._B @ mean[self._used]
        self._weights = softmax(posterior(top))

        coef, self.average_coef_ = np.zeros((2, X.shape[1]))
        coef[self._used], self.average_coef_[self._used] = self._B[0], self._weights @ self._B
        self._keep(X, outcome, coef, self._intercepts[0] * ones)
        if isinstance(outcome, CoxFamily):
            self._baselines = [BaselineHazard(outcome, eta) for eta in self._each(X).T]
            self.median_index_ = float(np.median(self._eta(X)))

    def _each(self, X: Array) -> Array:
        """Each leading model's linear predictor, samples by models."""
        return X[:, self._used] @ self._B.T + self._intercepts

    def _eta(self, X: Any) -> Array:
        if not self.average:
            return super()._eta(X)
        eta = self._each(self._match_genes(X))
        if self.family_ != "logistic":
            return eta @ self._weights
        sides = [logsumexp(log_expit(s * eta), b=self._weights, axis=1) for s in (1, -1)]
        return sides[0] - sides[1]  # the log odds of the average probability

    def _cumulative_hazard(self, X: Any, times: Array) -> Array:
        """Minus the log of `predict_survival`, which averages the models' curves."""
        best = super()._cumulative_hazard(X, times)
        if not self.average:
            return best
        eta = self._each(self._match_genes(X))
        log_S = np.full(best.shape, -np.inf)
        for weight, column, baseline in zip(self._weights, eta.T, self._baselines, strict=True):
            H = baseline.cumulative_hazard(column, times)
            log_S = np.logaddexp(log_S, np.log(weight + 1e-300) - H)
        return np.maximum(-log_S, 0)


def _share(models: list[Model], weights: Array, clinical: Array) -> Array:
    """For each column, the total weight of the models that hold it."""
    members = np.fromiter((j for model in models for j in model), int)
    total = np.bincount(members, np.repeat(weights, list(map(len, models))), len(clinical))
    return np.where(clinical, 1.0, np.minimum(total, 1))
