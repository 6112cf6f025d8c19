import pytest

from recado.render.expressions import RenderError, Scope, Template
from recado.render.locales import known_locale, known_timezone

MEXICO = ("es-MX", "America/Mexico_City")
BRAZIL = ("pt_br", "america/sao_paulo")


def shown(value, filter, reader):
    text = Template(f"{{{{ x | {filter} }}}}").text(Scope({"x": value}, *reader))
    return " ".join(text.split())


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("es-MX", "es_MX"),
        (" es_mx.UTF-8", "es_MX"),
        ("pt-br", "pt_BR"),
        ("es-419", "es_419"),
        ("pt-QQ", "pt"),
        ("español", None),
        ("../es", None),
        ("", None),
        ("e" * 1000, None),
    ],
    ids=lambda text: str(text)[:12],
)
def test_a_locale_is_known_however_it_is_typed(typed, expected):
    assert known_locale(typed) == expected


def test_a_time_zone_is_known_however_it_is_typed():
    assert known_timezone("america/mexico city ") == "America/Mexico_City"
    assert known_timezone("utc") == "UTC"
    assert [known_timezone(text) for text in ("America", "localtime", "../UTC", "")] == [None] * 4


@pytest.mark.parametrize(
    ("value", "filter", "reader", "expected"),
    [
        ("2026-12-05T02:00:00.000000Z", "date('dd/MM/yyyy')", MEXICO, "04/12/2026"),
        ("2026-12-05T02:00:00Z", "date('long')", BRAZIL, "4 de dezembro de 2026"),
        ("2026-12-05T00:00:00Z", "date('long', timezone='UTC')", MEXICO, "5 de diciembre de 2026"),
        ("2026-12-05T18:00:00+00:00", "time", BRAZIL, "15:00"),
        ("2026-12-05T18:00:00Z", "datetime('short')", BRAZIL, "05/12/2026 15:00"),
        (
            "2026-12-05T18:00:00Z",
            "datetime(\"d 'de' MMMM, HH:mm\")",
            MEXICO,
            "5 de diciembre, 12:00",
        ),
        ("2026-12-05 02:00:00", "datetime('dd HH:mm')", MEXICO, "05 02:00"),
        ("18:30:00", "time", BRAZIL, "18:30"),
        (1796493600, "datetime('yyyy-MM-dd HH:mm')", MEXICO, "2026-12-05 12:00"),
        (None, "date | default('sin fecha')", MEXICO, "sin fecha"),
        ("1499.5", "money('MXN')", MEXICO, "$1,499.50"),
        (1499.5, "money('brl')", BRAZIL, "R$ 1.499,50"),
        (0.125, "money('MXN')", MEXICO, "$0.13"),
        ("1234567890123456789", "number", BRAZIL, "1.234.567.890.123.456.789"),
        (0.1 + 0.2 - 0.3, "money('MXN')", MEXICO, "$0.00"),
        (0.3 - 0.2 - 0.1, "money('MXN')", MEXICO, "$0.00"),
        (-0.005, "money('MXN')", MEXICO, "-$0.01"),
        (-0.4, "number(0)", MEXICO, "0"),
        (2.5, "number(0)", MEXICO, "3"),
        (1234, "number(2)", BRAZIL, "1.234,00"),
    ],
)
def test_values_are_shown_in_the_readers_locale_and_zone(value, filter, reader, expected):
    assert shown(value, filter, reader) == expected


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago", "America/Santiago"])
@pytest.mark.parametrize("filter", ["date('short')", "date('dd/MM/yyyy')", "datetime('short')"])
def test_a_date_without_a_time_never_shifts_a_day(zone, filter):
    assert shown("2026-09-06", filter, ("pt-BR", zone)) == "06/09/2026"


@pytest.mark.parametrize(
    ("value", "filter"),
    [
        ("05/12/2026", "date"),
        ("2026-02-30", "date"),
        (True, "date"),
        ("2026-12-05", "time"),
        ("1.499,50", "money('BRL')"),
        ("1,499", "number"),
        ("NaN", "number"),
    ],
)
def test_an_ambiguous_or_impossible_value_is_an_error(value, filter):
    with pytest.raises(RenderError, match="needs"):
        shown(value, filter, MEXICO)
