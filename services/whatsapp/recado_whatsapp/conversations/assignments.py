"""An assignment that nobody ends lapses, so that flows can talk to the person again."""

from recado.runtime.service import Service
from recado.store import conversations
from recado.store.sql import Tx
from recado.store.versions import NothingApplied


async def release_quiet(service: Service) -> None:
    async def release(tx: Tx) -> None:
        try:
            present = await service.catalog.present(tx)
        except NothingApplied:
            return
        quiet_for = present.project.app.conversations.release_after
        await conversations.release_quiet(tx, present.now - quiet_for)

    await service.transactions.run(release)
