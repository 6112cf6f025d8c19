import json
from base64 import b64encode
from datetime import UTC, datetime

import pytest

from recado.messages.events import BadEvent, event_from_json, read_event
from recado_api.public.records import record_of, structured_form

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
NAMES = {"specversion": "1.0", "id": "1", "source": "s", "type": "t"}
PNG = b"\x89PNG\0\xff"
XML = "<pedido>João</pedido>"


def kafka_binary(body, content_type):
    headers = {f"ce_{name}": value for name, value in NAMES.items()}
    return read_event(body, headers | {"content-type": content_type}, NOON)


def http_binary(body, content_type):
    headers = {f"ce-{name}": value for name, value in NAMES.items()}
    structured = structured_form(body, headers | {"content-type": content_type}, NOON)
    return read_event(record_of(structured, {}, NOON).value, {}, NOON)


def structured(body, content_type):
    fields = NAMES | {"datacontenttype": content_type, "data_base64": b64encode(body).decode()}
    return read_event(json.dumps(fields).encode(), {}, NOON)


def structured_with_a_header(body, content_type):
    fields = NAMES | {"data_base64": b64encode(body).decode()}
    return read_event(json.dumps(fields).encode(), {"content-type": content_type}, NOON)


MODES = [kafka_binary, http_binary, structured, structured_with_a_header]


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(
    ("content_type", "body", "data"),
    [
        ("application/xml", XML.encode(), XML),
        ("application/xml", json.dumps(XML).encode(), XML),
        ("application/soap+xml", XML.encode("utf-8-sig"), XML),
        ('Application/XML; charset="ISO-8859-1"', XML.encode("latin-1"), XML),
        ("text/plain; charset=utf-16", "olá".encode("utf-16"), "olá"),
        ("text/csv", b"42", "42"),
        ("image/png", PNG, "iVBORwD/"),
        ("application/octet-stream", PNG, "iVBORwD/"),
    ],
)
def test_data_that_is_not_json_reads_the_same_in_every_mode(mode, content_type, body, data):
    event = mode(body, content_type)
    assert (event.data, event.attributes["datacontenttype"]) == (data, content_type)
    assert event_from_json(event.as_json()) == event


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("content_type", ["", "application/octet-stream", "application/x+json"])
def test_json_is_read_whatever_it_is_called(mode, content_type):
    assert mode(b'{"a": 1}', content_type).data == {"a": 1}


def test_base64_needs_no_content_type():
    assert structured(PNG, None).data == "iVBORwD/"


@pytest.mark.parametrize("mode", [kafka_binary, http_binary])
@pytest.mark.parametrize(
    ("content_type", "body", "cause"),
    [
        ("application/json", XML.encode(), "not JSON"),
        ("", b'{"a": ', "needs its `content-type`"),
        ("text/plain", "olá".encode("latin-1"), "charset="),
        ("text/plain; charset=zip", b"a", "`zip`"),
    ],
)
def test_data_that_is_not_what_its_type_says_is_refused(mode, content_type, body, cause):
    with pytest.raises(BadEvent, match=cause):
        mode(body, content_type)
