"""A small project for the notifier's tests, and events for it."""

from uuid import uuid4

import pytest

from tests.support.smtp import FakeSmtp
from tests.support.waiting import wait_until

ORDER = """
event: order.paid
to: "{{ data.to }}"
inbox:
  title: Pedido {{ data.order }}
  body: Hola, {{ recipient.name }}
mail:
  subject: Pedido {{ data.order }}
  body: Gracias, **{{ recipient.name }}**. Tu pedido es {{ data.order }}.
"""

PROJECT = {
    "recado.yaml": """
name: Tienda
frontend_url: https://tienda.example.com
mail_from: Tienda <avisos@example.com>
locale: es-MX
timezone: America/Mexico_City
secrets: [curp]
""",
    "notifications/order.yaml": ORDER,
    "notifications/note.yaml": """
event: note.left
if: data.text != "nada"
to: "{{ data.to }}"
inbox:
  title: "{{ data.text }}"
""",
    "notifications/reset.yaml": """
event: password.forgotten
to: "{{ data.to }}"
critical: true
priority: high
expires_after: 1h
mail:
  subject: Restablece tu contraseña
  body: "[Restablecer]({{ data.reset_url }}) {{ data.curp | default('') }}"
""",
    "notifications/offer.yaml": """
event: offer.made
to: "{{ data.to }}"
opt_in: true
inbox:
  title: Oferta
""",
}


def event(type, **data):
    return {"id": str(uuid4()), "source": "shop", "type": type, "data": data}


def person(**details):
    """Someone new, with an id and an address."""
    name = uuid4().hex[:12]
    return {"id": name, "name": "Ana", "email": f"{name}@example.com", **details}


def order(to, number=7):
    return event("order.paid", to=to, order=number)


def note(to, text="Hola"):
    return event("note.left", to=to, text=text)


def set_up(system, smtp):
    system.env |= {"RECADO_SMTP_URL": smtp.url, "RECADO_MAIL_BACKOFF": "1s,1s"}
    system.migrate()
    system.apply(PROJECT)


def settle(system):
    """Wait until the notifier has read everything and has no task left."""
    system.wait_consumed("notifier")
    wait_until(lambda: not system.scalar("SELECT count(*) FROM tasks"), 120)


def end_timers(system):
    """End every delay and digest now."""
    system.query("""
        UPDATE tasks SET due_at = now(), payload = CAST(jsonb_set(
            CAST(payload AS jsonb), '{delay,until}', to_jsonb(now())) AS json)
        WHERE lane = 'timers' RETURNING 1""")


def inbox(system, recipient):
    """The data of a recipient's items, oldest first."""
    sql = "SELECT data FROM notifications WHERE recipient_id = %s ORDER BY created_at"
    return [row["data"] for row in system.query(sql, str(recipient["id"]))]


def failures(system, sent):
    return system.query("SELECT * FROM failures WHERE event_id = %s", sent["id"])


def states(system, sent):
    sql = "SELECT state FROM deliveries WHERE event_id = %s ORDER BY channel, state"
    return [row["state"] for row in system.query(sql, sent["id"])]


def traced(system, sent):
    """Every note about an event, oldest first."""
    rows = system.query("SELECT notes FROM trace WHERE event_id = %s ORDER BY at", sent["id"])
    return [note for row in rows for note in row["notes"]]


@pytest.fixture
def smtp():
    with FakeSmtp() as server:
        yield server


@pytest.fixture(scope="module")
def module_smtp():
    with FakeSmtp() as server:
        yield server


@pytest.fixture(scope="module")
def shop(module_system, module_smtp):
    """A running notifier that a module's tests share, with its mail server as `shop.smtp`."""
    set_up(module_system, module_smtp)
    module_system.smtp = module_smtp
    module_system.start("notifier", RECADO_ADDRESS_WAIT="6s")
    return module_system
