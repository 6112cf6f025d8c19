"""Reading one of our own topics, whose records are typed commands."""

from collections.abc import Sequence
from typing import TypeVar

from pydantic import TypeAdapter, ValidationError

from recado.runtime.bridge import Record
from recado.runtime.decoding import CutValue
from recado.runtime.records import Reject, reject, too_large
from recado.runtime.service import Service

T = TypeVar("T")


async def read_commands(
    service: Service, kinds: TypeAdapter[T], records: Sequence[Record]
) -> list[tuple[Record, T]]:
    """The commands in the records. Any other record goes to the failed list."""
    commands, rejects = [], []
    for record in records:
        if isinstance(record.value, CutValue):
            rejects.append(too_large(record, record.value))
            continue
        try:
            commands.append((record, kinds.validate_json(record.value or b"")))
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            where = ".".join(map(str, first["loc"])) or "the record"
            rejects.append(Reject(record, "malformed", f"not a command: {where}: {first['msg']}"))
    if rejects:
        prefix = service.settings.topic_prefix
        await service.transactions.run(lambda tx: reject(tx, service.name, prefix, rejects))
    return commands
