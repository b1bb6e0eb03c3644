"""TeX formulas as Typst formulas, through one run of pandoc."""

import json
import re
import subprocess
from collections.abc import Callable, Iterable

import pypandoc

from hdteach.course.material import CourseError

BREAK = "/* next formula */"
SIDES = dict.fromkeys("([{⟨", "opening") | dict.fromkeys(")]}⟩", "closing")

Rules = list[tuple[str, str | Callable[[re.Match[str]], str]]]


def _big(found: re.Match[str]) -> str:
    size, mark = int(found[1]) / 100, found[2]
    return f' class("{SIDES.get(mark, "normal")}", stretch(\\{mark}, size: #{size}em))'


def _column_gaps(rows: re.Match[str]) -> str:
    """Every second & of a row starts a new pair of columns."""
    pair = re.compile(r"([^&]*&[^&]*&)")
    return r"\\".join(pair.sub(r"\1\\quad ", row) for row in rows[0].split(r"\\"))


# Pandoc's Typst is spaced or sized unlike TeX in a few places. These rules act before and after it.
BEFORE: Rules = [
    (r"(?s)^\\begin\{split\}\s*(\\begin\{aligned\}.*)\\end\{split\}$", r"\1"),  # Sphinx's wrapper
    (r"(?s)\\begin\{cases\}.*?\\end\{cases\}", lambda rows: rows[0].replace("&", r"&\quad ")),
    (r"(?s)\\begin\{aligned\}(?:(?!\\begin).)*?\\end\{aligned\}", _column_gaps),
    (r"\\left\\(lVert|\|)", r"\\lVert "),
    (r"\\right\\(rVert|\|)", r"\\rVert "),
    (r"(?<=\d)\{,\}(?=\d)", r"\\text{,}"),
    (r"\\tfrac(\d)(\d)", r"\\text{tfrac\1\2}"),
]
AFTER: Rules = [
    (r'upright\("tfrac(\d)(\d)"\)', r"inline(\1/\2)"),
    (r'(?<![/*\\]) (?=upright\(")', "/**/"),  # Typst would keep the spaces round text
    (r'(upright\("[^"]*"\)) (?![/*])', r"\1/**/"),
    (r"#h\(-1em\)", "#h(-1em/6)"),  # \!
    (r"#h\(0em\)", " thick "),  # \;
    (r'(?<![(\w])"([A-Za-z]+)"(?!\))', r'op("\1")'),
    (r"(?<!\[)\\\|", r' class("normal", \\|)'),
    (r"\[parallel\]", "[‖]"),
    (r'\bparallel\b(?![^"]*"\))', r'class("normal", \\‖)'),
    (r"#scale\(x: (\d+)%, y: \d+%\)\[\\?(.)\]", _big),
]


def _apply(rules: Rules, text: str) -> str:
    for pattern, replacement in rules:
        text = re.sub(pattern, replacement, text)
    return text


def convert(formulas: Iterable[str]) -> dict[str, str]:
    """Each formula's Typst, without its dollar signs."""
    unique = list(dict.fromkeys(formulas))
    blocks: list[object] = []
    for tex in unique:
        formula = {"t": "Math", "c": [{"t": "DisplayMath"}, _apply(BEFORE, tex)]}
        blocks += [{"t": "Para", "c": [formula]}, {"t": "RawBlock", "c": ["typst", BREAK]}]
    pieces = [piece.strip()[1:-1] for piece in _pandoc(blocks).split(BREAK)[:-1]]
    return {tex: _apply(AFTER, piece).strip() for tex, piece in zip(unique, pieces, strict=True)}


def _pandoc(blocks: list[object]) -> str:
    document = json.dumps({"pandoc-api-version": [1, 23], "meta": {}, "blocks": blocks})
    options = ["--from=json", "--to=typst", "--wrap=none", "--fail-if-warnings"]
    command = [pypandoc.get_pandoc_path(), *options]
    done = subprocess.run(command, input=document, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise CourseError(f"Pandoc cannot convert some mathematics:\n{done.stderr.strip()}")
    return done.stdout
