"""The three steps of the knockoff filter: make the copies, compare, and choose a threshold."""

from typing import Any

import numpy as np

from hdteach.core.checks import Array, check_choice, check_genes, check_paired, check_range
from hdteach.core.families import CoxFamily, Family, check_family
from hdteach.core.folds import row_order
from hdteach.core.frames import as_pandas, frame_like, is_frame, sample_ids
from hdteach.core.linalg import centre, spread
from hdteach.core.random import own_stream
from hdteach.selection.knockoff_s import MAX_GENES, RULES, SINGULAR, knockoff_s
from hdteach.selection.penalties import make_penalty
from hdteach.selection.problem import Problem
from hdteach.selection.screening import FOR_SURVIVAL, importance

LASSO_LEVEL = 0.05  # the statistic's lambda, as a share of the one that selects nothing
SAME = 1e-7  # columns that differ by less than this share of their range are copies
ROUNDING = 1e-12  # a number that falls short of its bar by this share has reached it


class Sampler:
    """Knockoffs K = X A + U C. Everything but U is computed once."""

    def __init__(self, X: Array, s: str = "entropy", construction: str = "fixed") -> None:
        check_construction(X.shape, s, construction)
        self.construction = construction
        self.X, self.mean, self.length = unit_columns(X)

        Sigma = self.X.T @ self.X
        self.s = knockoff_s(Sigma, s)
        S = np.diag(self.s)
        Sigma_inverse = np.linalg.pinv(Sigma, SINGULAR, hermitian=True)
        self.A = np.eye(len(S)) - Sigma_inverse @ S
        M = 2 * S - S @ Sigma_inverse @ S
        self.C = square_root(M)  # C'C = M
        self.C[:, self.s == 0] = 0  # such a knockoff is exactly its gene

    def draw(self, rng: np.random.Generator) -> Array:
        """One matrix of knockoffs, for the centred genes of unit length."""
        n, d = self.X.shape
        N = rng.standard_normal((n, d))
        if self.construction == "fixed":
            basis = gram_schmidt(np.column_stack([np.ones(n), self.X, N]))
            U = basis[:, -d:]  # orthonormal, and orthogonal to 1 and to X
        else:
            U = N / np.sqrt(n - 1)  # the same, but only on average
        return self.X @ self.A + U @ self.C


def gram_schmidt(columns: Array) -> Array:
    """Each column's part that is orthogonal to those before it, at unit length."""
    Q, R = np.linalg.qr(columns)
    return Q * np.sign(R.diagonal())  # QR alone may reverse any column


def square_root(M: Array) -> Array:
    """The symmetric square root of a positive semidefinite matrix."""
    values, vectors = np.linalg.eigh(M)
    return (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T


def unit_columns(X: Array) -> tuple[Array, Array, Array]:
    """X with its columns centred and scaled to unit length, and their means and lengths."""
    Z, mean = centre(X)
    length = spread(Z) * np.sqrt(len(Z))
    Z /= length
    return Z, mean, length


def fewest_samples(d: int, construction: str) -> int:
    """The number of samples that knockoffs for d genes need."""
    return 2 * d + 1 if construction == "fixed" else d + 2


def most_genes(n: int, construction: str) -> int:
    """The number of genes for which n samples allow knockoffs."""
    return min((n - 1) // 2 if construction == "fixed" else n - 2, MAX_GENES)


def check_rule(s: Any, construction: Any) -> None:
    """Check the two settings that say how knockoffs are made."""
    check_choice("s", s, RULES)
    check_choice("construction", construction, ["fixed", "second-order"])


def check_construction(shape: tuple[int, ...], s: Any, construction: Any) -> None:
    """Refuse knockoffs that cannot be made for an X of this shape."""
    check_rule(s, construction)
    n, d = shape
    needed = fewest_samples(d, construction)
    remedy = "Screen the genes on other samples first, as CRKnockoff does."
    if n < needed:
        raise ValueError(
            f"These knockoffs for {d} genes need at least {needed} samples, and X has {n}. {remedy}"
        )
    if d > MAX_GENES:
        raise ValueError(f"X has {d} genes, and the limit for knockoffs is {MAX_GENES}. {remedy}")


def check_score(name: str, value: Any, outcome: Family, others: list[Any]) -> None:
    """A setting that is a method of `screening_scores` for this outcome, or one of `others`."""
    check_choice(name, value, [*others, *FOR_SURVIVAL, "score"])
    if value in FOR_SURVIVAL and not isinstance(outcome, CoxFamily):
        raise ValueError(f'{name}="{value}" needs a survival outcome; use {name}="score".')


def make_knockoffs(
    X: Any, s: str = "entropy", construction: str = "fixed", random_state: Any = None
) -> Any:
    r"""Fake genes that are correlated like the real ones (:ref:`chapter 9 <ch-knockoffs>`).

    After centring, :math:`K^\top K = X^\top X` and :math:`X^\top K = X^\top X -
    \operatorname{diag}(s)`. The outcome is never used.

    Parameters
    ----------
    X
        Samples by :math:`d` genes, at most 5000.
    s : {"entropy", "sdp", "equi"}
        See `knockoff_s`.
    construction : {"fixed", "second-order"}
        "fixed" meets the equations exactly, and needs :math:`n \ge 2d + 1`. "second-order" meets
        them on average, by treating the sample covariance as the true one.
    random_state
        By default every call is a fresh draw. With a seed, each sample gets the same knockoff
        whatever the order of the rows, except that samples with identical genes may trade theirs.
        Fix the seed before you look at a result.

    Returns
    -------
    array or table
        Like X, and on its scale.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(20, 3))
    >>> np.allclose(np.cov(make_knockoffs(X).T), np.cov(X.T))
    True
    """
    values = check_genes(X)
    check_construction(values.shape, s, construction)
    rng = own_stream(random_state)
    order = row_order(values)
    sampler = Sampler(values[order], s, construction)
    K = np.empty_like(values)
    K[order] = sampler.mean + sampler.length * sampler.draw(rng)
    return frame_like(X, K, as_pandas(X).columns) if is_frame(X) else K


def contrast(
    X: Array, K: Array, outcome: Family, statistic: str, rng: np.random.Generator
) -> Array:
    """W: each gene's importance minus its knockoff's, with the pairs shuffled."""
    d = X.shape[1]
    swap = rng.uniform(size=d) < 0.5
    left = np.where(swap, K, X)
    right = np.where(swap, X, K)
    Z = np.hstack([left, right])

    size = column_sizes(Z, outcome, statistic)
    W = size[:d] - size[d:]
    W[swap] = -W[swap]  # undo the swap
    W[are_copies(X, K)] = 0  # a gene cannot win or lose against itself
    return W


def column_sizes(Z: Array, outcome: Family, statistic: str) -> Array:
    """Each standardised column's marginal score, or its |b| at LASSO_LEVEL times lambda_max."""
    if statistic != "lasso":
        return importance(Z, outcome, statistic)
    problem = Problem(Z, outcome)
    lambdas = problem.lambda_max * np.geomspace(1, LASSO_LEVEL, 8)
    b = problem.path(make_penalty("lasso"), lambdas).coef[-1]
    return np.abs(b) * problem.sd


def are_copies(X: Array, K: Array) -> Array:
    """Which knockoffs equal their genes, as they do when s is 0."""
    return np.abs(X - K).max(axis=0) <= SAME * np.ptp(X, axis=0)


def knockoff_statistics(
    X: Any,
    K: Any,
    y: Any,
    statistic: str = "lasso",
    random_state: Any = None,
    family: str | None = None,
) -> Array:
    r"""How far each gene beats its knockoff (:ref:`chapter 9 <ch-knockoffs>`).

    Parameters
    ----------
    X, K, y
        The genes, their knockoffs in the same order, and an outcome of any family.
    statistic : str
        "lasso" is :math:`W_j = |b_j| - |b_{j+d}|` from the family's lasso on :math:`[X, K]`, at a
        twentieth of the largest penalty. A method of `screening_scores` gives a marginal statistic.
    random_state
        The pairs are swapped at random before the fit, and back after it. By default every call
        swaps afresh, which changes W only if the lasso has more than one solution.
    family : str, optional
        As in `Penalized`. By default it is found from y; counts need "poisson".

    Returns
    -------
    array
        W, for `knockoff_threshold`. A large positive entry is evidence that its gene matters.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(50, 3))
    >>> int(knockoff_statistics(X, make_knockoffs(X), X[:, 1]).argmax())
    1
    """
    real = check_genes(X)
    fake = check_genes(K, "K")
    check_paired(X, y, real.shape)
    if real.shape != fake.shape:
        raise ValueError(f"X has shape {real.shape}, but K has shape {fake.shape}.")
    if _reordered(sample_ids(X), sample_ids(K)):
        raise ValueError("K has its samples in another order than X; use K.loc[X.index].")
    if is_frame(X) and is_frame(K) and _reordered(as_pandas(X).columns, as_pandas(K).columns):
        raise ValueError("K has its genes in another order than X; use K[X.columns].")
    outcome = check_family(y, family)
    check_score("statistic", statistic, outcome, ["lasso", None])
    return contrast(real, fake, outcome, statistic, own_stream(random_state))


def _reordered(ours: Any, theirs: Any) -> bool:
    """Whether two indexes both exist, and hold the same names in different orders."""
    if ours is None or theirs is None:
        return False
    return not ours.equals(theirs) and ours.isin(theirs).all()


def tail_counts(W: Array) -> tuple[Array, Array, Array]:
    """The candidate thresholds t, increasing, and the two counts at each."""
    t = np.unique(np.abs(W[W != 0]))
    ordered = np.sort(W)
    above = len(W) - np.searchsorted(ordered, t, side="left")  # the number of W_j >= t
    below = np.searchsorted(ordered, -t, side="right")  # the number of W_j <= -t
    return t, above, below


def smallest(candidates: Array) -> float:
    """The least of the candidates, or infinity if there are none."""
    return float(candidates.min(initial=np.inf))


def knockoff_threshold(W: Any, fdr: float, plus: bool = True) -> float:
    r"""The threshold T for selecting :math:`\{j : W_j \ge T\}` (:ref:`chapter 9 <ch-knockoffs>`).

    It is the smallest :math:`t` among the nonzero :math:`|W_j|` at which
    :math:`(1 + \#\{W_j \le -t\}) / \max(1, \#\{W_j \ge t\})` is at most `fdr`, and infinite if
    there is none. ``plus=False`` drops the 1, and with it the control of the false discovery rate.
    `W` holds one statistic for each gene, as from `knockoff_statistics`.

    Examples
    --------
    >>> knockoff_threshold([5, 4, 3, 2, -1, 0], fdr=0.25), knockoff_threshold([5, 4], fdr=0.25)
    (2.0, inf)
    """
    fdr = check_range("fdr", fdr, 0, 1, "(]")
    W = np.asarray(W, dtype=float)
    if W.ndim != 1 or not np.isfinite(W).all():
        raise ValueError("W must be one finite number per gene.")

    t, above, below = tail_counts(W)
    offset = 1 if plus else 0
    estimated_fdp = (offset + below) / np.maximum(above, 1)
    return smallest(t[estimated_fdp <= fdr])


def e_values(W: Array, level: float) -> Array:
    """Evidence against each null, such that the nulls' expected total is at most d."""
    d = len(W)
    t, above, below = tail_counts(W)
    met = (1 + below) / np.maximum(above, 1) <= level  # knockoff+ would stop here
    hopeless = above < 1 / level  # too few genes are left for it ever to stop
    T = smallest(t[met | hopeless])

    # e_j = d 1{W_j >= T} / (1 + #{W_l <= -T})
    losers = np.count_nonzero(W <= -T)
    return np.where(W >= T, d / (1 + losers), 0.0)


def e_bh(e: Array, fdr: float) -> Array:
    """Select the R largest e-values, for the largest R with e_(R) >= d / (fdr R)."""
    d = len(e)
    R = np.arange(1, d + 1)
    descending = np.sort(e)[::-1].astype(float)
    passes = descending >= d / (fdr * R) * (1 - ROUNDING)
    return e >= smallest(descending[passes])
