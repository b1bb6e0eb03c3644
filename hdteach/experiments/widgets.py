"""An experiment in JupyterLab: ipywidgets sliders that redraw the figure."""

from html import escape
from io import BytesIO
from typing import Any

import ipywidgets as widgets

from hdteach.experiments.declaration import Declaration, show_value

DPI = 130


def live(experiment: Declaration) -> widgets.VBox:
    """The question, the sliders and the picture."""
    sliders = {
        name: widgets.SelectionSlider(
            options=[(show_value(value), value) for value in slider.live_values],
            value=experiment.defaults[name],
            description=slider.label,
            continuous_update=False,
            style={"description_width": "40%"},
            layout={"width": "36em", "max_width": "98%"},
        )
        for name, slider in experiment.controls.items()
    }
    picture = widgets.Image(format="png", layout={"max_width": "98%"})
    status = widgets.Label()

    def redraw(_: Any = None) -> None:
        try:
            image = experiment.image(DPI, **{name: s.value for name, s in sliders.items()})
        except Exception as error:  # or the old picture would pass for the new settings
            status.value, picture.value = f"These settings failed: {error}", b""
            raise
        png = BytesIO()
        image.save(png, "png", compress_level=1)
        status.value, picture.value = "", png.getvalue()
        picture.width = str(round(image.width * 100 / DPI))

    redraw()
    for slider in sliders.values():
        slider.observe(redraw, "value")
    # The image widget has no alt text, so the description goes here, for screen readers only.
    hidden = "position:absolute; width:1px; height:1px; overflow:hidden"
    question = widgets.HTML(
        f"<p style='line-height:1.4'><b>{escape(experiment.question)}</b>"
        f"<span style='{hidden}'>The picture: {escape(experiment.alt)}</span></p>"
    )
    return widgets.VBox([question, *sliders.values(), picture, status])
