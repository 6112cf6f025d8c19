import re
from datetime import timedelta
from pathlib import Path

import pytest

from recado.definitions import App, InvalidProject, Notification, build
from recado.render.expressions import Scope

FILE = "notifications/paid.yaml"
HEAD = 'event: order.paid\nto: "{{ data.user }}"\n'
INBOX = "inbox:\n  title: Pagado\n"
SCOPE = Scope({"data": {"id": 7}}, "es", "UTC")


def project(text=HEAD + INBOX, app="name: Tienda\n", **others):
    return build({"recado.yaml": app, FILE: text, **others})


def problems(*args, **kwargs):
    with pytest.raises(InvalidProject) as error:
        project(*args, **kwargs)
    return error.value.problems


def test_a_notification_needs_few_keys():
    built = project()
    [paid] = built.notifications_for("order.paid")
    assert (paid.name, paid.type, paid.channels) == ("paid", "paid", ("inbox",))
    assert (paid.priority, paid.opt_in, paid.expires_after) == ("normal", False, None)
    assert (built.app.locale, built.app.timezone) == ("en", "UTC")
    assert not built.notifications_for("order.lost")


def test_every_key_of_a_notification_is_read():
    text = (
        "event: [a, b, a]\nif: data.id > 1\nto: {buyer: '{{ data.id }}', seller: 9}\ntype: Pago\n"
        "opt_in: yes\npriority: high\nexpires_after: 1h30m\n"
        "mail: {subject: Hola, template: ./paid.md}\n" + INBOX
    )
    built = project(text, **{"notifications/paid.md": "\ufeffPedido {{ data.id }}\r\n"})
    [paid] = built.notifications_for("a")
    assert (paid.event, paid.type, paid.opt_in, paid.priority) == (("a", "b"), "Pago", True, "high")
    assert paid.expires_after == timedelta(minutes=90)
    assert paid.channels == ("inbox", "mail")
    assert paid.condition.holds(SCOPE)
    assert paid.to.value(SCOPE) == {"buyer": 7, "seller": 9}
    assert paid.mail.markdown.text(SCOPE) == "Pedido 7"
    assert build(built.files).notifications == built.notifications


@pytest.mark.parametrize("text", ["+5215512345678", "01310", "00:15", "no", "1e3", "2026-12-05"])
def test_text_keeps_its_spelling(text):
    inbox = (
        project(f"inbox:\n  title: {text}\n  data:\n    x: {text}\n").notifications["paid"].inbox
    )
    assert inbox.title.value(SCOPE) == text
    assert inbox.data.value(SCOPE) == {"x": text}


def test_free_form_data_has_the_types_of_json_and_can_be_merged():
    text = INBOX + "  data:\n    a: &a {n: 1, m: '1'}\n    b: {<<: *a, n: [1.5, true, null]}\n"
    assert project(text).notifications["paid"].inbox.data.value(SCOPE) == {
        "a": {"n": 1, "m": "1"},
        "b": {"m": "1", "n": [1.5, True, None]},
    }


def test_real_comments_are_left_alone():
    text = "--- # a\nevent: a #b\nto: 1\ninbox: # c\n  title: Hola # d\n  body: 'a #1' #e\n---\n"
    assert project(text).notifications["paid"].inbox.body.source == "a #1"


@pytest.mark.parametrize(
    ("text", "line", "advice"),
    [
        ("inbox:\n  titel: Hola\n", 2, "did you mean `title`?"),
        ("inbxo:\n  title: Hola\n", 1, "did you mean `inbox`?"),
        ("inbox:\n  body: Hola\n", 1, "add `title:`"),
        (INBOX + "  title: Otro\n", 3, "already set on line 2"),
        ("inbox:\n\ttitle: Hola\n", 2, "use spaces"),
        ("inbox:\n  title:\xa0Hola\n  body: Ana\n", 2, "no-break space"),
        ("```yaml\n" + INBOX, 1, "Markdown fence"),
        ("inbox:\n  title:Hola\n  body: Ana\n", 2, "write: title: Hola"),
        ("inbox:\n  title: Pedido #{{ data.n }}\n", 2, '"Pedido #{{ data.n }}"'),
        (INBOX + "  data:\n    color: #fff\n", 4, '"#fff"'),
        ("inbox:\n  title: {{ data.n }}\n", 2, 'title: "{{ data.n }}"'),
        (
            'inbox:\n  title: {{ data.n | date("long") }} ya\n',
            2,
            "'{{ data.n | date(\"long\") }} ya'",
        ),
        ("inbox:\n  title: *Nuevo* pedido\n", 2, 'title: "*Nuevo* pedido"'),
        ("inbox:\n  title: [Tienda] Hola\n", 2, 'title: "[Tienda] Hola"'),
        ("inbox:\n  title: !Hola mundo\n", 2, 'title: "!Hola mundo"'),
        ("inbox:\n  title: Aviso: pagado\n", 2, 'title: "Aviso: pagado"'),
        ('inbox:\n  title: "El {{ data.n | date("long") }}"\n', 2, "'El {{ data.n"),
        ('inbox:\n  title: "Hola\n  body: Ana\n', 2, "close quotes"),
        ("to: [{{ data.a }}, {{ data.b }}]\n" + INBOX, 1, '["{{ data.a }}", "{{ data.b }}"]'),
        ("inbox:\n  title: Hola {{ dta.user }}\n", 2, "did you mean `data`?"),
        ("inbox:\n  title: Hola {{ recipient.nmae }}\n", 2, "did you mean `name`?"),
        (INBOX + "  body: |\n    a\n    {{ data.a | uper }}\n", 5, "did you mean `upper`?"),
        (INBOX + "  data:\n    a:\n      - 1\n      - x {{ dta }}\n", 6, "did you mean `data`?"),
        (INBOX + "  link: ftp://example.com\n", 3, "https://"),
        (INBOX + "  link: '{{ app.frontend_url }}/a'\n", 3, "add `frontend_url"),
        (INBOX + "if:\n", 3, "has no value"),
        (INBOX + "if: '{{ data.a }}'\n", 3, "write it as: data.a"),
        (INBOX + "if: data.status == paid\n", 3, "needs quotes"),
        (INBOX + "priority: hihg\n", 3, "did you mean `high`?"),
        (INBOX + "opt_in: quizá\n", 3, "true or false"),
        (INBOX + "expires_after: 60\n", 3, "90s"),
        (INBOX + "event: a\n", 3, "needs `to`"),
        (INBOX + "event: a, b\nto: 1\n", 3, "[a, b]"),
        (INBOX + "event: []\nto: 1\n", 3, "empty"),
        (INBOX + "to: data.user\n", 3, '"{{ data.user }}"'),
        (INBOX + "to: ana@example.com, bia@example.com\n", 3, "a list"),
        (INBOX + "name: otro\n", 3, "remove `name`"),
        (INBOX + "---\n" + INBOX, 4, "its own file"),
        ("mail:\n  subject: Hola\n", 1, "no text"),
        ("mail:\n  subject: Hola\n  template: piad.md\n", 3, "did you mean `paid.md`?"),
        ("mail:\n  subject: Hola\n  template: paid.md\n  body: Hola\n", 4, "never both"),
        ("", 1, "no channel"),
        ("- a\n", 1, "key: value"),
        ("a: " + "[" * 5000, 1, "nested deeper"),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_mistake_is_one_problem_with_its_line_and_advice(text, line, advice):
    [problem] = problems(text, **{"notifications/paid.md": "Hola"})
    assert (problem.file, problem.line) == (FILE, line)
    assert advice in str(problem)


def test_all_mistakes_in_all_files_are_reported_at_once():
    found = problems(
        "evnet: a\nto: {{ data.user }}\ninbox:\n  titel: '{{ dta.a | uper }}'\n"
        "mail:\n  subject: Aviso: hola\n  template: paid.md\n",
        app="name: Tienda\ntimezone: Mexico\n",
        **{
            "notifications/paid.md": "Hola\n\n{{ data.a | mony }}\n\n<b>Ana</b>\n",
            "mail/layout.html": "<p>Hola</p>",
        },
    )
    assert [(problem.file, problem.line) for problem in found] == [
        ("mail/layout.html", 1),
        ("notifications/paid.md", 3),
        ("notifications/paid.md", 5),
        *((FILE, line) for line in (1, 2, 4, 4, 4, 6)),
        ("recado.yaml", 2),
    ]


def test_an_alias_bomb_is_refused():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12)]
    [problem] = problems("\n".join(["a0: &a0 x", *levels]))
    assert "10,000 values" in problem.message


@pytest.mark.parametrize(
    ("line", "field", "expected"),
    [
        ("frontend_url: https://example.com/app/", "frontend_url", "https://example.com/app"),
        ("timezone: america/sao_paulo", "timezone", "America/Sao_Paulo"),
        ("locale: no", "locale", "no"),
        ("mail_from: hola@example.com", "mail_from", "hola@example.com"),
        ("mail_from: dev@localhost", "mail_from", "dev@localhost"),
        ("mail_from: Peña, S.A. <a@example.com>", "mail_from", '"Peña, S.A." <a@example.com>'),
        ('mail_from: "Tienda" <a@example.com>', None, None),
        ("secrets: [curp, card.number]", "secrets", ("curp", "card.number")),
        ("frontend_url: example.com", None, None),
        ("locale: español", None, None),
        ("mail_from: Tienda", None, None),
        ('mail_from: "A\\nBcc: b <a@example.com>"', None, None),
        ("secrets: curp, rfc", None, None),
    ],
)
def test_the_projects_keys_are_normalised_or_refused(line, field, expected):
    app = f"name: Tienda\n{line}\n"
    if field is None:
        assert [(p.file, p.line) for p in problems(app=app)] == [("recado.yaml", 2)]
    else:
        assert getattr(project(app=app).app, field) == expected


def test_the_models_describe_their_files_in_json_schema():
    schema = Notification.model_json_schema()
    assert {"if", "to", "event"} <= schema["properties"].keys()
    assert "name" not in schema["properties"]
    assert schema["$defs"]["Inbox"]["required"] == ["title"]
    assert App.model_json_schema()["required"] == ["name"]


def test_the_manuals_examples_are_a_valid_project():
    manual = (Path(__file__).parents[2] / "docs/project.md").read_text(encoding="utf-8")
    app, notification = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)[:2]
    assert project(notification, app).notifications["paid"].channels == ("inbox", "mail")
