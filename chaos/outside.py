"""What can be seen from outside Recado. Whatever a load sends reads `MARK` or `MARK WORDS`."""

import json
from collections.abc import Iterator
from typing import Any

from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from chaos.checker import Account, Place, Sighting, case_of
from chaos.world import PARTITIONS, World
from tests.support.web import web

OUTCOME = "chaos.outcome"
"""The type of the events in which flows say how they ended."""
JOB_LOG = "jobs.log"
_PAGE = 1000


class Outside:
    def __init__(self, world: World) -> None:
        self.aliases: dict[str, str] = {}
        """The marks of bad records, by their positions in Kafka."""
        self._world = world
        self._outcomes: list[Sighting] = []
        system = world.system
        config = {"bootstrap.servers": system.brokers, "group.id": "outside", "log_level": 0}
        self._reader = Consumer(config | {"enable.auto.commit": False, "fetch.wait.max.ms": 100})
        topic = f"{system.prefix}events"
        self._reader.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(PARTITIONS)])

    def close(self) -> None:
        self._reader.close()

    def sightings(self) -> list[Sighting]:
        """All so far. Postgres and the first api must be up."""
        world = self._world
        return [
            *self._failed(),
            *self.inbox(),
            *self._topic(),
            *self._jobs(),
            *self.phones(),
            *(_read("mail", it["Subject"], it["Message-ID"]) for it in list(world.smtp.mails)),
            *(_read("http", it.json["mark"], it.key) for it in list(world.erp.requests)),
        ]

    def inbox(self) -> Iterator[Sighting]:
        """A digest's title has several marks."""
        for item in self._world.system.query("SELECT data FROM notifications"):
            yield from (_read("inbox", text) for text in item["data"]["title"].split(";") if text)

    def phones(self) -> Iterator[Sighting]:
        """What a provider accepted and then failed has reached nobody."""
        for message in self._world.phones.arrived:
            yield _read(message.channel, message.text or message.content.template.params[0])

    def why(self, mark: str) -> Account:
        """A case's first event has its mark as its id."""
        stories = self._admin(f"why/{mark}") or []
        doubts = [
            None if story["runs"] else step["about"].get("channel")
            for story in stories
            for step in story["timeline"]
            if step["what"] == "unknown"
            for _ in range(step["times"])
        ]
        return Account(any(map(_is_pending, stories)), doubts)

    def _topic(self) -> list[Sighting]:
        while records := self._reader.consume(1000, timeout=0.05):
            for record in records:
                if not record.error() and OUTCOME.encode() in (record.value() or b""):
                    event = json.loads(record.value())
                    self._outcomes.append(_read("topic", event["data"]["mark"], event["id"]))
        return self._outcomes

    def _jobs(self) -> Iterator[Sighting]:
        log = self._world.project / JOB_LOG
        for line in log.read_text().splitlines() if log.exists() else []:
            job_id, _, text = line.partition(" ")
            yield _read("job", text, job_id)

    def _failed(self) -> Iterator[Sighting]:
        page = 1
        while failures := self._admin("failed", page=page, per_page=_PAGE):
            for failure in failures:
                event_id = failure["event_id"] or failure["id"]
                mark = self.aliases.get(event_id, case_of(event_id))
                yield Sighting("failed", mark, failure["cause"])
            page += 1

    def _admin(self, path: str, **query: int) -> Any:
        key = self._world.system.env["RECADO_ADMIN_KEY"]
        url, headers = f"{self._world.api(0)}/api/v1/admin", {"Authorization": f"Bearer {key}"}
        reply = web.get(f"{url}/{path}", params=query, headers=headers, timeout=60)
        return None if reply.status_code == 404 else reply.raise_for_status().json()["data"]


def _read(place: Place, text: str, key: str | None = None) -> Sighting:
    mark, _, says = str(text).partition(" ")
    return Sighting(place, mark, says, key and str(key))


def _is_pending(story: dict[str, Any]) -> bool:
    unfinished = (told["run"]["status"] in ("running", "waiting") for told in story["runs"])
    return "pending" in story["totals"] or any(unfinished)
