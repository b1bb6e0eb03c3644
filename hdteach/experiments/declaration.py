"""An experiment's declaration: its question, its controls, and the function that draws it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from inspect import signature
from typing import Any

import matplotlib as mpl
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from hdteach.experiments.style import STYLE

MAX_FRAMES = 36
FIXED: Any = STYLE | {"axes.titley": 1.0}  # or matplotlib measures every axis to place a title


@dataclass(frozen=True)
class Slider:
    """A control. The book precomputes `values`; JupyterLab also offers the `extra` ones.

    A slider with a single value is left out of the book, which suits a choice of data set.
    """

    label: str
    values: Sequence[Any]
    extra: Sequence[Any] = ()

    @property
    def live_values(self) -> list[Any]:
        """Numbers in increasing order; words in the order given."""
        both = list(dict.fromkeys([*self.values, *self.extra]))
        return both if any(isinstance(value, str) for value in both) else sorted(both)


def show_value(value: Any) -> str:
    """A slider's value as the reader sees it."""
    return f"{value:g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Declaration:
    """All that is needed to show an experiment. Call it for a figure."""

    draw: Callable[..., Figure]
    question: str
    caption: str
    alt: str
    controls: dict[str, Slider]

    def __post_init__(self) -> None:
        if list(self.controls) != list(self.defaults):
            raise ValueError(f"{self.name}: give one Slider for each parameter, in order.")
        frames = 1
        for name, slider in self.controls.items():
            frames *= len(slider.values)
            if self.defaults[name] not in slider.values:
                raise ValueError(f"{self.name}: the default of {name} is not on its slider.")
        if frames > MAX_FRAMES:
            raise ValueError(f"{self.name}: {frames} frames, and the limit is {MAX_FRAMES}.")

    @property
    def name(self) -> str:
        return self.draw.__name__

    @property
    def defaults(self) -> dict[str, Any]:
        return {name: p.default for name, p in signature(self.draw).parameters.items()}

    def __call__(self, *args: Any, **settings: Any) -> Figure:
        with mpl.rc_context(FIXED):
            return self.draw(*args, **settings)

    def image(self, dpi: float, **settings: Any) -> Image.Image:
        """The figure at these settings, as pixels."""
        with mpl.rc_context(FIXED):
            canvas = FigureCanvasAgg(self.draw(**settings))
            canvas.figure.set_dpi(dpi)
            canvas.draw()
        return Image.frombytes("RGBA", canvas.get_width_height(), canvas.buffer_rgba()).convert(
            "RGB"
        )
