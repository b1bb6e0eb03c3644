"""Supervised principal components: rank the genes, then summarise the best (chapter 5)."""

from collections.abc import Iterator
from itertools import product
from typing import Any, Self

import numpy as np

from hdteach.core.checks import Array, check_choice, check_count, check_range, share_of
from hdteach.core.linalg import leading_axes, ratio
from hdteach.core.per_gene import gene_fits, gene_scores
from hdteach.survival.marginal import first_step
from hdteach.survival.tuned import MIN_GAIN, Setting, Training, TunedCox, refit


def importance(data: Training, ranking: str) -> Array:
    """How strongly each gene is related to the outcome, given the covariates."""
    X, null = data.likelihood.risk.anchor(data.X), data.likelihood(data.C @ data.clinical)
    U, info = gene_scores(null, X, data.C)
    if ranking == "lrt":
        start = np.column_stack([np.tile(data.clinical, (len(U), 1)), first_step(U, info, X)])
        return 2 * (gene_fits(data.likelihood, X, data.C, start).value - null.value) * (info > 0)
    s0 = np.median(np.sqrt(info)) if ranking == "moderated" else 0.0
    return ratio(np.abs(U), np.sqrt(info) + s0)


def nested_components(X: Array, sizes: list[int], K: int) -> Iterator[tuple[Array, Array]]:
    """For each size m, increasing: K scores T of the first m genes, and R with T = X[:, :m] R.

    Once there are more genes than patients, each new block is added to the n by n matrix X X'.
    """
    G, done = 0.0, 0
    for m in sizes:
        if m > len(X):
            G, done = G + X[:, done:m] @ X[:, done:m].T, m
        U, d, V = leading_axes(X[:, :m], K, G if done else None)
        yield U, V / d


class SuperPCCox(TunedCox):
    r"""Cox regression on supervised principal components (:ref:`chapter 5 <ch-superpc>`).

    It ranks the genes by their one-gene Cox models, takes the singular value decomposition
    :math:`U D V^\top` of the best (centred, not scaled), and fits a Cox model :math:`\gamma` to the
    first columns of :math:`U`. The kept genes then have :math:`\beta = V D^{-1} \gamma`. It
    predicts like `CoxPH`.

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
    covariates, min_gain, ties, cv, random_state
        As in `RidgeCox`. Genes are ranked by what they add to the covariates.

    Attributes
    ----------
    coef_, fraction_, n_components_, null_model_, converged_, cv_results_
        As in `RidgeCox`, with the share and the number of components that were used.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.blocks(random_state=0)
    >>> int(SuperPCCox(fraction=0.05, n_components=1).fit(data.X, data.y).get_support().sum())
    50
    """

    _null = {"fraction": 0.0, "n_components": 0}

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
    ) -> None:
        self.fraction = fraction
        self.n_components = n_components
        self.ranking = ranking
        self.covariates = covariates
        self.min_gain = min_gain
        self.ties = ties
        self.cv = cv
        self.random_state = random_state

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """The source paper's recipe: the likelihood ratio, and genes used even on noise."""
        return cls(ranking="lrt", min_gain=None, ties="breslow").set_params(**settings)

    def get_support(self, indices: bool = False) -> Array:
        """A mask of the columns in the model, or their numbers."""
        self._require_fit()
        return np.flatnonzero(self.coef_) if indices else self.coef_ != 0

    def _grid(self, data: Training) -> list[Setting]:
        check_choice("ranking", self.ranking, ["score", "lrt", "moderated"])
        shares = self._choices("fraction", np.geomspace(0.002, 1, 20))
        counts = self._choices("n_components", [1, 2, 3])
        return [
            {
                "fraction": check_range("fraction", share, 0, 1, "(]"),
                "n_components": check_count("n_components", K),
            }
            for K, share in product(counts, shares)
        ]

    def _path(self, data: Training, grid: list[Setting]) -> tuple[Array, Array]:
        n, p = data.X.shape
        counts = [min(s["n_components"], n, p) for s in grid]
        sizes = [max(K, share_of(p, s["fraction"])) for K, s in zip(counts, grid, strict=True)]
        best = np.argsort(-importance(data, self.ranking), kind="stable")[: max(sizes)]
        steps = sorted(set(sizes))
        found = dict(
            zip(steps, nested_components(data.X[:, best], steps, max(counts)), strict=True)
        )

        parts = [[A[:, :K] for A in found[m]] for m, K in zip(sizes, counts, strict=True)]
        return refit(data, parts, best)
