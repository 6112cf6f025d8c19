import json

import pytest

from recado.definitions import build, read_folder
from recado_cli.commands.init import EXAMPLES, Example

SITE = "https://talento.example.com"
ROLES = ("candidato", "empresa", "reclutador")

# What the first recipient reads: in the inbox (None where there is no item), then in the mail.
EXPECTED = {
    "starter/welcome": ("Tu cuenta está lista.", "Hola, Ana:", "http://localhost:3000/inicio"),
    "starter-br/welcome": ("Sua conta está pronta.", "Olá, Ana!", "http://localhost:3000/inicio"),
    "talent/verify-email": (None, f"{SITE}/verificar/42?expires=1798761600&token=5f2b8c1e9a7d"),
    "talent/welcome": (None, "Hola, Ana:", f"Completar mi perfil: {SITE}/candidato/perfil"),
    "talent/reset-password": (None, "60 minutos", "c81d4fae7dec41d0a765&email=ana%40example.com"),
    "talent/assignment-rejected": (None, "Cafetalera del Sur", "al frente de un equipo"),
    "talent/membership-activated": (
        "Válida hasta el 03/06/2027.",
        "Plan: Profesional, 6 meses\nMonto: $1,499.00 MXN\nFecha de pago: 05/12/2026\n"
        "Referencia: PAG-2026-004817\nVálida hasta: 03/06/2027",
    ),
    "talent/membership-expiring": ("Vence el 03/06/2027.", "Renovar mi membresía"),
    "talent/membership-expired": ("Venció el 03/06/2027.", "Guardamos tu perfil"),
    "talent/assignment-presented": (
        "Te presentamos a Ana para la vacante de Analista de datos.",
        "Hola, Carlos:",
        f"{SITE}/empresa/asignaciones/501",
    ),
    "talent/interview-scheduled": (
        "Analista de datos: 14 de enero, 11:00 h.",
        "jueves, 14 de enero de 2027",
        f"Confirmar asistencia: {SITE}/candidato/entrevistas/88",
    ),
    "talent/interview-confirmed": ("14 de enero, 11:00 h.", "Logística del Pacífico está confirm"),
    "talent/interview-rescheduled": (
        "ahora será el 18 de enero, 16:30 h.",
        "Nueva hora: 16:30 h",
        "Antes: 14 de enero, 11:00 h",
    ),
    "talent/interview-cancelled": ("se canceló la entrevista del 18 de enero", "estará de viaje"),
    "talent/interview-reminder": ("te esperamos el 14 de enero, 11:00 h.", "Lugar: Videollamada"),
    "crm/new-lead": ("em até 30 minutos.", "Orçamento: R$\xa068.000,00"),
    "crm/lead-unattended": ("Padaria Ipê Amarelo ainda espera", "O lead está com Rafael."),
    "crm/payment-reminder": ("R$\xa04.890,50 do pedido 1042", "/pedidos/1042/pagamento"),
    "crm/order-confirmed": ("Recebemos R$\xa04.890,50", "Inversor 3 kW", "R$\xa01.330,50"),
    "crm/project-status-changed": ("matriz: entregue.", "em instalação\nEtapa atual: entregue"),
    "crm/project-comments": ("chegam na quinta.", "quinta.\n- Rafael: Os painéis"),
    "crm/project-survey": ("Conte o que achou", "https://crm.example.com/projetos/58/avaliacao"),
    "talent/daily-report": (None, "del 05/12/2026 está listo", f"{SITE}/admin/reportes/2026-12-05"),
    "talent/job-failed": (None, "issue_invoice falló", "BILLING_URL no está configurada"),
    "talent/candidate-hired": (
        "Ana se integra a Logística del Pacífico como Analista de datos.",
        "Primer día: martes, 2 de febrero de 2027",
    ),
}


@pytest.fixture
def previews(recado, tmp_path):
    def run(key, *options):
        example, name = key.split("/")
        folder = EXAMPLES / example
        result = recado("preview", name, "--dir", folder, "--out", tmp_path, "--json", *options)
        assert result.exit_code == 0, result.stderr
        assert ("turned it on" in result.stderr) == (name == "assignment-rejected")
        assert "it is sent on " not in result.stderr
        return json.loads(result.stdout)

    return run


def test_init_offers_every_example():
    assert {path.parent.name for path in EXAMPLES.glob("*/recado.yaml")} == set(Example)


@pytest.mark.parametrize(
    "key", sorted(f"{p.parts[-3]}/{p.stem}" for p in EXAMPLES.glob("*/notifications/*.yaml"))
)
def test_every_notification_renders_from_its_sample(previews, key):
    body, *phrases = EXPECTED[key]
    first, *others = previews(key)
    assert body in first["inbox"]["body"] if body else first["inbox"] is None
    for phrase in phrases:
        assert phrase in first["mail"]["text"]
    for shown in (first, *others):
        greeting = "Olá, {name}!" if key.startswith(("crm/", "starter-br/")) else "Hola, {name}:"
        assert greeting.format(**shown["recipient"]) in shown["mail"]["html"]
        assert not any(mark in shown["mail"]["text"] for mark in ("**", ":::", "|", "{{"))


@pytest.mark.parametrize("state", ["scheduled", "confirmed", "rescheduled", "cancelled"])
def test_each_side_of_an_interview_has_its_own_link(previews, state):
    for role, shown in zip(ROLES, previews(f"talent/interview-{state}"), strict=True):
        assert shown["inbox"]["link"] == f"/{role}/entrevistas/88"
        assert f'href="{SITE}/{role}/entrevistas/88"' in shown["mail"]["html"]


def test_an_interview_is_shown_in_each_recipients_time_zone(previews):
    ana, carlos, _ = previews("talent/interview-scheduled")
    assert "Hora: 11:00 h (hora de Ciudad de México)" in ana["mail"]["text"]
    assert "Hora: 09:00 h (hora de Tijuana)" in carlos["mail"]["text"]


def test_a_membership_needs_only_its_id_and_expiry(previews, tmp_path):
    data = {
        "user": {"id": 42, "name": "Ana", "email": "ana@example.com"},
        "membership": {"id": 7, "expires_at": "2027-06-03T18:00:00Z"},
    }
    event = {"id": "evt-1", "source": "billing", "type": "membership.activated", "data": data}
    (tmp_path / "event.json").write_text(json.dumps(event))
    [shown] = previews("talent/membership-activated", "--event", tmp_path / "event.json")
    assert shown["inbox"]["membership_id"] == 7
    assert "\n\nVálida hasta: 03/06/2027\n\n" in shown["mail"]["text"]


def test_only_the_mails_that_open_an_account_ignore_preferences():
    notifications = build(read_folder(EXAMPLES / "talent")).notifications
    critical = {name for name, notification in notifications.items() if notification.critical}
    assert critical == {"reset-password", "verify-email"}
