"""One box for everything that an operator may know: an event, a record or a person."""

from contextlib import suppress
from dataclasses import dataclass, field

from recado.messages.text import BadInput, storable
from recado.store.sql import Tx
from recado.store.versions import Catalog, NothingApplied
from recado_api.ops.choosing import PER_PAGE
from recado_api.ops.masking import listed_secrets
from recado_api.ops.why import people
from recado_api.ops.why.history import History, history_of
from recado_api.ops.why.people import Person
from recado_api.ops.why.positions import event_at
from recado_api.ops.why.stories import Story, why

LONGEST_SEARCH = 1000


@dataclass(slots=True)
class Found:
    stories: list[Story] = field(default_factory=list)
    history: History | None = None
    """Of the one person who is meant."""
    people: list[Person] = field(default_factory=list)
    """To choose from: several who match or, beside stories, one whose id is the event's."""
    more_people: bool = False

    @property
    def answer(self) -> list[Story] | History | list[Person]:
        return self.stories or self.history or self.people

    @property
    def nothing(self) -> bool:
        return not self.answer


async def search(
    tx: Tx,
    catalog: Catalog,
    given: str,
    *,
    prefix: str = "",
    source: str | None = None,
    to: str | None = None,
    only_people: bool = False,
    page: int = 1,
) -> Found:
    """Ids and positions come first, then addresses, phone numbers and names."""
    if len(given) > LONGEST_SEARCH:
        raise BadInput(f"a search has at most {LONGEST_SEARCH:,} characters")
    typed = storable(given).strip()
    if not typed:
        return Found()
    known = await people.with_id(tx, typed)
    if not only_people:
        stories = await why(tx, catalog, given, source=source, to=to)
        if not stories and typed != given:
            stories = await why(tx, catalog, typed, source=source, to=to)
        if not stories and (event := await event_at(tx, typed, prefix)):
            stories = await why(tx, catalog, event[0], source=event[1], to=to)
        if stories or source is not None:
            return Found(stories, people=[known] if known and stories else [])
    return await _someone(tx, catalog, typed, known, page)


async def _someone(tx: Tx, catalog: Catalog, typed: str, known: Person | None, page: int) -> Found:
    app, listed = None, await listed_secrets(tx, catalog)
    with suppress(NothingApplied):
        app = (await catalog.present(tx)).project.app
    if known:
        return Found(history=await history_of(tx, known, app, listed, page))
    matches = await people.matching(tx, typed, app, 1)
    if len(matches) > 1:
        matches = matches if page == 1 else await people.matching(tx, typed, app, page)
        return Found(people=matches[:PER_PAGE], more_people=len(matches) > PER_PAGE)
    # Someone whose events never had details is in no table of people.
    for person in [*matches, Person(typed)]:
        history = await history_of(tx, person, app, listed, page)
        remembered = person.id is not None and person in matches
        if remembered or history.events or history.mentions or history.suppressed:
            return Found(history=history)
    return Found()
