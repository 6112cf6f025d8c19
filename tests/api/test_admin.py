"""The admin routes' guards. What they do is tested with a notifier, in tests/ops."""

import httpx
import pytest

from tests.support.web import web


@pytest.fixture(scope="module")
def admin(public_system):
    with httpx.Client(
        base_url=f"{public_system.services[0].url}/api/v1/admin",
        timeout=60,
        headers={"authorization": f"Bearer {public_system.env['RECADO_ADMIN_KEY']}"},
    ) as admin:
        yield admin


def test_every_admin_route_refuses_the_producers_key_before_reading_a_body(admin, public_system):
    paths = web.get(f"{public_system.services[0].url}/openapi.json").json()["paths"]
    producer = {"authorization": f"Bearer {public_system.env['RECADO_API_KEY']}"}
    # Were the body read first, its mistake would be the answer.
    sent = {"headers": producer | {"content-type": "application/json"}, "content": b"{"}
    statuses = {
        admin.request(method, path.removeprefix("/api/v1/admin"), **sent).status_code
        for path, methods in paths.items()
        for method in methods
        if path.startswith("/api/v1/admin/")
    }
    assert statuses == {401}


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/failed/retry", {}),
        ("/failed/retry", {"ids": ["abcd"], "all": True}),
        ("/failed/retry", {"ids": [], "all": True}),
        ("/failed/retry", {"all": True, "include": ["everything"]}),
        ("/failed/flush", {}),
        ("/failed/flush", {"filter": {"cause": None}}),
        ("/failed/flush", {"all": True, "filter": {"couse": "refused"}}),
        ("/failed/flush", {"all": True, "dryrun": True}),
        ("/failed/forget", {"ids": []}),
    ],
)
def test_a_vague_or_misspelt_action_is_refused(admin, path, body):
    assert admin.post(path, json=body).status_code == 422


@pytest.mark.parametrize("query", ["since=ayer", "kind=mail", "page=0", "couse=refused"])
def test_a_bad_filter_is_named(admin, query):
    reply = admin.get(f"/failed?{query}")
    assert reply.status_code == 422
    assert query.partition("=")[0] in reply.json()["message"]


@pytest.mark.parametrize("path", ["/failed/abcd", "/failed/%00", "/why/nothing", "/why/a%00/0/1"])
def test_an_unknown_id_is_a_404(admin, path):
    assert admin.get(path).status_code == 404


def test_a_filter_that_matches_nothing_gives_one_empty_page(admin):
    reply = admin.get("/failed?event=%00").json()
    assert reply["data"] == []
    assert reply["meta"]["pagination"] == {
        "current_page": 1,
        "per_page": 50,
        "total": 0,
        "last_page": 1,
    }


@pytest.mark.parametrize(("path", "status"), [("/failed", 200), ("/why/nothing", 404)])
def test_a_connection_that_postgres_closed_costs_no_request(admin, public_system, path, status):
    admin.get(path)
    public_system.query(
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
        " AND datname = current_database() AND backend_type = 'client backend'"
    )
    assert admin.get(path).status_code == status
