"""The Jinja2 environment: it reads data, changes nothing, and stops at the limits."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from jinja2 import StrictUndefined, Template, pass_context
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace

from recado.messages.lists import without_gaps
from recado.render import arithmetic, comparisons, filters, formats, list_filters, values
from recado.render.errors import RenderError
from recado.render.values import BaseUrl, Scope, as_text, bounded

MAX_STEPS = 100_000
METHODS: Mapping[type, tuple[str, ...]] = {
    str: ("capitalize", "endswith", "lower", "split", "startswith", "strip", "title", "upper"),
    dict: ("get", "items", "keys", "values"),
}

_RUN = "<run>"  # No template can spell this name.


@dataclass(slots=True)
class _Run:
    scope: Scope
    steps: int = 0

    def step(self) -> None:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise RenderError(f"over the limit of {MAX_STEPS:,} loop turns and calls")


class Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset(arithmetic.OPERATORS)
    intercepted_unops = frozenset({"+", "-"})

    def __init__(self) -> None:
        super().__init__(undefined=StrictUndefined, optimized=False)
        self.globals = {"range": _range, "namespace": Namespace}
        scoped = _with_scope({**filters.LOCAL, **list_filters.WITH_SCOPE, **SCOPED})
        self.filters = {**filters.SIMPLE, **list_filters.OF_JINJA, **scoped, **_INTERNAL}
        self.tests = {**self.tests, **_with_scope(comparisons.TESTS), **_TESTS}

    def getitem(self, obj: Any, argument: Any) -> Any:
        """What filters such as `map(attribute=…)` read with."""
        return values.item_of(obj, [argument])

    def call(__self, __context: Context, __obj: Any, *args: Any, **kwargs: Any) -> Any:
        __context[_RUN].step()
        return super().call(__context, __obj, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        return arithmetic.calculate(operator, left, right)

    def call_unop(self, context: Context, operator: str, arg: Any) -> Any:
        return arithmetic.calculate(operator, 0, arg)

    @staticmethod
    def concat(pieces: Iterable[str]) -> str:
        return "".join(bounded(pieces))


def context_for(template: Template, scope: Scope) -> Context:
    names = {**template.environment.globals, **scope.names, _RUN: _Run(scope)}
    return template.new_context(names, shared=True)


def _range(*given: Any) -> range:
    bounds = [arithmetic.exact(bound, "`range`") for bound in given]
    if any(bound != int(bound) for bound in bounds):
        raise RenderError("`range` needs whole numbers")
    if len(numbers := range(*map(int, bounds))) > MAX_STEPS:
        raise RenderError(f"`range` is over the limit of {MAX_STEPS:,} numbers")
    return numbers


def _with_scope(functions: Mapping[str, filters.Filter]) -> dict[str, filters.Filter]:
    def scoped(function: filters.Filter) -> filters.Filter:
        @pass_context
        def filter(context: Context, /, *args: Any, **kwargs: Any) -> Any:
            return function(context[_RUN].scope, *args, **kwargs)

        return filter

    return {name: scoped(function) for name, function in functions.items()}


@pass_context
def _turns(context: Context, items: Any, by_key: bool) -> Iterator[Any]:
    run = context[_RUN]
    items = items if by_key else without_gaps(items)
    if isinstance(items, str | int | float):
        raise RenderError("`for` needs a list or a map")
    for item in () if items is None else items:
        run.step()
        yield item


def _method(value: Any, name: str, path: str) -> Any:
    value = list_filters.as_map(value)
    if name == "values" and isinstance(value, list):  # PHP's list, when it has no gaps.
        return value.copy
    for kind, names in METHODS.items():
        if isinstance(value, kind) and name in names:
            return getattr(value, name)
    return values.follow(value, (name,), path, True)


@dataclass(slots=True)
class _Operand:
    """A value for `and` and `or`, which give the value itself but must go by its truth."""

    value: Any

    def __bool__(self) -> bool:
        return comparisons.is_true(self.value)


def _divisible(value: Any, num: Any) -> bool:
    return bool(arithmetic.calculate("%", value, num) == 0)


def _unfolded(function: Callable[[Any], str]) -> filters.Filter:
    """Jinja2 would merge a constant into the text around it, unless a context is needed."""
    return pass_context(lambda _, value: function(value))


def base_url(value: Any) -> BaseUrl:
    return BaseUrl(as_text(value))


# What `syntax` rewrites a template to use. No template can spell these names.
_INTERNAL: dict[str, filters.Filter] = {
    "<follow>": values.follow,
    "<method>": _method,
    "<turns>": _turns,
    "<join>": filters.join,
    "<list>": without_gaps,
    "<true>": comparisons.is_true,
    "<operand>": _Operand,
    "<value>": lambda value: value.value if isinstance(value, _Operand) else value,
    "<print>": _unfolded(values.printed),
    "<base>": _unfolded(base_url),
}
SCOPED: dict[str, filters.Filter] = {
    "<compare>": comparisons.compare,
    "<instant>": formats.known_instant,
}
_TESTS: dict[str, filters.Filter] = {
    "<true>": comparisons.is_true,
    "divisibleby": _divisible,
    "even": lambda value: _divisible(value, 2),
    "odd": lambda value: arithmetic.calculate("%", value, 2) == 1,
}

SANDBOX = Sandbox()
