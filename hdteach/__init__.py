"""High-dimensional biostatistics from scratch: the package that the hdteach course derives."""

from importlib.metadata import version

from hdteach import practice
from hdteach.bayes.estimator import NonLocal
from hdteach.bayes.laplace import log_marginal
from hdteach.bayes.priors import PMOM, NormalPrior, PeMOM, PiMOM
from hdteach.bayes.scale import overlap_tau
from hdteach.bayes.space import log_model_prior
from hdteach.classify.calibrated import Calibrated
from hdteach.classify.discriminant import LDA, QDA
from hdteach.classify.logistic import Logistic
from hdteach.classify.roc import auc, roc_curve
from hdteach.classify.svm import LinearSVM
from hdteach.core.fdr import benjamini_hochberg
from hdteach.core.outcome import surv
from hdteach.data import datasets, simulate
from hdteach.data.dataset import Dataset
from hdteach.data.readers.probes import collapse_probes, read_annotation
from hdteach.data.readers.reading import read_dataset, read_geo
from hdteach.data.writing import write_table
from hdteach.reduction.filters import FDRFilter, IQRFilter, TFilter
from hdteach.reduction.gene_tests import moderated_t, welch_t
from hdteach.reduction.pca import PCA
from hdteach.reduction.pls import PLS, SparsePLS
from hdteach.reduction.plscox import PLSCox
from hdteach.reduction.superpc import SuperPCCox
from hdteach.selection.crknockoff import CRKnockoff
from hdteach.selection.isis import ISIS
from hdteach.selection.knockoff_s import knockoff_s
from hdteach.selection.knockoffs import knockoff_statistics, knockoff_threshold, make_knockoffs
from hdteach.selection.path import penalized_path
from hdteach.selection.penalized import Penalized, ScreenedLasso
from hdteach.selection.screening import Screen, fast_statistics, screening_scores
from hdteach.selection.stability import Consensus, selection_frequencies
from hdteach.survival.coxph import CoxPH
from hdteach.survival.curves import kaplan_meier, logrank, median_survival, nelson_aalen
from hdteach.survival.marginal import marginal_cox
from hdteach.survival.metrics import brier_score, calibration_slope, concordance, nagelkerke_r2
from hdteach.survival.ridge import RidgeCox
from hdteach.survival.tuned import NullModelWarning

__version__ = version("hdteach")

__all__ = [
    "ISIS",
    "LDA",
    "PCA",
    "PLS",
    "PMOM",
    "QDA",
    "CRKnockoff",
    "Calibrated",
    "Consensus",
    "CoxPH",
    "Dataset",
    "FDRFilter",
    "IQRFilter",
    "LinearSVM",
    "Logistic",
    "NonLocal",
    "NormalPrior",
    "NullModelWarning",
    "PLSCox",
    "PeMOM",
    "Penalized",
    "PiMOM",
    "RidgeCox",
    "Screen",
    "ScreenedLasso",
    "SparsePLS",
    "SuperPCCox",
    "TFilter",
    "auc",
    "benjamini_hochberg",
    "brier_score",
    "calibration_slope",
    "collapse_probes",
    "concordance",
    "datasets",
    "fast_statistics",
    "kaplan_meier",
    "knockoff_s",
    "knockoff_statistics",
    "knockoff_threshold",
    "log_marginal",
    "log_model_prior",
    "logrank",
    "make_knockoffs",
    "marginal_cox",
    "median_survival",
    "moderated_t",
    "nagelkerke_r2",
    "nelson_aalen",
    "overlap_tau",
    "penalized_path",
    "practice",
    "read_annotation",
    "read_dataset",
    "read_geo",
    "roc_curve",
    "screening_scores",
    "selection_frequencies",
    "simulate",
    "surv",
    "welch_t",
    "write_table",
]
