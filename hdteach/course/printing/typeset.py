"""Running Typst. Any warning is an error."""

import shutil
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import typst

from hdteach.course.material import CourseError
from hdteach.course.printing.documents import Writer
from hdteach.course.printing.markup import Markup
from hdteach.course.printing.site import Site

HERE = Path(__file__).parent
LONGEST_REPORT = 10_000  # characters


@cache
def _fonts() -> typst.Fonts:
    """Typst's own, ours for Chinese, and Matplotlib's for rare symbols: the same everywhere."""
    folders = [HERE / "fonts", Path(matplotlib.get_data_path(), "fonts", "ttf")]
    return typst.Fonts(include_system_fonts=False, font_paths=folders)


def typeset(write: Writer, site: Site, paper: str) -> bytes:
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copytree(HERE / "templates", folder, dirs_exist_ok=True)
        markup = Markup(folder)
        (folder / "main.typ").write_text(markup.finish(write(site, markup)), "utf-8")
        compiler = typst.Compiler(
            folder / "main.typ", font_paths=_fonts(), sys_inputs={"paper": paper}
        )
        try:  # PDF/A forbids a character that no font has, which would print as an empty box
            pdf, warnings = compiler.compile_with_warnings(format="pdf", pdf_standards=["a-2b"])
        except typst.TypstError as error:
            reports = dict.fromkeys(error.diagnostic.strip().split("\n\n"))  # without repeats
            raise CourseError("\n\n".join(reports)[:LONGEST_REPORT]) from None
    if warnings:
        raise CourseError(warnings[0].diagnostic[:LONGEST_REPORT])
    assert isinstance(pdf, bytes)
    return pdf
