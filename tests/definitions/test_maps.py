"""A map that is written as one `{{ … }}`, which may give anything."""

from datetime import UTC, datetime

import pytest

from recado.definitions import build
from recado.definitions.content import inbox_item
from recado.definitions.manifest import manifest_of
from recado.messages.text import BadInput
from recado.render.expressions import Scope
from recado_scheduler.schedules.rules import fire

NOON = datetime(2026, 12, 5, 12, tzinfo=UTC)
FILES = {
    "recado.yaml": "name: Tienda",
    "notifications/paid.yaml": 'inbox: {title: Pagado, data: "{{ data }}"}',
    "schedules.yaml": 'daily: {every: 1d, job: {name: report, args: "{{ instant.day }}"}}',
}


@pytest.fixture(scope="module")
def project():
    return build(FILES | {"jobs.py": manifest_of("@job\ndef report(day): ...")})


def item(project, data):
    return inbox_item(project.notifications["paid"], Scope({"data": data}, "en", "UTC"))


@pytest.mark.parametrize("nothing", [None, []])
def test_null_or_an_empty_list_adds_no_field_to_an_inbox_item(project, nothing):
    assert item(project, nothing) == {"title": "Pagado", "body": None, "link": None, "icon": None}


@pytest.mark.parametrize("data", ["text", 0, [1]])
def test_inbox_data_that_is_no_map_is_a_mistake_of_the_item(project, data):
    with pytest.raises(BadInput, match="must give a map"):
        item(project, data)


def test_a_scheduled_job_whose_args_are_no_map_fails_that_instant(project):
    firing = fire(project.schedules["daily"], project, NOON, NOON)
    assert (firing.outcome, firing.why) == ("failed", "a job's `args` must be a map")
