"""Simulated censored outcomes. `hdteach.simulate` exports them."""

from typing import Any

import numpy as np
from scipy.optimize import brentq

from hdteach.core.checks import Array, check_choice, check_count, check_range
from hdteach.core.outcome import surv
from hdteach.core.random import generator
from hdteach.data.dataset import Dataset
from hdteach.data.simulate.designs import autoregressive, padded, simulated

PILOT = 20_000  # patients in the sample that sets the censoring rate


def censor(
    T: Array, pilot: Array, share: float, rng: np.random.Generator, tilt: Any = 0.0
) -> Array:
    """Censor T by exponential times, at the rate that would censor `share` of the pilot times.

    `tilt` is added to the log rate; the pilot times are already multiplied by their own exp(tilt).
    """
    if not check_range("censoring", share, 0, 1, "[)"):
        return surv(T, np.ones(len(T), dtype=bool))
    log_rate = brentq(lambda a: np.mean(-np.expm1(-np.exp(a) * pilot)) - share, -300, 300)
    C = rng.exponential(size=len(T)) / np.exp(log_rate + tilt)
    return surv(np.minimum(T, C), T <= C)


def blocks(
    n: int = 100,
    p: int = 1000,
    rho: float = 0.6,
    variance: float = 1.0,
    censoring: float = 0.2,
    mechanism: str = "times",
    signal: float = 1.0,
    random_state: Any = None,
) -> Dataset:
    r"""The survival prediction paper's design (:ref:`chapter 5 <ch-superpc>`).

    Genes are normal, in independent blocks of 100 with correlation `rho` inside a block. The hazard
    is :math:`\exp(x^\top\beta)`. In the first block :math:`\beta_j = 0.01`; in the second it rises
    from 0.01 to 0.10, ten genes at each value (our reading); elsewhere it is 0.

    Parameters
    ----------
    n, p, rho
        The numbers of patients and of genes, at least 200, and the correlation inside a block.
    variance : float
        That of the first two blocks. The others have variance 1.
    censoring : float
        The expected share of censored patients.
    mechanism : {"times", "coin"}
        "times" draws independent exponential censoring times. "coin" is the paper's way: each
        patient keeps the true event time, and a coin decides whether it is called censored. That
        leaves :math:`\beta` unbiased, but overstates survival.
    signal : float
        Multiplies :math:`\beta`; 0 gives pure noise.

    Examples
    --------
    >>> blocks(random_state=0).coef[[0, 100, 199, 200]]
    array([0.01, 0.01, 0.1 , 0.  ])
    """
    check_count("n", n)
    check_count("p", p, 200)
    check_range("rho", rho, 0, 1)
    check_range("signal", signal, -np.inf, np.inf, "()")
    check_range("variance", variance, 0, np.inf, "()")
    check_choice("mechanism", mechanism, ["times", "coin"])
    rng = generator(random_state)
    block = np.arange(p) // 100
    factors = rng.standard_normal((n, block[-1] + 1))
    X = np.sqrt(rho) * factors[:, block] + np.sqrt(1 - rho) * rng.standard_normal((n, p))
    X[:, :200] *= np.sqrt(variance)
    beta = signal * np.r_[np.ones(100), np.repeat(np.arange(1, 11), 10), np.zeros(p - 200)] / 100
    T = rng.exponential(size=n) / np.exp(X @ beta)
    if mechanism == "coin":
        y = surv(T, rng.uniform(size=n) >= check_range("censoring", censoring, 0, 1, "[)"))
    else:
        var = variance * (rho * np.sum(np.bincount(block, beta) ** 2) + (1 - rho) * beta @ beta)
        fixed = np.random.default_rng(0)
        pilot = fixed.exponential(size=PILOT) * fixed.lognormal(0, np.sqrt(var), PILOT)
        y = censor(T, pilot, censoring, rng)
    return simulated(X, y, beta, f"Cox model on blocks of 100 genes, rho = {rho}", event_time=T)


def survival(
    n: int = 200,
    p: int = 5,
    coef: Any = (1.0, -0.5),
    rho: float = 0.0,
    censoring: float = 0.3,
    model: str = "cox",
    censoring_coef: Any = (),
    random_state: Any = None,
) -> Dataset:
    r"""A censored outcome from standard normal genes (:ref:`chapter 4 <ch-cox>`).

    ``clinical["event_time"]`` holds every patient's true time, censored or not.

    Parameters
    ----------
    n, p : int
        The numbers of patients and genes.
    coef : array-like
        The first entries of :math:`\beta`; the rest are 0.
    rho : float
        Genes :math:`i` and :math:`j` have correlation :math:`\rho^{|i-j|}`.
    censoring : float
        The expected share of censored patients. Censoring times are exponential.
    model : {"cox", "linear", "nonlinear"}
        "cox" has hazard :math:`0.5 \exp(x^\top\beta)`. "linear" has
        :math:`\log T = x^\top\beta + e` with standard normal :math:`e`, so a positive coefficient
        lengthens life. "nonlinear" is the same, but its last four active genes act through
        :math:`2\sin x`, :math:`2\tanh x`, :math:`e^{x/2}` and :math:`x^3/3`.
    censoring_coef : array-like
        The first entries of the log hazard ratios of censoring. By default it ignores the genes.

    Examples
    --------
    >>> survival(n=50, random_state=0).coef
    array([ 1. , -0.5,  0. ,  0. ,  0. ])
    """
    check_choice("model", model, ["cox", "linear", "nonlinear"])
    beta, gamma = padded("coef", coef, p), padded("censoring_coef", censoring_coef, p)
    if model == "nonlinear" and np.count_nonzero(beta) < 4:
        raise ValueError("model='nonlinear' needs at least four nonzero entries in coef.")
    used = np.flatnonzero((beta != 0) | (gamma != 0))
    rng = generator(random_state)
    X = autoregressive(check_count("n", n), p, rho, rng)
    T = _event_times(X[:, used], beta[used], model, rng)

    fixed = np.random.default_rng(0)  # so that every study has the same censoring rate
    root = np.linalg.cholesky(float(rho) ** np.abs(used[:, None] - used))
    Z = fixed.standard_normal((PILOT, len(used))) @ root.T
    pilot = _event_times(Z, beta[used], model, fixed) * np.exp(Z @ gamma[used])
    y = censor(T, pilot, censoring, rng, X @ gamma)
    return simulated(X, y, beta, f"{model} survival model, rho = {rho}", event_time=T)


def _event_times(X: Array, beta: Array, model: str, rng: np.random.Generator) -> Array:
    if model == "cox":
        return rng.exponential(size=len(X)) / (0.5 * np.exp(X @ beta))
    if model == "nonlinear":
        X, last = X.copy(), np.flatnonzero(beta)[-4:]
        a, b, c, d = X[:, last].T
        X[:, last] = np.column_stack([2 * np.sin(a), 2 * np.tanh(b), np.exp(c / 2), d**3 / 3])
    return np.exp(X @ beta + rng.standard_normal(len(X)))


def screening(
    model: int = 1,
    n: int | None = None,
    p: int = 5000,
    rho: float = 0.5,
    censoring: float = 0.2,
    random_state: Any = None,
) -> Dataset:
    """The screening and knockoffs paper's six models (:ref:`chapter 8 <ch-screening>`).

    Models 1, 2 and 3 are the "linear", "cox" and "nonlinear" models of `survival`, with five unit
    coefficients and by default 100 patients. Models 4, 5 and 6 are the same with ten, and 1000
    patients. The paper's formulas were not available, so the coefficients, the nonlinear terms and
    the size of models 4 to 6 are our reconstruction. The other arguments are those of `survival`.

    Examples
    --------
    >>> screening(model=2, random_state=0).X.shape
    (100, 5000)
    """
    check_choice("model", model, range(1, 7))
    active, usual = (5, 100) if model <= 3 else (10, 1000)
    kind = ["linear", "cox", "nonlinear"][(model - 1) % 3]
    check_count("p", p, active)
    n = usual if n is None else n
    return survival(n, p, np.ones(active), rho, censoring, kind, random_state=random_state)
