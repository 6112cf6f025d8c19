"""flows/NAME.yaml: a graph of steps, and what starts and cancels its runs."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Literal

from pydantic import Field

from recado.definitions import fields
from recado.definitions.app import APP_FIELDS
from recado.definitions.models import Model, Named, Names
from recado.definitions.problems import Flaw, KeyPath
from recado.definitions.renames import OldFileNames
from recado.definitions.retention import RunRetention
from recado.definitions.schedules import FlowTiming
from recado.definitions.steps import END, Step, Steps
from recado.definitions.waits import AwaitedList
from recado.rules.matching import Shape

NAMES: Names = {
    "trigger": None,
    "steps": None,
    "vars": None,
    "app": APP_FIELDS,
    "run": ("id", "flow", "mode"),
    "now": None,
    "item": None,
    "index": None,
    "outer": None,
}


class Trigger(Model, frozen=True):
    event: fields.EventTypes = ()
    condition: fields.If | None = Field(default=None, alias="if")
    schedule: FlowTiming | None = None

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterator[Flaw]:
        if "event" not in keys and "schedule" not in keys:
            yield Flaw("`event` is missing", "add `event:` with a value, or a `schedule`")
        elif "event" not in keys and "if" in keys:
            yield Flaw("this `if` is for events", "indent it under `schedule`", ("if",))


class Unique(Model, frozen=True):
    key: fields.Text
    keep: Literal["first", "latest"] = "first"


@dataclass(frozen=True, slots=True)
class Node:
    """A step in its place in the graph."""

    name: str
    step: Step
    next: str
    """Its own `next`, or the step below it, or `END`."""
    block: Steps
    """The list that it is in. A step can only lead to another of the same list."""
    path: KeyPath

    def exits(self) -> Iterator[tuple[KeyPath, str]]:
        """Each way out: the keys that name it, and where it leads."""
        step = self.step
        for number, choice in enumerate(step.branch or ()):
            yield ("branch", number, "next"), choice.next
        always_branches = any(choice.condition is None for choice in step.branch or ())
        if step.condition or step.next or not always_branches:
            yield ("next",), self.next
        for key in ("on_timeout", "on_past", "on_error"):
            if target := getattr(step, key):
                yield (key,), target


class Flow(Named, frozen=True):
    trigger: Trigger | None = None
    """None for a flow that only people and other flows start."""
    unique: Unique | None = None
    cancel_on: AwaitedList = ()
    retention: RunRetention | None = None
    renamed_from: OldFileNames = ()
    steps: Steps

    def walk(self) -> Iterator[Node]:
        """Every step, those inside others too, in the order of the file."""
        return _nodes(self.steps, ("steps",))

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {node.name: node for node in self.walk()}

    @cached_property
    def shapes(self) -> frozenset[Shape]:
        """All that its runs may wait for or be cancelled by."""
        waits = [node.step.wait for node in self.walk() if node.step.wait]
        awaited = [*self.cancel_on, *(each for wait in waits for each in wait.awaited)]
        return frozenset(shape for each in awaited for shape in each.shapes)

    @cached_property
    def marked(self) -> frozenset[str]:
        """The steps whose start a wait counts from."""
        waits = [node.step.wait for node in self.walk() if node.step.wait]
        return frozenset(wait.since for wait in waits if wait.since)


def _nodes(block: Steps, path: KeyPath) -> Iterator[Node]:
    for name, below in zip_longest(block, list(block)[1:], fillvalue=END):
        step = block[name]
        yield Node(name, step, step.next or below, block, (*path, name))
        for keys, inner in step.blocks.items():
            yield from _nodes(inner, (*path, name, *keys))
