"""Templates, conditions and trees of templates: the one language of a project's files."""

from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from functools import partial
from traceback import walk_tb
from typing import Any

import jinja2
from jinja2 import TemplateSyntaxError, UndefinedError, nodes

from recado.messages.text import BadInput
from recado.render import review
from recado.render.closures import Evaluate, NotPlain, closure
from recado.render.comparisons import is_true
from recado.render.errors import InvalidTemplate, Mistake, RenderError
from recado.render.links import link_from
from recado.render.sandbox import SANDBOX, context_for
from recado.render.syntax import (
    Rewrite,
    field_in,
    parse_condition,
    parse_template,
    shown_times,
    syntax_mistake,
)
from recado.render.values import MAX_OUTPUT, Printed, Scope, bounded, plain, too_long

__all__ = ["Condition", "InvalidTemplate", "Printed", "RenderError", "Scope", "Template", "Tree"]

# Python's own messages quote the values.
_CAUSES: dict[type[Exception], str] = {
    ZeroDivisionError: "division by zero",
    OverflowError: "a calculation gave a number that is too large",
    RecursionError: "a macro or a value is nested too deeply",
    TypeError: "a value has the wrong type, such as text or null where a number is needed",
}


class _FailedAt(Exception):
    def __init__(self, line: int, cause: Exception) -> None:
        self.line, self.cause = line, cause


class _Compiled:
    """Raises `InvalidTemplate` when made, and `RenderError` for any failure afterwards."""

    def __init__(self, source: str, parse: Callable[[str], nodes.Template], fast: bool) -> None:
        self.source, self._parse, self._fast = source, parse, fast
        try:
            tree = parse(source)
            self.reads = review.reads(tree)
            if mistakes := list(review.mistakes(tree)):
                raise InvalidTemplate(mistakes, self.reads)
            shown = set(shown_times(tree))
            self.timed = {path for path, has_time in shown if has_time}
            """The paths whose time of day it shows."""
            self.dated = {path for path, has_time in shown if not has_time}
            """Those that it shows as a date alone."""
            self.field = _sole_field(tree)
            """The path, if it is exactly one `{{ path }}`."""
            self.instants = self.timed
            """The paths at which midnight in UTC is an instant, and never a day."""
            self._compile(tree)
        except TemplateSyntaxError as error:
            raise InvalidTemplate([syntax_mistake(error)]) from None
        except InvalidTemplate:
            raise
        except (RecursionError, SyntaxError, ValueError):
            mistake = Mistake(1, "the template is too complex", "nest less, or split it with `set`")
            raise InvalidTemplate([mistake]) from None

    def assume_instants(self, paths: Collection[str]) -> None:
        """Add the paths whose time of day the rest of the definition shows or uses."""
        known, self.instants = self.instants, {*self.instants, *paths}
        if self.dated & (self.instants - known):
            self._compile(self._parse(self.source))

    def _compile(self, tree: nodes.Template) -> None:
        tree = Rewrite(self.instants).visit(tree)
        self._pieces = _pieces(tree, self._fast)
        self._value = _sole_value(tree, self._fast)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self.source == other.source

    def __hash__(self) -> int:
        return hash(self.source)

    def _failure(self, error: Exception) -> RenderError:
        """The cause, and enough of the template to find it."""
        where, excerpt = "in", self.source
        if isinstance(error, _FailedAt):
            lines = self.source.rstrip().split("\n")
            if 1 < len(lines) >= error.line:
                where, excerpt = f"on line {error.line}", lines[error.line - 1]
            error = error.cause
        if isinstance(error, BadInput | UndefinedError):
            cause = str(error)
        else:
            cause = _CAUSES.get(type(error), "a filter or an operator can't use its value")
        excerpt = " ".join(excerpt[:400].split())
        return RenderError(f"{cause}, {where}: {excerpt[:120]}{'…' if len(excerpt) > 120 else ''}")


class Template(_Compiled):
    """Text with `{{ … }}` and `{% … %}`. `fast=False` leaves all of it to Jinja2."""

    def __init__(self, source: str, *, fast: bool = True) -> None:
        super().__init__(source, parse_template, fast)
        self._is_constant = fast and "{" not in source
        self._constant_text: str | None = None
        self._constant_url: str | None = None

    def parts(self, scope: Scope) -> Iterable[str]:
        """The output in pieces: a `Printed` for each `{{ … }}`, the author's text as plain str."""
        try:
            parts: list[str] = self._pieces(scope)
        except Exception as error:
            raise self._failure(error) from None
        return parts

    def text(self, scope: Scope) -> str:
        text = self._constant_text or "".join(self.parts(scope))
        if self._is_constant:
            self._constant_text = text
        return text

    def value(self, scope: Scope) -> Any:
        """JSON data: of its own type for exactly one `{{ … }}`, and otherwise text."""
        if self._value is None:
            return self.text(scope)
        try:
            return plain(self._value(scope))
        except Exception as error:
            raise self._failure(error) from None

    def url(self, scope: Scope) -> str:
        """The output as a link, by the rules of `link_from`."""
        if self._constant_url:
            return self._constant_url
        parts = self.parts(scope)
        try:
            url = link_from(parts)
        except RenderError as error:
            raise self._failure(error) from None
        if self._is_constant:
            self._constant_url = url
        return url


class Condition(_Compiled):
    """A bare expression, as under `if`."""

    def __init__(self, source: str) -> None:
        super().__init__(source, parse_condition, True)

    def holds(self, scope: Scope) -> bool:
        assert self._value is not None
        try:
            return is_true(plain(self._value(scope)))
        except Exception as error:
            raise self._failure(error) from None


class Tree:
    """Nested maps and lists, in which every string is a template and other scalars are kept."""

    __slots__ = ("_value", "source")

    def __init__(self, source: Any) -> None:
        self.source = source
        self._value = _branch(source)

    def __repr__(self) -> str:
        return f"Tree({self.source!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Tree) and self.source == other.source

    def value(self, scope: Scope) -> Any:
        return self._value(scope)


def _branch(source: Any) -> Evaluate:
    if isinstance(source, dict):
        fields = [(key, _branch(item)) for key, item in source.items()]
        return lambda scope: {key: field(scope) for key, field in fields}
    if isinstance(source, list | tuple):
        items = [_branch(item) for item in source]
        return lambda scope: [item(scope) for item in items]
    if isinstance(source, str):
        source = Template(source)
    return source.value if isinstance(source, Template) else lambda scope: source


def _sole_field(tree: nodes.Template) -> str | None:
    match tree.body:
        case [nodes.Output(nodes=[expression])]:
            return field_in(expression)
    return None


def _outputs(tree: nodes.Template) -> list[nodes.Expr]:
    """The text and the `{{ … }}` of a template that has no tags."""
    outputs = [node for node in tree.body if isinstance(node, nodes.Output)]
    if len(outputs) < len(tree.body):
        raise NotPlain
    return [piece for output in outputs for piece in output.nodes]


def _pieces(tree: nodes.Template, fast: bool) -> Evaluate:
    if fast:
        with suppress(NotPlain):
            return partial(_run_closures, [(p.lineno, closure(p)) for p in _outputs(tree)])
    return partial(_run_jinja, SANDBOX.from_string(tree))


def _run_closures(closures: list[tuple[int, Evaluate]], scope: Scope) -> list[str]:
    parts, size = [], 0
    for line, evaluate in closures:
        try:
            parts.append(part := evaluate(scope))
        except Exception as error:
            raise _FailedAt(line, error) from None
        size += len(part)
        if size > MAX_OUTPUT:
            too_long()
    return parts


def _run_jinja(template: jinja2.Template, scope: Scope) -> list[str]:
    try:
        return bounded(template.root_render_func(context_for(template, scope)))
    except Exception as error:
        own = template.root_render_func.__globals__
        rows = [row for frame, row in walk_tb(error.__traceback__) if frame.f_globals is own]
        if not rows:
            raise
        raise _FailedAt(template.get_corresponding_lineno(rows[-1]), error) from None


def _sole_value(tree: nodes.Template, fast: bool) -> Evaluate | None:
    """What evaluates the expression, if the template is exactly one `{{ … }}`."""
    match tree.body:
        case [nodes.Output(nodes=[nodes.Filter(node=expression)])]:
            pass
        case _:
            return None
    if fast:
        with suppress(NotPlain):
            return closure(expression)
    assignment = nodes.Assign(nodes.Name("result", "store"), expression, lineno=1)
    template = SANDBOX.from_string(nodes.Template([assignment], lineno=1))

    def evaluate(scope: Scope) -> Any:
        context = context_for(template, scope)
        for _ in template.root_render_func(context):
            pass
        return context.vars["result"]

    return evaluate
