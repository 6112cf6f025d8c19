"""`recado import laravel`, from a table as Laravel's migration makes it on Postgres."""

import json
from datetime import UTC, datetime
from uuid import uuid4

import pytest

from recado.messages.text import BadInput
from recado_cli.laravel.source import source_url

USER = "App\\Models\\User"


class Laravel:
    def __init__(self, system):
        self.system, self.user, self.table = system, uuid4().int >> 70, f"laravel.t{uuid4().hex}"
        system.query(f"""
            CREATE SCHEMA IF NOT EXISTS laravel;
            CREATE TABLE {self.table} (
                id uuid PRIMARY KEY, type varchar(255), notifiable_type varchar(255),
                notifiable_id bigint, data text, read_at timestamp(0), created_at timestamp(0))""")

    def add(self, data="[]", read_at=None, kind=USER, user=None):
        row = (str(uuid4()), "App\\Notifications\\InvoicePaid", kind, user or self.user, data)
        sql = f"INSERT INTO {self.table} VALUES (%s, %s, %s, %s, %s, %s, '2026-03-01 09:00')"
        self.system.query(sql, *row, read_at)
        return row[0]

    def run(self, *options):
        url = self.system.database_url.replace("postgresql://", "pgsql://")
        args = ("import", "laravel", url, "--table", self.table, "--json", *options)
        return self.system.cli(*args, check=False)

    def items(self):
        sql = "SELECT * FROM notifications WHERE recipient_id = %s"
        return {str(row["id"]): row for row in self.system.query(sql, str(self.user))}


@pytest.fixture
def laravel(club):
    return Laravel(club)


def test_ids_times_and_texts_come_over_and_a_bad_row_stops_nothing(laravel):
    data = {"subject": "Pagó", "order": {"note": "Gracias"}, "url": "/p/7"}
    full, bare = laravel.add(json.dumps(data), "2026-03-01 10:00"), laravel.add()
    broken = laravel.add("{no")

    result = laravel.run("--timezone", "America/Mexico_City", "--body-key", "order.note")

    items = laravel.items()
    assert items.keys() == {full, bare}
    assert items[full]["data"] == data | {"title": "Pagó", "body": "Gracias", "link": "/p/7"}
    assert items[full]["read_at"] == datetime(2026, 3, 1, 16, tzinfo=UTC)
    assert items[bare]["created_at"] == datetime(2026, 3, 1, 15, tzinfo=UTC)
    assert (items[bare]["data"]["title"], items[bare]["read_at"]) == ("Invoice Paid", None)
    assert f"Row {broken} was left out: its data is not JSON" in result.stderr
    assert result.returncode == 1


def test_another_run_brings_read_marks_and_undoes_nothing(laravel, club):
    read_there, read_here, deleted = (laravel.add() for _ in range(3))
    laravel.add(user=laravel.user + 1)
    laravel.run()
    club.query(f"UPDATE {laravel.table} SET read_at = '2026-03-02' WHERE id = %s", read_there)
    club.query("UPDATE notifications SET read_at = now() WHERE id = %s", read_here)
    club.query("DELETE FROM notifications WHERE id = %s", deleted)
    club.admin.delete(f"/recipients/{laravel.user + 1}").raise_for_status()
    new = laravel.add()
    laravel.add(user=laravel.user + 1)

    counts = json.loads(laravel.run().stdout)

    changed = {"imported": 1, "marked_read": 1, "corrected": 0}
    assert counts == changed | {"unchanged": 2, "erased": 2, "bad": 0}
    read = {id_: item["read_at"] is not None for id_, item in laravel.items().items()}
    assert read == {read_there: True, read_here: True, new: False}


def test_another_run_corrects_the_time_zone_and_one_that_names_none_leaves_it(laravel, club):
    read_there, read_here = laravel.add(read_at="2026-03-01 10:00"), laravel.add()
    laravel.run()
    club.query("UPDATE notifications SET read_at = '2026-04-01 00:00Z' WHERE id = %s", read_here)

    assert json.loads(laravel.run("--timezone", "America/Mexico_City").stdout)["corrected"] == 2
    laravel.run()

    items = laravel.items()
    assert items[read_there]["created_at"] == datetime(2026, 3, 1, 15, tzinfo=UTC)
    assert items[read_there]["read_at"] == datetime(2026, 3, 1, 16, tzinfo=UTC)
    assert items[read_here]["read_at"] == datetime(2026, 4, 1, tzinfo=UTC)


def test_several_notifiable_types_are_never_mixed(laravel):
    users = laravel.add()
    laravel.add(kind="App\\Models\\Company")

    assert "--notifiable-type: App\\Models\\Company (1)" in laravel.run().stderr
    assert laravel.items() == {}
    laravel.run("--notifiable-type", "User")
    assert laravel.items().keys() == {users}


def test_a_url_is_read_in_laravels_spellings_and_never_quoted():
    assert source_url("mariadb://app@db.example.com/app").drivername == "mysql+pymysql"
    with pytest.raises(BadInput, match="must be pgsql://") as refused:
        source_url("sqlsrv://app:hunter2@db.example.com/app")
    assert "hunter2" not in str(refused.value)
