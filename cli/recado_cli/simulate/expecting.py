"""Whether what happened is what a scenario expects, and how it differs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from typing import Any

from recado.definitions import App
from recado.definitions.documents import locate
from recado.definitions.problems import Flaw
from recado.messages.text import BadInput, dump_json
from recado.rules.sends import address_of
from recado_cli.simulate.scenario import OTHER_KINDS, Expectation
from recado_cli.simulate.scripts import Script
from recado_cli.simulate.stage import Happening
from recado_cli.simulate.wording import local_time, texts_in

_MUST_BE_EXPECTED = ("message", "failure")


@dataclass(frozen=True, slots=True)
class Missing:
    line: int
    expected: str
    closest: Happening | None
    differences: list[str]


@dataclass(frozen=True, slots=True)
class _Wish:
    """An entry of `expect`, for one of its channels and one of its recipients."""

    number: int
    entry: Expectation
    channel: str | None
    to: str | None

    @property
    def kind(self) -> str:
        return next((kind for kind in OTHER_KINDS if getattr(self.entry, kind)), "message")

    def __str__(self) -> str:
        what = getattr(self.entry, self.kind, None)
        words = [
            self.entry.notification or self.entry.flow or (None if what else "a message"),
            self.channel and f"by {self.channel}",
            self.to and f"to {self.to}",
            what and f"{self.kind}: {what}",
        ]
        return " ".join(filter(None, words))


def compare(
    script: Script, app: App, happened: Sequence[Happening]
) -> tuple[list[Missing], list[Happening]]:
    """What is missing, and what is unexpected. Each happening meets one expectation at most."""
    wishes = [
        _Wish(number, entry, channel, to)
        for number, entry in enumerate(script.scenario.expect)
        for to, channel in product(entry.to or [None], entry.channel or [None])
    ]

    def differences(wish: _Wish, place: int) -> list[str]:
        return list(_differences(wish, happened[place], script, app))

    alike = [[p for p, each in enumerate(happened) if _is_alike(w, each)] for w in wishes]
    fits = [[p for p in alike[n] if not differences(wish, p)] for n, wish in enumerate(wishes)]
    taken: dict[int, int] = {}
    unmet = [n for n in range(len(wishes)) if not _pair(n, fits, taken, set())]
    missing = []
    for n in unmet:
        wish = wishes[n]
        free = [(len(differences(wish, place)), place) for place in alike[n] if place not in taken]
        line = locate(Flaw("", "", ("expect", wish.number)), script.file, script.document).line
        if free:
            taken[place := min(free)[1]] = n
            missing.append(Missing(line, str(wish), happened[place], differences(wish, place)))
        else:
            missing.append(Missing(line, str(wish), None, []))
    left = (each for place, each in enumerate(happened) if place not in taken)
    strict = () if script.scenario.allow_unexpected else _MUST_BE_EXPECTED
    return missing, [each for each in left if each.kind in strict]


def _pair(wish: int, fits: list[list[int]], taken: dict[int, int], tried: set[int]) -> bool:
    """A vague wish gives way to a precise one that needs its happening, if it has another."""
    for place in sorted(fits[wish], key=taken.__contains__):
        if place not in tried:
            tried.add(place)
            if place not in taken or _pair(taken[place], fits, taken, tried):
                taken[place] = wish
                return True
    return False


def _is_alike(wish: _Wish, happening: Happening) -> bool:
    return (
        happening.kind == wish.kind
        and wish.entry.notification in (None, happening.notification)
        and wish.entry.flow in (None, happening.flow)
        and wish.channel in (None, happening.channel)
    )


def _differences(wish: _Wish, got: Happening, script: Script, app: App) -> Iterator[str]:
    entry = wish.entry
    what = getattr(entry, wish.kind, None)
    if what and not (what in got.what if wish.kind in ("unsent", "failure") else what == got.what):
        yield f"{wish.kind}: expected {what}, got {got.what}"
    if entry.at is not None and (time := script.scenario.time_of(entry.at)) != got.at:
        yield f"at: expected {local_time(time, app)}, got {local_time(got.at, app)}"
    if wish.to and not _is_addressed(wish.to, got, app):
        yield f"to: expected {wish.to}, got {got.to or got.address}"
    yield from _lacks(entry.content or {}, got.content, "content")
    for text in entry.contains:
        if not any(_spaced(text) in _spaced(each) for each in texts_in(got.content)):
            yield f"contains: {dump_json(text)} is not in {dump_json(got.content)}"


def _is_addressed(to: str, got: Happening, app: App) -> bool:
    if to == got.to or to.lower() == (got.address or "").lower():
        return True
    with suppress(BadInput):
        return address_of({"phone": to}, app) == got.address
    return False


def _lacks(wanted: Any, got: Any, path: str) -> Iterator[str]:
    """A map may have more keys. A number equals the text that spells it."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        for key, value in wanted.items():
            if key in got or value is None:
                yield from _lacks(value, got.get(key), f"{path}.{key}")
            else:
                yield f"{path} has no `{key}`, only: {', '.join(got)}"
    elif isinstance(wanted, list) and isinstance(got, list) and len(wanted) == len(got):
        for index, (value, item) in enumerate(zip(wanted, got, strict=True)):
            yield from _lacks(value, item, f"{path}[{index}]")
    elif wanted != got and not (type(wanted) in (int, float) and str(wanted) == got):
        yield f"{path}: expected {dump_json(wanted)}, got {dump_json(got)}"


def _spaced(text: str) -> str:
    """Money and dates are written with spaces that nobody types."""
    return " ".join(text.split())
