import pytest

from tests.api.callers import bearer, client
from tests.support.shop import PROJECT
from tests.support.smtp import FakeSmtp
from tests.support.system import System

FILES = {
    **PROJECT,
    "notifications/comment.yaml": """
event: comment.left
to: "{{ data.to | default(none) }}"
audience: "company-{{ data.company }}"
except: "{{ data.author | default(none) }}"
inbox:
  title: Hola, {{ recipient.name }}
""",
    "notifications/news.yaml": """
event: news.published
audience: "{{ data.audience }}"
mail:
  subject: Novedades
  body: "{{ data.text }}"
""",
    "notifications/roundup.yaml": """
event: tip.posted
audience: "{{ data.audience }}"
digest: 1h
inbox: {title: "{{ digest.count }} para {{ recipient.name }}"}
""",
    "notifications/sale.yaml": """
event: sale.opened
if: recipient.locale.startswith("pt")
audience: "{{ data.audience }}"
inbox: {title: Liquidação}
""",
    "notifications/visit.yaml": """
event: visit.booked
to: "{{ data.to }}"
delay: {until: "{{ data.at }}", before: 1d}
mail: {subject: Hasta mañana, body: Te esperamos.}
""",
    "flows/relay.yaml": """
trigger: {event: relay.asked}
steps:
  tell:
    notify: {name: comment, to: "{{ trigger.data.to }}"}
""",
    "flows/announce.yaml": """
trigger: {event: company.opened}
steps:
  tell:
    notify: {name: comment}
""",
}


@pytest.fixture(scope="module")
def club(servers, tmp_path_factory):
    """A notifier, a workflow service and an api, with `smtp` and `admin`."""
    with FakeSmtp() as smtp, System(servers, tmp_path_factory.mktemp("club")) as system:
        system.env |= {"RECADO_SMTP_URL": smtp.url, "RECADO_SMTP_CONNECTIONS": "2"}
        system.migrate()
        system.apply(FILES)
        started = [system.start(name, wait=False) for name in ("api", "workflow", "notifier")]
        for service in started:
            service.wait_ready()
        system.smtp = smtp
        with client(started[0], headers=bearer(system.env["RECADO_ADMIN_KEY"])) as system.admin:
            system.admin.base_url = f"{started[0].url}/api/v1/admin"
            yield system
