"""Make each student's files, and store the truth where only the instructor looks."""

import hmac
import json
import re
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hdteach.course.challenges import briefs
from hdteach.course.challenges.parts import PARTS, Study, draw, solve
from hdteach.course.challenges.roster import Student
from hdteach.course.grading.senders import digest, file_name
from hdteach.course.material import CourseError
from hdteach.data.folders import FolderFormat

PRIVATE, PUBLIC = "instructor-only", "for-students"
RECORDS = "[!.]*-[0-9].json"  # the truth of each student's part
FIELDS = ("student", "aliases", "part", "code", "kind", "names", "truth", "answers")
FORMAT = FolderFormat(f"{PRIVATE}/{RECORDS}", FIELDS, version=1, marks=(PRIVATE, PUBLIC))


def make_class(
    students: list[Student],
    out: Path,
    parts: list[int],
    secret_file: Path | None,
    say: Callable[[str], None],
) -> None:
    """Make whatever is missing. Nothing that is there is changed."""
    FORMAT.check(out, "CHALLENGE")
    secret = _secret(out / PRIVATE, secret_file)
    folders = set()
    for position, student in enumerate(students, 1):
        made = [number for number in parts if _make(secret, student, number, out)]
        folders.add(file_name(student.key))
        news = f"made part {', '.join(map(str, made))}" if made else "already made"
        say(f"[{position}/{len(students)}] {student.id}: {news}")
    if others := sorted({p.name for p in (out / PUBLIC).glob("*/")} - folders):
        say(f"Made earlier, and not on this list: {', '.join(others)}.")
    say(f"Give each student their own folder from {out / PUBLIC}.")
    say(f"Keep {out / PRIVATE} to yourself, and keep a copy: scoring needs it.")


def _secret(private: Path, given: Path | None) -> bytes:
    """The folder's secret. The code is public, so a seed that can be guessed reveals the truth."""
    stored, secret = private / "secret.txt", _read_secret(given) if given else None
    if stored.exists():
        if secret not in (None, _read_secret(stored)):
            raise CourseError(
                f"{private.parent} was made with another secret than --secret-file holds. "
                "Use a new folder."
            )
        return _read_secret(stored)
    if not secret and (any(private.glob("*.json")) or (private.parent / PUBLIC).exists()):
        raise CourseError(f"{stored} is missing. Restore it, or use a new folder.")
    secret = secret or secrets.token_bytes(32)
    private.mkdir(mode=0o700, parents=True, exist_ok=True)
    stored.touch(mode=0o600)
    stored.write_text(secret.hex() + "\n", encoding="utf-8")
    return secret


def _read_secret(path: Path) -> bytes:
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip().lower()
    pairs = {text[k : k + 2] for k in range(len(text) - 1)}
    if not re.fullmatch(r"[0-9a-f]{64}", text) or len(pairs) < 36:  # random digits have about 56
        raise CourseError(
            f"{path} must hold 64 random hexadecimal digits; a student could search for a simpler "
            "seed. Without --secret-file, one is made for you."
        )
    return bytes.fromhex(text)


def _make(secret: bytes, student: Student, number: int, out: Path) -> bool:
    name = file_name(student.key)
    folder, record = out / PUBLIC / name / f"part-{number}", out / PRIVATE / f"{name}-{number}.json"
    if folder.exists():
        if not record.exists():
            raise CourseError(f"The truth for {folder} is missing. Restore {record}.")
        return False

    def derive(purpose: str) -> bytes:  # one result says nothing of the secret, or of another
        return hmac.digest(secret, f"{purpose}/{number}/{student.key}".encode(), "sha256")

    study = draw(PARTS[number], int.from_bytes(derive("data")), int.from_bytes(derive("order")))
    code = derive("code").hex()[:8].upper()
    tables = _tables(study, number, code)
    fingerprint = digest(*tables.values())
    if not record.exists():
        about = {"student": student.id, "aliases": student.aliases, "part": number, "code": code}
        FORMAT.write(record, about | {"data": fingerprint} | truth_of(study, number, code))
    elif json.loads(record.read_bytes())["data"] != fingerprint:
        raise CourseError(
            f"{folder} is missing, and this secret and software give other data than before. "
            "Restore it from a copy. What the student already has can still be scored."
        )
    starter = briefs.starter(number, "case" in study.outcome)
    _deliver(folder, tables | {"brief.md": briefs.brief(number), "starter.py": starter})
    return True


def _names(letter: str, code: str, count: int) -> np.ndarray:
    """Every gene and patient carries the data set's code, so an answer shows what it answers."""
    return np.array([f"{letter}{code}_{k:04d}" for k in range(1, count + 1)])


def _tables(study: Study, number: int, code: str) -> dict[str, str]:
    n, p = PARTS[number].n, study.X.shape[1]
    patients = pd.Index(_names("P", code, len(study.X)), name="patient")
    genes = pd.DataFrame(study.X, patients, _names("G", code, p))
    tables = {"train.csv": pd.DataFrame(study.outcome, patients).join(genes)[:n]}
    if PARTS[number].predicts:
        tables["test.csv"] = genes[n:]
    return {name: table.to_csv(lineterminator="\n") for name, table in tables.items()}


def truth_of(study: Study, number: int, code: str) -> dict[str, Any]:
    """All that scoring needs, as plain lists, so that it never simulates or fits again."""
    part, answers = PARTS[number], solve(PARTS[number], study)
    if part.predicts:
        kind, names = "patient", _names("P", code, len(study.X))[part.n :]
        truth = {column: values[part.n :] for column, values in study.outcome.items()}
    else:
        kind, names = "gene", _names("G", code, len(study.active))
        truth = {"active": study.active}
    return {
        "kind": kind,
        "names": names.tolist(),
        "truth": {column: values.tolist() for column, values in truth.items()},
        "answers": {method: values.tolist() for method, values in answers.items()},
    }


def _deliver(folder: Path, files: dict[str, str]) -> None:
    """Write a folder whole, or not at all."""
    partial = folder.with_name(f".{folder.name}")
    partial.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (partial / name).write_text(text, encoding="utf-8", newline="\n")
    partial.rename(folder)
