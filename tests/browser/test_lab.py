import os
import re
import subprocess
import sys
import time
from importlib import import_module
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import nbformat
import pytest
from playwright.sync_api import expect

from hdteach.course.material import ROOT
from hdteach.experiments.experiment import Experiment

pytestmark = pytest.mark.slow


@pytest.fixture
def lab_url(tmp_path):
    """The address that `hdteach lab` prints."""
    homes = {f"JUPYTER_{kind}_DIR": str(tmp_path / kind) for kind in ["CONFIG", "DATA", "RUNTIME"]}
    command = [sys.executable, "-m", "hdteach", "lab", tmp_path / "work", "--no-browser"]
    log = tmp_path / "log"
    with (
        log.open("w") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=os.environ | homes) as server,
    ):
        try:
            for _ in range(600):
                if found := re.search(r"http://127\.0\.0\.1:\d+/\S*token=\w{16,}", log.read_text()):
                    break
                time.sleep(0.1)
            assert found, log.read_text()
            yield found[0]
        finally:
            server.terminate()


def run_all(page):
    """JupyterLab drops a command that comes while the kernel is starting, so it may take two."""
    page.get_by_text("| Idle").wait_for()
    prompt = page.locator(".jp-CodeCell .jp-InputPrompt").first
    for _ in range(30):
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator("li[data-command='runmenu:run-all']").click()
        page.wait_for_timeout(2000)
        if re.search(r"[*\d]", prompt.text_content()):
            return
    pytest.fail("the notebook never ran")


def test_lab_needs_its_token_and_a_slider_redraws(lab_url, page):
    with pytest.raises(HTTPError, match="403") as refused:
        build_opener(ProxyHandler({})).open(lab_url.split("/lab")[0] + "/api/contents")
    refused.value.close()

    page.set_default_timeout(90_000)
    page.goto(lab_url)
    page.locator("h1", has_text="Welcome").wait_for()
    run_all(page)
    assert page.get_by_role("menuitem", name="Nbgrader").count() == 0
    page.get_by_text("Exercise 0.1: not attempted").wait_for(state="attached")

    picture = page.locator("img.widget-image")
    page.locator(".jp-Cell", has_text="An experiment").first.evaluate("e => e.scrollIntoView()")
    before = picture.screenshot()
    source = picture.get_attribute("src")
    page.locator(".noUi-handle").first.press("ArrowRight")
    expect(picture).not_to_have_attribute("src", source, timeout=60_000)
    assert picture.screenshot() != before


def test_every_experiment_answers_its_sliders(lab_url, page, tmp_path):
    lines = [
        f"from hdteach.experiments.ch{path.name[:2]} import {name}; display({name}.live())"
        for path in sorted(ROOT.glob("book/chapters/*.md"))
        for name, value in vars(import_module(f"hdteach.experiments.ch{path.name[:2]}")).items()
        if isinstance(value, Experiment)
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell("\n".join(lines))])
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, tmp_path / "work/all.ipynb")

    page.set_default_timeout(90_000)
    page.goto(re.sub(r"/lab.*\?", "/lab/tree/all.ipynb?", lab_url))
    run_all(page)
    expect(page.locator("img.widget-image")).to_have_count(len(lines), timeout=300_000)
    for box in page.locator(".widget-vbox").all():
        picture, handle = box.locator("img.widget-image"), box.locator(".noUi-handle").first
        source, at_start = picture.get_attribute("src"), handle.get_attribute("aria-valuenow")
        handle.press("ArrowLeft" if float(at_start) else "ArrowRight")
        expect(picture).not_to_have_attribute("src", source, timeout=60_000)
        expect(picture).not_to_have_js_property("naturalWidth", 0)
