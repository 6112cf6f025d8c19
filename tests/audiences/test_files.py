"""`recado audience subscribe --file`, with files as spreadsheets and people write them."""

import pytest

from recado.messages.text import BadInput
from recado_cli.audience_files import read_file


def ids_in(text):
    return [member["id"] for member in read_file(text.encode(), subscribing=True)]


@pytest.mark.parametrize(
    "text",
    [
        "41\n\n 42 \n",
        '\ufeff"41"\r\n"42"\r\n',
        "41,\r42.0,\r",
        "ID\n41\n42",
        "id;nome;email\n41;Ana;ana@example.com\n42;Souza, Bia;\n;;\n",
        'empresa_id,nome,Id\n7,"Núñez,\nAna",41\n7,Bia,42\n',
        "sep=\t\nnome\tid\nAna\t41\nBia\t42\n",
    ],
)
def test_a_file_gives_its_ids(text):
    assert ids_in(text) == ["41", "42"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("41;Ana\n42;Bia", "line 1 has several columns"),
        ("user_id,empresa_id\n41,7", "the column `id`"),
        ("usuario\n41", "line 1: 'usuario' doesn't look like an id"),
        ("nome,id\nNúñez, Ana,41", "line 2 has 3 columns"),
        ("id,nome\n41,Ana\n,Bia", "line 3: a recipient needs an `id`"),
        ("id\n1.23457E+15", "line 2: .* lost digits"),
        ("id\n1.042", "line 2: '1.042' is a formatted number"),
        ("id,nome\n41,Ana\n42,Bia\nTotal,2", "line 4: 'Total' is not a number"),
        ("41\n\uff14\uff12", "line 2: .* is not a number"),
        ('id\n"41\n42', "not valid CSV"),
        ("ana@example.com", "line 1: .* mail address"),
    ],
)
def test_a_file_that_could_be_misread_is_refused_with_its_line(text, cause):
    with pytest.raises(BadInput, match=cause):
        ids_in(text)


def test_ids_may_be_mail_addresses_under_a_header():
    assert ids_in("id\nana@example.com") == ["ana@example.com"]
