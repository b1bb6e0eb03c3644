"""From a cohort to a defensible result: preparation, validation and intervals (chapter 14)."""

from hdteach.practice.batches import category_labels, confounding_table
from hdteach.practice.covariates import clinical_columns
from hdteach.practice.genes import gene_table, list_stability
from hdteach.practice.intervals import concordance_intervals, paired_differences
from hdteach.practice.models import candidates
from hdteach.practice.patients import find_patients, one_each
from hdteach.practice.prepare import Prepare
from hdteach.practice.scales import guess_scale, match_scale, to_log
from hdteach.practice.validation import HeldOut, fit_nested, out_of_fold, patient_folds

__all__ = [
    "HeldOut",
    "Prepare",
    "candidates",
    "category_labels",
    "clinical_columns",
    "concordance_intervals",
    "confounding_table",
    "find_patients",
    "fit_nested",
    "gene_table",
    "guess_scale",
    "list_stability",
    "match_scale",
    "one_each",
    "out_of_fold",
    "paired_differences",
    "patient_folds",
    "to_log",
]
