"""Driving the whatsapp service through its topic, with the test in the workflow service's place."""

import asyncio
import json
from contextlib import closing, contextmanager
from itertools import count
from uuid import uuid4

from confluent_kafka import Consumer, TopicPartition

from recado.runtime.database import connect
from tests.support.phones import FakeProviders
from tests.support.waiting import wait_until

PROJECT = {"recado.yaml": "name: Tienda\nlocale: es-MX\n"}
TEMPLATE = {"name": "aviso", "language": "es_MX"}


def order(to, content=None, **fields):
    content = content or {"template": TEMPLATE}
    send = {"type": "send", "id": str(uuid4()), "channel": "whatsapp", "origin": "notification"}
    return send | {"to": to, "content": content, "event_id": send["id"], "source": "t", **fields}


class Desk:
    def __init__(self, system, fake):
        self.system, self.fake = system, fake
        self._numbers = count(10_000_000)

    def phone(self):
        return f"+5255{next(self._numbers)}"

    def publish(self, *commands):
        self.system.produce("whatsapp", *(json.dumps(c).encode() for c in commands), partition=0)

    def send(self, to, content=None, **fields):
        self.publish(send := order(to, content, **fields))
        return send["id"]

    def reply(self, phone, text=None, **details):
        """Return the event that it becomes."""
        said = self.fake.reply(phone, text, **details)
        return wait_until(lambda: [e for e in self.events() if e["id"] == said.id])[0]

    def catch_up(self):
        self.fake.settle()
        self.system.wait_consumed("whatsapp", "whatsapp")

    def message(self, id_, state=None):
        """Once it has that state, and no task."""
        sql = """SELECT * FROM messages m WHERE id = %s AND state = coalesce(%s, state)
                 AND NOT EXISTS (SELECT FROM tasks WHERE id = m.id)"""
        return wait_until(lambda: self.system.query(sql, id_, state), 30)[0]

    def failure(self, id_):
        return next(iter(self.system.query("SELECT * FROM failures WHERE id = %s", id_)), None)

    def events(self):
        return [json.loads(record.value()) for record in self.system.read("events")]

    def step(self, parent=None):
        """The fields of a flow's order, for a new active run."""
        run = str(uuid4())
        self.system.query(
            """INSERT INTO runs (id, flow, version, mode, status, event_id, source, trigger, state,
                                 since, parent_id)
               VALUES (%s, 'f', 1, 'production', 'waiting', 'e', 't', '{}', '{}', now(), %s)""",
            run,
            parent and parent["step"]["run"],
        )
        return {"origin": "flow", "step": {"run": run, "visit": 1}}

    def signals(self, step):
        sql = "SELECT kind, value FROM signals WHERE run_id = %s ORDER BY id"
        return [(row["kind"], row["value"]) for row in self.system.query(sql, step["step"]["run"])]

    def signal(self, step):
        [only] = wait_until(lambda: self.signals(step), 30)
        return only

    def read_events_as_workflow(self):
        ends = {r.partition(): r.offset() + 1 for r in self.system.read("events")}
        group = self.system.settings.group("workflow")
        offsets = [TopicPartition(f"{self.system.prefix}events", *end) for end in ends.items()]
        with closing(Consumer({"bootstrap.servers": self.system.brokers, "group.id": group})) as c:
            c.commit(offsets=offsets, asynchronous=False)

    def transact(self, work):
        async def committed():
            async with connect(self.system.settings) as db, db.begin() as tx:
                return await work(tx)

        return asyncio.run(committed())


@contextmanager
def running_desk(system, status_wait):
    """The whatsapp service and the api on `PROJECT`, with stand-ins for the providers."""
    with FakeProviders() as fake:
        system.env |= fake.env | {"RECADO_STATUS_WAIT": status_wait}
        system.migrate()
        system.apply(PROJECT)
        service = system.start("whatsapp", wait=False)
        fake.connect(system.start("api").url)
        service.wait_ready()
        yield Desk(system, fake)
