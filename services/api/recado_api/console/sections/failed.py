"""The failed list. A retry or a flush shows what it would do before it does it."""

from collections.abc import Mapping
from datetime import datetime
from typing import get_args

from fastapi import APIRouter
from starlette.datastructures import ImmutableMultiDict
from starlette.responses import Response

from recado.messages.events import read_time
from recado.rules.tasks import Kind
from recado_api.admin.paging import PageNumber
from recado_api.console.formats import url
from recado_api.console.visits import ActionRoute, Visit
from recado_api.ops import failed
from recado_api.ops.failed import Concern, Filter
from recado_api.ops.failed.prospects import WORDS

router = APIRouter(route_class=ActionRoute)

Fields = ImmutableMultiDict[str, str]


@router.get("")
async def console_failures(visit: Visit, page: PageNumber = 1) -> Response:
    which = _filter(visit.request.query_params)
    listed = await visit.run(lambda tx: failed.page(tx, visit.catalog, which, page))
    groups = await visit.run(lambda tx: failed.groups(tx, visit.catalog, which))
    return visit.page(
        "failed/list.html", page=listed, groups=groups, given=which.given, kinds=get_args(Kind)
    )


@router.get("/retry")
async def console_retry_preview(visit: Visit) -> Response:
    asked = visit.request.query_params
    preview = await _retry(visit, asked, None)
    chosen = {"id": asked.getlist("id")} if "id" in asked else _filter(asked).given
    return visit.page(
        "failed/retry.html", preview=preview, chosen=chosen, include=_concerns(asked), words=WORDS
    )


@router.post("/retry")
async def console_retry(visit: Visit) -> Response:
    result = await _retry(visit, visit.form, _as_of(visit.form))
    left = f" Left {result.left:,} in the list." if result.left else ""
    said = " ".join([f"Queued {result.retried:,} again.{left}", *result.errors])
    back = url("failed", **_filter(visit.form).given)
    return visit.done(back, said, "good" if result.retried else "warn")


@router.get("/flush")
async def console_flush_preview(visit: Visit) -> Response:
    which = _filter(visit.request.query_params)
    preview = await visit.run(lambda tx: failed.flush(tx, visit.actor, which, dry_run=True))
    return visit.page("failed/flush.html", preview=preview, chosen=which.given)


@router.post("/flush")
async def console_flush(visit: Visit) -> Response:
    which, as_of = _filter(visit.form), _as_of(visit.form)
    result = await visit.run(lambda tx: failed.flush(tx, visit.actor, which, as_of=as_of))
    return visit.done(url("failed"), f"Forgot {result.forgotten:,}.")


@router.get("/{failure_id}")
async def console_failure(visit: Visit, failure_id: str) -> Response:
    failure = await visit.run(lambda tx: failed.show(tx, visit.catalog, failure_id))
    return visit.page("failed/show.html", failure=failure, words=WORDS)


@router.post("/{failure_id}/forget")
async def console_forget(visit: Visit, failure_id: str) -> Response:
    result = await visit.run(lambda tx: failed.forget(tx, visit.actor, [failure_id]))
    if result.errors:
        return visit.done(url("failed"), result.errors[0], "warn")
    return visit.done(url("failed"), f"Forgot {result.forgotten:,}.")


async def _retry(visit: Visit, fields: Fields, as_of: datetime | None) -> failed.Retried:
    """Only with the time of a preview is it for real."""
    which, include = fields.getlist("id") or _filter(fields), _concerns(fields)
    return await visit.run(
        lambda tx: failed.retry(
            tx, visit.catalog, visit.actor, which, include=include, dry_run=not as_of, as_of=as_of
        )
    )


def _filter(fields: Mapping[str, str]) -> Filter:
    return Filter(**{name: fields.get(name, "").strip() or None for name in Filter.model_fields})


def _concerns(fields: Fields) -> list[Concern]:
    return [each for each in get_args(Concern) if each in fields.getlist("include")]


def _as_of(form: Fields) -> datetime:
    return read_time(form.get("as_of", ""), "`as_of`")
