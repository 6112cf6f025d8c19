"""What can be known about a template before there is any data."""

import inspect
import re
from collections.abc import Iterator
from typing import Any

from jinja2 import nodes

from recado.render import filters
from recado.render.errors import Mistake, Read, RenderError, closest, did_you_mean
from recado.render.formats import STYLES
from recado.render.sandbox import METHODS, SANDBOX
from recado.render.syntax import split_path
from recado.render.values import Scope

# These output text that was assembled elsewhere, in which data can't be told from the author's.
_UNSUPPORTED: dict[type[nodes.Node], str] = {
    nodes.FilterBlock: "filter",
    nodes.CallBlock: "call",
    nodes.Block: "block",
    nodes.Extends: "extends",
    nodes.Include: "include",
    nodes.Import: "import",
    nodes.FromImport: "from",
    nodes.ScopedEvalContextModifier: "autoescape",
}
_FILTERS = (*filters.LOCAL, *filters.SIMPLE, *filters.ON_LISTS)
_METHODS = (*(name for names in METHODS.values() for name in names), "cycle", "changed")
_INSTEAD = {
    **dict.fromkeys(("safe", "raw", "e", "escape"), "remove it: data is always shown as text"),
    "currency": 'did you mean `money("MXN")`?',
    "number_format": "did you mean `number`?",
}
_A_TIME_AND_AN_AMOUNT = 1_000_000_000
_PATTERN_HELP = "patterns are Unicode's, with words in quotes: dd/MM/yyyy HH:mm, d 'de' MMMM"


def reads(tree: nodes.Template) -> tuple[Read, ...]:
    own = {name.name for name in tree.find_all(nodes.Name) if name.ctx != "load"}
    own |= {macro.name for macro in tree.find_all(nodes.Macro)}
    own |= {"loop", "null", "varargs", "kwargs", *SANDBOX.globals}
    return tuple(dict.fromkeys(read for read in _reads(tree) if read.path[0] not in own))


def _reads(node: nodes.Node) -> Iterator[Read]:
    if isinstance(node, nodes.Call) and isinstance(node.node, nodes.Getattr):
        children = [node.node.node, *node.iter_child_nodes(exclude=("node",))]
    else:
        root, children = split_path(node)  # type: ignore[assignment]
        if isinstance(root, nodes.Name):
            path = [root.name]
            for key in children:
                if not isinstance(key, nodes.Const):
                    break
                path.append(str(key.value))
            yield Read(root.lineno, tuple(path))
        children += root.iter_child_nodes()
    for child in children:
        yield from _reads(child)


def mistakes(tree: nodes.Template) -> Iterator[Mistake]:
    for node in tree.find_all(nodes.Node):
        if found := _mistake(node):
            yield Mistake(node.lineno, *found)


def _mistake(node: nodes.Node) -> tuple[str, str] | None:
    if tag := _UNSUPPORTED.get(type(node)):
        return f"`{{% {tag} %}}` is not supported", "the tags are if, for, set, with, macro and raw"
    if isinstance(node, nodes.For) and node.recursive:
        return "recursive loops are not supported", "put one `for` inside another"
    if isinstance(node, nodes.Test) and node.name not in SANDBOX.tests:
        tests = filter(str.isidentifier, SANDBOX.tests)
        hint = "did you mean `none`?" if node.name == "null" else did_you_mean(node.name, tests)
        return f"unknown test `{node.name}`", hint
    if isinstance(node, nodes.Call) and isinstance(callee := node.node, nodes.Getattr):
        if callee.attr not in _METHODS:
            hint = f"use the filter: | {callee.attr}(…)" if callee.attr in _FILTERS else ""
            return f"unknown method `{callee.attr}`", hint or did_you_mean(callee.attr, _METHODS)
        return None
    if not isinstance(node, nodes.Filter):
        return None
    if node.name not in _FILTERS:
        hint = _INSTEAD.get(node.name) or did_you_mean(node.name, _FILTERS)
        return f"unknown filter `{node.name}`", hint
    return _named_mistake(node) if node.name in filters.ON_LISTS else _argument_mistake(node)


def _named_mistake(node: nodes.Filter) -> tuple[str, str] | None:
    """Filters such as `map("upper")` name another filter, or a test, in an argument."""
    position = {"map": 0, "select": 0, "reject": 0, "selectattr": 1, "rejectattr": 1}.get(node.name)
    if position is None or position >= len(node.args):
        return None
    kind, known = ("filter", _FILTERS) if node.name == "map" else ("test", tuple(SANDBOX.tests))
    named = node.args[position]
    if isinstance(named, nodes.Const) and named.value not in known:
        return f"unknown {kind} `{named.value}`", did_you_mean(str(named.value), known)
    return None


def _argument_mistake(node: nodes.Filter) -> tuple[str, str] | None:
    if node.dyn_args or node.dyn_kwargs:
        return None
    name, local = node.name, filters.LOCAL.get(node.name)
    signature = inspect.signature(local or filters.SIMPLE[name])
    own = list(signature.parameters.values())[2 if local else 1 :]
    try:
        bound = signature.replace(parameters=own).bind(
            *node.args, **{str(keyword.key): keyword.value for keyword in node.kwargs}
        )
    except TypeError as error:
        usage = f"{name}({', '.join(parameter.name for parameter in own)})"
        return f"`{name}`: {error}", f"write it as {usage}"
    given: dict[str, Any] = {
        key: value.value for key, value in bound.arguments.items() if isinstance(value, nodes.Const)
    }
    if local is None or not given:
        return None
    pattern = given.get("format")
    if isinstance(pattern, str) and pattern not in STYLES and not _is_pattern(pattern):
        style = closest(pattern, STYLES)
        return f"`{name}` would misread the pattern `{pattern}`", (
            f"did you mean `{style}`?" if style else _PATTERN_HELP
        )
    try:
        local(Scope({}, "en", "UTC"), _A_TIME_AND_AN_AMOUNT, **given)
    except RenderError as error:
        return str(error), f"correct the arguments of `{name}`"
    except (ValueError, TypeError, KeyError, NotImplementedError):
        return f"`{name}` can't use these arguments", _PATTERN_HELP
    return None


def _is_pattern(pattern: str) -> bool:
    """False for PHP's `d/m/Y`, C's `%d` and unquoted words, which all print something wrong."""
    fields = re.sub(r"'[^']*'", " ", pattern)
    words = re.findall("[A-Za-z]+", fields)
    if not words or re.search("[%'YDijl]", fields):
        return False
    if "m" in fields and not re.search("[HhKks]", fields):
        return False
    return all(len(set(word)) == 1 or set(word) <= set("yMdHms") for word in words)
