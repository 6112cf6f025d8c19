"""A mail that may be unsubscribed from has its links, whatever the layout."""

import pytest

from recado.render.expressions import Scope, Template
from recado.render.mail import MailLayout

LINKS = {
    "url": "https://recado.example.com/unsubscribe/T",
    "label": "Darme de baja",
    "preferences_url": "https://recado.example.com/preferences/T",
    "preferences_label": "Preferencias",
}
OWN = '<a href="{{ unsubscribe.url }}">Baja</a>'


def html(layout, links):
    scope = Scope({"app": {"name": "Tienda"}, "data": {"vip": False}}, "es", "UTC")
    return MailLayout(layout).render(Template("Hola"), Template("Hola"), scope, links).html


@pytest.mark.parametrize(
    "layout",
    [
        None,
        "<html><body>{{ content }}</body></html>",
        "{{ content }}",
        "{{ content }}{% if unsubscribe %}" + OWN + "{% endif %}",
        "{{ content }}{% if data.vip %}" + OWN + "{% endif %}",
    ],
)
def test_the_link_is_there_once_and_never_in_critical_mail(layout):
    assert html(layout, LINKS).count(f'href="{LINKS["url"]}"') == 1
    assert "href" not in html(layout, None)
