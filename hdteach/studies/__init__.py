"""The four papers, redone: `reproduce` runs a study, and `load` reads one that was run."""

from hdteach.studies.results import Results, load
from hdteach.studies.runner import reproduce

__all__ = ["Results", "load", "reproduce"]
