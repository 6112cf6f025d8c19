"""Finding many erased people in a stored row, at about the cost of finding one."""

import re
from base64 import b64decode, b64encode
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from pydantic_core import from_json

from recado.messages.text import dump_json
from recado.rules.erasure import Erasure, Person, scrub

_WORD = re.compile(r"\w+")
_ESCAPE = re.compile(r"\\(?:u....|.)")


class Mentions:
    """An index of clues. A clue is the words of an address, or those of an id with its name."""

    def __init__(self, erasures: Sequence[Erasure]) -> None:
        self.erasures = erasures
        clues = [(n, clue) for n, each in enumerate(erasures) for clue in _clues(each.in_history)]
        uses = Counter(word for _, clue in clues for word in clue)
        self._by_word: dict[str, list[tuple[int, set[str]]]] = defaultdict(list)
        for n, clue in clues:
            rarest = min(clue, key=lambda word: (not word, uses[word], -len(word)))
            self._by_word[rarest].append((n, clue))

    def among(self, values: Sequence[Any]) -> list[Erasure]:
        """Everyone of whom `scrubbed` would take something, and perhaps a few more."""
        words = _words([_with_record(value, _decoded) for value in values])
        found = {
            n
            for word in self._by_word.keys() & words
            for n, clue in self._by_word[word]
            if clue <= words
        }
        return [self.erasures[n] for n in sorted(found)]


def scrubbed(value: Any, people: Sequence[Person]) -> Any:
    """As `scrub`, and also inside the bytes of an unreadable record in the failed list."""

    def scrub_bytes(encoded: str) -> str:
        content = _decoded(encoded)
        if (clean := scrub(content, *people)) == content:
            return encoded
        return b64encode((clean if isinstance(clean, str) else dump_json(clean)).encode()).decode()

    return scrub(_with_record(value, scrub_bytes), *people)


def _with_record(value: Any, change: Callable[[str], Any]) -> Any:
    """The value with each of its record's bytes changed, if it is the payload of one."""
    match value:
        case {"topic": _, "raw": {"key": key, "value": body, "headers": headers} as raw}:
            changed = {
                "key": key and change(key),
                "value": body and change(body),
                "headers": [[name, each and change(each)] for name, each in headers],
            }
            return {**value, "raw": {**raw, **changed}}
    return value


def _decoded(encoded: str) -> Any:
    """An object or a list if the bytes are one in JSON, or else text."""
    text = b64decode(encoded).decode(errors="replace")
    try:
        parsed = from_json(text)
    except ValueError:
        return text
    return parsed if isinstance(parsed, dict | list) else text


def _clues(person: Person) -> list[set[str]]:
    named = [[person.id, person.name]] if person.name else []
    return [_words(each) for each in (*person.spellings, *named)]


def _words(value: Any) -> set[str]:
    """The empty word is in every text, so that a clue without letters or digits is found too."""
    return {"", *_WORD.findall(_ESCAPE.sub(" ", dump_json(value)).casefold())}
