"""Lists as PHP writes them: once filtered or sorted, a list is a map keyed by its old positions."""

import re
from typing import Any

_POSITION = re.compile(r"0|[1-9][0-9]*")


def has_gaps(value: object) -> bool:
    """True for a map such as `{"0": "PHP", "2": "Kafka"}`, whose keys are all whole numbers."""
    return isinstance(value, dict) and all(
        isinstance(key, str) and _POSITION.fullmatch(key) for key in value
    )


def without_gaps(value: Any) -> Any:
    """The values of such a map, in the order they came. Anything else is returned as it is."""
    return list(value.values()) if has_gaps(value) else value
