"""The base of every definition: it reports all of a section's flaws, and suggests keys."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self, get_args

from pydantic import BaseModel, ModelWrapValidatorHandler, ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from recado.definitions.documents import Scalar
from recado.definitions.problems import Flaw, Flawed, KeyPath
from recado.render.errors import closest, did_you_mean
from recado.render.expressions import Condition, Template, Tree

Names = Mapping[str, Collection[str] | None]
"""The names that templates see, each with its fields, or None where any field may exist."""

_EXPECTED = {
    "string_type": ("must be text", "write one value after the colon, in quotes if need be"),
    "bool_parsing": ("must be true or false", "write true or false"),
    "bool_type": ("must be true or false", "write true or false"),
    "tuple_type": ("must be a list", "write it as [a, b]"),
    "dict_type": ("must be a map", "indent `key: value` lines under it"),
}


@dataclass(frozen=True, slots=True)
class Source:
    """The context of validation: where a definition comes from."""

    file: str
    files: Mapping[str, str]
    names: Names
    applied: bool = False
    """It is a stored version, so whatever an earlier release accepted must be read."""


class Model(BaseModel, frozen=True, extra="forbid"):
    """A section of a file. A new key is a new field; rules across keys go in `key_flaws`."""

    INSTEAD: ClassVar[Mapping[str, str]] = {}
    """What to do in place of a key that people expect here, and that there isn't."""

    @classmethod
    def key_flaws(cls, keys: Collection[str]) -> Iterable[Flaw]:
        """What is wrong with this combination of keys. Runs even when their values are flawed."""
        return ()

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @model_validator(mode="wrap")
    @classmethod
    def _report_everything(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        if isinstance(given, cls):
            return given
        known = cls.known_keys()
        if not isinstance(given, dict):
            advice = f"write `key: value` lines; the keys are: {', '.join(known)}"
            raise Flawed(Flaw("expected keys and values here", advice))
        spellings, flaws = _match_keys(given, known)
        values = {key: given[typed] for key, typed in spellings.items() if given[typed] is not None}
        flaws += cls.key_flaws(values)
        blank = {key for key, v in values.items() if isinstance(v, Scalar) and v.is_blank}
        flaws += [Flaw(f"`{k}` has no value", "give it one, or remove it", (k,)) for k in blank]
        try:
            model = validate({key: value for key, value in values.items() if key not in blank})
        except ValidationError as error:
            flaws += [flaw for flaw in flaws_in(error) if blank.isdisjoint(flaw.path[:1])]
        if flaws:
            raise Flawed(*(_as_typed(cls._placed(flaw, values), spellings) for flaw in flaws))
        return model

    @classmethod
    def _placed(cls, flaw: Flaw, given: Collection[str]) -> Flaw:
        """An unknown key may be this section's, indented too far, or belong in one of its own."""
        if not flaw.is_unknown_key:
            return flaw
        *around, key = flaw.path
        if not around and key in cls.INSTEAD:
            return replace(flaw, suggestion=cls.INSTEAD[str(key)], is_unknown_key=False)
        if around and key in cls.known_keys():
            advice = f"indent it less, level with `{around[0]}`"
            return replace(flaw, suggestion=advice, is_unknown_key=False)
        for name, field in () if around else cls.model_fields.items():
            if (field.alias or name) in given and key in _keys_of(field.annotation):
                advice = f"indent it under `{field.alias or name}`"
                return replace(flaw, suggestion=advice, is_unknown_key=False)
        return flaw


class Named(Model, frozen=True):
    """A definition that has a file to itself, and takes its name from it."""

    name: SkipJsonSchema[str]


def parts_in(
    value: object, path: KeyPath = (), without: tuple[type, ...] = ()
) -> Iterator[tuple[KeyPath, object]]:
    """Each section, template and condition of a definition, and its place, outside `without`."""
    inner: Iterable[tuple[Any, object]] = ()
    if isinstance(value, Template | Condition):
        yield path, value
    elif isinstance(value, Tree):
        yield path, value
        yield from parts_in(value.source, path)
    elif isinstance(value, BaseModel):
        yield path, value
        fields = type(value).model_fields
        inner = ((field.alias or name, getattr(value, name)) for name, field in fields.items())
    elif isinstance(value, Mapping | list | tuple):
        inner = value.items() if isinstance(value, Mapping) else enumerate(value)
    for key, item in inner:
        if not isinstance(item, without):
            yield from parts_in(item, (*path, key), without)


def reads_in(
    value: object, path: KeyPath = (), without: tuple[type, ...] = ()
) -> Iterator[tuple[KeyPath, tuple[str, ...]]]:
    """Where a definition's templates are, and each path that they read, outside `without`."""
    for place, part in parts_in(value, path, without):
        if isinstance(part, Template | Condition):
            yield from ((place, read.path) for read in part.reads)


def flaws_in(error: ValidationError) -> Iterator[Flaw]:
    for detail in error.errors():
        path = tuple(step for step in detail["loc"] if step != "[key]")
        kind, context = detail["type"], detail.get("ctx", {})
        key = next((step for step in reversed(path) if isinstance(step, str)), "")
        if isinstance(cause := context.get("error"), Flawed):
            yield from (replace(flaw, path=(*path, *flaw.path)) for flaw in cause.flaws)
        elif kind == "missing":
            yield Flaw(f"`{key}` is missing", f"add `{key}:` with a value", path)
        elif kind == "literal_error":
            choices = context["expected"].split("'")[1::2]
            hint = did_you_mean(str(detail["input"]), choices)
            yield Flaw(f"`{key}` must be {context['expected']}", hint, path)
        elif kind in _EXPECTED:
            yield Flaw(f"`{key}` {_EXPECTED[kind][0]}", _EXPECTED[kind][1], path)
        elif kind != "default_factory_not_called":
            yield Flaw(f"`{key}` is not valid", str(cause or detail["msg"]), path)


def _match_keys(given: dict[str, Any], known: list[str]) -> tuple[dict[str, str], list[Flaw]]:
    """How each known key was typed. A misspelt one stands in, so that its value is checked too."""
    spellings = {key: key for key in known if key in given}
    flaws = []
    for typed in given:
        if typed in known:
            continue
        advice = did_you_mean(typed, known, f"the keys here are: {', '.join(known)}")
        meant = closest(typed, known)
        flaws.append(Flaw(f"unknown key `{typed}`", advice, (typed,), is_unknown_key=not meant))
        if meant:
            spellings.setdefault(meant, typed)
    return spellings, flaws


def _keys_of(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return annotation.known_keys()
    return [key for inner in get_args(annotation) for key in _keys_of(inner)]


def _as_typed(flaw: Flaw, spellings: Mapping[Any, str]) -> Flaw:
    if flaw.path and flaw.path[0] in spellings:
        return replace(flaw, path=(spellings[flaw.path[0]], *flaw.path[1:]))
    return flaw
