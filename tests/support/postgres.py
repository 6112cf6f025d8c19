"""Postgres as it is run in production: with a standby, at an address that moves, or pooled."""

import os
import socket
import socketserver
import threading
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from recado_cli.dev.ports import LOOPBACK, free_port, is_listening
from recado_cli.dev.processes import Process
from recado_cli.dev.servers import LocalPostgres, programs
from tests.support.waiting import wait_until

_REPLICATION = {"wal_keep_size": "256MB", "wal_retrieve_retry_interval": "100ms"}
_CAUGHT_UP = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND flush_lsn >= %s"


def at_ports(url, *ports):
    """The URL with these ports of loopback as its hosts, and no options."""
    parts = urlsplit(url)
    hosts = ",".join(f"{LOOPBACK}:{port}" for port in ports)
    return parts._replace(netloc=f"{parts.netloc.rpartition('@')[0]}@{hosts}", query="").geturl()


def configure(server, name, value):
    """Change a setting for all of the server's sessions, and return once it holds."""
    with psycopg.connect(server.url, autocommit=True) as db:
        db.execute(f"ALTER SYSTEM SET {name} = '{value}'")
        db.execute("SELECT pg_reload_conf()")
        wait_until(lambda: db.execute(f"SHOW {name}").fetchone() == (value,))


class ReplicatedPostgres:
    """A primary and a synchronous standby. `url` leads to whichever takes writes."""

    def __init__(self, directory, ports=None, settings=None):
        first = ports[0] if ports else free_port()
        self.ports = ports or (first, free_port(avoid={first}))
        settings = _REPLICATION | (settings or {})
        self.primary = LocalPostgres(directory / "first", port=first, settings=settings)
        self.standby = self.primary.twin(directory / "second", port=self.ports[1])
        self.url = f"{at_ports(self.primary.url, *self.ports)}?target_session_attrs=read-write"

    def start(self):
        self.primary.start()
        self.rebuild_standby()

    def crash(self):
        self.primary.crash()
        self.standby.crash()

    def promote(self):
        """The two change roles. The old primary is left as it is, until `rebuild_standby`."""
        configure(self.standby, "synchronous_standby_names", "")
        self.standby.promote()
        self.primary, self.standby = self.standby, self.primary

    def rebuild_standby(self):
        self.standby.crash()
        self.standby.follow(self.primary)
        configure(self.primary, "synchronous_standby_names", "walreceiver")
        self.wait_in_sync()

    def wait_in_sync(self):
        """Until the standby also has what was committed while it was away."""
        with psycopg.connect(self.primary.url, autocommit=True) as db:
            written = db.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
            wait_until(lambda: db.execute(_CAUGHT_UP, written).fetchone())


class MovingAddress(socketserver.ThreadingTCPServer):
    """Like a name in DNS: new connections go to the port `target`, and open ones stay put."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, target):
        super().__init__((LOOPBACK, 0), None)
        self.target = target
        self.port = self.server_address[1]
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, client, _):
        with suppress(OSError), socket.create_connection((LOOPBACK, self.target)) as server:
            replies = threading.Thread(target=_relay, args=(server, client), daemon=True)
            replies.start()
            _relay(client, server)
            replies.join()


def _relay(source, sink):
    with suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(65536):
            sink.sendall(data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


@contextmanager
def pgbouncer(url, directory, mode="transaction", size=4):
    """Gives the URL of the same database through a PgBouncer of its own."""
    if not programs.pgbouncer():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("pgbouncer isn't installed")
    target, port = {"port": "5432"} | conninfo_to_dict(url), free_port()
    users, config = directory / f"users-{port}.txt", directory / f"pgbouncer-{port}.ini"
    users.write_text(f'"{target["user"]}" "{target.get("password", "")}"\n')
    config.write_text(f"""
[databases]
{target["dbname"]} = host={target["host"]} port={target["port"]}
[pgbouncer]
listen_addr = {LOOPBACK}
listen_port = {port}
unix_socket_dir =
auth_type = scram-sha-256
auth_file = {users}
pool_mode = {mode}
default_pool_size = {size}
""")
    # It refuses to run as root, and changes its user once it has read its files.
    user = ["--user", "nobody"] if os.geteuid() == 0 else []
    process = Process([programs.pgbouncer(), *user, config], config.with_suffix(".log"))
    try:
        process.wait_until(lambda: is_listening(port), "PgBouncer")
        yield at_ports(url, port)
    finally:
        process.kill()
