"""A stuck loop fails liveness, and an outage doesn't."""

import asyncio
import json
import time
from datetime import timedelta

import psycopg
from prometheus_client import CollectorRegistry, Counter
from sqlalchemy import text

from recado.runtime.database import connect
from recado.runtime.health import Health
from recado.runtime.metrics import count
from recado.runtime.transactions import Transactions
from recado_cli.dev.ports import LOOPBACK, free_port
from tests.support import shop
from tests.support.waiting import wait_until
from tests.support.web import web


def status(service, path):
    return web.get(service.url + path).status_code


async def test_a_loop_that_waits_for_postgres_vouches_for_no_other():
    health = Health(timedelta(minutes=1))

    async def overdue(name, *, waiting):
        health.beat(name, rest=-120)
        if waiting:
            health.beat_caller()

    await asyncio.gather(overdue("stuck", waiting=False), overdue("waiting", waiting=True))
    assert health.stuck() == ["stuck"]


async def test_a_transaction_that_is_tried_again_counts_once(system):
    registry = CollectorRegistry()
    counter = Counter("batch", "", registry=registry)
    statements = ["SELECT 1", "SELECT pg_terminate_backend(pg_backend_pid())", "SELECT nothing"]

    async def work(tx):
        count(tx, counter, 5)
        await tx.execute(text(statements.pop()))

    async with connect(system.settings) as db:
        await Transactions(db, asyncio.Event()).run(work)
    assert (statements, registry.get_sample_value("batch_total")) == ([], 5)


def test_a_stuck_consumer_fails_liveness_and_an_outage_only_readiness(crashable_system, smtp):
    system = crashable_system
    shop.set_up(system, smtp)
    notifier = system.start("notifier", RECADO_STUCK_AFTER="4s")
    with psycopg.connect(system.database_url) as blocker:
        blocker.execute("LOCK TABLE receipts")
        system.send(shop.note(shop.person()))
        wait_until(lambda: system.scalar("SELECT count(*) FROM pg_locks WHERE NOT granted"))
        wait_until(lambda: web.get(f"{notifier.url}/healthz").text == "stuck: consumer notifier")
        assert (status(notifier, "/healthz"), status(notifier, "/readyz")) == (503, 200)
    wait_until(lambda: status(notifier, "/healthz") == 200)

    system.postgres.crash()
    system.send(shop.note(ana := shop.person()))
    doctor = system.cli("doctor", "--json", check=False)
    assert doctor.returncode == 1
    assert "Postgres is unavailable" in json.loads(doctor.stdout)["findings"][-1]["says"]
    stays_alive(notifier, seconds=6, ready=503)
    system.postgres.start()
    wait_until(lambda: shop.inbox(system, ana) and status(notifier, "/readyz") == 200)


def test_without_kafka_a_service_stays_alive_and_ready_and_says_so(system):
    system.migrate()
    nowhere = f"{LOOPBACK}:{free_port()}"
    scheduler = system.start("scheduler", RECADO_KAFKA_BROKERS=nowhere)
    unreachable = 'recado_reachable{server="kafka"} 0.0'
    wait_until(lambda: unreachable in web.get(f"{scheduler.url}/metrics").text)
    assert (status(scheduler, "/healthz"), status(scheduler, "/readyz")) == (200, 200)


def stays_alive(service, seconds, ready):
    until = time.monotonic() + seconds

    def has_lasted():
        assert (status(service, "/healthz"), status(service, "/readyz")) == (200, ready)
        return time.monotonic() > until

    wait_until(has_lasted)
