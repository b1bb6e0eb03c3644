"""Declaring an experiment, and the two ways to show it."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from hdteach.experiments.declaration import Declaration, Slider

if TYPE_CHECKING:  # IPython and ipywidgets are slow to load, and a plain figure needs neither
    from IPython.display import HTML
    from ipywidgets import VBox

__all__ = ["Experiment", "Slider", "experiment"]


class Experiment(Declaration):
    """Call it for a figure. Use `live` in JupyterLab and `frames` in the book."""

    def live(self) -> "VBox":
        """Sliders that redraw the figure. They need a running kernel."""
        from hdteach.experiments.widgets import live

        return live(self)

    def frames(self) -> "HTML":
        """Sliders over precomputed frames. They need no kernel and no network."""
        from hdteach.experiments.frames import frames

        return frames(self)


def experiment(
    question: str, caption: str, alt: str, **controls: Slider
) -> Callable[[Callable[..., Figure]], Experiment]:
    """Declare an experiment.

    The reader answers `question` before moving anything. `caption` says what to see; only the book
    shows it, so that a lab does not give the answer away. `alt` describes the picture.
    """
    return lambda draw: Experiment(draw, question, caption, alt, controls)
