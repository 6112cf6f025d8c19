"""The api stays in service while only Postgres is away, and out of it when it is wrongly set up."""

import psycopg
import pytest

from recado.runtime import postgres
from recado_cli.dev.ports import is_listening
from tests.api.callers import bearer
from tests.support import shop
from tests.support.phones import FakeProviders
from tests.support.waiting import wait_until
from tests.support.web import web


def test_webhooks_and_events_are_taken_through_an_outage_and_an_old_schema_is_not(crashable_system):
    system = crashable_system
    with FakeProviders() as phones:
        system.env |= phones.env
        system.migrate()
        running = system.start("api")
        system.query("UPDATE recado_revision SET version_num = '0001'")
        assert "run `recado migrate`" in web.get(f"{running.url}/readyz").text
        system.postgres.crash()

        started_meanwhile = system.start("api", wait=False)
        wait_until(started_meanwhile.ready, 30)
        for api in (running, started_meanwhile):
            assert api.ready()
            phones.connect(api.url)
            phones.reply("+52 55 1234 5678", "BAJA")
            key = bearer(system.env["RECADO_API_KEY"])
            reply = web.post(f"{api.url}/api/v1/events", json=shop.note("ana"), headers=key)
            assert reply.status_code == 202
        assert (len(system.read("whatsapp")), len(system.read("events"))) == (2, 2)

    system.postgres.start()
    assert started_meanwhile.wait(30) == 1
    assert "run `recado migrate`" in started_meanwhile.log


def test_a_postgres_that_hangs_does_not_hang_the_probe(system):
    system.migrate()
    api = system.start("api")
    with psycopg.connect(system.database_url) as blocker:
        blocker.execute("LOCK TABLE recado_revision")
        assert api.ready()


def test_an_api_with_an_old_schema_is_never_ready(system):
    api = system.start("api", wait=False)
    wait_until(lambda: api.ready() or not api.running)
    assert not api.running
    assert "run `recado migrate`" in api.log


def test_an_api_whose_login_postgres_refuses_is_not_ready(crashable_system):
    for right, wrong in (("@", "x@"), ("/recado_test", "/no_such")):
        url = crashable_system.database_url.replace(right, wrong)
        api = crashable_system.start("api", wait=False, RECADO_DATABASE_URL=url)
        wait_until(lambda api=api: "waiting" in api.log and is_listening(api.port))
        reply = web.get(f"{api.url}/readyz")
        assert (reply.status_code, "RECADO_DATABASE_URL" in reply.text) == (503, True)


async def test_a_postgres_that_is_too_old_is_refused_by_name(system, monkeypatch):
    monkeypatch.setattr(postgres, "OLDEST_POSTGRES", 99)
    with pytest.raises(postgres.UnsuitableDatabase, match=r"Postgres \d+, and Recado needs 99"):
        await postgres.open_connection(system.settings)
