"""What one transaction has no room for, decided without a database."""

import json

from recado.messages.text import dump_json
from recado.rules.directory import Directory
from recado.rules.erasure import Person, scrub
from recado.rules.secret_copies import mark_shared
from recado.rules.secrets import finder_of, mask_text
from recado.runtime.budget import Budget
from recado_notifier.rules.missed import Stored, missed
from recado_notifier.rules.notices import notice_again, notices_of
from recado_notifier.rules.pacing import Pacing
from recado_notifier.rules.pieces import Pieces, resume, tasks_for
from recado_notifier.rules.plan import Plan
from recado_notifier.rules.sifting import sift
from tests.notifier.test_timing_rules import INBOX, NOON, happened, project


def one_recipient_a_stage(notice):
    pieces = Pieces(Budget(seconds=-1), alone=True)
    sift(notice, Directory(), NOON, pieces)
    pacing = Pacing(NOON, Directory(), pieces=pieces)
    plan = Plan(NOON, 1, Directory(), pieces=pieces)
    pacing.add(notice)
    plan.add(pacing.ready[0])
    return plan, tasks_for(pieces.put_off, shadow=False)


def resumed(defined, event, piece):
    notice = notice_again(defined, "n", event, [])
    resume(notice, json.loads(dump_json(piece)))
    return notice


def test_each_recipient_is_planned_once_however_small_the_pieces():
    defined = project(INBOX + 'if: recipient.id != "2"\ndelay: "{{ recipient.name }}"\n')
    names = {1: "Ana", 2: "0s", 3: "0s", 4: "Bia", 5: "0s"}
    event = happened(to=[{"id": id_, "name": name} for id_, name in names.items()])
    notices, told, failures = notices_of(defined, event, event.key, []), [], []
    while notices:
        plan, tasks = one_recipient_a_stage(notices.pop())
        told += [item["recipient_id"] for item in plan.inbox]
        failures += [failure["payload"] for failure in plan.failures]
        notices += [resumed(defined, event, task["payload"]["piece"]) for task in tasks]
    assert told == ["3", "5"]
    # A retry of either failure reaches only the one whose delay couldn't be read.
    assert failures[0] == {"told": ["id:2", "id:3", "id:4", "id:5"]}
    assert [each["recipient"].id for each in failures[1:]] == ["4"]


def test_an_erasure_finds_those_who_wait_in_a_piece():
    defined = project(INBOX + "mail: {subject: Hola, body: Hola}\n")
    event = happened(to=[1, {"id": 2, "name": "Ana"}, {"email": "ana@example.com"}, 3])
    _, [task] = one_recipient_a_stage(*notices_of(defined, event, event.key, []))
    piece = scrub(task["payload"]["piece"], Person("2", "Ana", ["ana@example.com"]))
    left = resumed(defined, event, piece).recipients
    assert [(each.id, each.details) for each in left] == [("2", {}), ("3", {})]


def test_a_replay_leaves_alone_an_event_whose_pieces_are_waiting():
    defined, event, notes = project(INBOX), happened(to=[1, 2]), []
    [notice] = notices_of(defined, event, event.key, notes)
    one_recipient_a_stage(notice)
    assert missed(Stored(event, True, notes), notice.notification, defined, ()) == "delivered"


def test_a_shared_event_is_searched_for_secrets_once():
    class Counted(dict):
        searches = 0

        def items(self):
            Counted.searches += 1
            return super().items()

    event = happened(user=Counted(password="s3cret/pass")).as_json()
    mark_shared(event)
    for _ in range(3):
        assert finder_of(event, ())("see s3cret%2Fpass") == {"s3cret%2Fpass"}
        assert mask_text("refused s3cret/pass", (), {"event": event}) == "refused [masked]"
    assert Counted.searches == 1
