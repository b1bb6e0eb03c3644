"""Screening: one cheap number for each gene, to cut thousands down to fewer than the patients."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from hdteach.core.checks import Array, check_choice, check_genes, check_paired, gene_names
from hdteach.core.cox import Cox
from hdteach.core.estimator import at_most
from hdteach.core.families import Family, check_family
from hdteach.core.families.cox import CoxFamily
from hdteach.core.frames import is_frame
from hdteach.core.linalg import centre, ratio, spread
from hdteach.core.outcome import check_survival
from hdteach.core.per_gene import blocks, gene_scores
from hdteach.core.ranks import count_below
from hdteach.core.selector import FamilySelector
from hdteach.survival.curves import censoring_survival, counts
from hdteach.survival.marginal import marginal_cox

SLIGHT_RIDGE = 1e-3  # it keeps a fit finite, and its residuals informative, under separation


def rank_scores(y: Array, kind: str = "imputed") -> Array:
    """A number for each patient that stands in for the rank F(T) of the event time.

    "observed" is the Kaplan-Meier F at the observed time. "imputed" moves a censored patient half
    way from there to 1, which is where they are expected to end. "logrank" is the martingale
    residual with its sign changed. "weighted" uses events alone, weighted by 1 / G.
    """
    check_choice("kind", kind, ["observed", "imputed", "logrank", "weighted"])
    times, slot = np.unique(y["time"], return_inverse=True)
    n, d, _ = counts(y, times)
    F, event = 1 - np.cumprod(1 - d / n)[slot], y["event"]
    if kind == "logrank":
        return np.cumsum(d / n)[slot] - event
    if kind == "weighted":
        return event * F / censoring_survival(y, y["time"], left=True)
    return F if kind == "observed" else np.where(event, F, (1 + F) / 2)


def mean_product(X: Array, u: Array) -> Array:
    """The mean of x_j u, for each standardised gene."""
    Xc = centre(X)[0]
    return u @ Xc / (spread(Xc) * len(X))


def cris(X: Array, y: Array) -> Array:
    """A quarter of Kendall's tau between each gene and the event time, with censoring weights.

    Each event k is compared with the patients seen to outlive it, with weight 1 / G(Y_k-)^2.
    """
    n, order, events = len(y), np.argsort(-y["time"]), np.flatnonzero(y["event"])
    later = np.searchsorted(-y["time"][order], -y["time"][events])
    weights = censoring_survival(y, y["time"][events], left=True) ** -2.0
    tau = np.empty(X.shape[1])
    for block in blocks(X.shape[1], max(1, 30_000 // n)):
        ranks = rankdata(X[:, block].T, "min", axis=1).astype(int) - 1
        tau[block] = (later / 2 - count_below(ranks[:, order], later, ranks[:, events])) @ weights
    return tau / (n * (n - 1))


def conditional_scores(X: Array, outcome: Family, given: Any = ()) -> Array:
    """Each gene's score test for joining the model of the `given` columns."""
    outcome = outcome.standardised()[0]  # so that the units of y do not matter
    Xc = centre(X)[0]
    M = Xc[:, list(given)]
    M = M / spread(M)
    beta = outcome.fit(M, SLIGHT_RIDGE).beta
    Z = np.hstack([outcome.intercept, M])
    U, information = gene_scores(outcome.likelihood(Z @ beta), Xc, Z)
    return ratio(U**2, information)


FOR_SURVIVAL: dict[str, Callable[[Array, Array], Array]] = {
    "cr": lambda X, y: mean_product(X, rank_scores(y, "observed")) ** 2,
    "cr-imputed": lambda X, y: mean_product(X, rank_scores(y, "imputed")) ** 2,
    "fast": lambda X, y: np.abs(mean_product(X, rank_scores(y, "logrank"))),
    "psis": lambda X, y: np.sqrt(marginal_cox(X, y)["wald"].to_numpy()),
    "cris": lambda X, y: np.abs(cris(X, y)),
}


def importance(X: Array, outcome: Family, method: str | None) -> Array:
    """`screening_scores` for checked input."""
    check_choice("method", method, [None, *FOR_SURVIVAL, "score"])
    if isinstance(outcome, CoxFamily) and method != "score":
        return FOR_SURVIVAL[method or "cr-imputed"](X, outcome.y)
    if method in FOR_SURVIVAL:
        raise ValueError(f'method="{method}" needs a survival outcome; use method="score".')
    return conditional_scores(X, outcome)


def top_genes(X: Array, outcome: Family, method: str | None) -> tuple[Array, Array]:
    """The scores, and the genes that vary, best first."""
    scores = importance(X, outcome, method)
    order = np.argsort(-scores, kind="stable")
    return scores, order[np.any(X != X[0], axis=0)[order]]


def default_size(n: int) -> int:
    """The customary number of genes to keep from n samples."""
    return int(n / np.log(n))


def screening_scores(X: Any, y: Any, method: str | None = None) -> Any:
    r"""How important each gene looks by itself; larger is more (:ref:`chapter 8 <ch-screening>`).

    Genes are standardised, and a constant one scores 0.

    Parameters
    ----------
    X, y
        Samples by genes, and an outcome: numbers, two classes, or `surv`.
    method : str, optional
        By default "cr-imputed" for a survival outcome, and otherwise "score".

        - "cr": :math:`(\frac1n \sum_i x_{ij} \hat F(Y_i))^2`, with :math:`1 - \hat F` the
          Kaplan-Meier curve. It also responds to genes that drive censoring.
        - "cr-imputed": the same, with :math:`(1 + \hat F(Y_i))/2` for a censored patient.
        - "psis": :math:`|\hat\beta_j| / \text{se}` from a one-gene Cox model.
        - "fast": the size of the Cox score at zero, over :math:`n`.
        - "cris": the size of a quarter of Kendall's tau, with inverse censoring weights.
        - "score": :math:`U_j^2 / I_j` in the outcome's own family. For a Gaussian or binary outcome
          it is :math:`n` times the squared correlation.

    Returns
    -------
    array, or a Series by gene if X is a table

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=100, p=1000, coef=[1.5], random_state=0)
    >>> screening_scores(data.X, data.y, "cr").idxmax()
    'x0'
    """
    values = check_genes(X)
    check_paired(X, y, values.shape)
    scores = importance(values, check_family(y, None), method)
    return pd.Series(scores, gene_names(X, len(scores)), name=method) if is_frame(X) else scores


def fast_statistics(X: Any, y: Any) -> pd.DataFrame:
    r"""The three sums behind FAST screening, as in R's ahaz (:ref:`chapter 8 <ch-screening>`).

    With :math:`\bar x(t)` the mean over the risk set, ``d`` sums :math:`x_i - \bar x(Y_i)` over the
    events and ``B`` sums its square. ``D`` integrates the risk set's sum of squares over time. X is
    used as given. The variants rank by :math:`|d|`, :math:`d^2/B`, :math:`|d/D|` and :math:`d^2/D`.
    The result has a row for each gene, and these three columns. y comes from `surv`.

    Examples
    --------
    >>> from hdteach import surv
    >>> fast_statistics([[2], [0]], surv([1, 3], [1, 1])).to_numpy()
    array([[1., 1., 2.]])
    """
    values = check_genes(X)
    check_paired(X, y, values.shape)
    y, Xc = check_survival(y), centre(values)[0]
    risk, at_risk = Cox(y, "breslow").risk, np.arange(1, len(y) + 1)
    means = np.cumsum(Xc[risk.order], axis=0) / at_risk[:, None]  # of the last 1, 2, ... to leave
    gaps = Xc[risk.events] - means[risk.size - 1]
    durations = -np.diff(y["time"][risk.order], append=0)
    D = y["time"] @ Xc**2 - (durations * at_risk) @ means**2
    columns = {"d": gaps.sum(axis=0), "B": (gaps**2).sum(axis=0), "D": D}
    return pd.DataFrame(columns, index=gene_names(X, len(D)))


class Screen(FamilySelector):
    r"""Keep the genes with the largest `screening_scores` (:ref:`chapter 8 <ch-screening>`).

    It learns from the outcome, so in cross-validation it belongs inside the pipeline.

    Parameters
    ----------
    method : str, optional
        As in `screening_scores`.
    n_features : int, optional
        How many genes to keep. By default :math:`\lfloor n / \log n \rfloor`.

    Attributes
    ----------
    scores_ : array
        Every gene's statistic.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.survival(n=100, p=1000, random_state=0)
    >>> Screen().fit_transform(data.X, data.y).shape
    (100, 21)
    """

    def __init__(self, method: str | None = None, n_features: int | None = None) -> None:
        self.method = method
        self.n_features = n_features

    def fit(self, X: Any, y: Any) -> Self:
        """Score and rank the genes."""
        X = self._learn_genes(X, y)
        self.scores_, ranked = top_genes(X, check_family(y, None), self.method)
        d = default_size(len(X))
        if self.n_features is not None:
            d = at_most("n_features", self.n_features, len(ranked))
        self.support_ = np.isin(np.arange(X.shape[1]), ranked[:d])
        return self

    def summary(self) -> pd.DataFrame:
        """The scores, and whether each gene was kept."""
        genes = self._genes()
        return pd.DataFrame({"score": self.scores_, "selected": self.support_}, index=genes)
