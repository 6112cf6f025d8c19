"""A running system as the live inbox's tests see it, and a site for their pages."""

import hmac
import json
import secrets
import socket
from contextlib import contextmanager
from dataclasses import dataclass

from websockets.sync.client import connect

from tests.api.callers import bearer, host_application, sign
from tests.support.system import Service, System
from tests.support.web import web

KEY, SECRET = "278d425bdf160c739803", "7ad3773142a6692b25b8"
INBOX = "/api/v1/me/notifications"
PROJECT = {
    "recado.yaml": "name: Tienda\nmail_from: hola@example.com\n",
    "notifications/order-shipped.yaml": """
event: order.shipped
to: "{{ data.user }}"
inbox:
  title: "{{ data.title }}"
  body: "{{ data.body }}"
  link: /pedidos/7
  data: {order: 7}
""",
    "notifications/offers.yaml": "category: news\nmail: {subject: Ofertas, body: Hoy}\n",
    "notifications/tips.yaml": "category: news\nopt_in: true\nmail: {subject: Tips, body: Hoy}\n",
    "notifications/reset-password.yaml": """
label: Reset password
critical: true
mail: {subject: Clave, body: Entra}
""",
    "notifications/job-failed.yaml": "mail: {subject: Error, body: Falló}\n",
}
MOUNT = """async ([url, tokens, lang]) => {
  const inbox = Object.assign(document.createElement("recado-inbox"), {lang});
  inbox.token = async () => (tokens.length > 1 ? tokens.shift() : tokens[0]);
  document.body.append(inbox);
  await import(`${url}/widget/recado-inbox.js`);
}"""


def mount(page, live, *tokens, lang="en"):
    page.evaluate(MOUNT, [live.near.url, list(tokens), lang])
    return page.locator("[part=bell]")


@contextmanager
def serving_site():
    page = b"<!doctype html><meta name=viewport content='width=device-width'><body>"
    with host_application(lambda _: (200, page)) as server:
        yield server.url


@dataclass
class Live:
    system: System
    near: Service
    """The replica that clients connect to."""
    far: Service
    site: str

    def token(self, user, **claims):
        return sign(self.system.env["RECADO_JWT_SECRET"], sub=user, **claims)

    def call(self, user, method, path, **options):
        return web.request(method, self.far.url + path, headers=bearer(self.token(user)), **options)

    def notify(self, user, *titles, body="Llega mañana."):
        event = {"source": "shop", "type": "order.shipped"}
        data = [{"user": user, "title": title, "body": body} for title in titles]
        self.system.send(*({**event, "id": secrets.token_hex(8), "data": each} for each in data))

    def store(self, user, title, **data):
        """An item that no hint tells of."""
        self.system.query(
            "INSERT INTO notifications (id, recipient_id, type, data)"
            " VALUES (gen_random_uuid(), %s, 'order-shipped', %s)",
            user,
            json.dumps({"title": title, **data}),
        )

    def cut_listening(self):
        assert self.system.query(f"SELECT pg_terminate_backend(pid) {WATCHERS}")


WATCHERS = """
    FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ShareLock' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class Pusher:
    """A bare client, which signs its channels as a host application would."""

    def __init__(self, connection):
        self.connection = connection

    def send(self, event, **data):
        self.connection.send(json.dumps({"event": event, "data": data}))

    def until(self, event):
        while (frame := json.loads(self.connection.recv(60)))["event"] != event:
            pass
        return json.loads(frame["data"]) if isinstance(frame["data"], str) else frame["data"]

    def ask_for(self, user, secret=SECRET):
        if not hasattr(self, "socket_id"):
            self.socket_id = self.until("pusher:connection_established")["socket_id"]
        channel = f"private-App.Models.User.{user}"
        signature = hmac.digest(secret.encode(), f"{self.socket_id}:{channel}".encode(), "sha256")
        self.send("pusher:subscribe", channel=channel, auth=f"{KEY}:{signature.hex()}")

    def subscribe(self, user):
        self.ask_for(user)
        return self.count()

    def count(self):
        return self.until("unread-count")["unread_count"]


@contextmanager
def pusher(service, path=f"/app/{KEY}?protocol=7", **options):
    with socket.socket() as plain:
        plain.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        plain.connect(("127.0.0.1", service.port))
        url = service.url.replace("http", "ws") + path
        with connect(url, sock=plain, close_timeout=1, **options) as connection:
            yield Pusher(connection)
