"""A Cox model for each gene by itself, all fitted at once."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc
from sklearn.exceptions import ConvergenceWarning

from hdteach.core.checks import Array, check_genes, check_paired, gene_names, listing, warn
from hdteach.core.cox import Cox
from hdteach.core.families.cox import CoxFamily
from hdteach.core.fdr import benjamini_hochberg
from hdteach.core.frames import as_pandas, is_frame
from hdteach.core.linalg import ratio
from hdteach.core.newton import Fit, newton
from hdteach.core.per_gene import gene_fits, gene_scores
from hdteach.core.strata import stratum_labels
from hdteach.survival.base import hazard_ratios

LONGEST_START = 5.0  # the widest range of log hazard ratios from which a fit may start


class OneGeneModels(NamedTuple):
    """Each field has an entry for every gene."""

    adds: Array  # False if the gene is constant, or the covariates and strata determine it
    score: Array  # the score test
    lrt: Array  # the likelihood-ratio test
    fit: Fit  # of the covariates and, last, the gene


def one_gene_models(likelihood: Cox, X: Array, C: Array, gamma: Array) -> OneGeneModels:
    """Add each gene in turn to the null model, whose linear predictor is C gamma."""
    null = likelihood(C @ gamma)
    U, information = gene_scores(null, X, C)
    score = ratio(U**2, information)  # U^2 / I

    gamma_for_each = np.tile(gamma, (X.shape[1], 1))
    start = np.column_stack([gamma_for_each, first_step(U, information, X)])
    fit = gene_fits(likelihood, X, C, start)
    lrt = 2 * (fit.value - null.value)  # 2 {l(beta_hat) - l(0)}
    adds = information > 0
    return OneGeneModels(adds, score, np.where(adds, lrt, 0.0), fit)


def first_step(U: Array, information: Array, X: Array) -> Array:
    """The Newton step from zero, U / I, kept short enough to be a safe start for a skewed gene."""
    longest = ratio(np.full_like(U, LONGEST_START), np.ptp(X, axis=0))
    return np.clip(ratio(U, information), -longest, longest)


def marginal_cox(
    X: Any, y: Any, ties: str = "efron", covariates: Any = None, strata: Any = None
) -> pd.DataFrame:
    r"""Fit a one-gene Cox model to every gene (:ref:`chapter 4 <ch-cox>`).

    Gene :math:`j` has the hazard :math:`h_0(t) e^{\beta_j x_j}`, and its score :math:`U` and
    information :math:`I` are taken at :math:`\beta_j = 0`.

    Parameters
    ----------
    X : array-like
        Samples by genes, with one sample for each patient.
    y : structured array
        See `surv`.
    ties : {"efron", "breslow"}
        The rule for tied events. Efron's is the less biased.
    covariates : optional
        Numbers, such as age, that enter every model beside the gene. Give the names of columns of
        X, which are then not tested, or a Series or table with a row for each sample.
    strata : optional
        Labels, such as the batch, that each have a baseline hazard of their own, so that patients
        are compared only within a stratum. They are given like `covariates`.

    Returns
    -------
    DataFrame
        By gene: ``coef``, ``se``, three chi-squares on one degree of freedom (``score``
        :math:`U^2/I`, ``wald`` :math:`\hat\beta^2/\text{se}^2`, and ``lrt``
        :math:`2(\ell(\hat\beta) - \ell(0))`), and ``converged``. Then come the ``hazard_ratio``
        for one unit of expression, with its 95% Wald interval from ``lower`` to ``upper``; ``p``,
        from the likelihood-ratio test; and ``p_bh``, its `benjamini_hochberg` adjustment.

    Notes
    -----
    A gene that is constant, or that the covariates and strata determine, has coefficient and
    statistics 0, and an infinite standard error. A gene that orders the events perfectly is named
    in a warning. Its ``coef`` and ``se`` are infinite, and its ``wald``, which would collapse to
    zero, is replaced by its ``lrt``.

    Examples
    --------
    >>> from hdteach import datasets
    >>> data = datasets.load_dlbcl()
    >>> marginal_cox(data.X.iloc[:, :100], data.y, strata=data.clinical["regimen"]).shape
    (100, 11)
    """
    X = as_pandas(X)
    clinical, covariate_names = _per_sample(X, covariates, "covariates")
    labels, strata_names = _per_sample(X, strata, "strata")
    if covariate_names or strata_names:
        X = X.drop(columns=covariate_names + strata_names)
    values = check_genes(X)
    check_paired(X, y, values.shape)
    for given, name in [(clinical, "covariates"), (labels, "strata")]:
        if given is not None:
            check_paired(X, given, values.shape, other=name)
            check_paired(given, y, given.shape, name)  # X may have no index
    stratum = None if labels is None else stratum_labels(pd.DataFrame(labels), _columns(labels))
    outcome = CoxFamily.read(y).with_options(ties, stratum)

    C = outcome.anchor(values[:, :0] if clinical is None else check_genes(clinical, "covariates"))
    gamma = fit_covariates(outcome.likelihood, C, gene_names(clinical, C.shape[1]))
    models = one_gene_models(outcome.likelihood, outcome.anchor(values), C, gamma)
    table = _table(models).set_axis(gene_names(X, values.shape[1]))
    if not table["converged"].all():
        genes = listing(table.index[~table["converged"]])
        message = f"No finite Cox estimate for {genes}: each orders the events perfectly."
        warn(message, ConvergenceWarning)
    return table


def fit_covariates(likelihood: Cox, C: Array, names: Any) -> Array:
    """The coefficients of the model without genes, which must have a single maximum."""
    fit = newton(likelihood, C)
    if not fit.converged:
        raise ValueError(
            f"The covariates ({listing(names)}) order the events perfectly, or repeat one another, "
            "so they cannot be left unpenalised. Drop one, or merge rare categories."
        )
    return fit.beta


def _table(models: OneGeneModels) -> pd.DataFrame:
    adds, fit = models.adds, models.fit
    finite = fit.converged | ~adds
    estimated = fit.converged & adds
    coef = np.where(adds, fit.beta[:, -1], 0.0)
    coef[~finite] = np.copysign(np.inf, coef[~finite])
    se = np.full(len(coef), np.inf)
    se[estimated] = _last_standard_error(fit.information[estimated])
    lrt = np.maximum(models.lrt, 0)
    wald = lrt.copy()
    wald[estimated] = (coef[estimated] / se[estimated]) ** 2
    p = chdtrc(1, lrt)
    tests = {"score": models.score, "wald": wald, "lrt": lrt, "converged": finite}
    columns = {"coef": coef, "se": se} | tests | hazard_ratios(coef, se)
    return pd.DataFrame(columns | {"p": p, "p_bh": benjamini_hochberg(p)})


def _last_standard_error(information: Array) -> Array:
    used = information.any(axis=(0, 1))  # a covariate that no risk set sees has only zeros
    if not used.any():
        return np.zeros(0)
    return np.sqrt(np.linalg.inv(information[:, used][:, :, used])[:, -1, -1])


def _per_sample(X: Any, given: Any, name: str) -> tuple[Any, list[Any]]:
    """The values that an argument stands for, samples by columns, and the columns of X it names."""
    if given is None:
        return None, []
    if isinstance(given, pd.Series):
        return given.to_frame(), []
    if is_frame(given):
        return as_pandas(given), []
    names = np.atleast_1d(given).tolist()
    if is_frame(X) and np.ndim(given) < 2 and all(column in X.columns for column in names):
        return (X[names] if names else None), names
    if np.ndim(given) and len(given) == len(X):
        return np.asarray(given).reshape(len(X), -1), []
    unknown = [column for column in names if column not in list(getattr(X, "columns", []))]
    raise ValueError(
        f"{name} {listing(unknown)} are not columns of X. Give names of its columns, or a Series "
        f"or table with a row for each of its {len(X)} samples."
    )


def _columns(table: Any) -> list[Any]:
    return pd.DataFrame(table).columns.tolist()
