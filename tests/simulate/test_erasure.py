from datetime import UTC, datetime, timedelta

from recado.definitions import build
from recado_cli.simulate.world import World

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
NOTE = 'event: paid\nto: "{{ data.to }}"\nmail: {subject: Pagado, body: Gracias}\n'


def test_a_late_event_passes_an_erased_person_by_also_as_an_on_demand_address():
    happened = []
    project = build({"recado.yaml": "name: T", "notifications/note.yaml": NOTE})
    world = World(project, NOON, happened.append)
    ana, beto = {"email": "ana@example.com"}, {"email": "beto@example.com"}
    events = [
        (-3, "recado.recipient.updated", {"id": 1, **ana}),
        (-1, "recado.recipient.erased", {"id": 1}),
        (-2, "paid", {"to": [ana, beto]}),
        (0, "paid", {"to": ana}),
    ]
    for minute, kind, data in events:
        time = (NOON + timedelta(minutes=minute)).isoformat()
        world.send({"id": str(minute), "source": "s", "type": kind, "time": time, "data": data})
    world.move_to(NOON)
    sent = [(each.cause, each.address) for each in happened if each.kind == "message"]
    assert sent == [("-2", beto["email"]), ("0", ana["email"])]
