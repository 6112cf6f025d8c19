"""A large trigger's data, which the `notify` steps of a turn store once between them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json

from recado.messages.events import NOTIFY
from recado.rules.secrets import secrets_in

MOST_COPIED = 16_000
"""The bytes of data that each of many `notify` steps still copies into its own event."""


@dataclass
class SharedData:
    data: Any
    listed: Collection[str]
    """What the project says of its secret fields."""
    parcel: dict[str, Any] | None = None
    """None until a step has passed the data on."""

    @cached_property
    def encoded(self) -> bytes:
        return to_json(self.data)

    @property
    def is_large(self) -> bool:
        return len(self.encoded) > MOST_COPIED

    @cached_property
    def _searched_for(self) -> set[str]:
        """From the start it has those that the notifier finds by their names."""
        named = secrets_in({"type": NOTIFY, "data": self.data}, self.listed)
        return {*named, *(quote(secret, safe="") for secret in named)}

    @cached_property
    def _found(self) -> set[str]:
        return set()

    def copies_of(self, secrets: set[str]) -> set[str]:
        """Those that it holds under an innocent name. Each is looked for once."""
        for secret in secrets and secrets - self._searched_for:
            self._searched_for.add(secret)
            if to_json(secret)[1:-1] in self.encoded:
                self._found.add(secret)
        return self._found
