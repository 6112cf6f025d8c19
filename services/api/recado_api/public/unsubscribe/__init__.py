"""The pages that a mail's links open. The token is the only credential, and no GET writes.

A page's own form is answered with a redirect, so that neither back nor reload sends it again.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from urllib.parse import parse_qs

import structlog
from fastapi import APIRouter, Request
from starlette.responses import Response

from recado.definitions import Project
from recado.rules.consent import Choices, Preferences
from recado.rules.links import Grant
from recado.store import choices
from recado.store.sql import Tx
from recado_api import database
from recado_api.dependencies import Context, Ctx
from recado_api.errors import refusal_for
from recado_api.public.bodies import read_body
from recado_api.public.preferences import MAX_BODY_BYTES, browser_locale
from recado_api.public.topics import Topic, topic_of
from recado_api.public.unsubscribe.form import Form, form_for
from recado_api.public.unsubscribe.pages import page, redirect

log = structlog.get_logger()

router = APIRouter(include_in_schema=False)


@dataclass(frozen=True, slots=True)
class Visit:
    grant: Grant
    project: Project
    preferences: Preferences

    @property
    def topic(self) -> Topic:
        return topic_of(self.project, self.grant.notification, self.grant.locale)

    @property
    def form(self) -> Form:
        return form_for(self.project, self.grant, self.preferences)

    @property
    def unsubscribed(self) -> bool:
        topic = self.topic
        if topic.members:
            return not topic.is_on(self.preferences, "mail")
        return self.preferences.get((topic.scope, "mail")) is False

    def page(self, name: str, token: str, **values: object) -> Response:
        app = self.project.app
        return page(name, (self.grant.locale, app.locale), 200, app=app.name, token=token, **values)


# As a path, so that a link that was cut short or added to gets a page too.
@router.api_route("/unsubscribe/{token:path}", methods=["GET", "HEAD", "POST"])
async def unsubscribe(ctx: Ctx, token: str, request: Request) -> Response:
    """A POST's body is RFC 8058's fixed pair, in either encoding, so it isn't read."""

    async def answer(grant: Grant) -> Response:
        acts = request.method == "POST"
        visit = await _visit(ctx, grant, _leave if acts else None)
        if acts and "confirmed" in request.query_params:
            return redirect(token)
        topic = visit.topic
        if topic.members and topic.locked:
            return visit.page("preferences", token, form=visit.form, saved=False)
        return visit.page("unsubscribe", token, label=topic.label, done=visit.unsubscribed)

    return await _as_page(ctx, token, request, answer)


@router.api_route("/preferences/{token:path}", methods=["GET", "HEAD", "POST"])
async def preferences_page(ctx: Ctx, token: str, request: Request) -> Response:
    async def answer(grant: Grant) -> Response:
        if request.method == "POST":
            sent = parse_qs((await read_body(request, MAX_BODY_BYTES)).decode(errors="replace"))
            await _visit(ctx, grant, lambda visit: visit.form.changes(sent))
            return redirect(f"{token}?saved=1")
        visit = await _visit(ctx, grant, None)
        saved = "saved" in request.query_params
        return visit.page("preferences", token, form=visit.form, saved=saved)

    return await _as_page(ctx, token, request, answer)


def _leave(visit: Visit) -> Choices:
    topic = visit.topic
    return {} if topic.members and topic.locked else {(topic.scope, "mail"): False}


async def _as_page(
    ctx: Context, token: str, request: Request, answer: Callable[[Grant], Awaitable[Response]]
) -> Response:
    """Whatever goes wrong is a page in the reader's language, which needs no database."""
    browser = browser_locale(request)
    if ctx.settings.tokens is None:
        log.error("a mail's link was opened, but RECADO_SECRET_KEY isn't set")
        return page("unavailable", (browser,), 503)
    if not (grant := ctx.settings.tokens.open(token)):
        return page("invalid", (browser,), 404)
    try:
        return await answer(grant)
    except Exception as error:
        status = refusal_for(error).status
        if status == 500:
            log.exception("a mail's link couldn't be answered")
        return page("unavailable", (grant.locale, browser), status)


async def _visit(ctx: Context, grant: Grant, change: Callable[[Visit], Choices] | None) -> Visit:
    async def work(tx: Tx) -> Visit:
        project = (await ctx.catalog.present(tx)).project
        visit = Visit(grant, project, await choices.of(tx, grant.holder))
        if change is None:
            return visit
        await choices.switch(tx, project, grant.holder, [change(visit)])
        return Visit(grant, project, await choices.of(tx, grant.holder))

    return await database.run(ctx.db, work, atomic=change is not None)
