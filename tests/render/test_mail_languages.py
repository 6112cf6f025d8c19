"""A mail's direction, and the types of its attachments."""

import pytest

from recado.render.expressions import Scope, Template
from recado.render.mail import MailLayout
from recado.render.mail.attachments import read_attachments

OFFICE = "application/vnd.openxmlformats-officedocument"


def html(locale, layout=None):
    scope = Scope({"app": {"name": "Tienda"}}, locale, "UTC")
    return (layout or MailLayout()).render(Template("مرحبا"), Template("- مرحبا"), scope).html


@pytest.mark.parametrize("locale", ["ar", "he_IL", "fa"])
def test_a_mail_runs_from_right_to_left_where_its_language_does(locale):
    layout = MailLayout()
    assert f'<html lang="{locale.replace("_", "-")}" dir="rtl">' in html(locale, layout)
    assert "padding: 0 24px 0 0" in html(locale, layout)
    assert "rtl" not in html("es_MX", layout)


def test_the_text_runs_from_right_to_left_in_a_layout_that_sets_no_direction():
    assert '<div dir="rtl"' in html("ar", MailLayout("<body>{{ content }}</body>"))


@pytest.mark.parametrize(
    ("filename", "content_type"),
    [
        ("cita.ics", "text/calendar"),
        ("VENTAS.XLSX", f"{OFFICE}.spreadsheetml.sheet"),
        ("contrato.docx", f"{OFFICE}.wordprocessingml.document"),
        ("foto.webp", "image/webp"),
        ("factura.pdf", "application/pdf"),
        ("llave.zzz", "application/octet-stream"),
    ],
)
def test_an_attachments_type_follows_its_extension(filename, content_type):
    [file] = read_attachments({"filename": filename, "content": "aG9sYQ=="})
    assert file.content_type == content_type
