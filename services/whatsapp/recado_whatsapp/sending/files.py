"""A file whose provider would drop its caption follows the text, as a message of its own."""

from collections.abc import Sequence

from recado.messages.ids import derive
from recado.messages.whatsapp import Content, Send
from recado.store.sql import Tx
from recado_whatsapp.conversations import messages
from recado_whatsapp.effects import Effects
from recado_whatsapp.sending.claims import Claim
from recado_whatsapp.sending.orders import row_of, task_of


async def queue_files(tx: Tx, claims: Sequence[Claim], effects: Effects) -> None:
    """Each file is queued once, however often its text is tried."""
    files = [(_file_of(claim.send), claim.conversation.id) for claim in claims]
    queued = await messages.load(tx, [send.id for send, _ in files])
    new = [(send, conversation_id) for send, conversation_id in files if send.id not in queued]
    await messages.add(tx, [row_of(*each) for each in new])
    effects.queued += [task_of(*each) for each in new]


def _file_of(send: Send) -> Send:
    own = {"id": derive(send.id, "file"), "content": Content(media=send.content.media)}
    return send.model_copy(update=own | {"step": None, "answer_within": None})
