"""What happened to an event, or to a person's messages."""

from fastapi import APIRouter
from starlette.responses import Response

from recado_api.admin.paging import PageNumber
from recado_api.console.timelines import timeline_of
from recado_api.console.visits import Visit
from recado_api.ops.why import NOTHING_KNOWN
from recado_api.ops.why.history import ABOUT_MENTIONS
from recado_api.ops.why.search import search

router = APIRouter()


@router.get("")
async def console_why(
    visit: Visit,
    q: str = "",
    source: str | None = None,
    to: str | None = None,
    person: bool = False,
    page: PageNumber = 1,
) -> Response:
    prefix = visit.settings.topic_prefix
    found = await visit.run(
        lambda tx: search(
            tx, visit.catalog, q, prefix=prefix, source=source, to=to, only_people=person, page=page
        )
    )
    timelines = [timeline_of(story) for story in found.stories]
    return visit.page(
        "why/index.html",
        q=q.strip(),
        to=to,
        page=page,
        found=found,
        timelines=timelines,
        meanings=NOTHING_KNOWN,
        about_mentions=ABOUT_MENTIONS,
    )
