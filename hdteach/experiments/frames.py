"""An experiment in the book: plain range inputs over frames that are stored in the page.

book/_static/experiment.js swaps the frames, and book/_static/course.css lays them out.
"""

import json
from base64 import b64encode
from html import escape
from io import BytesIO
from itertools import product

from IPython.display import HTML
from PIL import Image

from hdteach.experiments.declaration import Declaration, Slider, show_value
from hdteach.experiments.style import PANEL

DPI = 150


def frames(experiment: Declaration) -> HTML:
    """The question, the sliders, every frame and the caption, as one piece of HTML."""
    controls = experiment.controls
    grid = list(product(*(slider.values for slider in controls.values())))
    pictures: dict[str, int] = {}  # a panel that a slider does not change is stored once
    table = []
    for values in grid:
        image = experiment.image(DPI, **dict(zip(controls, values, strict=True)))
        table.append([pictures.setdefault(uri, len(pictures)) for uri in _panels(image)])

    uris, first = list(pictures), table[grid.index(tuple(experiment.defaults.values()))]
    images = "".join(f'<img src="{uris[i]}" alt="">' for i in first)
    sliders = "".join(
        _slider(slider, list(slider.values).index(experiment.defaults[name]))
        for name, slider in controls.items()
        if len(slider.values) > 1
    )
    return HTML(
        f'<div class="experiment" id="experiment-{experiment.name}">'
        f'<p class="question"><b>Experiment.</b> {escape(experiment.question)}</p>{sliders}'
        f'<div class="panels" role="img" aria-label="{escape(experiment.alt)}">{images}</div>'
        f"<details><summary>What to see</summary><p>{escape(experiment.caption)}</p></details>"
        f'<script type="application/json">{json.dumps({"uris": uris, "frames": table})}</script>'
        "</div>"
    )


def _panels(image: Image.Image) -> list[str]:
    """Cut a figure into its panels, each as a data URI."""
    count = max(1, round(image.width / (PANEL[0] * DPI)))
    width, uris = image.width // count, []
    for i in range(count):
        webp = BytesIO()
        panel = image.crop((i * width, 0, (i + 1) * width, image.height))
        panel.save(webp, "webp", quality=82, method=2)
        uris.append("data:image/webp;base64," + b64encode(webp.getvalue()).decode())
    return uris


def _slider(slider: Slider, start: int) -> str:
    shown = [show_value(value) for value in slider.values]
    return (
        f"<label><span>{escape(slider.label)}</span>"
        f'<input type="range" min="0" max="{len(shown) - 1}" value="{start}" autocomplete="off" '
        f'aria-valuetext="{escape(shown[start])}" data-values="{escape(json.dumps(shown))}">'
        f'<output aria-hidden="true">{escape(shown[start])}</output></label>'
    )
