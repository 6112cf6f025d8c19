import pytest

from recado.rules.secrets import MASK, mask, mask_copies, mask_text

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
