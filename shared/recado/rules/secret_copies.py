"""Finding which of some known secrets were copied into a value."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import Any

_FEW = 50
_PREFIX = 4
"""No secret that `secrets_in` finds is shorter."""


def secret_finder(secrets: Collection[str]) -> Callable[[str], set[str]]:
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


def copies_in(value: Any, among: Callable[[str], set[str]]) -> set[str]:
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return {secret for item in items for secret in copies_in(item, among)}
    return among(str(value))
