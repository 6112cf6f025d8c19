"""Parsing, and the rewrite that gives Jinja2's syntax our meaning."""

import re
from collections.abc import Collection, Iterator
from typing import Any

from jinja2 import TemplateSyntaxError, nodes
from jinja2.parser import Parser
from jinja2.visitor import NodeTransformer

from recado.render.errors import InvalidTemplate, Mistake
from recado.render.formats import shows_time
from recado.render.sandbox import SANDBOX

MAX_SOURCE = 200_000

_LONE_TAG = re.compile(
    r"(?s:\{%[-+]?\s*raw\b.*?(?:endraw|\Z))|^[ \t]*(\{%(?:(?!%\}).)*?)([-+]?%\})[ \t]*\n",
    re.MULTILINE,
)
_OF_TIMES = ("date", "time", "datetime")
_HINTS = {
    "'$'": "names have no `$`: write {{ data.user.name }}",
    "'&'": "write `and` for &&, and `or` for ||",
    "'!'": "write `not` for !",
    "'?'": "write `a | default(b)` for a ?? b, and `a if test else b` for test ? a : b",
    "'='": "compare with ==",
    "'>'": "read a field with a dot: data.user.name",
    "got ':'": 'a filter\'s arguments go in brackets: date("long")',
    "comment": "`{#` opens a comment: close it with `#}`, or write {{ '{#' }}",
    "endif": "close each {% if %} with {% endif %}",
    "endfor": "close each {% for %} with {% endfor %}",
    **dict.fromkeys("“”‘’", "use straight quotes inside an expression"),
}


def parse_template(source: str) -> nodes.Template:
    _check_size(source)
    # A tag alone on its line leaves no blank line, which would end a Markdown table or list.
    # The line break moves inside the tag, so that line numbers hold.
    source = source.replace("\r\n", "\n")
    return SANDBOX.parse(_LONE_TAG.sub(lambda m: f"{m[1]}\n{m[2]}" if m[1] else m[0], source))


def parse_condition(source: str) -> nodes.Template:
    """The template `{{ source }}`."""
    _check_size(source)
    if source.lstrip().startswith(("{{", "{%")):
        bare = re.sub(r"\{\{\s*|\s*\}\}", "", source).strip()
        raise InvalidTemplate([Mistake(1, "a condition takes no braces", f"write it as: {bare}")])
    parser = Parser(SANDBOX, source, state="variable")
    expression = parser.parse_expression()
    if not parser.stream.eos:
        parser.fail(f"unexpected {parser.stream.current.value!r}")
    tree = nodes.Template([nodes.Output([expression], lineno=1)], lineno=1)
    tree.set_environment(SANDBOX)
    return tree


def syntax_mistake(error: TemplateSyntaxError) -> Mistake:
    message = (error.message or "").rstrip(".")
    hint = next((hint for sign, hint in _HINTS.items() if sign in message), None)
    fallback = "check that each {{ … }}, {% … %}, bracket and quote is complete"
    return Mistake(error.lineno, f"template syntax: {message}", hint or fallback)


def _check_size(source: str) -> None:
    if len(source) > MAX_SOURCE:
        message = f"the template is over the limit of {MAX_SOURCE:,} characters"
        raise InvalidTemplate([Mistake(1, message, "link to images instead of embedding them")])


def split_path(node: nodes.Node) -> tuple[Any, list[nodes.Expr]]:
    """`a.b[0]` as the node of `a` and the nodes of its keys."""
    keys: list[nodes.Expr] = []
    while _is_step(node):
        assert isinstance(node, nodes.Getattr | nodes.Getitem)
        keys.insert(0, nodes.Const(node.attr) if isinstance(node, nodes.Getattr) else node.arg)
        node = node.node
    return node, keys


def _is_step(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Getitem):
        return not isinstance(node.arg, nodes.Slice)
    return isinstance(node, nodes.Getattr)


def _spelling(node: nodes.Node) -> str:
    """A path for error messages. A computed key is data, so it is left out."""
    root, keys = split_path(node)
    text = root.name if isinstance(root, nodes.Name) else "(…)"
    for key in keys:
        if not isinstance(key, nodes.Const):
            text += f"[{_spelling(key)}]"
        else:
            text += f".{key.value}" if str(key.value).isidentifier() else f"[{key.value!r}]"
    return text


def field_in(node: nodes.Node | None) -> str | None:
    """The path that an expression gives, perhaps through `default`, or None if it is no path."""
    while isinstance(node, nodes.Filter) and node.name in ("default", "d"):
        node = node.node
    if node is None or not isinstance(split_path(node)[0], nodes.Name):
        return None
    return _spelling(node).removeprefix("trigger.")


def shown_times(tree: nodes.Template) -> Iterator[tuple[str, bool]]:
    """Each path that is printed as a date or a time, and whether with its time of day."""
    for node in tree.find_all(nodes.Filter):
        if node.name in _OF_TIMES and (path := field_in(node.node)):
            given = [*node.args[:1], *(k.value for k in node.kwargs if k.key == "format")]
            pattern = str(given[0].value) if given and isinstance(given[0], nodes.Const) else None
            yield path, shows_time(node.name, pattern)


def _apply(name: str, node: Any, *args: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(node, name, list(args), [], None, None, lineno=node.lineno)


class Rewrite(NodeTransformer):
    """Routes each read, print, loop, test of truth and comparison through our own filters."""

    def __init__(self, instants: Collection[str]) -> None:
        self._instants = instants

    def visit_Output(self, node: nodes.Output) -> nodes.Node:
        node.nodes = [
            piece if isinstance(piece, nodes.TemplateData) else self._print(piece)
            for piece in node.nodes
        ]
        return node

    def visit_Name(self, node: nodes.Name) -> nodes.Node:
        if node.ctx != "load":
            return node
        return nodes.Const(None, lineno=node.lineno) if node.name == "null" else self._read(node)

    def visit_Getattr(self, node: nodes.Getattr | nodes.Getitem) -> nodes.Node:
        if _is_step(node):
            return self._read(node)
        node.node = _apply("<list>", node.node)
        return self.generic_visit(node)

    visit_Getitem = visit_Getattr

    def visit_Call(self, node: nodes.Call) -> nodes.Node:
        callee = node.node
        if isinstance(callee, nodes.Getattr):
            name, path = nodes.Const(callee.attr), nodes.Const(_spelling(callee))
            node.node = _apply("<method>", callee.node, name, path)
        return self.generic_visit(node)

    def visit_Filter(self, node: nodes.Filter | nodes.Test) -> nodes.Node:
        if node.name in _OF_TIMES and field_in(node.node) in self._instants:
            node.node = _apply("<instant>", node.node)
        if node.name not in ("default", "d", "defined", "undefined") or node.node is None:
            return self.generic_visit(node)
        node.node = self._optional(node.node)
        node.args = [self._optional(argument) for argument in node.args]
        node.kwargs = [self.visit(argument) for argument in node.kwargs]
        return node

    visit_Test = visit_Filter

    def visit_Concat(self, node: nodes.Concat) -> nodes.Node:
        return _apply("<join>", self.visit(nodes.List(node.nodes, lineno=node.lineno)))

    def visit_CondExpr(self, node: nodes.CondExpr) -> nodes.Node:
        node.expr2 = node.expr2 or nodes.Const(None)
        return self.visit_If(node)

    def visit_If(self, node: nodes.If | nodes.CondExpr) -> nodes.Node:
        node.test = _apply("<true>", node.test)
        return self.generic_visit(node)

    def visit_Not(self, node: nodes.Not) -> nodes.Node:
        node.node = _apply("<true>", node.node)
        return self.generic_visit(node)

    def visit_And(self, node: nodes.And | nodes.Or) -> nodes.Node:
        is_boolean = isinstance(node.left, nodes.Compare | nodes.Test | nodes.Not)
        self.generic_visit(node)
        if is_boolean:
            return node
        node.left = _apply("<operand>", node.left)
        return _apply("<value>", node)

    visit_Or = visit_And

    def visit_Compare(self, node: nodes.Compare) -> nodes.Node:
        rest = [part for each in node.ops for part in (nodes.Const(each.op), self.visit(each.expr))]
        return _apply("<compare>", self.visit(node.expr), *rest)

    def visit_For(self, node: nodes.For) -> nodes.Node:
        # `for id in names` with `names[id]` inside reads a map by its keys, even if they're digits.
        lookup = f"{_spelling(node.iter)}[{_spelling(node.target)}]"
        by_key = any(_spelling(each) == lookup for each in node.find_all(nodes.Getitem))
        node.iter = _apply("<turns>", node.iter, nodes.Const(by_key))
        node.test = node.test and _apply("<true>", node.test)
        return self.generic_visit(node)

    def _print(self, node: nodes.Expr) -> nodes.Expr:
        how = "<base>" if _spelling(node) == "app.frontend_url" else "<print>"
        return _apply(how, self.visit(node))

    def _optional(self, node: nodes.Expr) -> Any:
        is_path = _is_step(node) or (isinstance(node, nodes.Name) and node.name != "null")
        return self._read(node, required=False) if is_path else self.visit(node)

    def _read(self, node: nodes.Expr, required: bool = True) -> nodes.Expr:
        path = nodes.Const(_spelling(node))
        root, keys = split_path(node)
        root = root if isinstance(root, nodes.Name) else self.visit(root)
        steps = nodes.Tuple([self.visit(key) for key in keys], "load")
        return _apply("<follow>", root, steps, path, nodes.Const(required))
