"""A case is one small story with a mark of its own: its inputs, and what must come of them."""

import json
import random
import time
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from chaos.checker import Expected, Place
from chaos.outside import Outside
from chaos.producer import Producer
from chaos.world import PARTITIONS, World
from recado_cli.dev.sandbox.chats import Message

Event = dict[str, Any]

DEADLINE = 3


@dataclass(frozen=True, slots=True)
class Load:
    name: str
    per_second: float
    files: Mapping[str, str]
    """What it adds to the project."""
    play: Callable[["Case"], None]
    """Runs in a thread of its own, and may wait."""


@dataclass
class Case:
    mark: str
    number: int
    at: float
    """When it was due to begin, in Unix seconds."""
    dice: random.Random
    world: World
    outside: Outside
    producer: Producer
    expected: list[Expected] = field(default_factory=list)
    listening: bool = False
    """All its inputs are made, but for a reply to what Recado sends."""

    def expect(self, place: Place, *says: str, **leeway: bool) -> None:
        self.expected.append(Expected(place, self.mark, says or ("",), **leeway))

    def event(self, type_: str, part: str = "", **data: Any) -> Event:
        """The first event's id is the mark, and each other has a `part` after it."""
        return {
            "id": f"{self.mark}:{part}" if part else self.mark,
            "source": "chaos",
            "type": type_,
            "time": iso(self.at),
            "data": {"mark": self.mark, **data},
        }

    def person(self, among: int = 40) -> dict[str, str]:
        """People are shared between cases, so that replicas meet on their rows."""
        number = self.dice.randrange(among)
        phone = f"+52551000{number:04}"
        return {"id": f"u{number}", "email": f"u{number}@example.com", "phone": phone}

    def send(self, *events: Event) -> None:
        """In any order, and to any partitions."""
        for event in self.dice.sample(events, len(events)):
            self.produce("events", json.dumps(event).encode())

    def produce(self, topic: str, value: bytes, partition: int | None = None) -> str:
        """Return the record's position once Kafka has it."""
        partition = self.dice.randrange(PARTITIONS) if partition is None else partition
        return self.producer.write(self.world.system.prefix + topic, partition, value)

    def answer(self, phone: str, text: str) -> None:
        """Reply to the first message that reaches the phone, which may be never."""
        self.await_message(phone, lambda message: message.error_code is None)
        self.world.phones.reply(phone, text, wait=False)

    def await_message(self, phone: str, wanted: Callable[[Message], bool]) -> Message:
        """The first such message that a provider accepts for the phone."""
        self.listening = True
        while not (found := next(filter(wanted, self.world.phones.to(phone)), None)):
            self.pause(0.3)
        message: Message = found
        return message

    def race(self, trigger: Callable[[float], Event], answer: Event | None) -> bool:
        """Send a trigger, made for a deadline in Unix seconds, before or after its answer.

        Return whether the answer was late: Kafka confirmed it only after the deadline.
        """
        answer_first = self.dice.random() < 0.5
        if answer and answer_first:
            self.send(answer)
        deadline = time.time() + DEADLINE
        self.send(trigger(deadline))
        if answer is None or answer_first:
            return False
        self.send(answer)
        return time.time() >= deadline

    def pause(self, seconds: float) -> None:
        if self.world.ending.wait(seconds):
            raise CancelledError


def iso(unix_seconds: float) -> str:
    return datetime.fromtimestamp(unix_seconds, UTC).isoformat()
