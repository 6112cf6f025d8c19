import re
import secrets
import time
from uuid import uuid4

import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed

from recado.store import live as hints
from recado_api.auth.users import CLOCK_SKEW
from recado_api.public.live.protocol import NOTIFICATION, App, configured_app
from recado_api.settings import Settings
from tests.api.callers import bearer, host_application, refusal
from tests.live.setting import INBOX, KEY, SECRET, WATCHERS, pusher
from tests.support.waiting import wait_until
from tests.support.web import web

APP = App(KEY, SECRET.encode(), "App.Models.User")
IDS = st.text(min_size=1, max_size=255).filter(str.isprintable)


def close_code(client):
    with pytest.raises(ConnectionClosed) as closed:
        client.until("the end")
    return closed.value.rcvd and closed.value.rcvd.code


def subscribe_with(client, service, token, user, socket_id=None):
    own = client.until("pusher:connection_established")["socket_id"]
    asked = {"socket_id": socket_id or own, "channel_name": APP.channel(user)}
    reply = web.post(f"{service.url}/broadcasting/auth", data=asked, headers=bearer(token))
    assert token not in reply.text
    client.send("pusher:subscribe", channel=APP.channel(user), **reply.json())


def test_the_signature_is_that_of_pushers_published_example():
    signature = "58df8b0c36d6982b82c3ecf6b4662e34fe8c25bba48f5369f135bf843651c3a4"
    assert APP.sign("1234.1234", "private-foobar") == f"{KEY}:{signature}"


@settings(derandomize=True)
@given(IDS)
def test_every_id_has_a_channel_that_pusher_allows_and_that_leads_back_to_it(user):
    assert re.fullmatch(r"[A-Za-z0-9_\-=@,.;]+", APP.channel(user))
    assert APP.user(APP.channel(user)) == user


def test_an_inbox_has_one_spelling():
    assert APP.channel("auth0|é") == "private-App.Models.User.auth0;7C;C3;A9"
    for other in ("private-App.Models.User.;34", "private-App.Models.User.;00", "private-x.4", "4"):
        assert APP.user(other) is None


def test_the_model_may_be_a_php_class_and_the_secret_comes_from_the_secret_key_if_unset():
    def app(**values):
        return configured_app(Settings(database_url="postgresql://", kafka_brokers="", **values))

    first, second = (
        app(pusher_key="k", secret_key=letter * 32, pusher_model="\\App\\User") for letter in "ab"
    )
    assert first.channel("7") == "private-App.User.7"
    assert first.sign("1.1", "c") != second.sign("1.1", "c")
    assert app(pusher_key="k", secret_key=None) is None


def test_a_large_batch_becomes_a_few_hints_that_postgres_takes():
    changes = [(f"señora {number}", str(uuid4())) for number in range(1000)] + [("7", "")]
    payloads = list(hints.pack(changes))
    assert len(payloads) < 8
    assert max(len(payload.encode()) for payload in payloads) < 8000
    assert [change for payload in payloads for change in hints.unpack(payload)] == changes


def test_a_user_gets_a_signature_for_their_own_channel_alone(live):
    own = {"socket_id": "1.2", "channel_name": "private-App.Models.User.42"}
    for method, how in (("POST", "data"), ("POST", "json"), ("GET", "params")):
        with pusher(live.near) as client:
            asked = own | {"socket_id": client.until("pusher:connection_established")["socket_id"]}
            signed = live.call(42, method, "/broadcasting/auth", **{how: asked}).json()
            client.send("pusher:subscribe", channel=APP.channel("43"), **signed)
            assert client.until("pusher:subscription_error")["status"] == 403
            client.send("pusher:subscribe", channel=own["channel_name"], **signed)
            assert client.count() == 0
    with pusher(live.near) as client:
        subscribe_with(client, live.far, live.token(42), "42", socket_id="1.2")
        assert client.until("pusher:subscription_error")["status"] == 403
    refusal(live.call(43, "POST", "/broadcasting/auth", data=own), 403)
    refusal(live.call(42, "POST", "/broadcasting/auth"), 403)
    refusal(live.call(42, "POST", "/broadcasting/auth", data=own | {"socket_id": "1.2:x"}), 422)
    refusal(web.post(f"{live.far.url}/broadcasting/auth", data=own), 401)


def test_a_subscription_ends_when_its_token_expires(live, user):
    token = live.token(user, exp=int(time.time()) - CLOCK_SKEW + 5)
    with pusher(live.near) as client:
        subscribe_with(client, live.far, token, user)
        assert client.count() == 0
        assert close_code(client) == 4200


def test_the_longest_token_can_subscribe(live, user):
    with pusher(live.near) as client:
        subscribe_with(client, live.far, live.token(user, more=secrets.token_urlsafe(4500)), user)
        assert client.count() == 0


def test_a_subscription_outlasts_the_hosts_outage_but_not_a_revocation(live, user):
    with host_application(lambda _: (200, {"id": user})) as host:
        env = {"RECADO_WHOAMI_CACHE": "1s", "RECADO_PUSHER_SIGNATURE_LIFETIME": "1s"}
        api = live.system.start("api", RECADO_WHOAMI_URL=host.url, **env)
        with pusher(api) as client, pusher(api) as signed_by_host:
            signed_by_host.ask_for(user)
            subscribe_with(client, api, "1|sanctum", user)
            assert client.count() == 0
            host.answer, asked = (lambda _: (500, b"")), len(host.requests)
            wait_until(lambda: len(host.requests) > asked + 1)
            live.notify(user, "Sigue")
            assert client.until(NOTIFICATION)["title"] == "Sigue"
            host.answer = lambda _: (401, {})
            assert close_code(client) == close_code(signed_by_host) == 4200
        api.stop()


def test_the_count_follows_every_change_made_on_another_replica(live, user):
    for title in "abcd":
        live.store(user, title)
    first, second, *_ = (item["id"] for item in live.call(user, "GET", INBOX).json()["data"])
    with pusher(live.near) as client:
        assert client.subscribe(user) == 4
        for method, path, count in (
            ("POST", f"{first}/read", 3),
            ("DELETE", second, 2),
            ("POST", "read-all", 0),
        ):
            assert live.call(user, method, f"{INBOX}/{path}").status_code == 200
            assert client.count() == count
        live.notify(f"not-{user}", "Ajeno")
        live.system.wait_consumed("notifier")
        live.notify(user, "Propio")
        assert client.until(NOTIFICATION)["title"] == "Propio"
        assert client.count() == 1


def test_mistakes_are_answered_and_limits_hold(live, user):
    with pusher(live.near) as client:
        client.ask_for(user, secret="another")
        assert "signature" in client.until("pusher:error")["message"]
        client.connection.send("{")
        assert "JSON" in client.until("pusher:error")["message"]
        for number in range(11):
            client.ask_for(f"{user}-{number}")
        assert "at most 10" in client.until("pusher:subscription_error")["error"]
        client.send("pusher:unsubscribe", channel=APP.channel(f"{user}-0"))
        client.ask_for(user)
        assert client.until("pusher_internal:subscription_succeeded") == {}
        client.send("pusher:ping")
        assert client.until("pusher:pong") == {}
        client.connection.send("x" * 10_001)
        assert close_code(client) == 1009
    for path, code in (("/app/other", 4001), (f"/app/{KEY}?protocol=4", 4007)):
        with pusher(live.near, path) as client:
            assert close_code(client) == code


def test_a_client_that_stops_reading_is_dropped_and_holds_up_no_other(live, user):
    with pusher(live.near, max_queue=1) as slow, pusher(live.near) as quick:
        slow.subscribe(user)
        quick.subscribe(user)
        live.store(user, "Grande", body="x" * 400_000)
        item = live.call(user, "GET", INBOX).json()["data"][0]["id"]
        with psycopg.connect(live.system.database_url, autocommit=True) as db:
            for _ in range(25):
                db.execute("SELECT pg_notify(%s, %s)", (hints.CHANNEL, *hints.pack([(user, item)])))
                assert quick.until(NOTIFICATION)["id"] == item
        with pytest.raises(ConnectionClosed):
            for _ in range(25):
                slow.until(NOTIFICATION)


def test_clients_are_told_to_reconnect_when_hints_may_have_been_missed(live, user):
    with pusher(live.near) as client:
        client.subscribe(user)
        live.cut_listening()
        assert close_code(client) == 4100


def test_an_idle_client_is_sent_away_and_a_stopping_replica_sends_away_the_rest(live, user):
    replica = live.system.start("api", RECADO_PUSHER_SUBSCRIBE_WITHIN="2s")
    with pusher(replica) as subscribed, pusher(replica) as idle:
        subscribed.subscribe(user)
        assert close_code(idle) == 4100
        replica.stop()
        assert close_code(subscribed) == 4200
    assert "Traceback" not in replica.log + live.near.log


def test_no_hint_is_sent_while_nobody_is_subscribed(live, user):
    wait_until(lambda: not live.system.query(f"SELECT pid {WATCHERS}"))
    with psycopg.connect(live.system.database_url, autocommit=True) as db:
        db.execute(f"LISTEN {hints.CHANNEL}")
        live.notify(f"unwatched-{user}", "Nadie mira")
        live.system.wait_consumed("notifier")
        with pusher(live.near) as client:
            client.subscribe(user)
            live.notify(user, "Alguien mira")
            [first] = db.notifies(timeout=60, stop_after=1)
    assert [recipient for recipient, _ in hints.unpack(first.payload)] == [user]
