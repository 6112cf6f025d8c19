"""Notifications, each previewed by channel and locale, and their fan-outs."""

import zlib
from base64 import b85decode, b85encode
from hashlib import sha256
from typing import Annotated, Any

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse, Response

from recado.definitions import Notification, Project
from recado.messages.text import BadInput, dump_json, load_json
from recado_api.console import identity, seals
from recado_api.console.formats import pretty, url
from recado_api.console.paging import sliced
from recado_api.console.visits import ActionRoute, Visit, Visitor
from recado_api.ops import fanouts, previews
from recado_api.ops.choosing import NotFound
from recado_api.ops.live import live, named

router = APIRouter(route_class=ActionRoute)

_FANOUTS_A_PAGE = 5
_SAMPLE_COOKIE = "recado_sample"
_LONGEST_SAMPLE = 4000  # A cookie holds 4,096 bytes, with its name.
_MAIL_POLICY = (
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'none'; base-uri 'none'; frame-ancestors 'self'"
)
"""A mail is styled inline. It gets no origin, no script and nothing from another host."""


@router.get("")
async def console_notifications(
    visit: Visit, page: int = 1, skip: Annotated[int, Query(ge=0, le=1_000_000)] = 0
) -> Response:
    project = (await visit.run(lambda tx: live(tx, visit.catalog))).project
    end = skip + _FANOUTS_A_PAGE
    recent = await visit.run(lambda tx: fanouts.recent(tx, None, end + 1))
    listed = sliced([each for _, each in sorted(project.notifications.items())], page)
    return visit.page(
        "notifications/list.html",
        notifications=listed,
        locales={each.name: previews.locales(project, each) for each in listed.rows},
        senders={each.name: previews.senders(project, each.name) for each in listed.rows},
        fanouts=recent[skip:end],
        following=end if len(recent) > end else None,
    )


@router.post("/fanouts/{fanout_id}/cancel")
async def console_cancel_fanout(visit: Visit, fanout_id: str) -> Response:
    fanout = await visit.run(lambda tx: fanouts.cancel(tx, visit.actor, fanout_id))
    return visit.done(url("notifications"), f"The fan-out is {fanout.state}: {fanout.progress}.")


@router.get("/{name}")
async def console_notification(
    visit: Visit, name: str, locale: str | None = None, sample: str | None = None
) -> Response:
    return await _page(visit, name, locale, sample)


@router.post("/{name}")
async def console_paste_event(visit: Visit, name: str) -> Response:
    """A cookie keeps the event, masked and signed. Addresses get logged, so they only name it."""
    typed, locale = visit.form.get("event", ""), visit.form.get("locale")
    try:
        event = await visit.run(lambda tx: previews.pasted_event(tx, visit.catalog, typed))
        packed = b85encode(zlib.compress(dump_json(event).encode())).decode()
        sample = seals.seal(identity.key_of(visit.settings), "sample", packed, seals.SESSION)
        if len(sample) > _LONGEST_SAMPLE:
            raise BadInput("the event is too large for this page: use `recado preview --event`")
    except BadInput as error:
        return await _page(visit, name, locale, None, mistake=str(error))
    address = url("notifications", name, locale=locale, sample=_name_of(sample))
    response = visit.done(address, "This is from the event that you pasted. Nothing was sent.")
    visit.set_cookie(response, _SAMPLE_COOKIE, sample, url("notifications", name))
    return response


@router.get("/{name}/mail")
async def console_mail(
    visit: Visit, name: str, locale: str | None = None, sample: str | None = None
) -> Response:
    project, notification, event = await _find(visit, name, sample)
    content = previews.preview(project, notification, event, locale).content if event else None
    if not (content and content["mail"]):
        raise NotFound(f"{name} has no mail to show")
    return HTMLResponse(content["mail"]["html"], headers={"content-security-policy": _MAIL_POLICY})


async def _page(
    visit: Visitor, name: str, locale: str | None, sample: str | None, mistake: str | None = None
) -> Response:
    project, notification, event = await _find(visit, name, sample)
    types = previews.event_types(project, notification)
    blank = {"id": "example", "source": "console", "type": (*types, "example")[0], "data": {}}
    return visit.page(
        "notifications/preview.html",
        status=422 if mistake else 200,
        app=project.app,
        notification=notification,
        senders=previews.senders(project, name),
        locales=previews.locales(project, notification),
        locale=locale,
        sample=sample,
        event=event,
        preview=previews.preview(project, notification, event, locale) if event else None,
        typed=visit.form.get("event") or pretty(event or blank),
        mistake=mistake,
    )


async def _find(
    visit: Visitor, name: str, sample: str | None
) -> tuple[Project, Notification, dict[str, Any] | None]:
    project = (await visit.run(lambda tx: live(tx, visit.catalog))).project
    notification = named("notification", name, project.notifications)
    if sample is None:
        types = previews.event_types(project, notification)
        event = await visit.run(lambda tx: previews.newest_event(tx, visit.catalog, types))
        return project, notification, event
    kept = visit.request.cookies.get(_SAMPLE_COOKIE, "")
    packed = seals.unseal(identity.key_of(visit.settings), "sample", kept)
    if packed is None or _name_of(kept) != sample:
        raise NotFound("this preview's link no longer works: paste the event again")
    return project, notification, load_json(zlib.decompress(b85decode(packed)))


def _name_of(sealed: str) -> str:
    return sha256(sealed.encode()).hexdigest()[:12]
