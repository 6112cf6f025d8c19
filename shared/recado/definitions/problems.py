"""Mistakes in a project's files."""

from collections.abc import Iterable
from dataclasses import dataclass

from recado.messages.text import BadInput

KeyPath = tuple[str | int, ...]


@dataclass(frozen=True, slots=True, order=True)
class Problem:
    file: str
    line: int
    message: str
    suggestion: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}\n  {self.suggestion}"


class InvalidProject(BadInput):
    """Every problem found, in the order of files and lines."""

    def __init__(self, problems: Iterable[Problem]) -> None:
        self.problems = sorted(set(problems))
        super().__init__("\n".join(map(str, self.problems)))


@dataclass(frozen=True, slots=True)
class Flaw:
    """A problem as a check sees it: at a path of keys, whose line the loader looks up."""

    message: str
    suggestion: str
    path: KeyPath = ()
    line: int | None = None
    """Counted within the text at `path`, or within `file`."""
    file: str | None = None
    """Set when it lies in a file that the definition refers to."""
    is_unknown_key: bool = False
    """The path ends in a key that resembles none of its section's, and may be another's."""


class Flawed(ValueError):
    """What a validator raises. Paths start at the value that it was given."""

    def __init__(self, *flaws: Flaw) -> None:
        super().__init__("; ".join(flaw.message for flaw in flaws))
        self.flaws = flaws
