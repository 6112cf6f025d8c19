"""Finding which of some known secrets were copied into a value."""

from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cached_property
from typing import Any

Finder = Callable[[str], set[str]]
"""Gives those of some secrets that are in a text."""

_FEW = 50
_PREFIX = 4
"""No secret that `secrets_in` finds is shorter."""


class Shared:
    """A part of an event that many tasks hold and none changes, so it is searched only once."""

    @cached_property
    def finders(self) -> dict[object, Finder | None]:
        return {}


class _SharedMap(dict[str, Any], Shared):
    pass


class _SharedList(list[Any], Shared):
    pass


def mark_shared(event: dict[str, Any]) -> None:
    for name, value in event.items():
        if type(value) in (dict, list):
            event[name] = _SharedMap(value) if isinstance(value, dict) else _SharedList(value)


def secret_finder(secrets: Collection[str]) -> Finder:
    """What finds the secrets in a text, at a cost that doesn't grow with their number."""
    if len(secrets) <= _FEW:
        return lambda text: {secret for secret in secrets if secret in text}
    lengths = defaultdict(set)
    for secret in secrets:
        lengths[secret[:_PREFIX]].add(len(secret))
    return lambda text: {
        piece
        for start in range(len(text))
        for length in lengths.get(text[start : start + _PREFIX], ())
        if (piece := text[start : start + length]) in secrets
    }


def copies_in(value: Any, among: Finder) -> set[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return {secret for item in items for secret in copies_in(item, among)}
    return among(str(value))
