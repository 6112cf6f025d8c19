"""Text by locale, and files attached to a mail."""

from base64 import b64encode
from datetime import UTC, datetime
from email import message_from_bytes, policy
from pathlib import Path

import pytest

from recado.definitions import InvalidProject, build, read_folder
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado.render.mail.attachments import read_attachments
from recado_api.ops.masking import masked
from recado_api.public.topics import topic_of
from recado_notifier.channels.mime import Letter, compose
from recado_notifier.rules.footer import footer_links

PAID = """
label: Pagos
inbox: {title: Pagado, icon: coin}
mail: {subject: Pagado, template: paid.md}
whatsapp: {template: paid, language: es_MX}
sms: Pagado
locales:
  pt:
    label: Pagamentos
    inbox: {title: Pago, body: Obrigado}
    sms: Pago
  pt-BR:
    inbox: {body: Valeu}
    whatsapp: {language: pt_BR}
  en:
    mail: {body: Thanks}
"""
FILES = {
    "recado.yaml": "name: T\nlocale: es-MX\n",
    "notifications/paid.yaml": PAID,
    "notifications/paid.md": "Gracias",
    "notifications/paid.pt.md": "Obrigado",
    "notifications/paid.de_de.md": "Danke",
}


@pytest.mark.parametrize(
    ("locale", "texts"),
    [
        ("pt-BR", "Pago Valeu coin Obrigado pt_BR Pago Pagamentos"),
        ("pt_PT", "Pago Obrigado coin Obrigado es_MX Pago Pagamentos"),
        ("en-GB", "Pagado coin Thanks es_MX Pagado Pagos"),
        ("de-DE", "Pagado coin Danke es_MX Pagado Pagos"),
        ("fr", "Pagado coin Gracias es_MX Pagado Pagos"),
    ],
)
def test_each_key_falls_back_from_region_to_language_to_project(locale, texts):
    project = build(FILES)
    w = project.notifications["paid"].worded(locale)
    keys = w.inbox.title, w.inbox.body, w.inbox.icon, w.mail.markdown, w.whatsapp.language
    found = [text.source for text in (*keys, w.sms.text) if text]
    assert [*found, topic_of(project, "paid", locale).label] == texts.split()


@pytest.mark.parametrize("channel", ["inbox", "mail", "whatsapp", "sms"])
def test_a_null_section_in_a_locale_is_as_if_it_were_left_out(channel):
    files = FILES | {"notifications/paid.yaml": f"{PAID}  fr:\n    {channel}: null\n"}
    paid = build(files).notifications["paid"]
    assert getattr(paid.worded("fr"), channel) == getattr(paid, channel)


@pytest.mark.parametrize(
    ("file", "text", "line", "message"),
    [
        ("paid.yaml", PAID.replace("pt-BR", "pt-BRR"), 12, "unknown locale `pt-BRR`"),
        ("paid.yaml", PAID.replace("title: Pago", "titel: Pago"), 10, "unknown key `titel`"),
        ("paid.yaml", PAID.replace("sms: Pagado", ""), 11, "itself has no `sms`"),
        ("paid.yaml", PAID.replace("Valeu", "'{{ dato }}'"), 13, "unknown name `dato`"),
        ("paid.yaml", PAID.replace("paid.md", "paid.md, attachments: a.pdf"), 4, "not a path"),
        ("paid.pt.md", "Olá\n{{ dato }}", 2, "unknown name `dato`"),
        ("paid.ptBR.md", "Olá", 1, "unknown locale `ptBR`"),
    ],
    ids=range(7),
)
def test_a_mistake_is_reported_once_where_it_is(file, text, line, message):
    with pytest.raises(InvalidProject) as error:
        build(FILES | {f"notifications/{file}": text})
    [problem] = error.value.problems
    assert (problem.file, problem.line) == (f"notifications/{file}", line)
    assert message in problem.message


def test_the_talent_mail_is_in_portuguese_and_its_links_share_one_skeleton():
    project = build(read_folder(Path(__file__).parents[2] / "examples/talent"))
    mail = project.notifications["membership-activated"].worded("pt-BR").mail
    data = {"membership": {"expires_at": "2027-06-03T18:00:00Z"}, "payment": {"amount": 1499}}
    names = {"data": data, "app": project.app.as_json(), "recipient": {"name": "Bia"}}
    for token in ("one", "two"):
        links = footer_links("https://example.com", token, "pt_BR", "es-MX")
        scope = Scope(names, "pt_BR", "UTC")
        text = project.mail_layout.render(mail.subject, mail.markdown, scope, links).text
        assert text.endswith(f"Cancelar inscrição: https://example.com/unsubscribe/{token}\n")
    assert "Valor: MX$ 1.499,00\n" in text.replace("\xa0", " ")
    assert project.mail_layout._short.cache_info().misses == 1


def file(content=b"%PDF", **keys):
    return {"filename": "a.pdf", "content": b64encode(content).decode(), **keys}


@pytest.mark.parametrize(
    ("given", "arrives"),
    [
        ("Factura 7.pdf", "Factura 7.pdf"),
        ("ação" * 25 + ".pdf", "ação" * 25 + ".pdf"),
        ('a"; x="\r\nBcc: b@example.com.pdf', 'a"; x="__Bcc: b@example.com.pdf'),
        ("../..\\a\u202e.pdf", "_.._a_.pdf"),
    ],
    ids=range(4),
)
def test_an_attachment_arrives_whole_and_its_name_stays_text(given, arrives):
    content = bytes(range(256)) * 9
    files = read_attachments([None, file(content, filename=given)])
    people = None, "a@example.com", None, "b@example.com"
    raw = compose(Letter(*people, "S", "<p>H", "T", "i@d", datetime.now(UTC), attachments=files))
    mail = message_from_bytes(raw, policy=policy.default)
    [part] = mail.iter_attachments()
    assert (part.get_filename(), part.get_content_type()) == (arrives, "application/pdf")
    assert (part.get_content(), part["Bcc"]) == (content, None)
    assert mail.get_body(("plain",)).get_content() == "T"
    assert not any(each.defects for each in mail.walk())


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ([file(), {**file(), "content": "no*base64"}], "attachment 2: its `content` is not base64"),
        ("https://example.com/a.pdf", "no URL or path is fetched"),
        (file(filename=" "), "needs a `filename`"),
        (file(content_type="text/html\r\nBcc: x"), "must look like application/pdf"),
        ([file()] * 11, "over the limit of 10"),
        ([file(bytes(600_000))] * 2, "over the limit of 1,000,000"),
    ],
    ids=range(6),
)
def test_an_unusable_attachment_names_its_cause(given, cause):
    with pytest.raises(BadInput, match=cause):
        read_attachments(given)


def test_an_operator_sees_an_attachment_cut_and_long_prose_whole():
    prose = "Hola, mundo. " * 200
    shown = masked({"file": file(bytes(range(256)) * 300), "note": prose}, ())
    assert shown["file"]["content"].endswith("… (cut; 102,400 characters in all)")
    assert shown["note"] == prose
