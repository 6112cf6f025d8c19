"""Every service gets over a failover or a read-only spell without a restart."""

import secrets
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
from websockets.exceptions import ConnectionClosed

from recado_cli.services import SERVICES
from tests.live.setting import INBOX, KEY, PROJECT, SECRET, Live, pusher
from tests.support.phones import FakeProviders
from tests.support.postgres import MovingAddress, ReplicatedPostgres, at_ports, configure
from tests.support.smtp import FakeSmtp
from tests.support.system import System
from tests.support.waiting import wait_until
from tests.support.web import web

ENV = {
    "RECADO_PUSHER_KEY": KEY,
    "RECADO_PUSHER_SECRET": SECRET,
    "RECADO_HEARTBEAT_EVERY": "1s",
}
READ_ONLY = "default_transaction_read_only"
ITEMS = "SELECT id FROM notifications WHERE recipient_id = %s"
LEFT_BEHIND = """
    SELECT query FROM pg_stat_activity
    WHERE application_name = 'recado' AND (query LIKE 'LISTEN%' OR query LIKE 'SHOW%')
"""


@pytest.fixture(scope="module")
def system(servers, tmp_path_factory):
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory(prefix="recado-postgres-"))
        postgres = ReplicatedPostgres(Path(directory), settings={"fsync": "off"})
        stack.callback(postgres.crash)
        postgres.start()
        env = ENV | stack.enter_context(FakeProviders()).env
        env["RECADO_SMTP_URL"] = stack.enter_context(FakeSmtp()).url
        folder = tmp_path_factory.mktemp("failover")
        system = stack.enter_context(System(servers, folder, env, postgres=postgres))
        system.migrate()
        system.apply(PROJECT)
        yield system


@pytest.fixture
def start(system):
    """Starts services with a URL of these ports, and sees them working."""

    def start(names, *ports):
        url = at_ports(system.database_url, *ports)
        services = [system.start(name, wait=False, RECADO_DATABASE_URL=url) for name in names]
        for service in services:
            service.wait_ready()
        live = Live(system, services[0], services[0], "")
        assert_working(live)
        return live

    yield start
    for service in system.services:
        service.popen.send_signal(signal.SIGTERM)
    while system.services:
        system.services.pop().stop()


def assert_working(live):
    system, user = live.system, secrets.token_hex(6)
    since = system.scalar("SELECT now()")
    beating = "SELECT count(DISTINCT service) FROM heartbeats WHERE seen_at > %s"
    wait_until(lambda: system.scalar(beating, since) == len(system.services), 40)
    with pusher(live.near) as client:
        assert client.subscribe(user) == 0
        live.notify(user, "Hola")
        assert client.count() == 1
    # Each of the connections that read pages has its turn.
    for _ in range(3):
        assert "Hola" in live.call(user, "GET", INBOX).text
    assert live.call(user, "POST", f"{INBOX}/read-all").status_code == 200
    assert all(service.ready() for service in system.services)


def test_a_url_with_both_hosts_follows_the_primary(system, start):
    postgres = system.postgres
    live = start(("api", "notifier"), postgres.standby.port, postgres.primary.port)

    postgres.primary.crash()
    live.notify("ana", "Durante")
    postgres.promote()
    postgres.rebuild_standby()

    assert_working(live)
    assert len(wait_until(lambda: system.query(ITEMS, "ana"), 30)) == 1


def test_a_read_only_spell_shows_in_readiness_and_heals(system, start):
    live = start(("api", "notifier"), system.postgres.primary.port)
    api, notifier = system.services
    primary, name = system.postgres.primary, system.scalar("SELECT current_database()")

    # Sessions that begin now stay read-only for as long as they last.
    system.query(f"ALTER DATABASE {name} SET {READ_ONLY} = on")
    try:
        ended = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        with psycopg.connect(primary.url) as db:
            db.execute(ended, [name])
        live.notify("bia", "Durante")
        wait_until(lambda: "read-only transaction" in notifier.log, 40)
        wait_until(lambda: web.get(f"{notifier.url}/readyz").text == "Postgres is read-only", 20)
        assert api.ready()
        assert live.call("bia", "GET", INBOX).status_code == 200
    finally:
        with psycopg.connect(primary.url) as db:
            db.execute(f"ALTER DATABASE {name} RESET {READ_ONLY}")

    assert_working(live)
    assert len(wait_until(lambda: system.query(ITEMS, "bia"), 30)) == 1


def test_one_address_moves_while_the_old_primary_stays_up_read_only(system, start):
    postgres = system.postgres
    with MovingAddress(postgres.primary.port) as address:
        live = start(["api", *(name for name in SERVICES if name != "api")], address.port)

        with pusher(live.near) as client:
            client.subscribe("caio")
            configure(postgres.primary, READ_ONLY, "on")
            postgres.promote()
            address.target = postgres.primary.port
            # It would hear nothing from the old primary, so it is told to connect again.
            with pytest.raises(ConnectionClosed):
                client.count()

        assert_working(live)
        # The four consumers' listening connections have left it too.
        with psycopg.connect(postgres.standby.url, autocommit=True) as old:
            wait_until(lambda: not old.execute(LEFT_BEHIND).fetchall(), 20)
