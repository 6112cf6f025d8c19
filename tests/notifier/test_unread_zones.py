"""A time zone that can't be used is named in the trace, whoever sends the message."""

from tests.support.shop import event, person
from tests.support.waiting import wait_until

FILES = {
    "notifications/n.yaml": 'event: note\nto: "{{ data.to }}"\ninbox: {title: Hola}',
    "flows/f.yaml": "trigger: {event: text}\n"
    'steps: {s: {sms: {to: "{{ trigger.data.to }}", text: Hola}}}',
}


def test_the_trace_names_a_zone_that_was_not_understood(system):
    system.migrate()
    system.apply(FILES)
    system.start("workflow", wait=False)
    system.start("notifier")
    said = {}
    for type_ in ("note", "text"):
        for zone, words in (("CST", "'CST' wasn't understood"), ({"offset": -6}, "is an object")):
            sent = event(type_, to=person(phone="+525512345678", timezone=zone))
            said[sent["id"]] = words
            system.send(sent)

    for id_, words in said.items():
        wait_until(lambda id_=id_, words=words: words in why(system, id_))


def why(system, event_id):
    return " ".join(system.cli("why", event_id, check=False).stdout.split())
