import re
from html import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.render.expressions import RenderError, Scope, Template
from recado.render.mail import MailLayout, check_markdown
from recado.render.mail.slots import slot

LAYOUT = MailLayout()
APP = {"name": "Tienda & Co", "frontend_url": "https://shop.example.com/"}
ROWS = "| A | B |\n|---|--:|\n{% for row in data.rows %}\n| {{ row }} | x |\n{% endfor %}\n"
EVERYWHERE = """# {{ data.x }}

**{{ data.x }}** [{{ data.x }}](/a "{{ data.x }}") ![{{ data.x }}](/a.png) `{{ data.x }}`

| {{ data.x }} | b |
|---|---|
| {{ data.x }} | b |

::: panel
{{ data.x }}
:::
"""


def render(markdown, layout=LAYOUT, subject="Hola", app=APP, **data):
    names = {"data": data, "event": {"time": "2027-01-01T03:00:00+00:00"}, "app": app}
    scope = Scope(names, "es-MX", "America/Mexico_City")
    return layout.render(Template(subject), Template(markdown), scope)


def tags(html):
    return [tag for tag in re.findall(r"<(/?\w+)", html) if tag != "br"]


def test_the_layout_has_a_linked_header_a_language_a_preheader_and_the_local_year():
    mail = render("# Título\n\nHola, Ana:\n\nTu pedido **va** en camino.")
    assert '<html lang="es-MX">' in mail.html
    assert re.search(r'<a href="https://shop.example.com/"[^>]*>Tienda &amp; Co</a>', mail.html)
    assert re.search(r'class="preheader"[^>]*>Tu pedido va en camino.<', mail.html)
    assert "© 2026 Tienda &amp; Co" in mail.html
    assert re.search(r'<h1 style="[^"]*font-size: 24px', mail.html)
    assert "@media" in mail.html


def test_an_event_with_the_zero_time_of_go_is_mailed_with_a_present_year():
    names = {"data": {}, "event": {"time": "0001-01-01T00:00:00+00:00"}, "app": APP}
    scope = Scope(names, "es-MX", "America/Mexico_City")
    assert re.search(r"© 2\d{3} ", LAYOUT.render(Template("Hola"), Template("Hola"), scope).text)


def test_every_component_has_a_text_form():
    mail = render(
        "# Pedido\n::: button success\n[Ver **todo**](/pedidos/{{ data.n }})\n:::\n"
        "::: panel\nOjo\n:::\n\n| | |\n|-|-|\n| Total | $5 |\n\n- uno\n- [dos](/2)\n"
        "::: subcopy\n<{{ data.url }}>\n:::",
        n=7,
        url="https://example.com/?a=1&b=2",
    )
    assert mail.text == (
        "Pedido\n\nVer todo: https://shop.example.com/pedidos/7\n\n  Ojo\n\nTotal: $5\n\n"
        "- uno\n- dos (https://shop.example.com/2)\n\n"
        "------------------------\nhttps://example.com/?a=1&b=2\n\n© 2026 Tienda & Co\n"
    )
    assert "background-color: #15803d" in mail.html
    assert 'href="https://example.com/?a=1&amp;b=2"' in mail.html
    assert "<thead" not in mail.html


def test_indentation_and_line_endings_change_nothing():
    clean = "# Hola\n\nTexto\n\n::: button\n[Ir](/a)\n:::\n\n| a |\n|---|\n| b |\n"
    indented = "".join(f"      {line}\r\n" for line in clean.splitlines())
    assert render("\ufeff" + indented) == render(clean)


@pytest.mark.parametrize(
    "value",
    ["[x](http://example.com)", "<script>x</script>", "a | b", "{{ 7*7 }}", slot(0), '"&amp;'],
)
def test_data_stays_text(value):
    mail = render(EVERYWHERE, x=value)
    assert tags(mail.html) == tags(render(EVERYWHERE, x="plain").html)
    assert mail.html.count(escape(value)) == 13
    assert mail.text.count(value) == 8


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text(alphabet="*_`|<>[]()#:\"'\n\r \\&a\ufdd0\ufdd11"))
def test_no_value_changes_the_markup(value):
    assert tags(render(EVERYWHERE, x=value).html) == tags(render(EVERYWHERE, x="plain").html)


def test_line_breaks_in_data_stay_line_breaks_but_the_subject_is_one_line():
    mail = render("**{{ data.x }}**", subject="Para {{ data.x }}", x="Ana\r\n\r\n# Bcc: b")
    assert mail.subject == "Para Ana # Bcc: b"
    assert "Ana<br><br># Bcc: b</strong>" in mail.html


@pytest.mark.parametrize("value", ["", None, " "])
def test_an_empty_value_leaves_no_asterisks(value):
    mail = render("Hola **{{ data.x }}**.", x=value)
    assert "*" not in mail.text + mail.html


@pytest.mark.parametrize("markdown", ["[x]({{ data.url }})", "![x]({{ data.url }})"])
@pytest.mark.parametrize("url", ["javascript:alert(1)", " JavaScript:alert(1)", ""])
def test_an_unsafe_or_empty_link_is_refused_even_after_a_good_one(markdown, url):
    assert "https://example.com/a" in render(markdown, url="https://example.com/a").html
    with pytest.raises(RenderError):
        render(markdown, url=url)


def test_a_value_inside_a_link_stays_one_part_of_it():
    mail = render("[x](/buscar?q={{ data.q }})", q="a b&admin=1")
    assert "https://shop.example.com/buscar?q=a%20b%26admin%3D1" in mail.text


def test_a_relative_link_needs_a_frontend_url():
    with pytest.raises(RenderError, match="frontend_url"):
        render("[x](/a)", app={"name": "Tienda", "frontend_url": None})


def test_mails_share_a_skeleton_and_only_the_last_long_table_is_kept():
    layout = MailLayout()
    for name in ("Ana", "Luis"):
        assert name in render(ROWS, layout, rows=[name]).html
    render(ROWS, layout, rows=list(range(200)))
    mail = render(ROWS, layout, rows=list(range(1000)))
    assert "\n999 | x\n" in mail.text
    assert len(re.findall(r"text-align: ?right", mail.html)) == 1001
    assert layout._short.cache_info().currsize == layout._long.cache_info().currsize == 1


def test_a_project_adds_to_the_theme():
    mail = render(
        "::: button\n[Ir](/a)\n:::", MailLayout(css=".button-primary{background-color:red}")
    )
    assert re.search(r'button-primary"[^>]*background-color: ?red', mail.html)


def test_a_project_replaces_the_layout():
    layout = MailLayout(
        "<html><head><style>p { margin: 1px }</style></head><body>"
        '<img src="/logo.png" alt="{{ app.name }}">{{ content }}<i>{{ data.x }}</i></body></html>'
    )
    html = render("Hola", layout, x="<b>").html
    assert 'src="https://shop.example.com/logo.png" alt="Tienda &amp; Co"' in html
    assert re.search(r'<p style="margin: 1px;?">Hola</p>', html)
    assert "<i>&lt;b&gt;</i>" in html


@pytest.mark.parametrize(
    "html",
    [
        "<p>no content</p>",
        "{{ content }}{% if %}",
        "{{ content }}{{ subjet }}",
        '<p style="color: {{ data.x }}">{{ content }}</p>',
        "<p {{ data.x }}>{{ content }}</p>",
        "<script>{{ data.x }}</script>{{ content }}",
        "<style>p { color: {{ data.x }} }</style><p>{{ content }}</p>",
    ],
)
def test_an_unusable_layout_is_refused_before_any_mail(html):
    with pytest.raises(RenderError):
        MailLayout(html)


@pytest.mark.parametrize(
    ("source", "line", "words"),
    [
        ("Hola\n\n::: buton\n[a](/b)\n:::", 3, "did you mean `button`?"),
        ("::: button green\n[a](/b)\n:::", 1, "primary, success, error"),
        ("{{ a\n}}\n::: panel\nHola", 3, "never closed"),
        ("Hola\n:::", 2, "closes nothing"),
        ("::: button\nSin enlace\n:::", 1, "holds a link"),
        ("Hola\nAna<br>", 2, "HTML"),
        ('<x-mail::button :url="$url">', 1, "Blade"),
        ("[a](ftp://example.com)", 1, "http(s)"),
        ("[a](/mis pedidos)", 1, "no space"),
        ("Hola ::: panel", 1, "new line"),
    ],
)
def test_a_mistake_is_reported_with_its_line(source, line, words):
    [(found, message, suggestion)] = check_markdown(source)
    assert found == line
    assert words in f"{message} {suggestion}"


def test_conditions_and_code_are_not_mistakes():
    button = (
        "::: button\n{% if a %}\n[a]({{ b | f('x y') }})\n{% else %}\n[c](/d)\n{% endif %}\n:::"
    )
    assert check_markdown(f"{button}\n```\n::: <br>\n```\n{ROWS}") == []
