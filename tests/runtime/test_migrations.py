import asyncio
import re
from pathlib import Path

from alembic import command, config
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from recado.messages import topics
from recado.runtime.database import connect
from recado.runtime.migrate import MIGRATIONS, migrate
from recado.store import preferences, recipients
from recado.tables import metadata

CHANGELOG = Path(__file__).parents[2] / "CHANGELOG.md"


async def test_migrations_build_the_declared_tables_even_when_run_twice_at_once(system):
    await asyncio.gather(migrate(system.settings), migrate(system.settings))

    def differences(connection):
        context = MigrationContext.configure(connection, opts={"version_table": "recado_revision"})
        return compare_metadata(context, metadata)

    async with connect(system.settings) as db, db.begin() as tx:
        assert await tx.run_sync(differences) == []
    assert system.scalar("SELECT count(*) FROM installation") == 1
    assert all(system.read(topic) == [] for topic in topics.ALL)


async def test_the_first_releases_database_is_upgraded_with_its_rows(system):
    def first_release(connection):
        alembic = config.Config(attributes={"connection": connection})
        alembic.set_main_option("script_location", str(MIGRATIONS))
        command.upgrade(alembic, "0009")

    async with connect(system.settings) as db:
        async with db.begin() as tx:
            await tx.run_sync(first_release)
        system.query("INSERT INTO preferences VALUES ('42', '*', 'mail', false)")
        system.query(re.search(".* notifications_unread .*", CHANGELOG.read_text("utf-8"))[0])
        await migrate(system.settings)
        async with db.begin() as tx:
            await recipients.choose(tx, "42", {("*", "sms"): None}, None)
            assert await preferences.load(tx, ["42"]) == {"42": {("*", "mail"): False}}
