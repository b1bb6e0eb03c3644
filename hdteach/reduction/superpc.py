"""Supervised principal components: rank the genes, then summarise the best (chapter 5)."""

from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.sparse.linalg import eigsh

from hdteach.core.checks import Array, check_choice, check_count, check_range, share_of
from hdteach.core.linalg import leading_axes, ratio
from hdteach.core.per_gene import gene_scores
from hdteach.core.selector import Selector
from hdteach.survival.marginal import one_gene_models
from hdteach.survival.training import Path, Scores, Training, refit
from hdteach.survival.tuned import MIN_GAIN, TunedCox, choices

LANCZOS = 500  # from this size, iterating for a few eigenvectors is quicker than a direct method


def importance(data: Training, ranking: str) -> Array:
    """How strongly each gene is related to the outcome, given the covariates."""
    X = data.outcome.anchor(data.X)
    if ranking == "lrt":
        return one_gene_models(data.likelihood, X, data.C, data.null.gamma).lrt
    U, information = gene_scores(data.likelihood(data.null_eta), X, data.C)
    s = np.sqrt(information)
    s0 = np.median(s) if ranking == "moderated" else 0.0
    return ratio(np.abs(U), s + s0)  # |U| / (sqrt(I) + s0), with 0 / 0 = 0


def first_axes(X: Array, K: int, gram: Any = None) -> tuple[Array, Array, Array]:
    """U_K, the diagonal of D_K, and V_K, from `gram` = X X' if it is given, and otherwise X'X."""
    if min(X.shape) < max(LANCZOS, 10 * K) or not X.any():
        return leading_axes(X, K, gram)
    # Lanczos's method finds the span of U_K, and the decomposition is finished within it.
    G = X.T @ X if gram is None else gram
    start = np.random.default_rng(0).standard_normal(len(G))
    vectors = eigsh(G, K, which="LA", v0=start, tol=1e-10)[1]
    Q = np.linalg.qr(X @ vectors)[0] if gram is None else vectors
    U, d, V = leading_axes(Q.T @ X)
    return Q @ U, d, V


def nested_components(X: Array, sizes: list[int], K: int) -> dict[int, Scores]:
    """For each of the increasing sizes m: the first K components of the first m genes."""
    n = len(X)
    gram = 0.0  # X_A X_A', for the first `added` genes
    added = 0
    components = {}
    for m in sizes:
        X_A = X[:, :m]
        if m <= n:  # X_A' X_A is the smaller matrix, and first_axes forms it
            U, d, V = first_axes(X_A, K)
        else:
            new_genes = X[:, added:m]
            gram += new_genes @ new_genes.T
            added = m
            U, d, V = first_axes(X_A, K, gram)
        components[m] = Scores(T=U, R=V / d)  # U_K = X_A V_K D_K^-1
    return components


class SuperPCCox(Selector, TunedCox):
    r"""Cox regression on supervised principal components (:ref:`chapter 5 <ch-superpc>`).

    It ranks the genes by their one-gene Cox models, takes the singular value decomposition
    :math:`U D V^\top` of the best (centred, not scaled), and fits a Cox model :math:`\gamma` to the
    first columns of :math:`U`. The kept genes then have :math:`\beta = V D^{-1} \gamma`. It
    predicts like `CoxPH`. ``get_support`` and ``transform`` give the columns in the model, which
    are the kept genes and any covariates.

    Parameters
    ----------
    fraction : float, list or None
        The share of genes to keep, rounded up, and at least one for each component. A list is
        tuned over, and None tries 20 shares from 0.002 to 1.
    n_components : int, list or None
        None tries 1, 2 and 3. The two are tuned together, with the ranking redone in every fold.
    ranking : {"score", "lrt", "moderated"}
        The score test; the likelihood ratio, which is slower; or :math:`|U| / (\sqrt I + s_0)` with
        :math:`s_0` the median of :math:`\sqrt I`, as in R's superpc.
    covariates, min_gain, ties, cv, random_state, strata
        As in `RidgeCox`. Genes are ranked by what they add to the covariates.

    Attributes
    ----------
    coef_, fraction_, n_components_, null_model_, converged_, tuning_, cv_results_, global_p_
        As in `RidgeCox`, with the share and the number of components that were used.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.blocks(random_state=0)
    >>> int(SuperPCCox(fraction=0.05, n_components=1).fit(data.X, data.y).get_support().sum())
    50
    """

    def __init__(
        self,
        fraction: Any = None,
        n_components: Any = None,
        ranking: str = "score",
        covariates: Any = None,
        min_gain: float | None = MIN_GAIN,
        ties: str = "efron",
        cv: Any = 10,
        random_state: Any = 0,
        strata: Any = None,
    ) -> None:
        self.fraction = fraction
        self.n_components = n_components
        self.ranking = ranking
        self.covariates = covariates
        self.min_gain = min_gain
        self.ties = ties
        self.cv = cv
        self.random_state = random_state
        self.strata = strata

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The source paper's recipe: the likelihood ratio, and genes used even on noise."""
        return cls(ranking="lrt", min_gain=None, ties="breslow").set_params(**settings)

    def _settings(self) -> list[Any]:
        return [self.fraction, self.n_components]

    def _grid(self, data: Training) -> pd.Index:
        check_choice("ranking", self.ranking, ["score", "lrt", "moderated"])
        shares = choices("fraction", self.fraction, np.geomspace(0.002, 1, 20))
        counts = choices("n_components", self.n_components, [1, 2, 3])
        settings = [
            (check_range("fraction", share, 0, 1, "(]"), check_count("n_components", K))
            for K, share in product(counts, shares)
        ]
        return pd.MultiIndex.from_tuples([(0.0, 0), *settings], names=["fraction", "n_components"])

    def _record(self, setting: Any) -> None:
        self.fraction_ = float(setting[0])
        self.n_components_ = int(setting[1])

    def _path(self, data: Training, settings: pd.Index) -> Path:
        """Fit SuperPC for each setting, which is a fraction theta and a number of components K."""
        n, p = data.X.shape
        counts = [min(K, n, p) for _, K in settings]
        sizes = [max(share_of(p, theta), min(K, n, p)) for theta, K in settings]  # each m

        # Step 1: rank the genes, best first, and keep as many as any setting needs.
        ranked = np.argsort(-importance(data, self.ranking), kind="stable")
        best = data.X.take(ranked[: max(sizes)], axis=1)
        # Step 2: find the components of the best m genes, once for each m.
        components = nested_components(best, sorted(set(sizes)), max(counts))
        # Step 3: fit a Cox model to the first K of them.
        models = [components[m].first(K) for m, K in zip(sizes, counts, strict=True)]
        return refit(data, models, ranked)

    def _keep(self, X: Array, outcome: Any, coef: Array) -> None:
        super()._keep(X, outcome, coef)
        self.support_ = coef != 0
