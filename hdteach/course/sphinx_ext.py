"""The book's own directives, which pull code and exercises from where they really live."""

from inspect import getsource
from pathlib import Path
from pkgutil import resolve_name
from textwrap import dedent
from typing import Any

import nbformat
from docutils import nodes
from docutils.statemachine import StringList
from myst_nb.core.execute import inline
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective
from sphinx_proof.domain import ProofDomain

from hdteach.course.sheets import Exercise, exercises
from hdteach.data.datasets import card


class Source(SphinxDirective):
    """``{source} hdteach.reduction.nipals.nipals`` shows that function, class or method.

    The dotted name is also its label, by which a slide or handout pulls it.
    """

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        try:
            target = resolve_name(self.arguments[0])
        except (ImportError, AttributeError) as error:
            raise self.error(f"Cannot find {self.arguments[0]}: {error}") from error
        code = dedent(getsource(target))
        path = target.__module__.replace(".", "/") + ".py"
        caption = nodes.paragraph("", "From ", nodes.literal(text=path), classes=["source-path"])
        listing = nodes.literal_block(code, code, language="python")
        return [nodes.container("", caption, listing, ids=[self.arguments[0]], classes=["source"])]


class Sheet(SphinxDirective):
    """``{sheet} 01-high-dimensions`` links that lab, and shows its exercises and solutions."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        name = f"{self.arguments[0]}.ipynb"
        sheet = nbformat.read(Path(self.env.srcdir, "solutions", name), as_version=4)
        text = (
            f"The lab for this chapter is {{download}}`notebooks/{name} </notebooks/{name}>`. "
            f"The exercises below are in {{download}}`exercises/{name} </exercises/{name}>`, "
            "where your code is checked as you go. `hdteach lab` opens both in JupyterLab.\n\n"
        ) + "\n\n".join(map(_as_myst, exercises(sheet)))
        return _parse(self, text)


class DataCard(SphinxDirective):
    """``{data-card} breast`` shows the card that the loader returns."""

    required_arguments = 1

    def run(self) -> list[nodes.Node]:
        return _parse(self, card(self.arguments[0]))


def _parse(directive: SphinxDirective, text: str) -> list[nodes.Node]:
    holder = nodes.container()
    directive.state.nested_parse(StringList(text.splitlines()), directive.content_offset, holder)
    return holder.children


def _as_myst(exercise: Exercise) -> str:
    label, fence = "ex-" + exercise.number.replace(".", "-"), "`" * 6
    return (
        f"{fence}{{admonition}} Exercise {exercise.number}: {exercise.title}\n"
        f":class: exercise\n:name: {label}\n\n{exercise.task}\n{fence}\n\n"
        f"{fence}{{admonition}} Solution to Exercise {exercise.number}\n"
        f":class: solution dropdown\n\n{exercise.solution}\n{fence}"
    )


def _report(app: Sphinx, page: str, source: list[str]) -> None:
    if "{code-cell}" in source[0]:
        print(f"  running {page}", flush=True)


def _interleave(app: Sphinx, env: Any, pages: list[str]) -> None:
    """Sphinx gives each worker a run of neighbouring pages; spread the chapters among the runs."""
    workers = max(app.parallel, 1)
    pages[:] = [page for start in range(workers) for page in sorted(pages)[start::workers]]


def _allow_parallel(app: Sphinx) -> None:
    """Three extensions are safe to run in parallel, but do not tell Sphinx so."""
    for name in ["sphinx_multitoc_numbering", "sphinx-mathjax-offline"]:  # act after all reading
        app.setup_extension(name)
        app.extensions[name].parallel_read_safe = True
    ProofDomain.merge_domaindata = lambda *args: None  # it merges its results by another route


def _drop_thebe(app: Sphinx, page: str, template: str, context: dict[str, Any], tree: Any) -> None:
    """Jupyter Book adds Thebe's scripts even when it is off, and they throw on every page."""
    context["script_files"][:] = [
        script
        for script in context["script_files"]
        if "thebe" not in f"{script.filename} {script.attributes.get('body')}".lower()
    ]


class _Client(inline.ModifiedNotebookClient):
    """MyST-NB's kernel client, with two changes that it has no setting for."""

    def eval_expression(self, expression: str) -> Any:
        """IPython hides a bare value if the last cell ended in a semicolon, so display it."""
        return super().eval_expression(f"__import__('IPython').display.display({expression})")

    def create_kernel_manager(self) -> Any:
        """A kernel without encryption prints a warning for each page."""
        manager = super().create_kernel_manager()
        manager.transport_encryption = "auto"
        return manager


def setup(app: Sphinx) -> dict[str, Any]:
    inline.ModifiedNotebookClient = _Client
    _allow_parallel(app)
    app.add_directive("source", Source)
    app.add_directive("sheet", Sheet)
    app.add_directive("data-card", DataCard)
    app.connect("source-read", _report)
    app.connect("env-before-read-docs", _interleave)
    app.connect("html-page-context", _drop_thebe, priority=900)
    return {"parallel_read_safe": True, "parallel_write_safe": True}
