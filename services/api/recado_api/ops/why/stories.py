"""One story for each source that used an event id."""

from bisect import insort
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter

from sqlalchemy import text

from recado.messages.text import storable
from recado.rules.delivery import ACCEPTED
from recado.rules.secrets import mask_text
from recado.store import receipts
from recado.store.sql import Tx
from recado.store.versions import Catalog
from recado_api.ops import flows
from recado_api.ops.choosing import NotFound
from recado_api.ops.masking import listed_secrets, masked
from recado_api.ops.why import audiences, standing, wording
from recado_api.ops.why.standing import Standing
from recado_api.ops.why.timeline import Step, condense, steps_of

NOTHING_KNOWN = (
    "No service has consumed it yet: one is stopped or behind, or it never reached `events`.",
    "No definitions are applied, and events wait for the first `recado apply`.",
    f"It is older than the retention of {receipts.RETENTION.days} days.",
    "Its record had no readable id: `recado failed list --kind record` has its position.",
)
"""What it can mean that an id has no story."""

_MOST_STANDINGS = 20
_MOST_FOLLOWED = 40
_MOST_DEPTH = 4
_MOST_VISITS = 50
_TROUBLE_FIRST = {"unknown": 0, "failed": 1, "pending": 2} | dict.fromkeys(ACCEPTED, 4)

_TRACE = text("""
    SELECT source, type, at, service, record, notes FROM trace WHERE event_id = :event ORDER BY at
""")


@dataclass(slots=True)
class RunStory:
    run: flows.Detail
    steps_omitted: int
    """How many of its earliest steps are left out."""
    led_to: "list[Story]" = field(default_factory=list)
    """The events that it emitted. A `notify` step emits one."""
    subflows: "list[RunStory]" = field(default_factory=list)


@dataclass(slots=True)
class Story:
    event_id: str
    source: str | None
    """None for records that were set aside before their source was read."""
    type: str | None
    timeline: list[Step]
    steps_omitted: int
    totals: dict[str, int]
    """All of its work, by state."""
    standing: list[Standing]
    """The first few, trouble first."""
    runs: list[RunStory] = field(default_factory=list)
    cut_short: bool = False
    """It led to more runs and events than are told."""


@dataclass(slots=True)
class _Inquiry:
    tx: Tx
    catalog: Catalog
    to: str | None
    listed: Collection[str]
    followed: int = 0
    cut_short: bool = False

    def may_follow(self, depth: int) -> bool:
        allowed = self.followed < _MOST_FOLLOWED and depth <= _MOST_DEPTH
        self.followed += allowed
        self.cut_short |= not allowed
        return allowed


async def why(
    tx: Tx, catalog: Catalog, event_id: str, *, source: str | None = None, to: str | None = None
) -> list[Story]:
    """`to` is a recipient's id or address, and leaves out what concerns only others."""
    inquiry = _Inquiry(tx, catalog, to, await listed_secrets(tx, catalog))
    stories = await _stories(inquiry, storable(event_id), source, 0)
    for story in stories:
        story.cut_short = inquiry.cut_short
    return stories


async def _stories(inquiry: _Inquiry, event_id: str, source: str | None, depth: int) -> list[Story]:
    tx, to, listed = inquiry.tx, inquiry.to, inquiry.listed
    steps: dict[str | None, list[Step]] = defaultdict(list)
    types: dict[str | None, str] = {}
    for row in (await tx.execute(_TRACE, {"event": event_id})).all():
        steps[row.source] += steps_of(row.at, row.service, row.record, row.notes)
        if row.type:
            types.setdefault(row.source, row.type)
    tasks = {step.about["task"] for its in steps.values() for step in its if "task" in step.about}
    for origin, step in await audiences.steps(tx, event_id, to):
        insort(steps[origin], step, key=attrgetter("at"))
    work: dict[str | None, list[Standing]] = defaultdict(list)
    for its_source, each in await standing.load(tx, event_id, tasks):
        work[its_source].append(each)
    stories = [
        _story(event_id, each, types.get(each), *_narrowed(steps[each], work[each], to), listed)
        for each in dict.fromkeys([*steps, *work])
        if source is None or each in (source, None)
    ]
    for story in stories:
        # The notes of a task name its run too, which may be a subflow: its parent tells of that.
        notes = (step.about for step in steps[story.source] if "task" not in step.about)
        story.runs = await _runs(inquiry, (each["run"] for each in notes if "run" in each), depth)
    return stories


async def _runs(inquiry: _Inquiry, ids: Iterable[str], depth: int) -> list[RunStory]:
    stories = []
    for run_id in dict.fromkeys(ids):
        if inquiry.may_follow(depth):
            with suppress(NotFound):  # Pruned sooner than the trace.
                run = await flows.show(inquiry.tx, inquiry.catalog, run_id)
                stories.append(await _run_story(inquiry, run, depth + 1))
    return stories


async def _run_story(inquiry: _Inquiry, run: flows.Detail, depth: int) -> RunStory:
    story = RunStory(run, max(0, len(run.steps) - _MOST_VISITS))
    for visit in run.steps:
        emitted = visit.kind in ("emit", "notify") and visit.status == "done"
        if emitted and inquiry.may_follow(depth):
            event_id, source = visit.output["id"], f"recado/flows/{run.flow}"
            if not (stories := await _stories(inquiry, event_id, source, depth)):
                work = await standing.on_its_way(inquiry.tx, event_id)
                stories = [_story(event_id, source, visit.input["type"], [], work, inquiry.listed)]
            story.led_to += stories
    del run.steps[: story.steps_omitted]
    story.subflows = await _runs(inquiry, (child.id for child in run.children), depth)
    return story


def _narrowed(
    steps: list[Step], work: list[Standing], to: str | None
) -> tuple[list[Step], list[Standing]]:
    if to is None:
        return steps, work
    addressed = (each for each in work if (each.address or "").lower() == to.lower())
    names = {None, to, *(each.about.get("to") for each in addressed)}
    return (
        [step for step in steps if step.about.get("to") in names],
        [each for each in work if each.about.get("to") in names],
    )


def _story(
    event_id: str,
    source: str | None,
    event_type: str | None,
    steps: list[Step],
    work: list[Standing],
    listed: Collection[str],
) -> Story:
    work = work + _inbox_items(steps, work)
    shown = sorted(work, key=lambda each: _TROUBLE_FIRST.get(each.state, 3))[:_MOST_STANDINGS]
    for each in shown:
        each.about = masked(each.about, listed)
        each.reason = each.reason and mask_text(each.reason, listed)
        each.paused_because = each.paused_because and mask_text(each.paused_because, listed)
    timeline, omitted = condense(steps)
    for step in timeline:
        step.about = masked(step.about, listed)
        step.why = step.why and mask_text(step.why, listed)
        crowd = {"to": f"{step.recipients:,} recipients"} if step.recipients else {}
        step.text = wording.sentence(step.what, step.why, step.about | crowd)
    totals = dict(Counter(each.state for each in work).most_common())
    return Story(event_id, source, event_type, timeline, omitted, totals, shown)


def _inbox_items(steps: list[Step], work: list[Standing]) -> list[Standing]:
    """An item that was written at once has no row among the deliveries, only its note."""
    known = {wording.subject(each.about) for each in work if each.about.get("channel") == "inbox"}
    return [
        Standing(None, step.about, "sent")
        for step in steps
        if (step.what, step.about.get("channel")) == ("done", "inbox")
        and wording.subject(step.about) not in known
    ]
