"""Each way in which a stack serialises a person gives that person, or a refusal with its cause."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado import client
from recado.definitions import build
from recado.messages.recipients import read_update
from recado.render.locales import known_timezone
from recado.rules.erasure import Person, scrub
from recado.testing import record
from recado_cli.simulate.world import World

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
ANA = "ana@example.com"
EMPTY_GUID = "00000000-0000-0000-0000-000000000000"
SECTIONS = """
inbox: {title: "{{ recipient.role }}"}
mail: {subject: "{{ recipient.name }}", body: Gracias}
"""
PROJECT = build(
    {
        "recado.yaml": "name: T\nlocale: es-MX\ntimezone: America/Mexico_City",
        "notifications/paid.yaml": f"""
event: paid
to: "{{{{ data.to }}}}"
except: "{{{{ data.but | default(none) }}}}"
{SECTIONS}""",
        "notifications/seen.yaml": 'event: seen\nto: "{{ data.to }}"\ninbox: {title: Visto}',
        "flows/text.yaml": """
trigger: {event: texted}
steps:
  tell:
    sms: {to: "{{ trigger.data.to }}", text: Hola}
""",
        "flows/relay.yaml": """
trigger: {event: relayed}
steps:
  tell:
    notify: {name: paid, to: [{jefe: 1}, "{{ trigger.data.to }}"]}
""",
    }
)


class Told:
    """What came of some events: who has an inbox item, where mail went, and what failed."""

    def __init__(self, *events):
        happened = []
        world = World(PROJECT, NOON, happened.append)
        for number, fields in enumerate(events):
            world.send({"id": str(number), "source": "s", "time": NOON.isoformat(), **fields})
        world.move_to(NOON)
        sent = [each for each in happened if each.kind == "message"]
        self.ids = [each.to for each in sent if each.channel == "inbox"]
        self.roles = [each.content["title"] for each in sent if each.channel == "inbox"]
        self.mails = [each.address for each in sent if each.channel == "mail"]
        self.phones = [each.address for each in sent if each.channel == "sms"]
        self.failed = " ".join(h.what for h in happened if h.kind == "failure" and not h.channel)


def event(kind, **data):
    return {"type": kind, "data": data}


def paid(to, **more):
    return Told(event("paid", to=to, **more))


@pytest.mark.parametrize(
    ("to", "ids", "mails"),
    [
        ({"Id": 42, "Name": "Ana", "Email": ANA, "CompanyId": 7}, ["42"], [ANA]),
        ({"$id": "1", "$values": [{"$id": "2", "Id": 42, "Email": ANA}]}, ["42"], [ANA]),
        ({"_id": {"$oid": "65f1"}, "__v": 0, "email": f"Ana <{ANA}>"}, ["65f1"], [ANA]),
        ({"ID": 42, "Email": {"String": ANA, "Valid": True}}, ["42"], [ANA]),
        ({"data": {"id": 42.0, "email": ANA}}, ["42"], [ANA]),
        ({"0": 41, "2": "43"}, ["41", "43"], []),
        ([{"Int64": 0, "Valid": False}, {"Int64": 42, "Valid": True}], ["42"], []),
        (0, ["0"], []),
        (ANA, [], [ANA]),
        (f'"Núñez, Ana" <{ANA}>', [], [ANA]),
        ({"id": ANA}, [ANA], []),
        *(({"Id": none, "Email": ANA}, [], [ANA]) for none in (0, "0", "", EMPTY_GUID, "null")),
    ],
)
def test_the_right_person_is_told(to, ids, mails):
    told = paid(to)
    assert (told.ids, told.mails, told.failed) == (ids, mails, "")


@pytest.mark.parametrize(
    ("to", "cause"),
    [
        ({"user_id": 42, "nombre": "Ana", "empresa_id": 7}, "has `user_id`, `nombre`"),
        ({"User": {"Id": 42}, "Company": {"Id": 7}}, "name each role"),
        ({"Id": 42, "_id": 7}, "differ"),
        ({"$ref": "7"}, "preserving references"),
        ({"42": "Ana", "43": "Beto"}, "ids to names"),
        (1234567890123456789.0, "lost digits"),
        ("1.2345678901234568E+18", "lost digits"),
        *((none, "stands for nobody") for none in ("undefined", "null", {"Id": EMPTY_GUID})),
        *((text, "as JSON") for text in ("41,42", "[object Object]", f"{ANA}, bia@example.com")),
    ],
)
def test_what_could_be_someone_else_is_refused(to, cause):
    told = paid(to)
    assert (told.ids, told.mails) == ([], [])
    assert cause in told.failed


@pytest.mark.parametrize(
    "but", [{"Id": 42, "CompanyId": 7}, "42.0", "Ana@example.com", ["null", 42]]
)
def test_except_is_read_as_to_is(but):
    assert paid([{"id": 42, "email": ANA}, 7], but=but).ids == ["7"]


def test_where_ids_are_mail_addresses_a_known_one_keeps_their_inbox_and_choices():
    off = [{"channel": "mail", "enabled": False}]
    told = Told(event("recado.recipient.updated", id=ANA, preferences=off), event("paid", to=ANA))
    assert (told.ids, told.mails) == ([ANA], [])
    assert Told(event("seen", to=ANA)).ids == [ANA]


def test_no_guests_address_is_remembered_under_the_id_zero():
    guest = {"ID": 0, "Email": ANA}
    told = Told(
        event("recado.recipient.updated", **guest), event("paid", to=guest), event("paid", to=0)
    )
    assert told.mails == [ANA]
    assert "any guest" in told.failed


@pytest.mark.parametrize(
    "to",
    [
        {"Id": 42, "PhoneNumber": 5512345678.0},
        [{"data": {"phone": 5512345678}}],
        "55 1234 5678",
        5512345678.0,
    ],
)
def test_a_flows_message_reads_its_recipient_alike(to):
    assert Told(event("texted", to=to)).phones == ["+525512345678"]


def test_a_flow_passes_on_its_roles_and_splits_no_object():
    told = Told(event("relayed", to={"Id": 42, "CompanyId": 7}))
    assert (told.ids, told.roles) == (["1", "42"], ["jefe", ""])


def test_the_roles_of_a_flow_hold_for_a_request_that_does_not_list_them():
    request = event("recado.notify", to={"jefe": 1}) | {"subject": "paid"}
    assert Told(request | {"source": "recado/flows/relay"}).roles == ["jefe"]
    assert Told(request).ids == []


def test_the_client_names_roles_apart_from_recipients():
    with record() as recorded:
        client.notify("paid", to={"Id": 42, "CompanyId": 7}, roles={"jefe": 1})
    [data] = recorded.notified("paid")
    told = Told(event("recado.notify", **data) | {"subject": "paid"})
    assert (told.ids, told.roles) == (["1", "42"], ["jefe", ""])


@st.composite
def spelt(draw, id_):
    """Ana, as some stack writes her, beside fields that hold other people's ids."""

    def field(keys, *values):
        return {draw(st.sampled_from(keys.split())): draw(st.sampled_from(values))}

    ids = id_, str(id_), float(id_), {"$numberLong": str(id_)}, {"Int64": id_, "Valid": True}
    fields = (
        field("id Id ID _id user_id userId", *ids)
        | field("name Name", "Ana", {"String": "Ana", "Valid": True})
        | field("email Email emailAddress e-mail", ANA, f" {ANA}", f"Ana <{ANA}>", {"string": ANA})
        | field("phone PhoneNumber phone_number", None, "", 0, "undefined")
        | field("company_id CompanyId $id manager", 7, "7", {"id": 7})
    )
    return dict(draw(st.permutations(list(fields.items()))))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.integers(8, 2**63))
def test_each_spelling_gives_the_person_or_a_refusal(data, id_):
    ana = data.draw(spelt(id_))
    to = data.draw(st.sampled_from([ana, [ana], {"data": ana}, {"3": ana}, {"$values": [ana]}]))
    told = paid(to)

    if told.failed:
        assert "lost digits" in told.failed
        assert id_ >= 2**53
        assert (told.ids, told.mails) == ([], [])
    elif ana.keys() & {"user_id", "userId"}:
        assert (told.ids, told.mails) == ([], [ANA])
    else:
        assert (told.ids, told.mails) == ([str(id_)], [ANA])
        update = read_update(ana)
        assert (update.id, update.details["email"], update.details["name"]) == (
            str(id_),
            ANA,
            "Ana",
        )
    assert "ana" not in str(scrub(to, Person(str(id_), "Ana", [ANA]))).lower().replace(
        "manager", ""
    )


def test_an_erasure_knows_someone_by_their_id_and_name_however_they_are_spelt():
    ana = Person("42", "Ana", [])
    assert scrub({"ID": 42.0, "Name": "Ana", "timeZone": "UTC"}, ana) == {
        "ID": 42.0,
        "Name": None,
        "timeZone": None,
    }


@pytest.mark.parametrize(
    ("zone", "spellings"),
    [
        ("Etc/GMT+3", ["-03:00", "-0300", "GMT-3", "UTC\u221203:00"]),
        ("Asia/Kolkata", ["+05:30"]),
        ("America/Sao_Paulo", ["Brasilia", "São Paulo", "Horário de Brasília"]),
        ("America/Sao_Paulo", ["E. South America Standard Time", "(UTC-03:00) Brasília"]),
        ("America/Mexico_City", ["Central Standard Time (Mexico)", "Ciudad de México"]),
        (None, ["CST", "Central Time", "Brasil", "-300", "180", "+15:00"]),
    ],
)
def test_a_time_zone_is_read_as_people_send_it(zone, spellings):
    assert set(map(known_timezone, spellings)) == {zone}
