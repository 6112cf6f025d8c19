from types import SimpleNamespace

import phonenumbers
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from recado.messages.text import BadInput
from recado.rules.phones import canonical, phone_of

SPELLINGS = [
    ("MX", "+525512345678", "5215512345678", ["55 1234 5678", "+52 1 55 1234-5678"]),
    ("MX", "+525512345678", "525512345678", ["044 55 1234 5678", "5215512345678"]),
    ("MX", "+525512345678", "+525512345678", ["0052 5512345678", "\u202a+52 55 1234 5678\u202c"]),
    ("BR", "+5531987654321", "553187654321", ["(31) 98765-4321", "31 8765-4321", "031987654321"]),
    ("BR", "+5555987654321", "555587654321", ["(55) 98765-4321", "5555987654321"]),
    ("BR", "+551133334444", "551133334444", ["(11) 3333-4444"]),
    ("AR", "+5491123456789", "5491123456789", ["011 15 2345-6789", "+54 11 2345 6789"]),
    ("MX", "+5531987654321", "553187654321", ["+55 31 98765-4321", "5531987654321"]),
    (None, "+15550001111", "15550001111", ["+1 (555) 000-1111", "whatsapp:+15550001111"]),
]


def read(typed, project="es-MX", phone_country=None, **person):
    app = SimpleNamespace(locale=project, phone_country=phone_country)
    return phone_of({"phone": typed, **person}, app)


@pytest.mark.parametrize(("region", "key", "from_provider", "typed"), SPELLINGS)
def test_every_spelling_of_a_number_has_one_key(region, key, from_provider, typed):
    assert {canonical(from_provider), *(read(text, f"es-{region}") for text in typed)} == {key}


@pytest.mark.parametrize(
    "typed",
    ["", "+", "12345", "ana@example.com", "+52 55", "5" * 10_000, "55 1234 5678 #12", "5.5e9"],
)
def test_what_is_no_number_is_refused_with_advice(typed):
    with pytest.raises(BadInput, match="write it with its country code"):
        read(typed)


def test_a_user_id_is_its_own_key():
    assert read("MX.1349abc") == "MX.1349abc"


@pytest.mark.parametrize(
    ("typed", "known", "key"),
    [
        ("14155552671", {}, "+14155552671"),
        ("14155552671", {"country": "MX"}, "+14155552671"),
        ("11 98765-4321", {"locale": "pt_BR.UTF-8"}, "+5511987654321"),
        ("81 1234 5678", {"locale": "en-US"}, "+528112345678"),
        ("55 1234 5678", {"locale": "en-US", "country": "México"}, "+525512345678"),
        ("55 1234 5678", {"locale": "en-US", "phone_country": "MX"}, "+525512345678"),
        ("551 234 5678", {"country": "USA", "phone_country": "MX"}, "+15512345678"),
        ("(51) 98765-4321", {"project": "pt-BR"}, "+5551987654321"),
        ("51987654321", {"project": "pt-BR", "phone_country": "BR"}, "+5551987654321"),
        ("5512345678.0", {}, "+525512345678"),
    ],
)
def test_a_number_with_one_reading_is_taken(typed, known, key):
    assert read(typed, **known) == key


@pytest.mark.parametrize(
    ("typed", "known", "both"),
    [
        ("55 1234 5678", {"locale": "en-US"}, "+52 55 1234 5678 or +1 55 1234 5678"),
        ("51987654321", {"project": "pt-BR"}, "+55 51987654321 or +51987654321"),
    ],
)
def test_a_number_with_two_readings_is_refused_with_both_and_the_cure(typed, known, both):
    with pytest.raises(BadInput, match=r"country code.*`country`.*`phone_country`") as refusal:
        read(typed, **known)
    assert both in str(refusal.value)


LOCALES = {"MX": "es-MX", "BR": "pt-BR", "US": "en-US"}
NATIONAL = {"MX": "[2-9][1-9][0-9]{8}", "BR": "[1-9]{2}9[6-9][0-9]{7}", "US": "[2-9][01][2-9]{8}"}


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.sampled_from(list(LOCALES)), st.sampled_from(list(LOCALES)), st.booleans())
def test_each_spelling_gives_the_number_or_a_refusal(data, country, other, is_projects):
    number = phonenumbers.parse(
        data.draw(st.from_regex(NATIONAL[country], fullmatch=True)), country
    )
    assume(phonenumbers.is_valid_number(number))
    key, spaced, national, uri = (phonenumbers.format_number(number, form) for form in range(4))
    digits = number.national_number
    project, locale = (country, other) if is_projects else (other, country)
    hints = {"project": LOCALES[project], "locale": LOCALES[locale]}

    for typed in (key, spaced, uri, f"00{key[1:]}", f"whatsapp:{key}"):
        assert read(typed, **hints) == key
    for typed in (national, digits, float(digits), f" {digits}\n", key[1:], spaced[1:]):
        assert read(typed, **hints, country=country) == key
        try:
            assert read(typed, **hints) == key
        except BadInput as refusal:
            assert "could be" in str(refusal)
