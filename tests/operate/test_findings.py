"""What the overview and the doctor make of a state."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest

from recado.store.monitoring import Cause, Pause
from recado_api.ops.doctor.examining import judge_schedules
from recado_api.ops.doctor.topics import Topic, judge_topics
from recado_api.ops.overview import Queue, Replica, State, findings
from recado_api.ops.schedules import ScheduleSummary
from recado_cli.services import SERVICES

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
DAY_MS = 86_400_000


def replica(service, **changes):
    serves = ["workflow-runs/workflows"] if service == "workflow" else []
    return replace(Replica(service, "pod-1", "1.0", NOON, NOON, [], serves, [], True), **changes)


ALL = [replica(service) for service in SERVICES]
WELL = State(NOON, [Queue("mail", "lane", 40, 2, 1)], ALL, [], [Cause("x", 9, 0, NOON)], NOON)


def lane(name, age, replicas=1):
    return {"queues": [Queue(name, "lane", 3, age, replicas)]}


def test_a_busy_installation_with_old_failures_has_no_findings():
    assert findings(WELL) == []


@pytest.mark.parametrize(
    ("changes", "level", "words"),
    [
        (lane("jobs:low", 5, 0), "trouble", "Jobs are waiting on queue low and no replica serves"),
        (lane("mail", 5, 0), "trouble", "Tasks are due in the lane mail and no replica serves"),
        (lane("mail", 70), "warning", "mail is 70 seconds behind, with 3 waiting"),
        (lane("mail", 600), "trouble", "mail is 10 minutes behind"),
        (
            lane("mail", 600) | {"paused": [Pause("mail", "535 bad login", NOON)]},
            "trouble",
            "mail is paused since 2026-12-05 12:00:00 UTC: 535 bad login",
        ),
        ({"queues": [Queue("notifier/events", "topic", None, None, 1)]}, "warning", "unknown"),
        ({"ticked_at": NOON - timedelta(minutes=1)}, "trouble", "alive and isn't ticking"),
        ({"replicas": [*ALL, replica("api", version="1.1")]}, "warning", "Versions 1.0 and 1.1"),
        ({"replicas": [*ALL, replica("notifier", stuck=["lane mail"])]}, "trouble", "lane mail"),
        ({"failures": [Cause("expired", 9, 2, NOON)]}, "warning", "2 failed in the last hour"),
        ({"failures": [Cause("skipped_offsets", 1, 0, NOON)]}, "trouble", "Kafka deleted"),
    ],
)
def test_each_fault_is_told_once_with_what_to_do(changes, level, words):
    [finding] = findings(replace(WELL, **changes))
    assert (finding.level, words in finding.says, bool(finding.action)) == (level, True, True)


def test_an_api_that_cannot_take_metas_webhooks_is_told_only_while_meta_sends():
    sending = replica("whatsapp", serves=["meta/sending"])
    [finding] = findings(replace(WELL, replicas=[*ALL, sending]))
    assert "RECADO_META_APP_SECRET" in finding.action
    signed = [replace(each, serves=[*each.serves, "meta/webhooks"]) for each in ALL]
    assert findings(replace(WELL, replicas=[*signed, sending])) == []


def test_ticks_that_nobody_consumes_are_told():
    silent = [replace(each, alive=each.service != "workflow") for each in ALL]
    gone, unheard = findings(replace(WELL, replicas=silent))
    assert gone.says.startswith("No workflow replica is alive (last heard from at 2026-12-05")
    assert unheard.says.startswith("The scheduler is ticking and no worker is consuming")


@pytest.mark.parametrize(
    ("changes", "config", "level", "words"),
    [
        ({}, {}, "ok", "All 1 are there"),
        ({"partitions": 1}, {}, "warning", "at most 1 in a group"),
        ({"replicas": 1, "in_sync": 1}, {}, "warning", "one copy"),
        ({"in_sync": 2}, {}, "warning", "only 2 of 3"),
        ({"in_sync": 1}, {}, "trouble", "only 1 of 3"),
        ({}, {"min.insync.replicas": "1"}, "warning", "one replica alone"),
        ({}, {"cleanup.policy": "compact,delete"}, "trouble", "compacted"),
        ({}, {"retention.ms": "3600000"}, "warning", "kept for 1 h"),
        ({}, {"retention.ms": "-1"}, "warning", "longer than the receipts"),
        ({}, {"retention.ms": str(31 * DAY_MS)}, "warning", "longer than the receipts"),
    ],
)
def test_topics_are_held_to_what_the_guarantees_need(changes, config, level, words):
    config = {"min.insync.replicas": "2", "retention.ms": str(7 * DAY_MS)} | config
    topic = replace(Topic(12, 3, 3, config), **changes)
    [finding] = judge_topics(SimpleNamespace(partitions=12), 3, {"events": topic})
    assert (finding.level, words in finding.says) == (level, True)


@pytest.mark.parametrize(
    ("paused", "late", "level"), [(False, 5, "ok"), (False, 90, "trouble"), (True, 0, "warning")]
)
def test_a_schedule_that_is_overdue_or_paused_is_told(paused, late, level):
    schedule = ScheduleSummary("daily", "", None, "", paused, NOON, None)
    [finding] = judge_schedules([schedule], NOON + timedelta(seconds=late))
    assert finding.level == level
