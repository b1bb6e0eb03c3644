"""What a reader did, and what it left out."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hdteach.core.checks import listing

IN_FULL = 200  # names to a line of the description


@dataclass
class Report:
    """The lines of `Dataset.description`. The oddities among them also make one warning."""

    lines: list[str] = field(default_factory=list)
    oddities: list[str] = field(default_factory=list)

    def note(self, line: str) -> None:
        self.lines.append(line)

    def flag(self, what: str, names: Iterable[Any], advice: str = "") -> None:
        """Record these samples, genes or columns, if there are any."""
        if names := list(names):
            for lines, most in [(self.lines, IN_FULL), (self.oddities, 5)]:
                lines.append(f"{what} ({len(names)}): {listing(names, most)}. {advice}".strip())

    def finish(self, source: Path) -> str:
        """Warn the caller of the reader, and return the description."""
        if self.oddities:
            warnings.warn("\n- ".join([f"In {source.name}:", *self.oddities]), stacklevel=4)
        return "\n- ".join([f"Read from {source.name}.\n", *self.lines])
