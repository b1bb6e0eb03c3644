"""One file for each paper: the summary tables and figures that are drawn from its results.

Each lists its functions in REPORTS, with the parts that they need.
"""

from importlib import import_module
from pathlib import Path

import matplotlib as mpl
from matplotlib.figure import Figure

from hdteach.experiments.style import STYLE
from hdteach.studies.results import Results


def save(results: Results, folder: Path) -> None:
    """Write every figure and summary table whose parts have been run."""
    paper = import_module(f"{__name__}.{results.settings['study'].replace('-', '_')}")
    usable = {part for part, table in results.tables.items() if table["error"].isna().any()}
    for report, parts in paper.REPORTS.items():
        if usable.issuperset(parts):
            with mpl.rc_context(STYLE):
                made = report(results)
                path = folder / ("figures" if isinstance(made, Figure) else "summaries")
                path.mkdir(exist_ok=True)
                if isinstance(made, Figure):
                    made.savefig(path / f"{report.__name__}.png", dpi=150)
                else:
                    made.to_csv(path / f"{report.__name__}.csv", encoding="utf-8-sig")
