import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recado.messages.addresses import read_recipients
from recado.messages.events import BadEvent, read_event
from recado.messages.text import BadInput, dump_json, load_json_values

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
TEXT = st.text(st.characters(exclude_categories=()), max_size=8)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
)


def read(**fields):
    body = json.dumps({"id": "1", "source": "s", "type": "t", **fields}).encode()
    return read_event(body, {}, NOON)


@pytest.mark.parametrize(
    ("time", "hour"), [(None, 12), ("2026-12-05T04:00:00-06:00", 10), ("2027-01-01T00:00:00Z", 12)]
)
def test_an_event_is_never_later_than_its_record(time, hour):
    assert read(time=time).time == NOON.replace(hour=hour)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["id", "time", "data", "data_base64", "subject"]), JSON))
def test_any_json_is_refused_with_a_cause_or_can_be_stored(fields):
    with suppress(BadEvent):
        event = read(**fields)
        assert "\\u0000" not in dump_json(event.as_json()).replace("\\\\", "")


def test_a_map_of_roles_skips_nulls_and_keeps_a_persons_first_role():
    to = {"candidate": 1, "company": None, "recruiters": ["1", 2]}
    people, mistakes = read_recipients(to, roles=to)
    assert [(p.id, p.role) for p in people] == [("1", "candidate"), ("2", "recruiters")]
    assert mistakes == []


@pytest.mark.parametrize("text", ['[{"a": 1}, {"a": 2}]', '\ufeff{"a": 1}\r\n\r\n{\r\n"a": 2}\r\n'])
def test_a_file_holds_an_array_or_one_value_after_another(text):
    assert load_json_values(text.encode()) == [{"a": 1}, {"a": 2}]


def test_a_mistake_in_a_file_names_its_line():
    with pytest.raises(BadInput, match="line 2"):
        load_json_values(b'{"a": 1}\n{"a": }')
