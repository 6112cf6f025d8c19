"""The `http` step, connections and retention, as a project's files give them."""

import json
from datetime import timedelta
from urllib.parse import parse_qsl, unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.definitions import InvalidProject, build
from recado.definitions.connections import Env
from recado.definitions.http import encode_query
from recado.messages.text import BadInput
from recado.render.expressions import Scope

ERP = "name: Loja\nconnections:\n  erp:\n    url: https://erp.example.com\n"


def step(keys):
    flow = "steps:\n  take: {set: '{{ trigger.data }}'}\n"
    flow += f"  call: {{http: {{connection: erp, {keys}}}}}\n"
    return build({"recado.yaml": ERP, "flows/a.yaml": flow}).flows["a"].steps["call"].http


def request(http, **data):
    return http.request(Scope({"vars": data}, "pt-BR", "UTC"))


def test_data_fills_path_query_headers_and_body():
    http = step("""
        method: put, path: "/pedidos/{{ vars.id }}/ação",
        query: {cep: 01310, v: 1.10, tag: "{{ vars.tags }}", none: "{{ vars.none }}"},
        headers: {X-Loja: "{{ vars.id }}", X-None: "{{ vars.none }}"},
        json: [{tags: "{{ vars.tags }}"}]""")
    made = request(http, id="a/b c?#%", tags=["x&y", True], none=None)
    assert json.loads(json.dumps(made)) == {
        "method": "PUT",
        "path": "/pedidos/a%2Fb%20c%3F%23%25/a%C3%A7%C3%A3o",
        "query": {"cep": "01310", "v": "1.10", "tag": ["x&y", "true"]},
        "headers": {"X-Loja": "a/b c?#%"},
        "json": [{"tags": ["x&y", True]}],
    }


def test_the_method_follows_from_the_body():
    assert request(step("path: a")) == {"method": "GET", "path": "/a", "query": {}, "headers": {}}
    assert request(step("json: {}"))["method"] == "POST"


def test_a_value_that_is_already_encoded_is_not_encoded_twice():
    assert request(step('path: "/{{ vars.x | urlencode }}"'), x="a/b c")["path"] == "/a%2Fb%20c"


@pytest.mark.parametrize("value", ["", None, ".", "..", "../admin", "a\\..\\b", "x" * 8001])
def test_a_value_that_would_lead_to_another_resource_is_refused(value):
    with pytest.raises(BadInput, match=r"segment|limit"):
        request(step('path: "/pedidos/{{ vars.id }}"'), id=value)


def test_a_line_break_in_a_header_is_refused_without_being_quoted():
    with pytest.raises(BadInput, match=r"^the header `X-Nome` holds a line break[a-z ]*$"):
        request(step('headers: {X-Nome: "{{ vars.name }}"}'), name="Ana\r\nX-Outro: 1")


def test_any_text_stays_one_segment_and_one_parameter():
    http = step('path: "/a/{{ vars.x }}/b", query: {q: "{{ vars.x }}"}')

    @settings(derandomize=True, database=None, deadline=None)
    @given(st.text("ab/\\?#%&=+;@: \n\0é2Ff", min_size=1))
    def check(text):
        made = request(http, x=text)
        assert [unquote(segment) for segment in made["path"].split("/")] == ["", "a", text, "b"]
        assert parse_qsl(encode_query(made["query"])) == [("q", text)]

    check()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ('path: "https://other.example.com/a"', "can't name a host"),
        ('path: "/a?b=1"', "under `query:`"),
        ("path: /a/../b", r"can't hold \. or"),
        ("method: GET, json: {a: 1}", "a GET has no body"),
        ("method: POTS", "did you mean `POST`"),
        ("headers: {Host: other.example.com}", "sets `Host` itself"),
        ("headers: {X Loja: a}", "not a header's name"),
        ("headers: {Authorization: Bearer abc}", "would keep a secret"),
    ],
)
def test_mistakes_in_a_step_are_found_by_check(keys, message):
    with pytest.raises(InvalidProject, match=message):
        step(keys)


def connection(keys):
    return build({"recado.yaml": f"name: a\nconnections:\n  erp: {{{keys}}}\n"}).app.connections


def test_a_connection_holds_the_names_of_its_secrets():
    erp = connection("url: {env: ERP_URL}, basic: {user: loja, password: {env: ERP_PASS}}")["erp"]
    assert (erp.url, erp.basic.user, erp.basic.password) == (
        Env("ERP_URL"),
        "loja",
        Env("ERP_PASS"),
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("url: erp.example.com", "not a base URL"),
        ('url: "https://a:hunter2@erp.example.com"', "can't hold a password"),
        ('url: "${ERP_URL}"', "not templates"),
        ("url: {env: RECADO_DATABASE_URL}", "reserved"),
        ("url: {env: U}, bearer: {env: recado_admin_key}", "reserved"),
        ("url: {env: U}, headers: {X-A: {env: PGPASSWORD}}", "reserved"),
        ("url: {env: U}, bearer: hunter2", "name of an environment variable"),
        ("url: {env: U}, headers: {X-Api-Key: hunter2}", "would keep a secret"),
        ("url: {env: U}, bearer: {env: A}, basic: {user: a}", "same header"),
        ("url: {env: U}, concurrency: 0", "concurrency"),
    ],
)
def test_mistakes_in_a_connection_are_found_without_repeating_a_secret(keys, message):
    with pytest.raises(InvalidProject, match=message) as raised:
        connection(keys)
    assert "hunter2" not in str(raised.value)


def test_a_retention_changes_only_the_periods_that_it_names():
    text = "name: a\nretention: {runs: 7d, keep_events: project.status_changed}"
    kept = build({"recado.yaml": text}).app.retention
    assert (kept.runs, kept.events) == (timedelta(days=7), timedelta(days=15))
    assert kept.keep_events == ("project.status_changed",)


@pytest.mark.parametrize("period", ["3m", "731d"])
def test_a_retention_outside_its_bounds_is_refused(period):
    with pytest.raises(InvalidProject, match="between 1 and 730 days"):
        build({"recado.yaml": f"name: a\nretention: {{runs: {period}}}"})
