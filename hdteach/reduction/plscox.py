"""PLS Cox regression: weighted PLS on the Poisson form of the partial likelihood (chapter 6)."""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_count, check_range, warn
from hdteach.reduction.nipals import Components, nipals
from hdteach.survival.training import Path, Scores, Training, refit
from hdteach.survival.tuned import MIN_GAIN, TunedCox, choices

RUNAWAY = 1e6  # after a change in eta of this size, the passes cannot recover


def pls_step(data: Training, eta: Array, K: int) -> tuple[Components, Array]:
    """One pass: K components of the weighted regression at eta, and the predictor that they fit.

    With the baseline hazard held fixed, the events are Poisson counts with means mu. A Newton step
    regresses z = eta + (delta - mu) / mu on X with weights mu, and PLS stands in for that.
    """
    residual = data.likelihood(eta).gradient  # delta - mu
    mu = np.maximum(data.likelihood.delta - residual, 0)
    z = eta + np.divide(residual, mu, out=np.zeros_like(mu), where=mu > 0)

    # Subtract the weighted means, and whatever any strata and covariates explain.
    X_tilde = data.adjusted(data.X, mu)
    z_tilde = data.adjusted(z[:, None], mu)

    # Rows times sqrt(mu) turn weighted least squares into ordinary least squares.
    root = np.sqrt(mu)[:, None]
    components = nipals(root * X_tilde, root * z_tilde, K)
    b_K = components.R @ components.Q[0]

    already_explained = z - z_tilde[:, 0]
    proposal = already_explained + X_tilde @ b_K
    return components, proposal - proposal.mean()


class Passes(NamedTuple):
    """Where the iteration ended."""

    components: Components
    eta: Array
    changes: list[float]  # the largest change in eta that each pass proposed


def pls_passes(data: Training, K: int, max_iter: int, damping: float, tol: float) -> Passes:
    """Alternate between the baseline hazard and the components, from the model without genes."""
    eta = data.null_eta
    changes = []
    for _ in range(max_iter):
        components, proposal = pls_step(data, eta, K)
        change = float(np.abs(proposal - eta).max())
        changes.append(change)
        eta = eta + damping * (proposal - eta)
        if change < tol or change >= RUNAWAY:
            break
    return Passes(components, eta, changes)


class PLSCox(TunedCox):
    r"""Cox regression on partial least squares components (:ref:`chapter 6 <ch-plscox>`).

    The first weight is proportional to the genes' Cox scores :math:`X^\top(\delta - \mu)`, where
    :math:`\delta` marks the events and :math:`\mu` is their expected number without genes. The
    components :math:`X R` enter an ordinary Cox model :math:`\gamma`, so :math:`\beta = R\gamma`.
    Genes are centred, not scaled. It predicts like `CoxPH`.

    The steps are a reconstruction from a short description of Nygård et al.'s method, and need not
    agree numerically with their program.

    Parameters
    ----------
    n_components : int, list or None
        A list is tuned over, and None tries 1 to 5, with the components redone in every fold.
    max_iter : int
        1 is the one-step method. More passes re-estimate the baseline hazard and the weights. That
        can help when the signal is strong, but often fails to settle, which raises a warning.
    damping : float
        The share of each proposed change that is taken, in (0, 1].
    tol : float
        The passes stop when no predictor would change by this much.
    covariates, min_gain, ties, cv, random_state, strata
        As in `RidgeCox`. The components are built from what the covariates leave unexplained.

    Attributes
    ----------
    coef_, n_components_, null_model_, converged_, tuning_, cv_results_, global_p_
        As in `RidgeCox`, with the number of components that was used.
    weights_, rotation_ : arrays
        :math:`W` and :math:`R`, genes by components, with no rows for covariates. These and the
        next two are absent from a null model.
    eta_ : array
        The training patients' predictor after the last pass, before the final Cox fit.
    changes_ : array
        The largest change in that predictor that each pass proposed.

    Examples
    --------
    >>> from hdteach import simulate
    >>> data = simulate.blocks(random_state=0)
    >>> PLSCox(n_components=2).fit(data.X, data.y).weights_.shape
    (1000, 2)
    """

    def __init__(
        self,
        n_components: Any = None,
        max_iter: int = 1,
        damping: float = 1.0,
        tol: float = 1e-6,
        covariates: Any = None,
        min_gain: float | None = MIN_GAIN,
        ties: str = "efron",
        cv: Any = 10,
        random_state: Any = 0,
        strata: Any = None,
    ) -> None:
        self.n_components = n_components
        self.max_iter = max_iter
        self.damping = damping
        self.tol = tol
        self.covariates = covariates
        self.min_gain = min_gain
        self.ties = ties
        self.cv = cv
        self.random_state = random_state
        self.strata = strata

    @classmethod
    def paper(cls, **settings: Any) -> Self:
        """Our reading of the source paper's recipe: ten passes, and genes used even on noise."""
        return cls([1, 2, 3], max_iter=10, min_gain=None, ties="breslow").set_params(**settings)

    def _settings(self) -> list[Any]:
        return [self.n_components]

    def _grid(self, data: Training) -> pd.Index:
        check_count("max_iter", self.max_iter)
        check_range("damping", self.damping, 0, 1, "(]")
        check_range("tol", self.tol, 0, np.inf)
        counts = choices("n_components", self.n_components, range(1, 6))
        return pd.Index([0, *(check_count("n_components", K) for K in counts)], name="n_components")

    def _record(self, setting: Any) -> None:
        self.n_components_ = int(setting)

    def _passes(self, data: Training, K: int) -> Passes:
        try:
            return pls_passes(data, min(K, *data.X.shape), self.max_iter, self.damping, self.tol)
        except np.linalg.LinAlgError:
            raise ValueError(
                f"The PLS passes with {K} components ran away, until a few patients had all the "
                "weight. Use max_iter=1, or a smaller damping."
            ) from None

    def _path(self, data: Training, settings: pd.Index) -> Path:
        """Fit PLS Cox for each setting, which is a number of components K."""
        if self.max_iter == 1:
            # The components are nested, so one pass with the largest K serves them all.
            R = self._passes(data, max(settings)).components.R
            rotations = [R[:, :K] for K in settings]
        else:
            # Each K needs passes of its own. They run on U D, which has fewer than n columns.
            U, d, V = data.axes
            on_axes = Training(U * d, data.C, data.outcome)
            rotations = [V @ self._passes(on_axes, K).components.R for K in settings]
        return refit(data, [Scores(T=data.X @ R, R=R) for R in rotations])

    def _final(self, data: Training, settings: pd.Index) -> Path:
        passes = self._passes(data, settings[0])
        self.weights_ = passes.components.W
        self.rotation_ = passes.components.R
        self.eta_ = passes.eta
        self.changes_ = np.array(passes.changes)
        self.n_components_ = self.weights_.shape[1]  # the data may allow fewer than were asked for
        return refit(data, [Scores(T=data.X @ self.rotation_, R=self.rotation_)])

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Tune whatever is None, then fit to all patients. `groups` is as in `RidgeCox`."""
        super().fit(X, y, groups)
        if self.max_iter > 1 and not self.null_model_ and self.changes_[-1] >= self.tol:
            self.converged_ = False
            warn(
                f"The PLS passes did not settle: the last of {len(self.changes_)} moved a "
                f"predictor by {self.changes_[-1]:.2g}. Its components were used. max_iter=1 needs "
                "no convergence.",
                ConvergenceWarning,
            )
        return self
