"""The names that each definition has had.

What Recado keeps about a definition, and each id that derives from it, stays under its first name.
So a rename rewrites nothing, and work of the old and the new version means the same thing by it.
"""

import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Annotated, Literal, TypeAlias

from pydantic import AfterValidator

from recado.definitions.fields import OneOrMore, Word
from recado.definitions.problems import Flaw, Flawed

RENAMES_FILE = ".renames.json"
"""`recado apply` adds it to a version's files, so that a rename outlasts its `renamed_from`."""

Noun: TypeAlias = Literal["notification", "category", "flow", "schedule", "expiry", "connection"]


def _file_name(text: str) -> str:
    if text.endswith((".yaml", ".yml")) or not re.fullmatch(r"\w[\w.-]{0,99}", text):
        advice = "give the old file's name without its folder and `.yaml`"
        raise Flawed(Flaw(f"`{text}` can't have been its name", advice))
    return text


OldNames = OneOrMore[Word]
OldFileNames = OneOrMore[Annotated[Word, AfterValidator(_file_name)]]


class Renames:
    """For each renamed definition, all its names. It is stored under the first of them."""

    def __init__(self, stored: str | None = None) -> None:
        groups: Mapping[str, list[list[str]]] = json.loads(stored or "{}")
        self._names = {
            (noun, name): tuple(names)
            for noun, of_noun in groups.items()
            for names in of_noun
            for name in names
        }

    def __bool__(self) -> bool:
        return bool(self._names)

    def names(self, noun: Noun, name: str) -> Sequence[str]:
        return self._names.get((noun, name)) or (name,)

    def stored_as(self, noun: Noun, name: str) -> str:
        return self.names(noun, name)[0]

    def current(self, noun: Noun, name: str, defined: Collection[str]) -> str:
        """What it is called among those that are defined. A name that is gone stays as it is."""
        if name in defined:
            return name
        return next((each for each in self.names(noun, name) if each in defined), name)

    def join(self, noun: Noun, name: str, old: Iterable[str], live: Collection[str] = ()) -> None:
        """Make them names of one definition. One that is `live` stays stored where it is."""
        own = self.names(noun, name)
        groups = [self.names(noun, each) for each in old]
        groups.insert(0 if any(each in live for each in own) else len(groups), own)
        groups.sort(key=lambda names: not any(each in live for each in names))
        joined = tuple(dict.fromkeys(each for names in groups for each in names))
        if len(joined) > 1:
            self._names.update({(noun, each): joined for each in joined})

    def as_stored(self) -> str:
        groups: dict[str, list[Sequence[str]]] = {}
        for (noun, name), names in sorted(self._names.items()):
            if name == names[0]:
                groups.setdefault(noun, []).append(names)
        return json.dumps(groups)
