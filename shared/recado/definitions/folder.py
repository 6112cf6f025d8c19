"""Which files on disk make up a project."""

import re
from collections.abc import Iterator
from pathlib import Path

from recado.definitions.kinds import FOLDERS, JOBS_FILE, ROOT_FILES, YAML_SUFFIXES, belongs
from recado.definitions.loading import build
from recado.definitions.manifest import manifest_of
from recado.definitions.problems import InvalidProject, Problem
from recado.definitions.project import Project
from recado.render.errors import closest

MAX_FILE_BYTES = 200_000

_LEFTOVER = re.compile(
    r"[.#].*|.*(~|\.(bak|orig|old|swp|tmp)|:Zone\.Identifier|___jb_\w+)|Thumbs\.db|desktop\.ini"
)


def load_folder(path: str | Path) -> Project:
    """Raises `InvalidProject` with every mistake: a file that can't be read hides no other's."""
    files, problems = read_what_is_readable(path)
    try:
        project = build(files)
    except InvalidProject as error:
        unreadable = {problem.file for problem in problems}
        problems += [problem for problem in error.problems if problem.file not in unreadable]
    if problems:
        raise InvalidProject(problems)
    return project


def read_folder(path: str | Path) -> dict[str, str]:
    """The text of a project's files, by relative path. Raises `InvalidProject` if unreadable."""
    files, problems = read_what_is_readable(path)
    if problems:
        raise InvalidProject(problems)
    return files


def read_what_is_readable(path: str | Path) -> tuple[dict[str, str], list[Problem]]:
    """The files, and why some of them can't be read. Those are listed with no text.

    So is a file that seems meant for the project but is misnamed, for `build` to report.
    """
    root = Path(path)
    if not root.is_dir():
        advice = "name the folder that holds recado.yaml, or make one with `recado init`"
        raise InvalidProject([Problem("recado.yaml", 1, f"{root} is not a folder", advice)])
    files, problems = {}, []
    for file in _candidates(root):
        name = file.relative_to(root).as_posix()
        try:
            files[name] = read_file(file, name) if belongs(name) else ""
            if name == JOBS_FILE:
                files[name] = manifest_of(files[name])
        except InvalidProject as error:
            files[name] = ""
            problems += error.problems
    return files, problems


def _candidates(root: Path) -> Iterator[Path]:
    for entry in sorted(root.iterdir()):
        if _LEFTOVER.fullmatch(entry.name):
            continue
        if entry.name == JOBS_FILE:
            yield entry
        elif not entry.is_dir():
            stem, _, suffix = entry.name.partition(".")
            is_yaml = suffix.lower().startswith(("yaml", "yml"))
            if is_yaml and closest(
                stem, [*(f.partition(".")[0] for f in ROOT_FILES), *FOLDERS], 0.8
            ):
                yield entry
        elif closest(entry.name, FOLDERS, 0.7):
            for file in sorted(entry.rglob("*")):
                if file.is_dir() or any(map(_LEFTOVER.fullmatch, file.relative_to(root).parts)):
                    continue
                if entry.name in FOLDERS or file.suffix in (*YAML_SUFFIXES, ".html", ".css"):
                    yield file


def read_file(file: Path, name: str) -> str:
    line = 1
    try:
        if file.stat().st_size <= MAX_FILE_BYTES:
            return file.read_text(encoding="utf-8-sig")
        message = f"the file is over the limit of {MAX_FILE_BYTES:,} bytes"
        advice = "link to images instead of embedding them"
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        message, advice = "the file is not UTF-8 text", "save it with the encoding UTF-8"
    except OSError as error:
        message, advice = f"the file can't be read: {error.strerror}", "check that you can open it"
    raise InvalidProject([Problem(name, line, message, advice)])
