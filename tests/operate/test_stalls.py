"""Work that stands still shows in a metric, the overview and the doctor, with its reason."""

import json

import psycopg
import pytest
from confluent_kafka import Producer
from prometheus_client.parser import text_string_to_metric_families

from tests.support import shop
from tests.support.waiting import wait_until
from tests.support.web import web


@pytest.fixture(scope="module")
def world(module_system, module_smtp):
    """Nothing is applied at first. With two connections, a lock takes up the whole pool."""
    system = module_system
    system.env |= {
        "RECADO_SMTP_URL": module_smtp.url,
        "RECADO_HEARTBEAT_EVERY": "0.3s",
        "RECADO_STALLED_AFTER": "1s",
    }
    system.migrate()
    system.smtp = module_smtp
    system.api = system.start("api", wait=False)
    system.notifier = system.start("notifier", RECADO_DATABASE_CONNECTIONS="2")
    system.api.wait_ready()
    return system


@pytest.fixture
def applied(world):
    world.apply(shop.PROJECT)
    yield world
    world.smtp.heal()


def said(world):
    key = {"Authorization": f"Bearer {world.env['RECADO_ADMIN_KEY']}"}
    reply = web.get(f"{world.api.url}/api/v1/admin/overview", headers=key).json()
    return " ".join(finding["says"] for finding in reply.get("data", {}).get("findings", []))


def stalled(world):
    families = text_string_to_metric_families(web.get(f"{world.notifier.url}/metrics").text)
    samples = [each for f in families if f.name == "recado_stalled_seconds" for each in f.samples]
    return {each.labels["loop"]: each.labels["cause"] for each in samples if each.value}


def wait_for_stall(world, loop, cause, words):
    wait_until(lambda: stalled(world).get(loop) == cause, 20)
    wait_until(lambda: words in said(world), 20)


def wait_for_progress(world):
    wait_until(lambda: not stalled(world) and "no progress" not in said(world), 30)


def test_a_consumer_without_definitions_says_so_until_some_are_applied(world):
    world.send(shop.note(shop.person()))
    wait_for_stall(world, "consumer notifier", "definitions", "recado apply")
    world.apply(shop.PROJECT)
    wait_for_progress(world)


def test_a_lock_is_reported_with_its_holder(applied):
    with psycopg.connect(applied.database_url, application_name="pg_dump") as other:
        other.execute("LOCK TABLE receipts, tasks")
        applied.send(shop.note(shop.person()))
        holder = f"held by pid {other.info.backend_pid} (pg_dump"
        wait_for_stall(applied, "consumer notifier", "lock", holder)
    wait_for_progress(applied)


def test_a_producers_open_transaction_is_named(applied):
    producer = Producer({"bootstrap.servers": applied.brokers, "transactional.id": applied.prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(applied.prefix + "events", json.dumps(shop.note(shop.person())), partition=0)
    producer.flush()
    wait_for_stall(applied, "consumer notifier", "kafka", "open transaction holds back")
    producer.commit_transaction()
    wait_for_progress(applied)


def test_attempts_that_hang_are_reported_by_the_doctor_too(applied):
    applied.smtp.hold(at="mail")
    applied.send(shop.order(shop.person()))
    wait_for_stall(applied, "lane mail", "hanging", "none of the attempts under way has ended")
    found = json.loads(applied.cli("doctor", "--json", "--wait", "1s", check=False).stdout)
    stalls = [each for each in found["findings"] if each["about"] == "stalls"]
    assert [each["level"] for each in stalls if "lane mail" in each["says"]] == ["trouble"]
    applied.smtp.heal()
    wait_for_progress(applied)


def test_a_lane_that_puts_everything_off_says_why_until_something_goes(applied):
    applied.send(*(shop.order({"id": f"unknown-{n}"}) for n in range(5)))
    wait_for_stall(applied, "lane mail", "put_off", "is known for this recipient yet")
    applied.send(shop.order(shop.person()))
    applied.query("DELETE FROM tasks WHERE reason LIKE '%is known for%'")
    wait_for_progress(applied)


def test_a_read_only_postgres_is_named_though_no_heartbeat_can_be_written(applied):
    name = applied.scalar("SELECT current_database()")
    applied._on_server(f"ALTER DATABASE {name} SET default_transaction_read_only = on")
    applied._on_server(
        f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"
    )
    applied.send(shop.note(shop.person()))
    wait_for_stall(applied, "consumer notifier", "read_only", "Postgres is read-only")
    assert "replica is alive" not in said(applied)
