"""Principal component analysis by the singular value decomposition (chapter 3)."""

from typing import Any, Self

import numpy as np
import pandas as pd

from hdteach.core.checks import Array
from hdteach.core.estimator import at_most
from hdteach.core.linalg import centre, fix_signs, thin_svd
from hdteach.core.random import generator
from hdteach.reduction.projection import Projection

SHUFFLES = 19  # noise beats them all with probability 1 in 20


class PCA(Projection):
    r"""The directions of largest variance (:ref:`chapter 3 <ch-pls>`).

    With centred, unscaled :math:`X = U D V^\top`, the scores are the first columns of
    :math:`X V`. Each direction's entry of largest magnitude is positive.

    Parameters
    ----------
    n_components : int or None
        None chooses by parallel analysis: it keeps the leading components whose variance exceeds
        what 19 copies of X with each gene shuffled ever reach, and always at least one.
    random_state
        The shuffles.

    Attributes
    ----------
    mean_, n_components_
        The genes' means, and the number of components kept.
    explained_variance_, explained_variance_ratio_ : arrays
        Each component's variance :math:`d_h^2 / (n - 1)`, and its share of the total.
    rotation_ : array
        :math:`V`, genes by components. ``components_`` is its transpose, as in scikit-learn.

    Examples
    --------
    >>> PCA(1).fit([[0, 0], [3, 4], [6, 8]]).components_.round(3)
    array([[0.6, 0.8]])
    """

    _needs_y = False
    _prefix = "PC"

    def __init__(self, n_components: int | None = 3, random_state: Any = 0) -> None:
        self.n_components = n_components
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Decompose the centred matrix. y is ignored."""
        X = self._learn_genes(X)
        Xc, self.mean_ = centre(X)
        _, d, V = thin_svd(Xc)  # Xc = U diag(d) V'
        K = self._count(Xc, d)
        self.n_components_ = K
        self.rotation_ = fix_signs(V[:, :K])
        self.components_ = self.rotation_.T
        variances = d**2 / (len(X) - 1)
        self.explained_variance_ = variances[:K]
        self.explained_variance_ratio_ = variances[:K] / variances.sum()
        return self

    def summary(self) -> pd.DataFrame:
        """Each gene's weight in each component."""
        genes = self._genes()
        return pd.DataFrame(self.rotation_, index=genes, columns=self.get_feature_names_out())

    def _count(self, Xc: Array, d: Array) -> int:
        """The number of components: as given, or by parallel analysis."""
        if not d.size:
            raise ValueError("Every gene is constant, so there are no components.")
        if self.n_components is not None:
            return at_most("n_components", self.n_components, len(d))
        rng = generator(self.random_state)
        genes = np.sort(Xc.T, axis=1)  # so that the shuffles ignore the order of the rows
        noise = [np.linalg.svdvals(rng.permuted(genes, axis=1)) for _ in range(SHUFFLES)]
        above_noise = d > np.max(noise, axis=0)[: len(d)]
        leading = np.logical_and.accumulate(above_noise)
        return max(1, int(np.count_nonzero(leading)))
