"""The pages that a mail's links open. The token is the only credential, and no GET writes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from urllib.parse import parse_qs

from fastapi import APIRouter, Request
from starlette.responses import Response

from recado.definitions import Project
from recado.rules.consent import Preferences
from recado.rules.links import Grant
from recado.store.sql import Tx
from recado_api import database
from recado_api.dependencies import Context, Ctx
from recado_api.public import store
from recado_api.public.bodies import read_body
from recado_api.public.preferences import MAX_BODY_BYTES, browser_locale
from recado_api.public.topics import Changes, Topic, topic_of
from recado_api.public.unsubscribe import form
from recado_api.public.unsubscribe.pages import page
from recado_api.replies import Refusal

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True, slots=True)
class Visit:
    grant: Grant
    project: Project
    preferences: Preferences

    @property
    def topic(self) -> Topic:
        return topic_of(self.project, self.grant.notification, self.grant.locale)

    def page(self, name: str, token: str, **values: object) -> Response:
        app = self.project.app
        return page(name, (self.grant.locale, app.locale), 200, app=app.name, token=token, **values)


@router.api_route("/unsubscribe/{token}", methods=["GET", "HEAD", "POST"])
async def unsubscribe(ctx: Ctx, token: str, request: Request) -> Response:
    """A POST's body is RFC 8058's fixed pair, in either encoding, so it isn't read."""
    if not (grant := _open(ctx, token)):
        return _invalid(request)
    acts = request.method == "POST"
    visit = await _visit(ctx, grant, _leave if acts else None)
    topic = visit.topic
    if topic.members and topic.locked:
        return visit.page("preferences", token, rows=_rows(visit), saved=False)
    done = acts or (bool(topic.members) and not topic.is_on(visit.preferences, "mail"))
    return visit.page("unsubscribe", token, label=topic.label, done=done)


@router.api_route("/preferences/{token}", methods=["GET", "HEAD", "POST"])
async def preferences_page(ctx: Ctx, token: str, request: Request) -> Response:
    if not (grant := _open(ctx, token)):
        return _invalid(request)
    change = None
    if request.method == "POST":
        sent = parse_qs((await read_body(request, MAX_BODY_BYTES)).decode(errors="replace"))
        change = partial(_submit, sent)
    visit = await _visit(ctx, grant, change)
    return visit.page("preferences", token, rows=_rows(visit), saved=change is not None)


def _leave(visit: Visit) -> Changes:
    return visit.topic.switched(visit.preferences, "mail", on=False)


def _submit(sent: dict[str, list[str]], visit: Visit) -> Changes:
    return form.changes(_rows(visit), visit.preferences, sent)


def _rows(visit: Visit) -> list[form.Row]:
    return form.rows(visit.project, visit.grant, visit.preferences)


def _open(ctx: Context, token: str) -> Grant | None:
    if ctx.settings.tokens is None:
        raise Refusal(503, "This route is off until RECADO_SECRET_KEY is set.")
    return ctx.settings.tokens.open(token)


def _invalid(request: Request) -> Response:
    return page("invalid", (browser_locale(request),), 404)


async def _visit(ctx: Context, grant: Grant, change: Callable[[Visit], Changes] | None) -> Visit:
    async def work(tx: Tx) -> Visit:
        project = (await ctx.catalog.present(tx)).project
        visit = Visit(grant, project, await store.choices(tx, grant.holder))
        if change is None:
            return visit
        chosen = await store.choose(tx, grant.holder, change(visit), replace=False)
        return Visit(grant, project, chosen)

    return await database.run(ctx.db, work, atomic=change is not None)
