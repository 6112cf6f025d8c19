import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import ValidationError
from sqlalchemy import text
from sqlalchemy.exc import DBAPIError

from recado.runtime.database import connect
from recado_api import database
from recado_api.settings import Settings
from tests.api.callers import bearer, client, refusal, signed_in
from tests.support.waiting import wait_until
from tests.support.web import web

INBOX = "/me/notifications"
EVENT = {"id": "e1", "source": "shop", "type": "order.paid"}


def test_unknown_paths_and_methods_get_the_envelope(frontend):
    refusal(frontend.get("/nothing"), 404)
    reply = frontend.get("/events")
    refusal(reply, 405)
    assert reply.headers["allow"] == "POST"


def test_a_fault_of_ours_is_a_500_that_a_browser_can_read(public_system, frontend, user):
    # The JSON parser refuses this, though Postgres stores it.
    public_system.query(
        "INSERT INTO notifications VALUES (gen_random_uuid(), %s, 'deep', %s)",
        *(user, "[" * 1000 + "]" * 1000),
    )
    item = public_system.query("SELECT id FROM notifications WHERE recipient_id = %s", user)[0]
    reply = frontend.post(
        f"{INBOX}/{item['id']}/mark-read", headers={"origin": "https://app.example.com"}
    )
    assert "log" in refusal(reply, 500)["message"]
    assert reply.headers["access-control-allow-origin"] == "https://app.example.com"


@pytest.mark.parametrize(
    ("origin", "allowed"),
    [
        ("https://app.example.com", True),
        ("http://localhost:5173", True),
        ("https://other.example.com", False),
    ],
)
def test_only_listed_origins_pass_a_preflight(frontend, origin, allowed):
    asked = {"access-control-request-method": "DELETE", "origin": origin}
    asked["access-control-request-headers"] = "authorization, x-requested-with"
    reply = frontend.options(f"{INBOX}/1", headers=asked)
    assert reply.is_success == allowed
    assert reply.headers.get("access-control-allow-origin") == (origin if allowed else None)


def test_openapi_gives_each_public_route_its_security_and_schemas(public_system):
    reply = web.get(f"{public_system.services[0].url}/openapi.json")
    paths, components = reply.json()["paths"], reply.json()["components"]
    public = [op for path in paths if "/admin" not in path for op in paths[path].values()]
    assert len(public) == 10
    for operation in public:
        [[scheme]] = operation["security"]
        assert components["securitySchemes"][scheme]["scheme"] == "bearer"
        for status, response in operation["responses"].items():
            name = response["content"]["application/json"]["schema"]["$ref"]
            assert name.endswith("/Failure") == (status >= "400")
    assert set(re.findall(r'"#/components/schemas/(.*?)"', reply.text)) <= set(
        components["schemas"]
    )


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("api_key", "secreto", "at least 16"),
        ("admin_key", " " * 20, "at least 16"),
        ("jwt_secret", "secreto" * 4, "at least 32"),
        ("cors_origins", "*", "not an origin"),
        ("cors_origins", "https://example.com/app", "not an origin"),
        ("whoami_url", "example.com/api/user", "URL"),
    ],
)
def test_a_weak_or_malformed_setting_is_refused(name, value, cause):
    with pytest.raises(ValidationError, match=cause) as refused:
        Settings(database_url="postgresql://", kafka_brokers="", **{name: value})
    assert "secreto" not in str(refused.value)


def test_without_settings_routes_name_what_they_lack_and_no_origin_is_allowed(public_system):
    unset = ("RECADO_API_KEY", "RECADO_ADMIN_KEY", "RECADO_JWT_SECRET", "RECADO_CORS_ORIGINS")
    service = public_system.start("api", **dict.fromkeys(unset))
    with client(service, headers={**bearer("x"), "origin": "https://app.example.com"}) as http:
        assert "RECADO_API_KEY" in refusal(http.post("/events", json=EVENT), 503)["message"]
        assert "RECADO_ADMIN_KEY" in refusal(http.get("/admin/failed"), 503)["message"]
        assert "RECADO_JWT_SECRET" in refusal(http.get(INBOX), 503)["message"]
        assert "access-control-allow-origin" not in http.get(INBOX).headers
    service.stop()


def test_a_postgres_restart_costs_no_request_and_an_outage_is_a_503(crashable_system):
    system = crashable_system
    system.migrate()
    with client(system.start("api"), headers=signed_in(system, 1)) as http:

        def statuses():
            with ThreadPoolExecutor(8) as users:
                return set(users.map(lambda _: http.get(INBOX).status_code, range(40)))

        assert statuses() == {200}
        system.postgres.crash()
        system.postgres.start()
        assert statuses() == {200}
        system.postgres.crash()
        assert "Postgres" in refusal(http.get(INBOX), 503)["message"]
        key = bearer(system.env["RECADO_API_KEY"])
        assert http.post("/events", json=EVENT, headers=key).status_code == 202
        system.postgres.start()
        assert statuses() == {200}


async def test_work_whose_commit_got_no_answer_is_not_done_again(public_system):
    backends = []

    async def work(tx):
        backends.append(await tx.scalar(text("SELECT pg_backend_pid()")))
        public_system.query("SELECT pg_terminate_backend(%s, 5000)", backends[-1])

    async with connect(public_system.settings) as db:
        with pytest.raises(DBAPIError):
            await database.run(db, work, atomic=True)
    assert len(backends) == 1


def test_no_event_is_accepted_while_kafka_is_away(crashable_kafka_system):
    system = crashable_kafka_system
    system.migrate()
    with client(system.start("api"), headers=bearer(system.env["RECADO_API_KEY"])) as http:
        assert http.post("/events", json=EVENT).status_code == 202
        system.kafka.crash()
        assert "Kafka" in refusal(http.post("/events", json=EVENT), 503)["message"]
        system.kafka.start()
        wait_until(lambda: http.post("/events", json={**EVENT, "id": "e2"}).status_code == 202)
    assert any(b'"e2"' in record.value() for record in system.read("events"))
