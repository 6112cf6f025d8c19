"""A controlled event that notifies nobody, followed into each service that reads events."""

import asyncio
import time
from datetime import timedelta
from uuid import uuid4

from pydantic_core import to_json
from sqlalchemy import select
from sqlalchemy.ext.asyncio import AsyncEngine

from recado.definitions import Project
from recado.messages.topics import EVENT_TOPICS, EVENTS, EVENTS_HIGH
from recado.rules.queues import EVENT_READERS, high_group
from recado.runtime.kafka import KafkaUnavailable, Message, Publisher
from recado.runtime.offsets import Offsets
from recado.runtime.settings import Settings
from recado.tables.common import trace
from recado_api.ops.overview import Finding

TYPE = "recado.doctor"
_ABOUT = "test event"


async def probe(
    settings: Settings, db: AsyncEngine, offsets: Offsets, project: Project, patience: timedelta
) -> list[Finding]:
    expiries = project.expiries.values()
    tracked = any(TYPE in expiry.verbs for expiry in expiries)
    if project.notifications_for(TYPE) or project.flows_for(TYPE) or tracked:
        says = f"Not sent, since the definitions would act on {TYPE}."
        return [Finding("warning", _ABOUT, says, "Have them use another type of event.")]
    event_id = str(uuid4())
    event = {"specversion": "1.0", "id": event_id, "source": "recado/doctor", "type": TYPE}
    try:
        async with Publisher(settings) as publisher:
            await publisher.publish([Message(topic, to_json(event)) for topic in EVENT_TOPICS])
        read_by = await _follow(db, offsets, event_id, patience)
    except KafkaUnavailable as error:
        return [Finding("trouble", _ABOUT, str(error), "Check the brokers and the topic's ACLs.")]
    return [
        Finding(
            "trouble",
            _ABOUT,
            f"The {service} hadn't read it after {patience.total_seconds():g} s.",
            "See that it runs, with this database, these brokers and this RECADO_TOPIC_PREFIX."
            f" If it is only behind, `recado why {event_id}` will show it later.",
        )
        for service in EVENT_READERS
        if service not in read_by
    ] or [Finding("ok", _ABOUT, f"Read by {', '.join(EVENT_READERS)}: `recado why {event_id}`.")]


async def _follow(
    db: AsyncEngine, offsets: Offsets, event_id: str, patience: timedelta
) -> set[str]:
    deadline = time.monotonic() + patience.total_seconds()
    ends = await offsets.ends(EVENT_TOPICS)

    async def has_read(group: str, topic: str) -> bool:
        committed = await offsets.committed(group, topic)
        return all(max(committed.get(number, 0), 0) >= end for number, end in ends[topic].items())

    while True:
        async with db.begin() as tx:
            traced = select(trace.c.service).where(trace.c.event_id == event_id)
            # The scheduler leaves no trace of what no expiry listens to.
            seen_by = {*await tx.scalars(traced), "scheduler"}
        read_by = {
            service
            for service in seen_by.intersection(EVENT_READERS)
            if await has_read(service, EVENTS) and await has_read(high_group(service), EVENTS_HIGH)
        }
        if read_by.issuperset(EVENT_READERS) or time.monotonic() > deadline:
            return read_by
        await asyncio.sleep(0.2)
