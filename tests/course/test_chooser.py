"""The appendices show code that the book does not execute, so run it here."""

import re

import pytest

from hdteach.course.material import ROOT


def run(page):
    """Run a page's Python blocks in order, then its inline calls, and return the variables."""
    text = (ROOT / "book" / "appendix" / page).read_text(encoding="utf-8")
    blocks = re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE)
    variables = {}
    for code in blocks + re.findall(r"`(hd\.[^`]+\))`", text):
        exec(compile(code, page, "exec"), variables)
    return variables


@pytest.mark.filterwarnings("error")
def test_the_choosers_calls_run_and_find_the_planted_signal():
    made = run("chooser.md")
    active = set(made["X"].columns[made["classes"].coef != 0])
    for genes in made["found"], made["panel"], made["inclusion"].nlargest(5).index:
        assert len(active & set(genes)) >= 3
    assert set(made["large"].X.columns[:10]) <= set(made["listed"])
    assert made["accuracy"] > 0.65
    assert made["concordance"] > 0.65


@pytest.mark.filterwarnings("error")
def test_the_refreshers_code_runs():
    made = run("prerequisites.md")
    assert made["centred"].mean(axis=0) == pytest.approx(0)
    assert made["by_row"].mean(axis=1) == pytest.approx(0)
    assert made["scores"].shape == (len(made["data"].y) - 50, 2)
