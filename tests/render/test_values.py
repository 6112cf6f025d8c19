"""Each spelling of a number, a time or a list gives the clean value's result, or an error."""

from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.render.expressions import Condition, RenderError, Scope, Template

MEXICO = ZoneInfo("America/Mexico_City")
TAGS = {"0": "PHP", "2": "Kafka"}
CAST = "2026-12-05T00:00:00.000000Z"
SEEDED = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def scope(a=None, b=None):
    return Scope({"a": a, "b": b}, "es-MX", MEXICO.key)


@pytest.mark.parametrize(
    ("condition", "a", "b", "expected"),
    [
        ("a >= b", "950.00", "1200.00", False),
        ("a < b < 2000", "950", 1200, True),
        ("a != b", "42", 42, False),
        ("a == b", "1200.00", "1200", True),
        ("a == b", "0E-8", 0, True),
        ("a == b", 0.1 + 0.2, "0.30", True),
        ("a + b == 0.3", 0.1, 0.2, True),
        ("a == b", "01310", "1310", False),
        ("a == b", "01310", 1310, False),
        ("a == b", "+5255", "5255", False),
        ("a == b", "0e12", "0e34", False),
        ("a == b", "9007199254740993", 9007199254740992, False),
        ("a == true and b == false", "1", "False", True),
        ("a is true and b is false", 1, "0", True),
        ("a == b", "yes", False, False),
        ("a == b", None, False, False),
        ("a", "0", None, False),
        ("a", "00000", None, True),
        ("not a", "false", None, True),
        ("a or b", "0.00", "0", False),
        ("a and b", "0", True, False),
        ("a in b", "2", [1, 2], True),
        ("a not in b", 2, ["02"], True),
        ("a in b", "Kafka", TAGS, True),
        ("a in b", 7, {"7": 1, "x": 2}, True),
        ("a in b", "7", {"7": {"name": "Ana"}, "9": ["admin"]}, True),
        ("a in b.keys()", 2, TAGS, True),
        ("a in b.values()", 2, [2], True),
        ("a == b", ["PHP", "Kafka"], TAGS, True),
        ("a is even", "42", None, True),
        ("a < b", "2026-12-05T13:00:00-06:00", "2026-12-05T18:00:00Z", False),
        ("a == b", "2026-12-05 12:00:00", "2026-12-05T18:00:00.000Z", True),
        ("a > b", 1796493600001, "2026-12-05T18:00:00Z", True),
        ("a < b", "2026-12-05T03:00:00Z", "2026-12-05", True),
        ("a < b", "9:00", "10:00", True),
        ("a | as_day == b", CAST, "2026-12-05", True),
        ("a", "0001-01-01T00:00:00Z", None, False),
        ("a == null and b is none", "0000-00-00 00:00:00", "0001-01-01T00:00:00", True),
    ],
)
def test_a_condition_goes_by_what_the_values_mean(condition, a, b, expected):
    assert Condition(condition).holds(scope(a, b)) is expected
    tag = Template("{% if " + condition + " %}sí{% else %}no{% endif %}")
    assert tag.text(scope(a, b)) == ("sí" if expected else "no")


@pytest.mark.parametrize(
    ("source", "a", "expected"),
    [
        ("{{ (a + '99.00') | money('MXN') }}", "1200", "$1,299.00"),
        ("{{ a * 2 }} {{ a - 1 }} {{ a / 4 }} {{ -a }}", "1500.00", "3000 1499 375 -1500"),
        ("{{ a + '.' + '4' }} {{ a + '.' + a + '.' + a }}", "2", "2.4 2.2.2"),
        ("{{ a + ' ' + '12345678' }}", "55", "55 12345678"),
        ("{{ '+52' + a }}", "5512345678", "+525512345678"),
        ("{{ (a * 3) | money('MXN') }}", 1.005, "$3.02"),
        (
            "{{ a | sum }} {{ a | max }} {{ a | min }}",
            ["950.10", "1200.20"],
            "2150.3 1200.20 950.10",
        ),
        ("{{ a | sort | join(' ') }}", ["100", 9, "20.5"], "9 20.5 100"),
        ("{{ a | sort | join(' ') }}", ["b", "100", "A"], "100 A b"),
        ("{{ a | unique | join(' ') }}", [42, "42", "042", 42.0], "42 042"),
        ("{{ a | unique | join(' ') }}", ["1.1", "1.10"], "1.1 1.10"),
        ("{{ a | select | join }}{{ a | select('>', 5) | join }}", ["0", "10"], "1010"),
        ("{{ a | selectattr('n') | list | length }}", [{"n": "0"}, {"n": "1"}], "1"),
        ("{{ a | selectattr('n', 'eq', 1) | list | length }}", [{"n": 1}, {"n": "1"}], "2"),
        (
            "{% for n, rows in a | groupby('n') %}{{ n }}:{{ rows | length }} {% endfor %}",
            [{"n": "10"}, {"n": 9}, {"n": 10}],
            "9:1 10:2 ",
        ),
        ("{{ a | dictsort(by='value') | map('first') | join }}", {"x": "10", "y": "9"}, "yx"),
        ("{{ a or 'nada' }} {{ 'sí' if a else 'no' }}", "0", "nada no"),
        ("{{ a | round }} {{ (-a) | round }}", 4.5, "5 -5"),
        ("{{ a | round(2) | money('MXN') }} {{ '%.2f' | format(a) }}", 10.125, "$10.13 10.13"),
        ("{{ a | round(2, 'floor') }}", 1.15, "1.15"),
        ("/{{ a }} {{ 'n' ~ a }} {{ '%s' | format(a) }}", 1042.0, "/1042 n1042 1042"),
        ("{{ a }}", 0.00001, "0.00001"),
        ("{{ a }}", -99.13320812345678, "-99.13320812345678"),
        ("{{ {'7': 'x'}[a] }}", 7.0, "x"),
        ("{{ a | join(', ') }} {{ a | first }} {{ a | last }}", TAGS, "PHP, Kafka PHP Kafka"),
        ("{{ a | length }} {{ a[-1] }} {{ a[1:] | join }} {{ a[2] }}", TAGS, "2 Kafka Kafka Kafka"),
        ("{{ a | map('lower') | sort | join }} {{ (a + ['Go']) | last }}", TAGS, "kafkaphp Go"),
        ("{% for tag in a %}{{ tag }} {% endfor %}", {"2": "b", "0": "a"}, "b a "),
        ("{% for id in a %}{{ id }}={{ a[id] }}{% endfor %}", {"42": "Ana"}, "42=Ana"),
        ("{% for k, v in a.items() %}x{% endfor %}{{ a.get('k', 'no') }}", [], "no"),
        ("{{ a | date | default('nunca') }}", "-000001-11-30T00:00:00.000000Z", "nunca"),
        ("{{ a | date | default('nunca') }}", "/Date(-62135596800000)/", "nunca"),
        ("{{ a | date('dd/MM/yyyy') }}", "2026/12/05", "05/12/2026"),
        ("{{ a | date('dd/MM/yyyy') }}", [2026, 12, 5], "05/12/2026"),
        ("{{ a | as_day | date('d') }} {{ a | as_instant | date('d') }}", CAST, "5 4"),
        ("{{ a | date('d', timezone='UTC') }} {{ a | date('d', 'Europe/Madrid') }}", CAST, "5 5"),
        ("{{ a | date('d') }} {{ a | time('HH:mm') }}", CAST, "4 18:00"),
        ("{{ a | date('d HH:mm') }}", CAST, "4 18:00"),
    ],
)
def test_a_template_reads_values_as_their_producers_mean_them(source, a, expected):
    assert Template(source).text(scope(a)) == expected
    assert Template(source, fast=False).text(scope(a)) == expected


@pytest.mark.parametrize(
    ("source", "a", "cause"),
    [
        ("a + '99'", "1200", "`~`"),
        ("a + '99.00'", "1,200.00", "grouping"),
        ("a > '950.00'", "1.200,00", "decimal comma"),
        ("a == 1200", "1,200.00", "grouping"),
        ("a | float(0)", "1.200,50", "decimal comma"),
        ("a >= '950.00'", "N/A", "wrong type"),
        ("a | max", ["950.00", "pendiente"], "wrong type"),
        ("a * 2", "", "needs a number"),
        ("a < '950.00'", "", "empty value"),
        ("a == '1.1'", "1.10", "trailing zeros"),
        ("a | max", ["05/12/2026", "06/01/2026"], "year first"),
        ("a < '2026-12-05'", "0000-00-00", "empty value"),
        ("2 in a", TAGS, ".keys()"),
        ("a[1]", TAGS, "| list"),
        ("a | date", 20970, "Debezium"),
        ("a | date", 0, "send null"),
        ("a | date", 20270601, "yyyyMMdd"),
        ("a | date", 202706011800, "yyyyMMdd"),
        ("a | date", 639320904000000000, "ticks"),
        ("a | date", "05/12/2026", "either order"),
        ("a | date", "2026-12-05-06:00", "needs a time"),
        (
            "a | date",
            {"date": "2026-12-05 12:00", "timezone_type": 2, "timezone": "CST"},
            "zone",
        ),
        ("a | date", CAST, "`| as_day` or `| as_instant`"),
        ("a == '2026-12-05'", CAST, "as_day"),
    ],
)
def test_what_could_be_read_in_two_ways_is_refused_with_its_cause(source, a, cause):
    with pytest.raises(RenderError) as error:
        Template("{{ " + source + " }}").text(scope(a))
    assert cause in str(error.value)


def spellings_of_time(moment):
    local, seconds = moment.astimezone(MEXICO), int(moment.timestamp())
    clock = f"{local:%Y-%m-%d %H:%M:%S}"
    return [
        *(seconds * unit for unit in (1, 10**3, 10**6, 10**9)),
        *(str(seconds), f"{seconds}000", float(seconds), f"{seconds}.000000000"),
        *(f"{moment:%Y-%m-%dT%H:%M:%S}{end}" for end in ("Z", ".000Z", ".0000000+00:00", "+0000")),
        *(f"{moment:%Y-%m-%d %H:%M:%S}{end}" for end in ("+00", " UTC", " +0000 UTC")),
        *(local.isoformat(), f"{local.isoformat()}[America/Mexico_City]", clock, f" {clock} "),
        *(f"/Date({seconds}000)/", f"/Date({seconds}000-0600)/"),
        list(local.timetuple()[:6]),
        {"date": f"{clock}.000000", "timezone_type": 3, "timezone": MEXICO.key},
        {"date": f"{clock}.000000", "timezone_type": 1, "timezone": "-06:00"},
        {"seconds": str(seconds), "nanos": 0},
    ]


SHOWN = Template("{{ a | datetime('yyyy-MM-dd HH:mm:ss') }} {{ a == b }} {{ a < b }} {{ a > b }}")


@SEEDED
@given(st.integers(0, 30 * 365 * 86_400), st.sampled_from([-1, 0, 1]))
def test_each_spelling_of_a_time_is_the_same_time(seconds, later):
    moment = datetime(2023, 1, 1, tzinfo=UTC) + timedelta(seconds=seconds)
    other = (moment + timedelta(seconds=later)).isoformat()
    order = f"{later == 0} {later > 0} {later < 0}".lower()
    for spelling in spellings_of_time(moment):
        shown = SHOWN.text(scope(spelling, other))
        assert shown == f"{moment.astimezone(MEXICO):%Y-%m-%d %H:%M:%S} {order}", spelling


CALCULATIONS = [
    Template("{{ " + source + " }}")
    for source in (
        *("a | money('MXN')", "a | round(1)", "a < b", "a >= b", "a == b", "a in [b]", "not a"),
        *("a + b", "a - b", "a * 3", "[a, b] | sum", "[a, b] | max | float"),
    )
]
CENTS = st.integers(-(10**9), 10**9) | st.sampled_from([0, 100, 95_000, 120_000])


@SEEDED
@given(CENTS, CENTS)
def test_each_spelling_of_an_amount_gives_its_result_or_an_error(cents, other_cents):
    amount, other = Decimal(cents) / 100, other_cents / 100
    plain = [f"{amount:.2f}", f"{amount:.8f}", f" {amount} ", cents * 0.01]
    grouped = f"{amount:,.2f}"
    formatted = [grouped, f"${grouped}", grouped.translate(str.maketrans(",.", ".,"))]
    for template in CALCULATIONS:
        clean = template.text(scope(float(amount), other))
        for spelling in plain + formatted:
            try:
                assert template.text(scope(spelling, other)) == clean, (template, spelling)
            except RenderError:
                assert spelling not in plain, (template, spelling)
