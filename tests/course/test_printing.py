"""The PDF engine, on a small site written here. tests/browser/test_print.py sets the real book."""

import json
import re
from base64 import b64encode
from importlib import import_module
from io import BytesIO
from itertools import product

import pypdfium2
import pytest
import yaml
from PIL import Image
from typer.testing import CliRunner

from hdteach.course import book
from hdteach.course.cli import app
from hdteach.course.commands import handouts
from hdteach.course.printing import documents, experiments, maths
from hdteach.experiments.declaration import show_value

DECK, HANDOUT = "slides/01-high-dimensions", "handouts/1-trial"
COLOURS = [(255, 0, 0), (0, 255, 0), (0, 0, 255)]
AWKWARD = "#let x = $5 * _a_ <b> @c [d] // e \\ `f` ~ 1."
LISTING = 'def f():\n    r"""Gives :math:`x^2`."""\ndef g():\n    """Plain words."""\n'


def uri(colour):
    png = BytesIO()
    Image.new("RGB", (37, 33), colour).save(png, "png")
    return "data:image/png;base64," + b64encode(png.getvalue()).decode()


FRAMES = json.dumps({"uris": list(map(uri, COLOURS)), "frames": [[0], [1], [2]]})
PAGE = rf"""<article class="bd-article"><section id="top">
<h1><span class="section-number">1. </span>Trial</h1>
<p>{AWKWARD.replace("<", "&lt;")} 偏最小二乘</p>
<div class="proof theorem admonition" id="thm-a"><p class="admonition-title">
<span class="caption-number">Theorem 1.7 </span> (Name)</p>
<section><p>Statement.</p></section></div>
<div class="proof admonition" id="proof"><p>Proof. Argument.</p></div>
<div class="math" id="equation-eq-a"><span class="eqno">(1.4)</span>\[a = b\]</div>
<div class="cell_output"><div class="output highlight-text"><pre>one
two
three</pre></div></div>
<div class="source"><p class="source-path">From a.py</p><pre>{LISTING}</pre></div>
<div class="exercise admonition" id="ex-1-1"><p class="admonition-title">Exercise 1.1: Add</p>
<p>Task.</p></div>
<div class="solution admonition"><p class="admonition-title">Solution</p><p>Worked.</p></div>
<p>Quiz.</p><details><summary>Answer 1</summary><p>Unfolded.</p></details>
<div class="experiment" id="experiment-e"><p class="question"><b>Experiment.</b> Which?</p>
<label><span>Size</span><input aria-valuetext="2" data-values='["1", "2", "3"]'></label>
<div class="panels" aria-label="A colour."></div><details><p>Observed.</p></details>
<script type="application/json">{FRAMES}</script></div>
</section></article>"""


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Writes a source, and runs the command."""
    monkeypatch.setattr(documents, "SOURCES", tmp_path / "print")
    page = tmp_path / "site/book/chapters/01-high-dimensions.html"
    page.parent.mkdir(parents=True)
    page.write_text(PAGE, "utf-8")

    def run(name=None, text="", *options):
        if name:
            (tmp_path / "print" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "print" / f"{name}.md").write_text(text, "utf-8")
        folders = ["--book", str(tmp_path / "site"), "--out", str(tmp_path / "out")]
        return CliRunner().invoke(app, ["handouts", "--as-is", *folders, *options])

    return run


@pytest.fixture
def read(tmp_path):
    def pages(name):
        with pypdfium2.PdfDocument(tmp_path / "out" / f"{name}.pdf") as pdf:
            return [" ".join(page.get_textpage().get_text_range().split()) for page in pdf]

    return pages


def test_text_stays_text_and_chinese_is_printed(make, read):
    assert make().exit_code == 0
    text = " ".join(read("book"))
    assert AWKWARD in text
    assert "偏最小二乘" in text
    assert 'def f(): def g(): """Plain words."""' in text
    assert text.index("Task.") < text.index("Observed.") < text.index("Worked.")
    assert text.index("Quiz.") < text.index("Observed.") < text.index("Unfolded.")


def test_only_the_key_holds_the_answers(make, read):
    source = "# T\n\n@show ex-1-1\n@show experiment-e\n\n::: answer\nSecret.\n:::\n"
    assert make(HANDOUT, source + "\n::: notes\nAside.\n:::", "--only", "trial").exit_code == 0
    handout, key = " ".join(read(HANDOUT)), " ".join(read("keys/1-trial-key"))
    assert all(text in handout and text in key for text in ["Exercise 1.1", "Task.", "Which?"])
    for answer in ["Worked.", "Observed.", "Secret.", "Aside."]:
        assert answer in key
        assert answer not in handout


def test_a_slide_pulls_by_label_and_reveals_its_answer(make, read):
    source = (
        "\ufeff## One\r\nBy [](#thm-a) and [](#eq-a).\n@show thm-a\n"
        "@show output-top-1 from=two to=two\n::: answer\nSecret.\n:::\n::: notes\nAside.\n:::"
    )
    assert make(DECK, source, "--only", "01-").exit_code == 0
    title, before, after = read(DECK)
    assert "Trial" in title
    assert "By Theorem 1.7 and (1.4)." in before
    assert "Statement. two" in before
    assert not any(word in before for word in ["Argument", "three", "Secret"])
    assert "Secret" in after
    assert "Aside" not in after
    assert "Aside" in read("notes/01-high-dimensions-notes")[1]


@pytest.mark.parametrize(("option", "shown"), [("", 1), ("at=1", 0), ("at=3", 2)])
def test_an_experiment_shows_the_frame_of_its_setting(make, tmp_path, option, shown):
    make(DECK, f"## One\n@show experiment-e {option}", "--only", "slides")
    with pypdfium2.PdfDocument(tmp_path / "out" / f"{DECK}.pdf") as pdf:
        image = pdf[1].render(0.5).to_pil()
    centre = image.getpixel((image.width // 2, image.height // 2))
    assert centre == pytest.approx(COLOURS[shown], abs=5)


def test_a_key_shows_the_settings_listed_for_an_experiment(make, read, tmp_path, monkeypatch):
    monkeypatch.setattr(experiments, "CHOSEN", tmp_path / "frames.yml")
    experiments.CHOSEN.write_text("e: [3, 1]")
    assert make(HANDOUT, "# T\n\n@show experiment-e", "--only", "trial").exit_code == 0
    assert re.findall(r"Size: (\d)", read("keys/1-trial-key")[0]) == ["3", "1"]
    assert re.findall(r"Size: (\d)", read(HANDOUT)[0]) == ["2"]
    experiments.CHOSEN.write_text("e: [7]")
    assert "frames.yml, e: at=7 is not a setting" in make(None, "", "--only", "keys").stderr


def test_the_listed_settings_are_on_the_sliders():
    modules = [import_module(f"hdteach.experiments.ch{number:02}") for number in range(1, 15)]
    known = {name: value for module in modules for name, value in vars(module).items()}
    for name, settings in yaml.safe_load(experiments.CHOSEN.read_text("utf-8")).items():
        sliders = [s.values for s in known[name].controls.values() if len(s.values) > 1]
        assert set(settings) <= {",".join(map(show_value, at)) for at in product(*sliders)}, name


def wide_table(columns):
    return "|" + "heading|" * columns + "\n|" + "-|" * columns + "\n|" + "1.0|" * columns


@pytest.mark.parametrize(
    "body", ["$$" + "x+" * 26 + "y$$", wide_table(11), "```\n" + "x" * 300 + "\n```", "- a\n" * 11]
)
def test_what_is_a_little_too_large_is_fitted(make, tmp_path, body):
    result = make(DECK, f"## One\n\n{body}", "--only", "slides")
    assert result.exit_code == 0, result.output
    with pypdfium2.PdfDocument(tmp_path / "out" / f"{DECK}.pdf") as pdf:
        assert len(pdf) == 2
        text = pdf[1].get_textpage()
        boxes = [text.get_rect(i) for i in range(text.count_rects())]
    assert all(left > 34 and right < 720 - 34 and bottom > 0 for left, bottom, right, _ in boxes)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("@show thm-b", "no label 'thm-b'"),
        ("[](#thm-b)", "no label 'thm-b'"),
        ("@shw thm-a", "Write @show"),
        ("@show thm-a lines=2", "not an option"),
        ("@show experiment-e at=7", "Size: 1 | 2 | 3"),
        ("@show experiment-e panel=2", "up to 1"),
        ("@show output-top-1 from=four", "No line holds 'four'"),
        ("::: anser\nx\n:::", "'::: anser' is not"),
        ("::: columns\nx\n:::", "***"),
        ("![x](x.png)", "@show"),
        ("- a\n" * 30, 'The slide "One" overflows'),
        ("$$" + "x+" * 90 + "y$$", "too wide"),
        (wide_table(30), "too wide"),
        (r"$\nonsense x$", "nonsense"),
        ("ก", "font"),
    ],
)
def test_a_faulty_source_is_named_and_earlier_output_is_kept(make, tmp_path, body, message):
    make(DECK, "## Good", "--only", "slides")
    good = (tmp_path / "out" / f"{DECK}.pdf").read_bytes()
    result = make(DECK, f"## One\n\n{body}", "--only", "slides")
    assert result.exit_code == 1
    assert DECK in result.stderr
    assert message in result.stderr
    assert (tmp_path / "out" / f"{DECK}.pdf").read_bytes() == good


def test_it_replaces_only_its_own_unchanged_files(make, read, tmp_path):
    make(DECK, "## First", "--only", "slides")
    assert make(DECK, "## Second", "--only", "slides").exit_code == 0
    assert "Second" in read(DECK)[1]
    for path in [tmp_path / "out" / f"{DECK}.pdf", tmp_path / "out/book.pdf"]:
        path.write_bytes(b"mine")
        assert path.name in make(None, "", "--only", path.name).stderr
        assert path.read_bytes() == b"mine"


def test_refusals_come_before_the_book_is_built(monkeypatch, tmp_path):
    monkeypatch.setattr(book, "build", lambda *args: pytest.fail("it started to build"))
    (tmp_path / "file").touch()

    def error(*options):
        return CliRunner().invoke(app, ["handouts", *options]).stderr

    assert "matches none" in error("--only", "nothing")
    assert "is a file" in error("--out", str(tmp_path / "file"))
    monkeypatch.setattr(handouts, "find_spec", lambda name: None)
    assert "--extra instructor" in error()


def test_labels_are_listed(make):
    listed = {line.split()[0] for line in make(None, "", "--labels", "01").stdout.splitlines()}
    assert {"thm-a", "proof-thm-a", "eq-a", "output-top-1", "ex-1-1", "experiment-e"} <= listed


def test_editing_a_deck_does_not_date_the_site(monkeypatch, tmp_path):
    monkeypatch.setattr(book, "ROOT", tmp_path)
    (tmp_path / "book/print").mkdir(parents=True)
    for name in ["_config.yml", "_toc.yml"]:
        (tmp_path / name).touch()
    before = book.fingerprint()
    (tmp_path / "book/print/deck.md").write_text("new")
    assert book.fingerprint() == before
    (tmp_path / "book/page.md").write_text("new")
    assert book.fingerprint() != before


@pytest.mark.parametrize(
    ("tex", "needed"),
    [
        (r"\begin{cases} a & b \end{cases}", "& quad b"),  # or a value runs into its condition
        (r"\begin{aligned} a &= b && c \end{aligned}", "& quad & c"),
        (r"\left\lVert a \right\rVert^2", "bar.v.double)^2"),
        (r"a\;b", "thick"),
        (r"a\!b", "-1em/6"),
    ],
)
def test_formulas_keep_the_spacing_of_tex(tex, needed):
    assert needed in maths.convert([tex])[tex]
