"""Building the book into a static site, and serving it."""

import hashlib
import os
import shutil
import sys
import webbrowser
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any

from hdteach.course.material import PACKAGE, ROOT, CourseError, files_under
from hdteach.data.folders import FolderFormat

RECORD = ".hdteach-book.json"  # holds the fingerprint of the site's sources
# A site with the mark and no record has no fingerprint, and so is built again.
FORMAT = FolderFormat(RECORD, ("sources",), version=1, marks=(".hdteach-book",))
PRINT_ONLY = ["book/print", "course/printing"]  # made from the site, so they cannot change it


def sources() -> list[Path]:
    """The files that the book is built from, relative to ROOT."""
    folders = ["book", "notebooks", "exercises", "solutions"]
    inside = [folder / path for folder in folders for path in files_under(ROOT / folder)]
    return [Path("_config.yml"), Path("_toc.yml"), *filter(_shapes_site, inside)]


def _shapes_site(path: Path) -> bool:
    return not any(map(path.is_relative_to, PRINT_ONLY))


def fingerprint() -> str:
    """Changes whenever a page, or the code that it runs, does."""
    digest = hashlib.sha256()
    code = filter(_shapes_site, files_under(PACKAGE))
    for path in [ROOT / p for p in sources()] + [PACKAGE / p for p in code]:
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()


def build(
    out: Path, page: str | None = None, strict: bool = False, argument: str = "--out"
) -> None:
    """Execute the book, or one page of it, and write the site to `out` unless it is up to date.

    It builds in a temporary folder, so a failure leaves the last good site as it was.
    `argument` is the option by which the user gave `out`.
    """
    FORMAT.check(out, argument)
    current = f"{fingerprint()} {page or ''}"
    if not strict and FORMAT.read(out, argument).get("sources") == current and _whole(out):
        print("The book is up to date.")
        return
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as temporary:
        source, site = Path(temporary, "source"), Path(temporary, "html")
        for path in sources():
            (source / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(ROOT / path, source / path)
        first = _keep_one_page(source, page) if page else "book/index"
        _sphinx(source, site, strict)
        redirect = f'<!doctype html><meta http-equiv="refresh" content="0; url={first}.html">'
        (site / "index.html").write_text(redirect)
        (site / ".nojekyll").touch()  # or GitHub Pages hides _static
        FORMAT.write(out / RECORD, {"sources": ""})  # ours, though not yet complete
        shutil.copytree(site, out, dirs_exist_ok=True)
    FORMAT.write(out / RECORD, {"sources": current})


def _whole(out: Path) -> bool:
    return (out / "index.html").exists() and (out / "book").is_dir()


def _keep_one_page(source: Path, page: str) -> str:
    pages = [p.relative_to(source).with_suffix("").as_posix() for p in source.glob("book/**/*.md")]
    matches = [name for name in pages if page.removesuffix(".md") in name]
    if len(matches) != 1:
        raise CourseError(f"--page must match one of: {', '.join(sorted(matches or pages))}")
    rest = [name for name in ["book/appendix/bibliography"] if name != matches[0]]
    chapters = "".join(f"chapters: [file: {name}]\n" for name in rest)
    (source / "_toc.yml").write_text(f"format: jb-book\nroot: {matches[0]}\n{chapters}")
    return matches[0]


def _sphinx(source: Path, site: Path, strict: bool) -> None:
    from jupyter_book.sphinx import build_sphinx

    print("Building the book. Every page is executed, which takes a few minutes.", flush=True)
    # Pages run side by side, one thread each, in this environment's kernel.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", JUPYTER_PREFER_ENV_PATH="1")
    status = build_sphinx(
        source,
        site,
        noconfig=True,
        path_config=str(source / "_config.yml"),
        confoverrides={
            "external_toc_path": str(source / "_toc.yml"),
            "latex_individualpages": False,
        },
        warningiserror=strict,
        keep_going=strict,
        quiet=True,
        jobs=min(os.cpu_count() or 1, 4) if sys.platform == "linux" else 1,
    )
    if status:
        raise CourseError("The book did not build; the cause is shown above.")


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *args: Any) -> None:
        pass


def server(site: Path, port: int | None = None) -> ThreadingHTTPServer:
    """A server for this machine alone. With no port given, it takes 8000 or else a free one."""
    handler = partial(_QuietHandler, directory=str(site))
    try:
        return ThreadingHTTPServer(("127.0.0.1", 8000 if port is None else port), handler)
    except OSError as error:
        if port is None:
            return server(site, 0)
        raise CourseError(f"Cannot use port {port} ({error.strerror}). Choose another.") from None


def serve(site: Path, port: int | None, browser: bool) -> None:
    """Serve the site until Ctrl-C."""
    with server(site, port) as running:
        url = f"http://127.0.0.1:{running.server_port}/"
        print(f"Read it at {url} (Ctrl-C stops the server).", flush=True)
        if browser:
            open_in_browser(url)
        running.serve_forever()


def open_in_browser(url: str) -> None:
    """Some browsers do not return until they are closed, so do not wait."""
    Thread(target=webbrowser.open, args=[url], daemon=True).start()
