"""Events over HTTP, for producers that have no Kafka client."""

from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel
from starlette.responses import Response

from recado.messages.events import MAX_ATTRIBUTE_LENGTH, MAX_EVENT_BYTES
from recado.messages.text import BadInput
from recado.messages.topics import EventPriority, events_topic
from recado.runtime.kafka import Message
from recado_api.dependencies import Ctx, api_key
from recado_api.public import records
from recado_api.public.bodies import opening, read_body
from recado_api.replies import Refusal, Success, ok, refusals

MAX_BATCH_EVENTS = 1000
MAX_BATCH_BYTES = 5_000_000

router = APIRouter(tags=["Events"], dependencies=[api_key])

_BATCH = "application/cloudevents-batch+json"
_NAME = {"type": "string", "minLength": 1, "maxLength": MAX_ATTRIBUTE_LENGTH}
_EVENT: dict[str, Any] = {
    "title": "CloudEvent",
    "type": "object",
    "required": ["id", "source", "type"],
    "properties": {
        "specversion": {"const": "1.0"},
        **dict.fromkeys(("id", "source", "type"), _NAME),
        "time": {"type": "string", "format": "date-time"},
        **{name: {"type": "string"} for name in ("subject", "partitionkey", "traceparent")},
        "data": {},
    },
    "additionalProperties": True,
}
_EVENTS = {"type": "array", "items": _EVENT, "maxItems": MAX_BATCH_EVENTS}
_BODIES = {
    "application/json": {"schema": {"oneOf": [_EVENT, _EVENTS]}},
    records.STRUCTURED: {"schema": _EVENT},
    _BATCH: {"schema": _EVENTS},
}


class Accepted(BaseModel):
    accepted: int


@router.post(
    "/events",
    status_code=202,
    response_model=Success[Accepted],
    responses=refusals({413: "Over a limit.", 415: "Compressed, or a format other than JSON."}),
    openapi_extra={"requestBody": {"required": True, "content": _BODIES}},
)
async def send_events(ctx: Ctx, request: Request, priority: EventPriority = "normal") -> Response:
    """One CloudEvent, structured or binary (`ce-` headers), or a batch.

    The reply is 202 once Kafka has every event. If one is invalid, none is sent.
    With `priority=high` they go on `events-high`, and pass any backlog on `events`.
    """
    messages = await _read(request, datetime.now(UTC))
    for message in messages:
        message.topic = events_topic(priority)
    if messages:
        await ctx.publisher.publish(messages)
    return ok({"accepted": len(messages)}, message="Accepted.", status=202)


async def _read(request: Request, now: datetime) -> list[Message]:
    headers = request.headers
    trace = records.trace_context(headers)
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type == _BATCH:
        return _batch(await read_body(request, MAX_BATCH_BYTES), trace, now)
    if media_type == records.STRUCTURED:
        return [_single(await read_body(request, MAX_EVENT_BYTES), trace, now)]
    if media_type.startswith("application/cloudevents"):
        raise Refusal(415, f"The event formats are {records.STRUCTURED} and {_BATCH}.")
    if any(name in headers for name in ("ce-id", "ce-type", "ce-specversion")):
        body = await read_body(request, MAX_EVENT_BYTES)
        return [_single(records.structured_form(body, headers, now), trace, now)]
    body = await read_body(request, MAX_EVENT_BYTES, array_limit=MAX_BATCH_BYTES)
    return _batch(body, trace, now) if opening(body) == b"[" else [_single(body, trace, now)]


def _single(event: bytes, trace: Mapping[str, str], now: datetime) -> Message:
    try:
        return records.record_of(event, trace, now)
    except records.TooLarge as error:
        raise Refusal(413, str(error)) from None


def _batch(body: bytes, trace: Mapping[str, str], now: datetime) -> list[Message]:
    events = list(islice(records.split_batch(body), MAX_BATCH_EVENTS + 1))
    if len(events) > MAX_BATCH_EVENTS:
        raise Refusal(413, f"The batch is over the limit of {MAX_BATCH_EVENTS:,} events.")
    messages, errors = [], {}
    for index, event in enumerate(events):
        try:
            messages.append(records.record_of(event, trace, now))
        except BadInput as error:
            errors[str(index)] = [str(error)]
    if errors:
        raise Refusal(422, f"None was sent: {len(errors)} of {len(events)} invalid.", errors)
    return messages
