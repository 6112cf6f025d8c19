import pytest

from recado.definitions import InvalidProject, build
from recado.render.expressions import Scope, Template
from recado.render.mail import MailLayout
from recado.render.mail.slots import outline_of


def test_each_mistake_in_a_layout_has_its_own_line():
    layout = "<body>\n{{ content }}\n{{ ap.name }}\n\n{{ yaer }}</body>"
    with pytest.raises(InvalidProject) as raised:
        build({"recado.yaml": "name: Tienda", "mail/layout.html": layout})
    assert [(problem.line, problem.suggestion) for problem in raised.value.problems] == [
        (3, "did you mean `app`?"),
        (5, "did you mean `year`?"),
    ]


def test_a_layout_sees_the_digest_as_its_mail_does():
    layout = MailLayout("<p>{{ digest.count | default(1) }} news</p>{{ content }}")
    scope = Scope({"app": {"name": "Tienda"}, "digest": {"count": 3}}, "en", "UTC")
    assert "3 news" in layout.render(Template("Hola"), Template("Hola"), scope).html


@pytest.mark.parametrize("opening", ["{{ ", "{% ", "{# "])
def test_a_file_full_of_unclosed_tags_stays_text(opening):
    assert outline_of(opening * 60_000) == (opening * 60_000,)


def test_an_unclosed_tag_does_not_swallow_the_next():
    assert outline_of("{{ a {{ data.b }} c") == ("{{ a ", None, " c")


@pytest.mark.parametrize(
    "mistake",
    [
        '<p style="color: {{ data.colour }}">Hola</p>',
        '<a href="ftp://example.com">Archivos</a>',
        "<!-- {{ app.name }} -->",
        "<style>p { color: {{ data.colour }} }</style>",
        '<div\nstyle="color: {{ data.colour }}"\nalign="left">',
        "{{ app.name | uper }}",
        "{% if app.name = 1 %}{% endif %}",
    ],
)
def test_a_mistake_in_a_layout_is_reported_on_its_line(mistake):
    head = "<html>\n<body>{{ content }}" + ("\n" if "\n" in mistake else "\n\n")
    layout = f"{head}{mistake}\n<p>{{{{ year }}}}</p>\n</body>\n</html>"
    with pytest.raises(InvalidProject) as raised:
        build({"recado.yaml": "name: Tienda", "mail/layout.html": layout})
    assert [problem.line for problem in raised.value.problems] == [4]


def test_a_tag_in_the_theme_is_reported_on_its_line():
    with pytest.raises(InvalidProject, match=r"theme\.css:2: the mail theme holds only CSS"):
        build({"recado.yaml": "name: T", "mail/theme.css": "\n<style>\np { color: red }\n</style>"})
