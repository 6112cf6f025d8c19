import asyncio
import time

import httpx
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from jwt import InvalidSignatureError
from jwt.algorithms import ECAlgorithm, RSAAlgorithm
from pydantic import ValidationError

from recado_api.auth import jwks
from recado_api.auth.users import Users
from recado_api.auth.whoami import WhoAmI
from recado_api.replies import Refusal
from recado_api.settings import Settings
from tests.api.callers import bearer, client, host_application, refusal, sign

COUNT = "/me/notifications/unread-count"
RSA = rsa.generate_private_key(65537, 2048)
EC = ec.generate_private_key(ec.SECP256R1())
SHARED = "a shared secret that a key set must not list"
KEYS = [
    {**RSAAlgorithm.to_jwk(RSA.public_key(), as_dict=True), "kid": "rsa"},
    {**ECAlgorithm.to_jwk(EC.public_key(), as_dict=True), "kid": "ec"},
    {
        "kty": "oct",
        "kid": "oct",
        "k": "YSBzaGFyZWQgc2VjcmV0IHRoYXQgYSBrZXkgc2V0IG11c3Qgbm90IGxpc3Q",
    },
    {"kty": "RSA", "kid": "broken"},
]
OURS = {"sub": 42, "iss": "https://id.example.com", "aud": "recado"}
ANSWERS = {
    "1|plain": (200, {"id": 42}),
    "2|resource": (200, {"data": {"id": "42"}}),
    "3|broken": (500, b"Whoops"),
    "4|redirected": (302, b""),
    "5|page": (200, b"<html>"),
    "6|nobody": (200, {"name": "Ana"}),
}


def laravel(request):
    if request.path == "/jwks":
        return 200, {"keys": KEYS}
    return ANSWERS.get(request.headers["authorization"][7:], (401, {"message": "Unauthenticated."}))


@pytest.fixture(scope="module")
def host():
    with host_application(laravel) as host:
        yield host


@pytest.fixture(scope="module")
def ask(public_system, host):
    """Asks, with a token, an api that has only a key set and a who-am-I URL. User 42 has mail."""
    public_system.query(
        "INSERT INTO notifications VALUES (gen_random_uuid(), '42', 'welcome', '{}')"
    )
    service = public_system.start(
        "api",
        RECADO_JWT_SECRET=None,
        RECADO_JWKS_URL=f"{host.url}/jwks",
        RECADO_JWT_ISSUER=OURS["iss"],
        RECADO_JWT_AUDIENCE=OURS["aud"],
        RECADO_WHOAMI_URL=f"{host.url}/api/user",
    )
    with client(service) as http:
        yield lambda token: http.get(COUNT, headers=bearer(token))
    service.kill()


@pytest.fixture
async def http():
    async with httpx.AsyncClient() as http:
        yield http


class Clock:
    now = 0

    def __call__(self):
        return self.now


def asking(host, **more):
    return Settings(database_url="postgresql://", kafka_brokers="", whoami_url=host.url, **more)


@pytest.mark.parametrize(
    ("claims", "cause"),
    [
        ({"exp": None}, '"exp"'),
        ({"exp": int(time.time()) - 60}, "expired"),
        ({"sub": None}, '"sub"'),
        ({"sub": ["1"]}, "text or a whole number"),
        ({"sub": "a\0"}, "printable"),
    ],
)
def test_a_jwt_needs_a_subject_and_an_expiry(public_system, frontend, claims, cause):
    token = sign(public_system.env["RECADO_JWT_SECRET"], **{"sub": "1", **claims})
    assert cause in refusal(frontend.get(COUNT, headers=bearer(token)), 401)["message"]


def test_only_a_token_signed_with_the_secret_is_taken(public_system, frontend):
    others = [sign(SHARED, sub=1), sign(None, "none", sub=1), sign(RSA, "RS256", sub=1), "1|x"]
    for token in (*others, "x" * 9000, public_system.env["RECADO_API_KEY"]):
        refusal(frontend.get(COUNT, headers=bearer(token)), 401)
    del frontend.headers["authorization"]
    assert frontend.get(COUNT).headers["www-authenticate"] == "Bearer"


def test_an_audience_is_ignored_until_one_is_set(public_system, frontend):
    token = sign(public_system.env["RECADO_JWT_SECRET"], **OURS)
    assert frontend.get(COUNT, headers=bearer(token)).status_code == 200


def test_a_key_set_gives_asymmetric_keys_and_no_others(ask):
    for signer in ((RSA, "RS256", "rsa"), (RSA, "PS256", "rsa"), (EC, "ES256", "ec")):
        assert ask(sign(*signer, **OURS)).json()["data"] == {"unread_count": 1}
    for signer in ((SHARED, "HS256", "oct"), (EC, "ES256", "rsa"), (RSA, "RS256", "broken")):
        refusal(ask(sign(*signer, **OURS)), 401)


@pytest.mark.parametrize("claim", ["iss", "aud"])
@pytest.mark.parametrize("value", ["another", None])
def test_issuer_and_audience_must_be_those_set(ask, claim, value):
    refusal(ask(sign(RSA, "RS256", "rsa", **{**OURS, claim: value})), 401)


def test_a_key_set_alone_is_refused_at_start(host):
    with pytest.raises(ValidationError, match="RECADO_JWT_ISSUER or RECADO_JWT_AUDIENCE"):
        asking(host, jwks_url=f"{host.url}/jwks")


@pytest.mark.parametrize(
    ("claims", "status"),
    [
        ({"aud": None, "client_id": "recado"}, 200),
        ({"aud": None, "client_id": "recado-admin"}, 401),
        ({"aud": "another", "client_id": "recado"}, 401),
        ({"aud": ["another", "recado"], "client_id": "web"}, 200),
    ],
)
def test_cognitos_client_id_stands_in_for_a_missing_audience(ask, claims, status):
    assert ask(sign(RSA, "RS256", "rsa", **OURS | claims)).status_code == status


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("custom:user_id", {"custom:user_id": "7"}),
        ("https://app.example.com/id", {"https://app.example.com/id": 7}),
        ("app_metadata.id", {"app_metadata": {"id": 7}}),
    ],
)
async def test_the_id_may_be_in_another_claim_and_then_sub_never_counts(http, host, claim, claims):
    users = Users(asking(host, jwt_secret=SHARED, jwt_id_claim=claim), http)
    assert await users.identify(sign(SHARED, sub="42", **claims)) == "7"
    assert await users.identify(sign(SHARED, **claims)) == "7"
    with pytest.raises(Refusal, match=claim):
        await users.identify(sign(SHARED, sub="42"))


def test_a_sanctum_token_is_checked_by_the_host_once_and_without_cookies(ask, host):
    host.requests.clear()
    for token in ("1|plain", "2|resource") * 2:
        assert ask(token).json()["data"] == {"unread_count": 1}
    assert [(r["authorization"], r["accept"], r["cookie"]) for r in host.requests] == [
        ("Bearer 1|plain", "application/json", None),
        ("Bearer 2|resource", "application/json", None),
    ]
    refusal(ask("9|revoked"), 401)


@pytest.mark.parametrize(
    ("token", "cause"),
    [
        ("3|broken", "answered 500"),
        ("4|redirected", "answered 302"),
        ("5|page", "JSON"),
        ("6|nobody", "RECADO_WHOAMI_ID_PATH"),
    ],
)
def test_a_host_in_trouble_signs_nobody_out(ask, token, cause):
    assert cause in refusal(ask(token), 503)["message"]


async def test_a_host_that_drops_the_connection_is_an_outage(http):
    with host_application(laravel) as host:
        host.verify_request = lambda *_: False
        with pytest.raises(Refusal, match="didn't answer") as refused:
            await WhoAmI(http, asking(host)).identify("1|plain")
    assert refused.value.status == 503


async def test_lookups_are_shared_then_expire_and_are_bounded(http):
    clock = Clock()
    with host_application(lambda _: (200, {"id": 1, "user": {"uuid": "u"}})) as host:
        users = WhoAmI(http, asking(host, whoami_id_path="user.uuid"), clock, most=2)
        assert await asyncio.gather(*(users.identify("a") for _ in range(20))) == ["u"] * 20
        clock.now = 31
        for token in "abcca":
            await users.identify(token)
    assert "".join(request["authorization"][-1] for request in host.requests) == "aabca"


async def test_an_unknown_key_is_looked_for_only_now_and_then(http):
    clock, listed = Clock(), KEYS[:1]
    with host_application(lambda _: (200, {"keys": listed})) as host:
        keys = jwks.KeySet(http, host.url, clock)
        assert await keys.find(None, "RS256") == RSA.public_key()
        listed = KEYS[1:2]
        for _ in range(5):
            with pytest.raises(InvalidSignatureError):
                await keys.find("ec", "ES256")
        clock.now = jwks.BETWEEN_FETCHES
        assert await keys.find("ec", "ES256") == EC.public_key()
        with pytest.raises(InvalidSignatureError):
            await keys.find("rsa", "RS256")
    assert len(host.requests) == 2


async def test_known_keys_outlast_an_outage_of_their_provider_for_a_day(http):
    clock = Clock()
    with host_application(lambda _: (200, {"keys": KEYS})) as host:
        keys = jwks.KeySet(http, host.url, clock)
        await keys.find("rsa", "RS256")
        host.answer, clock.now = lambda _: (502, b""), jwks.FRESH_FOR + 1
        with pytest.raises(Refusal, match="answered 502"):
            await keys.find("new", "RS256")
        assert await keys.find("rsa", "RS256") == RSA.public_key()
        clock.now = jwks.USABLE_FOR
        with pytest.raises(Refusal, match="answered 502"):
            await keys.find("rsa", "RS256")
