from datetime import UTC, datetime
from typing import Annotated, Any
from uuid import uuid4

import typer
from pydantic_core import to_json

from recado.messages.events import read_event
from recado.messages.text import BadInput, load_json_values
from recado.messages.topics import EventPriority, events_topic
from recado.runtime.kafka import Message, Publisher
from recado.runtime.logs import configure_logs
from recado.runtime.settings import Settings
from recado_cli.connections import complete, load_settings
from recado_cli.terminal import AsJson, fail, print_json, say

_AT_ONCE = 1000
_FILE = "One event, a JSON array of them, or one on each line. - is standard input."
_FRESH = "Give each event a new id and the present time, so that it isn't taken for a replay."
_PRIORITY = "With high, they go on events-high, and pass any backlog on events."


def send(
    file: Annotated[typer.FileBinaryRead, typer.Argument(help=_FILE)],
    fresh: Annotated[bool, typer.Option("--fresh", help=_FRESH)] = False,
    priority: Annotated[EventPriority, typer.Option(help=_PRIORITY)] = "normal",
    as_json: AsJson = False,
) -> None:
    """Publish events from a file. If any is malformed, none is sent."""
    try:
        events = [_renewed(each) if fresh else each for each in load_json_values(file.read())]
    except BadInput as error:
        fail(f"{file.name}: {error}")
    messages, sent = [], []
    for number, fields in enumerate(events, 1):
        message = Message(events_topic(priority), to_json(fields))
        try:
            event = read_event(message.value, {}, datetime.now(UTC))
        except BadInput as error:
            fail(f"{file.name}, event {number}: {error}")
        messages.append(message)
        sent.append({"id": event.id, "source": event.source, "type": event.type})
    settings = load_settings(Settings)
    configure_logs("send", settings)
    complete(_publish(settings, messages))
    if as_json:
        print_json(sent)
    elif len(sent) == 1:
        say(f"Sent {sent[0]['type']}. To see what came of it: recado why {sent[0]['id']}")
    else:
        say(f"Sent {len(sent):,} events.")


def _renewed(fields: Any) -> Any:
    if not isinstance(fields, dict):
        return fields
    return {**fields, "id": str(uuid4()), "time": datetime.now(UTC)}


async def _publish(settings: Settings, messages: list[Message]) -> None:
    async with Publisher(settings) as publisher:
        for start in range(0, len(messages), _AT_ONCE):
            await publisher.publish(messages[start : start + _AT_ONCE])
