"""Plain `path | filter(constants)` expressions as closures, which spares them Jinja2's runtime.

They are built from the rewritten tree and call the same functions, so the results are the same.
"""

from collections.abc import Callable
from typing import Any

from jinja2 import StrictUndefined, nodes

from recado.render import filters
from recado.render.sandbox import SANDBOX, SCOPED, base_url
from recado.render.values import Scope, follow, printed

Evaluate = Callable[[Scope], Any]

_UNSET = StrictUndefined()
_SIMPLE: dict[str, filters.Filter] = {**filters.SIMPLE, "<print>": printed, "<base>": base_url}


class NotPlain(Exception):
    """Leave this one to Jinja2."""


def closure(node: nodes.Node | None) -> Evaluate:
    if isinstance(node, nodes.TemplateData | nodes.Const):
        value = node.data if isinstance(node, nodes.TemplateData) else node.value
        return lambda scope: value
    if not isinstance(node, nodes.Filter) or node.dyn_args or node.dyn_kwargs:
        raise NotPlain
    if scoped := SCOPED.get(node.name):
        operands = [closure(each) for each in (node.node, *node.args)]
        return lambda scope: scoped(scope, *[operand(scope) for operand in operands])
    args = [_constant(argument) for argument in node.args]
    kwargs = {str(keyword.key): _constant(keyword.value) for keyword in node.kwargs}
    if node.name == "<follow>" and isinstance(node.node, nodes.Name):
        name, (keys, path, required) = node.node.name, args
        if name in SANDBOX.globals:
            raise NotPlain
        return lambda scope: follow(scope.names.get(name, _UNSET), keys, path, required)
    inner = closure(node.node)
    if local := filters.LOCAL.get(node.name):
        return lambda scope: local(scope, inner(scope), *args, **kwargs)
    if not (function := _SIMPLE.get(node.name)):
        raise NotPlain
    if args or kwargs:
        return lambda scope: function(inner(scope), *args, **kwargs)
    return lambda scope: function(inner(scope))


def _constant(node: nodes.Node) -> Any:
    if isinstance(node, nodes.Tuple):
        return tuple(map(_constant, node.items))
    if isinstance(node, nodes.Const):
        return node.value
    raise NotPlain
