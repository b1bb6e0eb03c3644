"""``hdteach grade``: find the submissions, rerun them with the original checks, and report."""
