"""The four papers, redone."""
