"""From a cohort to a defensible result: preparation, validation and intervals (chapter 14)."""

from hdteach.practice.genes import gene_table, list_stability
from hdteach.practice.intervals import concordance_intervals, paired_differences
from hdteach.practice.patients import find_patients, one_each
from hdteach.practice.prepare import Prepare, candidates, clinical_columns, guess_scale, to_log
from hdteach.practice.validation import HeldOut, fit_nested, out_of_fold, patient_folds

__all__ = [
    "HeldOut",
    "Prepare",
    "candidates",
    "clinical_columns",
    "concordance_intervals",
    "find_patients",
    "fit_nested",
    "gene_table",
    "guess_scale",
    "list_stability",
    "one_each",
    "out_of_fold",
    "paired_differences",
    "patient_folds",
    "to_log",
]
