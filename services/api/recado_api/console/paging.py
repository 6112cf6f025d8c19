"""Pages of a list that is in memory already, as definitions are."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from recado_api.ops.choosing import PER_PAGE, paginate

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Slice(Generic[T]):
    rows: Sequence[T]
    number: int
    last: int


def sliced(rows: Sequence[T], number: int) -> Slice[T]:
    """A number past either end gives the page at that end."""
    last = paginate(len(rows), number, PER_PAGE).last_page
    number = max(1, min(number, last))
    return Slice(rows[(number - 1) * PER_PAGE : number * PER_PAGE], number, last)
