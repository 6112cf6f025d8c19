import random
import string

import pytest

from recado.definitions import build
from recado.rules.secrets import (
    MASK,
    mask,
    mask_copies,
    mask_event,
    mask_received,
    mask_text,
    secrets_in,
)

SECRET_NAMES = """
    token reset_token accessToken password password_confirmation client_secret api_key otp pin
    verification_url verificationCode resetLink reset_password_url magic_link one_time_code
    contraseña senha codigo_verificacion codigo_de_verificacao enlace_restablecer Authorization
"""
PLAIN_NAMES = "name email postal_code country_code url profile_url shipping secretary resenha key"


@pytest.mark.parametrize("name", SECRET_NAMES.split())
def test_fields_named_like_secrets_are_masked_at_any_depth(name):
    assert mask({"a": [{name: 123456}]}) == {"a": [{name: MASK}]}


@pytest.mark.parametrize("name", PLAIN_NAMES.split())
def test_other_fields_are_left(name):
    assert mask({name: "https://example.com/p/7?tab=2"}) == {name: "https://example.com/p/7?tab=2"}


@pytest.mark.parametrize(
    "url",
    [
        "https://example.com/x?email=a@example.com&token=abc",
        "https://example.com/email/verify/42/abc?expires=1&signature=f00",
        "https://example.com/reset-password/0123456789abcdef0123",
        "https://user:hunter2@example.com/",
        "/entrar?code=123456",
    ],
)
def test_urls_that_carry_secrets_are_masked_under_any_name(url):
    assert mask({"note": f"Abre {url} hoy"}) == {"note": f"Abre {MASK} hoy"}


@pytest.mark.parametrize("word", ["CONFIRM", "CONFİRM"])
def test_a_confirmation_link_is_masked_in_any_languages_capitals(word):
    assert mask(f"https://example.com/{word}/0123456789abcdef") == MASK


def test_a_project_lists_names_and_paths():
    data = {"data": {"curp": "X", "card": {"number": 1}, "order": {"number": 2}}}
    assert mask(data, ["curp", "card.number"]) == {
        "data": {"curp": MASK, "card": {"number": MASK}, "order": {"number": 2}}
    }


def test_broken_json_is_masked_as_text():
    text = '{"name": "Ana", "data": {"password": "a \\" b", "otp": 123456, "curp": "GOMC'
    assert mask_text(text, ["curp"]) == (
        f'{{"name": "Ana", "data": {{"password": {MASK}, "otp": {MASK}, "curp": {MASK}'
    )


def test_a_list_of_secrets_in_broken_json_is_masked():
    assert mask_text('{"a": 1, "tokens": [["x"], "y"') == f'{{"a": 1, "tokens": {MASK}'


def test_an_error_that_quotes_a_secret_is_masked():
    data = {"user": "Ana María", "token": "abc123"}
    assert mask_text("Ana María sent abc123", quoting=data) == f"Ana María sent {MASK}"


def test_a_secret_that_begins_with_another_is_masked_whole_in_whichever_order_they_come():
    said = {"error": "code 1234-5678 was refused"}
    assert mask_copies(said, ["", "1234", "1234-5678"]) == {"error": "code [masked] was refused"}


TOKEN = "Zk3x9QpL7vB2mN8rT4yW6cH1"


@pytest.mark.parametrize("name", ["code", "Code", "codigo", "código", "clave", "nip", "pass"])
@pytest.mark.parametrize("value", ["482913", 482913, "0042", "482-913", "A7K9Q2", TOKEN])
def test_a_vague_name_is_masked_where_its_value_looks_like_a_code_or_a_token(name, value):
    event = {"type": "user.updated", "data": {name: value, "user": {name: value}}}
    assert mask(event)["data"] == {name: MASK, "user": {name: MASK}}
    assert secrets_in(event) == [str(value)]


@pytest.mark.parametrize("name", ["pass", "clave", "nuevaClave", "temp_pass", "clave_temporal"])
@pytest.mark.parametrize("value", ["hunter22", "Verão#Azul", "Xk9$mP2q"])
def test_a_password_under_a_vague_name_is_masked(name, value):
    assert mask({name: value}) == {name: MASK}


@pytest.mark.parametrize(
    "value",
    [
        *("NATAL10", "SKU-12345", "E1042", "card_declined", "MX", "pt-BR", "BR123456789BR"),
        *("InvalidParameterValueException", "7501055300075", 404, -32601, True, None, 12.5),
    ],
)
@pytest.mark.parametrize("name", ["code", "codigo", "clave"])
def test_other_values_under_a_vague_name_are_left(name, value):
    assert mask({name: value}) == {name: value}


@pytest.mark.parametrize(
    "plain",
    [
        {"product": {"code": "482913"}},
        {"produtos": [{"codigo": 482913}]},
        {"lineItems": [{"code": "A7K9Q2"}]},
        {"error": {"code": 131047}},
        {"code": 131047, "payload": {"error": "Re-engagement message"}},
        {"body": {"code": 21211, "message": "Invalid 'To' Phone Number"}},
        {"data": {"clave": "01010101", "precio": 10}},
        {"type": "payment.failed", "data": {"code": "5001"}},
        {"type": "App.Events.ProductRestocked", "data": {"code": "482913"}},
        {"error_code": 131047, "codigo_postal": "06600", "clave_producto": "01010101"},
        {"pass": "monthly", "boarding_pass": "A7K9Q2"},
        {"chave_de_acesso": "35261212345678000195550010000012341000012345"},
    ],
)
def test_a_products_or_an_errors_code_is_left(plain):
    assert mask(plain) == plain
    assert secrets_in(plain) == []


@pytest.mark.parametrize(
    "event",
    [
        {"type": "login.failed", "data": {"code": "482913"}},
        {"type": "otp.sent", "data": {"code": "482913", "price": 10}},
        {"type": "x", "data": {"code": 482913, "message": "Usa 482913"}},
        {"type": "x", "data": {"codes": ["482913"]}},
        {"type": "x", "data": {"backup_codes": ["482913"]}},
        {"type": "x", "data": {"clave_de_acceso": "482913"}},
        {"type": "x", "data": {"nip_tarjeta": "482913"}},
        {"type": "x", "data": {"código_de_segurança": "482913"}},
    ],
)
def test_a_one_time_code_is_masked_in_other_company(event):
    assert "482913" not in str(mask_copies(mask(event), secrets_in(event)))


def test_random_tokens_are_masked():
    chance = random.Random(1)
    for letters, length in ((string.ascii_letters + string.digits, 40), ("0123456789abcdef", 32)):
        for _ in range(300):
            token = "".join(chance.choices(letters, k=length))
            assert mask({"code": token, "a": f"/login/{token}"}) == {"code": MASK, "a": MASK}


@pytest.mark.parametrize(
    "path",
    [
        *("login/{}", "invitations/{}/accept", "auth/callback/{}", "convite/{}", "entrar/{}"),
        *("recuperar-senha/{}", "restablecer/{}", "invitaci%C3%B3n/{}", "?codigo={}", "?clave={}"),
    ],
)
def test_a_link_that_signs_in_or_invites_is_masked_if_it_has_a_token(path):
    secret, plain = (f"https://example.com/{path.format(end)}" for end in (TOKEN, "como-funciona"))
    assert mask({"a": secret, "b": plain}) == {"a": MASK, "b": plain}


@pytest.mark.parametrize("path", ["orders", "authors", "acessorios", "activities"])
def test_a_link_to_something_with_a_random_id_is_left(path):
    assert mask(f"https://example.com/{path}/{TOKEN}") != MASK


def test_a_vague_name_in_an_error_goes_by_its_value():
    assert mask_text('{"nip": "4821", "code": "card_declined", "pass": true') == (
        f'{{"nip": {MASK}, "code": "card_declined", "pass": true'
    )
    assert mask_text('{"data": {"codigo": "482913", ') == f'{{"data": {{"codigo": {MASK}, '
    refusal = 'Meta said {"error": {"code": 131047}}, code: 131047'
    assert mask_text(refusal) == refusal


def test_xml_data_is_masked_by_its_elements_and_attributes():
    xml = '<u token="{0}"><name>Ana</name><a:senha x="1">{0}</a:senha><code>{0}</code></u>'
    masked = mask_event({"data": xml.format("482913")}, ())["data"]
    assert "482913" not in masked
    assert "<name>Ana</name>" in masked


@pytest.mark.parametrize(
    ("said", "shown"),
    [
        ("O cupom https://loja.example.com/?code=NATAL10 não vale", None),
        ("Pin: Rua das Flores, 10", None),
        ("Código: 482913. Senha: esqueci", None),
        ("senha: hunter22", f"senha: {MASK}"),
        (f"No abre https://example.com/login/{TOKEN}.", f"No abre {MASK}"),
    ],
)
def test_a_persons_own_message_stays_readable(said, shown):
    assert mask_received({"text": said}) == {"text": shown or said}


def test_not_secrets_exempts_a_field_and_the_longest_entry_decides():
    settings = "name: A\nsecrets: [admin.pin, folio]\nnot_secrets: [pin, box.code, promo, a.folio]"
    listed = build({"recado.yaml": settings}).app.secrets
    plain = {"pin": "4821", "box": {"code": 4821}, "promo": "/x?code=N10", "a": {"folio": "F-12"}}
    assert mask(plain, listed) == plain
    assert secrets_in(plain, listed) == []
    assert mask({"admin": {"pin": "4821"}, "code": 4821, "folio": "F-12"}, listed) == {
        "admin": {"pin": MASK},
        "code": MASK,
        "folio": MASK,
    }
    assert mask_text("pin=4821 code=4821", listed[1:]) == f"pin=4821 code={MASK}"


def test_the_history_masks_a_secret_that_an_events_own_text_repeats():
    data = {"nip": "4821", "user": 4821, "text": "Tu NIP es 4821"}
    assert mask_event({"data": data}, ())["data"] == {
        "nip": MASK,
        "user": 4821,
        "text": f"Tu NIP es {MASK}",
    }
