"""Bayesian gene selection as an estimator: a prior, a search, and summaries of the posterior."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import softmax
from sklearn.base import clone
from tqdm import tqdm

from hdteach.bayes import search
from hdteach.bayes.average import ModelAverage, inclusion
from hdteach.bayes.priors import PiMOM, check_prior
from hdteach.bayes.problem import Problem, SizePrior, independent_rows
from hdteach.bayes.space import Model, Posterior
from hdteach.core.checks import Array, check_choice, check_count, warn
from hdteach.core.families import CoxFamily, Family
from hdteach.core.groups import TakesGroups, check_groups
from hdteach.core.random import own_stream
from hdteach.selection.model import SparseModel

AVERAGED = 200  # the most probable models, which predictions are averaged over
DEFAULT_RUNS = {"s5": 5, "mcmc": 30}
BURN_IN = 10  # the first sweeps, one in this many, are left out of the visits


class NonLocal(TakesGroups, SparseModel):
    r"""Bayesian gene selection with a non-local prior (:ref:`chapter 13 <ch-search>`).

    A model M is a set of genes, with posterior :math:`\pi(M \mid y) \propto m(M)\,\pi(M)`. Here
    :math:`\log m` is `log_marginal` on standardised genes, and :math:`\pi(M)` is the model prior.
    ``get_support()`` and ``coef_`` describe the highest-posterior model. The estimator predicts
    like a regressor, a classifier or `CoxPH`, according to the family.

    Give it all the genes. The model prior allows for the number that it sees, so after a filter
    that used the outcome it takes chance survivors for real effects.

    Parameters
    ----------
    family : {"gaussian", "logistic", "poisson", "cox"}, optional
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
        The most genes in a model. By default the limit starts at :math:`n / \log n`. Whenever the
        best model reaches it, it is doubled, up to :math:`n / 2`, and the search is repeated. For a
        uniform model prior with :math:`p > n` it is fixed at about :math:`\log p`. A best model
        at a limit that cannot grow raises a warning.
    average : bool
        Whether predictions average the 200 most probable models, each at its posterior mode, or use
        the best alone.
    covariates : list, optional
        Columns of X, by name or by number, that every model has, with a flat prior.
    ties, random_state
        The rule for tied events, as in `CoxPH`, and the seed of the search.
    progress : bool
        Show a bar once a search has taken two seconds.
    strata : str or list, optional
        For a survival outcome, columns of X whose values each get their own baseline hazard.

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
        strata: Any = None,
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
        self.strata = strata

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Search the models, and summarise those that were scored.

        `groups` gives each sample's patient. The likelihood takes the samples to be independent, so
        the posterior uses one of each patient's, drawn at random.
        """
        check_choice("search", self.search, ["s5", "mcmc", "enumerate"])
        rng = own_stream(self.random_state)
        X, outcome, clinical, problem = self._set_up(X, y, groups, rng)
        trace = self._search(problem.posterior, rng)
        while problem.at_limit() and problem.raise_limit():
            trace = self._search(problem.posterior, rng)
        if problem.at_limit():
            warn(
                f"The best model has {problem.posterior.max_size} genes, which is the most "
                "allowed. Raise max_size to see whether it grows."
            )

        scores = problem.posterior.scores
        ranked = sorted(scores, key=lambda model: (-scores[model], model))
        self._keep_summaries(problem, ranked, trace, clinical)
        leading = [model for model in ranked[:AVERAGED] if np.isfinite(scores[model])]
        self._keep_models(X, outcome, ModelAverage(problem, leading))
        return self

    def coupling(
        self, X: Any, y: Any, n_pairs: int = 10, max_sweeps: int = 30, groups: Any = None
    ) -> pd.Series:
        """For pairs of chains from independent starts, the sweeps until the two became equal.

        Infinity means that a pair never met, and so that the chain cannot be trusted in that many
        sweeps. Quick coupling is reassuring, but cannot reveal a mode that no chain found. `groups`
        is as in `fit`.
        """
        check_count("n_pairs", n_pairs)
        check_count("max_sweeps", max_sweeps)
        rng = own_stream(self.random_state)
        *_, problem = clone(self)._set_up(X, y, groups, rng)  # a clone, so that self keeps its fit
        pairs = self._bar(range(n_pairs), n_pairs)
        times = [search.coupling_time(problem.posterior, max_sweeps, rng) for _ in pairs]
        return pd.Series(times, dtype=float, name="sweeps").rename_axis("pair")

    def summary(self) -> pd.DataFrame:
        """By gene: the best model's coefficient, the average one, and the inclusion probability."""
        table = super().summary()
        return table.assign(average_coef=self.average_coef_, inclusion=self.inclusion_)

    # Searching

    def _set_up(
        self, X: Any, y: Any, groups: Any, rng: Generator
    ) -> tuple[Array, Family, Array, Problem]:
        """The checked genes, outcome and mask of covariates, and the posterior to be searched."""
        values, outcome, clinical = self._learn(X, y)
        rows = independent_rows(values, outcome, check_groups(X, groups), rng)
        prior = PiMOM() if self.prior is None else check_prior(self.prior)
        sizes = SizePrior(self.model_prior, self.max_size, len(rows), int(np.sum(~clinical)))
        problem = Problem(values, outcome, clinical, rows, prior, sizes, rng)
        return values, outcome, clinical, problem

    def _search(self, posterior: Posterior, rng: Generator) -> list[Model]:
        """Run the search, which fills the posterior with scores, and return its trace."""
        if self.search == "enumerate":
            return list(self._bar(search.enumeration(posterior), posterior.max_size + 1))
        runs = DEFAULT_RUNS[self.search] if self.n_runs is None else self.n_runs
        check_count("n_runs", runs)
        if self.search == "mcmc":
            return list(self._bar(search.birth_death(posterior, runs, rng), runs))
        steps = self._bar(search.s5(posterior, runs, rng), runs * len(search.POWERS) + 1)
        run_by_run = sorted(steps, key=lambda step: step[0])
        return [model for _, model in run_by_run]

    def _bar(self, steps: Iterable[Any], total: int) -> Any:
        return tqdm(steps, "Searching", total, leave=False, delay=2, disable=not self.progress)

    # Keeping the results

    def _keep_summaries(
        self, problem: Problem, ranked: list[Model], trace: list[Model], clinical: Array
    ) -> None:
        scores = problem.posterior(ranked)
        probability = softmax(scores)
        models = problem.in_columns(ranked)
        self.prior_ = problem.posterior.prior
        self.trace_ = problem.in_columns(trace)
        self.models_ = pd.DataFrame(
            {
                "genes": models,
                "size": [len(model) for model in models],
                "log_posterior": scores,
                "probability": probability,
            }
        )
        self.inclusion_ = inclusion(models, probability, clinical)
        self.median_model_ = self.inclusion_ >= 0.5
        if self.search == "mcmc":
            kept = self.trace_[len(trace) // BURN_IN :]
            self.visits_ = inclusion(kept, np.full(len(kept), 1 / len(kept)), clinical)

    def _keep_models(self, X: Array, outcome: Family, leading: ModelAverage) -> None:
        self._leading = leading
        self.average_coef_ = leading.for_every_column(leading.weights @ leading.slopes)
        best = leading.for_every_column(leading.slopes[0])
        self._keep(X, outcome, best, leading.intercepts[0] if outcome.intercept.size else 0.0)
        if isinstance(outcome, CoxFamily):
            leading.learn_baselines(X, outcome)
            self.median_index_ = float(np.median(self._eta(X)))

    # Predicting

    def _eta(self, X: Any) -> Array:
        if not self.average:
            return super()._eta(X)
        genes = self._match_genes(X)
        return self._family.average(self._leading.predictors(genes), self._leading.weights)

    def _cumulative_hazard(self, X: Any, times: Array) -> Array:
        if not self.average:
            return super()._cumulative_hazard(X, times)
        return self._leading.cumulative_hazard(self._match_genes(X), times, self._strata(X))
