"""Every PDF, set from the site that the browser tests share."""

import re
import subprocess
import sys
from functools import cache

import pypdfium2
import pytest
from bs4 import BeautifulSoup
from PIL import ImageOps

from hdteach.course.material import ROOT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("book")]

CHAPTERS = sorted(path.stem for path in ROOT.glob("book/chapters/*.md"))
WORKSHOPS = [
    "1-pls-classification",
    "2-survival-prediction",
    "3-screening-knockoffs",
    "4-nonlocal-priors",
]
HANDOUTS = sorted(path.stem for path in ROOT.glob("book/print/handouts/*.md"))
DECKS = sorted(path.stem for path in ROOT.glob("book/print/slides/*.md"))
SIZES = {"a4": (595.3, 841.9), "letter": (612, 792)}
MARKUP = re.compile(r"\$|\\[a-zA-Z(\[]|\*\*|:::|@show|```|\]\(#|\{(ref|eq|cite|prf|eval)\b|</\w+>")


@pytest.fixture(scope="module")
def pdfs(site, tmp_path_factory):
    """A folder for each paper. The slides and the book are made only once, with the A4 set."""
    out = tmp_path_factory.mktemp("pdfs")
    command = [sys.executable, "-m", "hdteach", "handouts", "--book", site]
    first = subprocess.run([*command, "--out", out / "a4"], capture_output=True, text=True)
    assert first.returncode == 0, first.stderr
    assert "The book is up to date." in first.stdout
    only = ["--only", "handouts/", "--only", "keys/"]
    subprocess.run([*command, "--out", out / "letter", "--paper", "letter", *only], check=True)
    return out


@cache
def text_of(path):
    with pypdfium2.PdfDocument(path) as pdf:
        return [page.get_textpage().get_text_range() for page in pdf]


def letters(text):
    """Only what line breaks, hyphens and formulas cannot change."""
    return re.sub("[^A-Za-z]", "", text)


def test_every_chapter_has_a_deck_and_every_workshop_a_handout():
    assert DECKS == CHAPTERS
    assert HANDOUTS == WORKSHOPS


@pytest.mark.parametrize("paper", SIZES)
@pytest.mark.parametrize("name", HANDOUTS)
def test_a_handout_has_six_to_ten_pages(pdfs, paper, name):
    assert 6 <= len(text_of(pdfs / paper / f"handouts/{name}.pdf")) <= 10


@pytest.mark.parametrize("name", DECKS)
def test_a_deck_fills_a_lecture(pdfs, name):
    assert 20 <= len(text_of(pdfs / f"a4/slides/{name}.pdf")) <= 50


@pytest.mark.parametrize("name", HANDOUTS)
def test_solutions_are_in_the_key_alone(pdfs, site, name):
    handout = "".join(text_of(pdfs / f"a4/handouts/{name}.pdf"))
    key = "".join(text_of(pdfs / f"a4/keys/{name}-key.pdf"))
    numbers = re.findall(r"Exercise (\d+)\.(\d+):", handout)
    assert numbers
    assert "Answer." in key
    assert "Answer." not in handout
    for chapter, number in numbers:
        path = next(site.glob(f"book/chapters/{int(chapter):02}-*.html"))
        page = BeautifulSoup(path.read_bytes(), "html.parser")
        solution = page.select_one(f"#ex-{chapter}-{number} + .solution")
        prose = [
            p.find_all(string=True, recursive=False) for p in solution.select("p:not([class])")
        ]
        phrases = sorted((letters(s) for strings in prose for s in strings), key=len)[-3:]
        assert any(phrase in letters(key) for phrase in phrases)  # a page break may cut one
        assert phrases[-1] not in letters(handout)


@pytest.mark.parametrize("paper", SIZES)
def test_pages_have_their_size_and_nothing_is_in_the_margins(pdfs, paper):
    sides = {"handouts": 62, "keys": 62, "slides": 36, paper: 73}  # in points
    for path in (p for p in (pdfs / paper).rglob("*.pdf") if p.parent.name in sides):
        size = (720, 405) if path.parent.name == "slides" else SIZES[paper]
        side = sides[path.parent.name] - 6  # punctuation may hang a little
        with pypdfium2.PdfDocument(path) as pdf:
            for number, page in enumerate(pdf, 1):
                assert page.get_size() == pytest.approx(size, abs=0.1)
                ink = ImageOps.invert(page.render(0.5, grayscale=True).to_pil().convert("L"))
                left, top, right, bottom = (2 * edge for edge in ink.getbbox())
                assert side <= left < right <= size[0] - side, (path.name, number)
                assert 10 <= top < bottom <= size[1] - 8, (path.name, number)


def prose_of(page):
    """A page's text, without what is set as code."""
    text = page.get_textpage()
    runs = page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_TEXT], textpage=text)
    return " ".join(run.extract() for run in runs if "Mono" not in run.get_font().get_base_name())


def test_no_markup_is_printed(pdfs):
    for path in (pdfs / "a4").rglob("*.pdf"):
        suspects = [i for i, text in enumerate(text_of(path)) if MARKUP.search(text)]
        with pypdfium2.PdfDocument(path) as pdf:
            for i in suspects:
                assert not MARKUP.search(prose_of(pdf[i])), (path.name, i + 1)


def test_the_book_has_every_numbered_thing_in_the_site(pdfs, site):
    printed = " ".join(" ".join(text_of(pdfs / "a4/book.pdf")).split())
    numbered = ".caption-number, .eqno, .exercise > .admonition-title"
    for path in site.glob("book/**/*.html"):
        article = BeautifulSoup(path.read_bytes(), "html.parser").select_one("article")
        assert letters(article.h1.get_text()) in letters(printed)
        for tag in article.select(numbered):
            assert tag.get_text().partition(":")[0].strip("# ") in printed, path.name
