import copy
import json
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.render.expressions import (
    Condition,
    InvalidTemplate,
    Printed,
    RenderError,
    Scope,
    Template,
    Tree,
)

APP = {"frontend_url": "https://app.example.com"}


def scope(**data):
    return Scope({"data": data, "app": APP}, "es-MX", "America/Mexico_City")


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ data.items }}", [1, None]),
        ("{{ data.items | length }}", 2),
        ("{{ data.items | map('string') }}", ["1", ""]),
        ("{{ {'a': data.items | select} }}", {"a": [1]}),
        ("{{ data.orders | map(attribute='items') | sum }}", 5),
        ("{{ data.n }}", 7),
        ("{{ data.n }}\n", 7),
        (" {{ data.n }}", " 7"),
        ("{{ data.none }}", None),
        ("a{{ data.none }}{{ data.none | upper }}{{ data.none ~ 'b' }}", "ab"),
        ("{{ data.items | join(',') }}", "1,"),
        ("{{ data.n > 1 }}!", "true!"),
        ("{{ data.a.b[0].c | default('x') }}", "x"),
        ("{{ nobody.a | default(data.b) | default(data.n) }}", 7),
        ("{{ data.none | default('x') }}", "x"),
        ("{{ data.none.a is defined }}", False),
        ("{{ 'a' if data.none }}", None),
        ("{{ data.name.split()[0] }}", "Ana"),
        ("{{ data.name[:3] }}", "Ana"),
        ("{{ data.code }}", "{{ 7*7 }}"),
        ("{{ '★' * 2 }}", "★★"),
        ("{{ '%05d' | format(data.n) }}", "00007"),
        ("{{ data.name | truncate(6) }}", "Ana…"),
        ("{% for k, v in data.orders[0].items() %}{{ k }}={{ v }}{% endfor %}", "items=2"),
        ("{% for i in data.none %}x{% else %}nada{% endfor %}", "nada"),
        ("{% for i in data.items %}{{ loop.index }}/{{ loop.length }} {% endfor %}", "1/2 2/2 "),
        ("|a|\n  {% for i in [1, 2] %}\n|{{ i }}|\n  {% endfor %}\nfin", "|a|\n|1|\n|2|\nfin"),
        ("a{% if data.n %}b{% endif %}\nc", "ab\nc"),
        ("{% raw %}\n{% if %}\n{% endraw %}", "\n{% if %}\n"),
    ],
)
def test_a_template_gives_plain_data(source, expected):
    value = Template(source).value(
        scope(
            items=[1, None],
            orders=[{"items": 2}, {"items": 3}],
            n=7,
            none=None,
            name="Ana María",
            code="{{ 7*7 }}",
        )
    )
    assert value == expected
    assert type(value) is type(expected)


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ data.membership.plan }}", "`data.membership.plan` is undefined"),
        ("{{ [data.nope] }}", "`data.nope` is undefined"),
        ("{{ [data.nope | default(data.other)] }}", "`data.other` is undefined"),
        ("{% if data.nope %}x{% endif %}", "`data.nope` is undefined"),
        ("{{ data.nope is none }}", "`data.nope` is undefined"),
        ("{{ data.keys }}", "`data.keys` is undefined"),
        ("{{ data[data.secret] }}", "`data[data.secret]` is undefined"),
        ("{{ data.secret.__class__ }}", "is undefined"),
        ("{{ [data] | map(attribute='nope') }}", "`nope` is undefined"),
        ("{{ data.secret | date }}", "`date` needs"),
        ("{{ data.secret | money('MXN') }}", "`money` needs a number"),
        ("{{ 1 | money(data.secret) }}", "currency code"),
        ("{{ data.secret | int }}", "`int` needs a number"),
        ("{{ data.secret > 1 }}", "wrong type"),
        ("{{ '1,500.00' * 2 }}", "needs a number"),
        ("{{ 1 / 0 }}", "division by zero"),
        ("{{ 9 ** 999999999 }}", "too large"),
        ("{{ 1e308 * 10 }}", "too large"),
        ("{{ 'x' * 9999999999 }}", "over the limit"),
        ("{{ range(9999999999) }}", "over the limit"),
        ("{{ data.big }}{{ data.big }}", "over the limit"),
        ("{{ data.big | replace('x', data.big) }}", "over the limit"),
        ("{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}", "limit"),
        ("{% set a %}{{ data.big }}{{ data.big }}{% endset %}", "over the limit"),
        ("{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}", "nested too deeply"),
        ("{{ range }}", "not text"),
        ("a\n\n{{ data.secret | date }}\nb", "on line 3: {{ data.secret | date }}"),
        ("{% if true %}\n\n{{ data.secret + 1 }}\n{% endif %}", "on line 3: {{ data.secret + 1 }}"),
    ],
)
def test_a_failure_names_its_cause_and_no_value(source, cause):
    with pytest.raises(RenderError) as error:
        Template(source).value(scope(secret="hunter2", big="x" * 600_000))
    assert cause in str(error.value)
    assert "hunter2" not in str(error.value).lower()


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ("{{ a | uper }}", "`upper`"),
        ("{% if a %}{{ a | map('uper') }}{% endif %}", "`upper`"),
        ("{{ a | safe }}", "always shown as text"),
        ("{{ a | money }}", "money(currency)"),
        ("{{ a | money('PESOS') }}", "currency code"),
        ("{{ a | date('d/m/Y') }}", "dd/MM/yyyy"),
        ("{{ a | date('d de MMMM') }}", "'de'"),
        ("{{ a | date('lnog') }}", "`long`"),
        ("{{ a | date(timezone='Marte') }}", "time zone"),
        ("{{ $user->name }}", "no `$`"),
        ("{{ a.append(1) }}", "unknown method"),
        ("{% if a %}", "endif"),
        ("{% include 'a' %}", "not supported"),
        ("{% filter upper %}{{ a }}{% endfilter %}", "not supported"),
        ("{% call m() %}{{ a }}{% endcall %}", "not supported"),
        ("{% for a in b recursive %}{% endfor %}", "not supported"),
        ("{{ " + "(" * 500 + "1" + ")" * 500 + " }}", "too complex"),
    ],
    ids=lambda text: text[:40],
)
def test_what_no_data_could_render_is_refused_when_it_is_read(source, advice):
    with pytest.raises(InvalidTemplate) as error:
        Template(source)
    assert advice in str(error.value)


@pytest.mark.parametrize(
    "source",
    [
        "*{{ data.x }}*",
        "*{{ '#x' }}*",
        "{% if data.x %}*{{ data.x | trim }}{{ '' }}*{% endif %}",
        "{% for x in [data.x] %}*{{ x }}*{% endfor %}",
        "{% set y %}{{ data.x }}{% endset %}*{{ y }}*",
        "{% set y | lower %}{{ data.x }}{% endset %}*{{ y }}*",
        "{% macro m(x) %}{{ x }}{% endmacro %}*{{ m(data.x) }}*",
        "{% with y = data.x %}*{% print y %}*{% endwith %}",
    ],
)
def test_data_never_becomes_the_authors_text(source):
    parts = list(Template(source).parts(scope(x="#x")))
    assert "".join(part for part in parts if not isinstance(part, Printed)) == "**"
    assert "".join(part for part in parts if isinstance(part, Printed)) == "#x"


def test_a_template_cannot_change_its_data():
    names = scope(user={"a": 1})
    with pytest.raises(RenderError):
        Template("{% set u = data.user %}{% set u.a = 2 %}").text(names)
    Template("{{ data.user }}").value(names)["a"] = 3
    assert names.names["data"] == {"user": {"a": 1}}


def test_a_condition_is_a_bare_expression():
    assert Condition("data.total > 0 and data.coupon == null").holds(scope(total=1, coupon=None))
    assert not Condition("data.items | select").holds(scope(items=[0]))
    with pytest.raises(RenderError, match=r"`data\.total` is undefined"):
        Condition("data.total").holds(scope())
    with pytest.raises(InvalidTemplate, match=r"write it as: data\.total > 0"):
        Condition("{{ data.total > 0 }}")
    with pytest.raises(InvalidTemplate):
        Condition("data.a data.b")


def test_a_tree_renders_its_strings_and_keeps_its_other_scalars():
    tree = Tree({"id": "{{ data.id }}", "tags": ["n{{ data.id }}", 2, None, True]})
    assert tree.value(scope(id=7)) == {"id": 7, "tags": ["n7", 2, None, True]}


@pytest.mark.parametrize(
    ("source", "value", "expected"),
    [
        ("{{ data.x }}", "https://example.com/a?b=c%20d&e", "https://example.com/a?b=c%20d&e"),
        ("{{ data.x }}", '/a b"\n<', "/a%20b%22%0A%3C"),
        ("{{ data.x }}", "/\\example.com", "/%5Cexample.com"),
        ("{{ data.x }}", None, ""),
        ("{{ app.frontend_url }}/a/{{ data.x }}", "b/c?", "https://app.example.com/a/b%2Fc%3F"),
        ("/a?q={{ data.x | urlencode }}", "a b&c", "/a?q=a%20b%26c"),
        ("/a?{{ data.x | urlencode }}", {"q": "a&b", "n": 1}, "/a?q=a%26b&n=1"),
        ("{% if data.x %}/a/{{ data.x }}{% endif %}", "ñ/", "/a/%C3%B1%2F"),
        ("mailto:{{ data.x }}", "a+b@example.com?cc=", "mailto:a+b@example.com%3Fcc%3D"),
        ("tel:{{ data.x }}", "+5215512345678", "tel:+5215512345678"),
    ],
)
def test_data_in_a_link_stays_text(source, value, expected):
    assert Template(source).url(scope(x=value)) == expected


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{ data.x }}", "javascript:alert(1)"),
        ("{{ data.x }}", " Java\tScript:alert(1)"),
        ("{{ data.x }}", "//example.com"),
        ("/{{ data.x }}/example.com", ""),
        ("/orders/{{ data.x }}/pay", ".."),
        ("{{ app.frontend_url }}{{ data.x }}", ".example.org"),
        ("{{ data.x }}/edit", "https://example.com"),
    ],
)
def test_a_link_that_would_lead_elsewhere_is_refused(source, value):
    with pytest.raises(RenderError, match="link"):
        Template(source).url(scope(x=value))


@settings(derandomize=True, deadline=None, database=None)
@given(st.text().filter(lambda text: text not in (".", "..")))
def test_any_text_comes_back_out_of_a_link_as_it_went_in(text):
    link = urlsplit(Template("/a/{{ data.x }}?q={{ data.x }}").url(scope(x=text)))
    assert [unquote(segment) for segment in link.path.split("/")] == ["", "a", text]
    assert parse_qs(link.query, keep_blank_values=True) == {"q": [text]}


SCALARS = (
    st.sampled_from([None, True, "2026-12-05", "2026-12-05T02:00:00Z", "1499.50", ""])
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=5)
)
VALUES = SCALARS | st.lists(SCALARS, max_size=2) | st.dictionaries(st.just("items"), SCALARS)
PATHS = ["data.a", "data.a", "data.b", "data.a.items", "data['b'][0]", "nobody", "'x'", "null"]
FILTERS = [
    *("upper", "trim", "length", "int", "float", "round(1)", "string", "tojson", "urlencode"),
    *("default('x')", "default(1, true)", "join(', ')", "replace('a', 'b')", "truncate(4)"),
    *("date", "time", "datetime(format='long')", "money('BRL')", "number(2)"),
]
EXPRESSIONS = st.builds(
    lambda path, filters: "{{ " + " | ".join([path, *filters]) + " }}",
    st.sampled_from(PATHS),
    st.lists(st.sampled_from(FILTERS), max_size=2),
)


def outcome(render, names):
    try:
        return render(names)
    except RenderError as error:
        return ("failed", str(error))


@settings(derandomize=True, deadline=None, database=None, max_examples=400)
@given(st.lists(EXPRESSIONS | st.just("Hola "), min_size=1, max_size=2), VALUES, VALUES)
def test_closures_and_jinja2_give_the_same_results(pieces, a, b):
    names = scope(a=a, b=b)
    before = copy.deepcopy(names)

    def results(template):
        return (
            json.dumps(outcome(template.value, names), allow_nan=False),
            outcome(template.url, names),
            outcome(
                lambda s: [(type(p), p) for p in template.parts(s) if type(p) is not str], names
            ),
        )

    source = "".join(pieces)
    assert results(Template(source)) == results(Template(source, fast=False))
    assert names == before
