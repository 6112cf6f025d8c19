"""What happened to an event, or to a person's messages."""

from starlette.responses import Response

from recado_api.admin.paging import PageNumber
from recado_api.admin.routing import admin_router
from recado_api.dependencies import Ctx
from recado_api.ops.why import NOTHING_KNOWN, Story
from recado_api.ops.why.history import History
from recado_api.ops.why.people import Person
from recado_api.ops.why.search import search
from recado_api.replies import Refusal, Success, ok, refusals

router = admin_router()


@router.get(
    "/why/{given:path}",
    response_model=Success[list[Story] | History | list[Person]],
    responses=refusals({404: "Nothing is known about such an event or person."}),
)
async def explain(
    ctx: Ctx,
    given: str,
    source: str | None = None,
    to: str | None = None,
    person: bool = False,
    page: PageNumber = 1,
) -> Response:
    """By an event's id, topic/partition/offset, or a person's id, name, address or phone.

    An event gives one story for each source that used its id, a person their history, and several
    people a list to choose from.
    """
    prefix = ctx.settings.topic_prefix
    found = await ctx.transact(
        lambda tx: search(
            tx,
            ctx.catalog,
            given,
            prefix=prefix,
            source=source,
            to=to,
            only_people=person,
            page=page,
        )
    )
    if not found.answer:
        raise Refusal(404, "Nothing is known about this.", {"event_id": NOTHING_KNOWN})
    return ok(found.answer, meta={"more_people": True} if found.more_people else None)
