"""The four studies by name."""

from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

from hdteach.studies.papers import (
    nonlocal_priors,
    pls_classification,
    screening_knockoffs,
    survival_prediction,
)

PAPERS: dict[str, Any] = {
    "pls-classification": pls_classification,
    "survival-prediction": survival_prediction,
    "screening-knockoffs": screening_knockoffs,
    "nonlocal-priors": nonlocal_priors,
}
COMPUTING = ["core", "classify", "survival", "reduction", "selection", "bayes", "data"]


@cache
def code_fingerprint() -> str:
    """Changes with any code that could change a result."""
    package, digest = Path(__file__).parents[1], sha256()
    for folder in [*COMPUTING, "studies/papers"]:
        for path in sorted((package / folder).rglob("*.py")):
            digest.update(path.read_text(encoding="utf-8").encode())
    return digest.hexdigest()[:16]
