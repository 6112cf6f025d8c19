"""An end user's preferences: by notification or category, by channel, or both."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field, ValidationError
from starlette.responses import Response

from recado.definitions import Project
from recado.definitions.choices import Preference
from recado.messages.text import load_json
from recado.store import choices, recipients
from recado.store.sql import Tx
from recado.store.versions import NothingApplied
from recado_api import database
from recado_api.dependencies import Context, Ctx, User
from recado_api.public.bodies import read_body
from recado_api.public.choices import Overview, mistakes, overview
from recado_api.replies import Refusal, Success, ok, refusals

MAX_CHOICES = 1000
MAX_BODY_BYTES = 200_000

router = APIRouter(prefix="/me/preferences", tags=["Preferences"])


def browser_locale(request: Request) -> str:
    return request.headers.get("accept-language", "")[:64].partition(",")[0].partition(";")[0]


async def _locale(request: Request, locale: str = "") -> str:
    return locale[:64] or browser_locale(request)


Locale = Annotated[str, Depends(_locale)]
"""Of the labels."""


class Changes(BaseModel, extra="forbid"):
    preferences: list[Preference] = Field(max_length=MAX_CHOICES)


# FastAPI would read a body parameter whole, however large, before it checks the token.
_SCHEMA = Changes.model_json_schema(ref_template="#/components/schemas/{model}")
del _SCHEMA["$defs"]
_BODY = {"requestBody": {"required": True, "content": {"application/json": {"schema": _SCHEMA}}}}
_REFUSALS = refusals({413: "Over a limit."})


@router.get("", response_model=Success[Overview])
async def show_preferences(ctx: Ctx, user: User, locale: Locale) -> Response:
    """Every notification of the live project, with its state on each of its channels."""

    async def read(tx: Tx) -> Overview:
        return overview(await live_project(ctx, tx), await choices.of(tx, user), locale)

    return ok(await database.run(ctx.db, read))


@router.put("", response_model=Success[Overview], responses=_REFUSALS, openapi_extra=_BODY)
async def replace_preferences(ctx: Ctx, user: User, locale: Locale, request: Request) -> Response:
    """Make these the only choices."""
    return await _save(ctx, user, locale, request, "replace")


@router.patch("", response_model=Success[Overview], responses=_REFUSALS, openapi_extra=_BODY)
async def change_preferences(ctx: Ctx, user: User, locale: Locale, request: Request) -> Response:
    """Change these choices, and keep the others."""
    return await _save(ctx, user, locale, request, "choose")


@router.patch(
    "/switches", response_model=Success[Overview], responses=_REFUSALS, openapi_extra=_BODY
)
async def flip_switches(ctx: Ctx, user: User, locale: Locale, request: Request) -> Response:
    """In the order given. Off stops all that is beneath a switch, and on gives that back."""
    return await _save(ctx, user, locale, request, "switch")


async def _choices(request: Request) -> list[Preference]:
    body = load_json(await read_body(request, MAX_BODY_BYTES))
    try:
        return Changes.model_validate(body).preferences
    except ValidationError as error:
        in_body = [{**mistake, "loc": ("body", *mistake["loc"])} for mistake in error.errors()]
        raise RequestValidationError(in_body) from None


async def _save(
    ctx: Context,
    user: str,
    locale: str,
    request: Request,
    how: Literal["replace", "choose", "switch"],
) -> Response:
    given = await _choices(request)

    async def write(tx: Tx) -> Overview:
        project = await live_project(ctx, tx)
        if errors := mistakes(project, given):
            raise Refusal(422, next(iter(errors.values()))[0], errors)
        changes = {(choice.scope(project), choice.channel): choice.enabled for choice in given}
        if project is None or how == "replace":
            await recipients.choose(tx, user, changes, None, replace=how == "replace")
        elif how == "choose":
            await choices.change(tx, project, user, changes, None)
        else:
            steps = [{(each.scope(project), each.channel): each.enabled} for each in given]
            await choices.switch(tx, project, user, steps)
        return overview(project, await choices.of(tx, user), locale)

    return ok(await database.run(ctx.db, write, atomic=True), message="Preferences saved.")


async def live_project(ctx: Context, tx: Tx) -> Project | None:
    try:
        return (await ctx.catalog.present(tx)).project
    except NothingApplied:
        return None
