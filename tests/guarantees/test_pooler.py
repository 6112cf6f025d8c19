"""Behind a real PgBouncer everything works, or the service says which setting it needs."""

import secrets
from contextlib import ExitStack

import psycopg
import pytest
from sqlalchemy import text

from recado.runtime.database import connect
from tests.live.setting import INBOX, KEY, PROJECT, SECRET, Live, pusher
from tests.support.postgres import pgbouncer
from tests.support.smtp import FakeSmtp
from tests.support.system import System

SIZE = 4
SETTINGS = """
    SELECT current_setting('jit'), current_setting('timezone'),
           current_setting('idle_in_transaction_session_timeout')
"""
SESSION_STATE = """
    SELECT name FROM pg_settings WHERE source = 'session' AND name <> 'application_name'
    UNION ALL SELECT pg_listening_channels()
    UNION ALL SELECT statement FROM pg_prepared_statements
    UNION ALL SELECT mode FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid()
"""


@pytest.fixture(scope="module")
def system(servers, tmp_path_factory):
    """Its `database_url` is direct, and its RECADO_DATABASE_URL is the pooler's."""
    env = {"RECADO_PUSHER_KEY": KEY, "RECADO_PUSHER_SECRET": SECRET}
    with FakeSmtp() as smtp, System(servers, tmp_path_factory.mktemp("pooler"), env) as system:
        name = system.scalar("SELECT current_database()")
        system.query(f"ALTER DATABASE {name} SET timezone = 'America/Manaus'")
        with pgbouncer(system.database_url, system.dir, size=SIZE) as url:
            system.env |= {"RECADO_DATABASE_URL": url, "RECADO_SMTP_URL": smtp.url}
            system.cli("migrate")
            system.cli("apply", system.write_project(PROJECT))
            yield system


def leaked(system):
    """What another client finds, on each of the pooler's connections to Postgres."""
    with ExitStack() as clients:
        url = system.env["RECADO_DATABASE_URL"]
        opened = [clients.enter_context(psycopg.connect(url)) for _ in range(SIZE)]
        return [state for client in opened for (state,) in client.execute(SESSION_STATE)]


def assert_the_live_inbox_works(system, **env):
    api, notifier = (system.start(name, wait=False, **env) for name in ("api", "notifier"))
    try:
        api.wait_ready()
        live, user = Live(system, api, api, ""), secrets.token_hex(6)
        with pusher(api) as client:
            assert client.subscribe(user) == 0
            live.notify(user, "Hola")
            assert client.count() == 1
            assert "Hola" in live.call(user, "GET", INBOX).text
            live.call(user, "POST", f"{INBOX}/read-all").raise_for_status()
            assert client.count() == 0
    finally:
        api.stop()
        notifier.stop()


def test_commands_need_no_direct_connection_and_leave_nothing_behind(system):
    system.cli("failed", "list")
    assert leaked(system) == []


@pytest.mark.parametrize("isolation", ["READ COMMITTED", "AUTOCOMMIT"])
async def test_our_settings_hold_on_whichever_connection_the_pooler_lends(system, isolation):
    async with connect(system.settings) as db, db.connect() as tx:
        await tx.execution_options(isolation_level=isolation)
        with ExitStack() as others:
            for _ in range(SIZE - 1):
                other = others.enter_context(psycopg.connect(system.env["RECADO_DATABASE_URL"]))
                other.execute("SELECT 1")
                assert (await tx.execute(text(SETTINGS))).one() == ("off", "UTC", "30s")
                await tx.commit()


@pytest.mark.parametrize("name", ["api", "notifier"])
def test_without_a_direct_connection_a_service_refuses_to_start(system, name):
    service = system.start(name, wait=False)
    assert service.wait(30) == 1
    assert "Set RECADO_DATABASE_DIRECT_URL" in service.log
    assert "Traceback" not in service.log
    assert leaked(system) == []


def test_a_direct_url_of_the_pooler_or_of_another_database_is_refused(system, servers):
    for url, says in (
        (system.env["RECADO_DATABASE_URL"], "pooler in transaction mode"),
        (servers.database_url, "different databases"),
    ):
        service = system.start("api", wait=False, RECADO_DATABASE_DIRECT_URL=url)
        assert service.wait(30) == 1
        assert says in service.log


def test_with_a_direct_connection_the_live_inbox_works_and_nothing_leaks(system):
    assert_the_live_inbox_works(system, RECADO_DATABASE_DIRECT_URL=system.database_url)
    assert leaked(system) == []


def test_a_pooler_in_session_mode_needs_no_other_setting(system):
    with pgbouncer(system.database_url, system.dir, "session", size=30) as url:
        assert_the_live_inbox_works(system, RECADO_DATABASE_URL=url)
