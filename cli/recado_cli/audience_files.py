"""A file of an audience's members: one id on each line, or a CSV with an `id` column."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

from recado.messages.recipients import read_members
from recado.messages.spellings import keys_of
from recado.messages.text import BadInput

Row = tuple[int, list[str]]
"""The number of a line, and its cells."""

_DELIMITERS = ",;\t"
_EXCELS_HINT = re.compile(r"\Asep=.(?=\r?\n)")
_GROUPED = re.compile(r"\d{1,3}([.,' \xa0\u202f]\d{3})+([.,]0+)?")
_NAME_THE_COLUMN = "start the file with a header that has the column `id`"


def read_file(raw: bytes, *, subscribing: bool) -> list[dict[str, Any]]:
    """Each member, and a new one's details. `BadInput` names the line at fault."""
    try:
        text = raw.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BadInput("the file must be UTF-8: in Excel, save it as CSV UTF-8") from None
    members = []
    entries = list(_entries(_EXCELS_HINT.sub("", text)))
    ids = [given if isinstance(given, str) else given["id"] for _, given in entries]
    are_numbers = sum(map(str.isdecimal, ids)) > len(ids) / 2
    for (line, given), id_ in zip(entries, ids, strict=True):
        if _GROUPED.fullmatch(id_):
            raise BadInput(
                f"line {line}: {id_!r} is a formatted number: save it without separators"
            )
        try:
            [person] = read_members(given, subscribing=subscribing)
        except BadInput as error:
            cause = str(error).removeprefix("recipient 1: ")
            advice = f". In a file, {_NAME_THE_COLUMN}" if "@" in id_ else ""
            raise BadInput(f"line {line}: {cause}{advice}") from None
        if are_numbers and not re.fullmatch("[0-9]+", person.label):
            raise BadInput(
                f"line {line}: {id_[:40]!r} is not a number like the other ids. "
                "Remove the line or, if it is an id, give it as an argument"
            )
        members.append({"id": person.id, **(person.details if subscribing else {})})
    return members


def ignored_columns(raw: bytes) -> list[str]:
    """The columns that aren't remembered, of a file that `read_file` has accepted."""
    _, header = next(_table(_EXCELS_HINT.sub("", raw.decode("utf-8-sig"))), (0, []))
    return (
        [name for name in header if name and not keys_of({name: None})] if _ids_in(header) else []
    )


def _table(text: str) -> Iterator[Row]:
    first_line = text.lstrip().partition("\n")[0]
    return _rows(text, max(_DELIMITERS, key=first_line.count))


def _entries(text: str) -> Iterator[tuple[int, Any]]:
    rows = list(_table(text))
    header = rows[0][1] if rows else []
    return _under(header, rows[1:]) if _ids_in(header) else _bare_ids(rows)


def _ids_in(header: list[str]) -> int:
    return sum("id" in keys_of({name: None}) for name in header)


def _under(header: list[str], rows: list[Row]) -> Iterator[tuple[int, dict[str, str]]]:
    if _ids_in(header) > 1:
        raise BadInput("the header has several `id` columns: keep one")
    named = keys_of(dict.fromkeys(header))
    columns = {field: header.index(names[0]) for field, names in named.items()}
    for line, cells in rows:
        # A cell too many or too few moves the others to the wrong columns.
        if len(cells) <= max(columns.values()) or any(cells[len(header) :]):
            raise BadInput(f"line {line} has {len(cells)} columns, and the header {len(header)}")
        if cells != header:
            yield line, {field: cells[column] for field, column in columns.items()}


def _bare_ids(rows: list[Row]) -> Iterator[tuple[int, str]]:
    """With no header, a word among ids that have digits is a title, a total or a column's name."""
    words_are_ids = not any(re.search(r"[\d@]", cells[0]) for _, cells in rows)
    for line, (id_, *others) in rows:
        if any(others):
            raise BadInput(f"line {line} has several columns: {_NAME_THE_COLUMN}")
        if re.search(r"\s|^#", id_) or not (words_are_ids or re.search(r"[\d@]", id_)):
            raise BadInput(
                f"line {line}: {id_[:40]!r} doesn't look like an id. "
                f"Remove the line or, if it is one, {_NAME_THE_COLUMN}"
            )
        yield line, id_


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text, newline="")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise BadInput(f"line {reader.line_num} is not valid CSV: {error}") from None
