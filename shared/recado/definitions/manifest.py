"""From the text of jobs.py to its manifest, without running any of it."""

import ast
from collections.abc import Callable
from typing import Any

from recado.definitions.jobs import MANIFEST, DeclaredJob, Parameter
from recado.definitions.kinds import JOBS_FILE
from recado.definitions.problems import InvalidProject, Problem
from recado.messages.text import BadInput
from recado.render.errors import did_you_mean
from recado.rules import jobs

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_CHECKS: dict[str, Callable[[Any], Any]] = {
    "queue": jobs.known_queue,
    "tries": jobs.checked_tries,
    "backoff": jobs.checked_backoff,
    "timeout": jobs.checked_timeout,
    "renamed_from": jobs.checked_old_names,
}
_DEFAULTS = {
    "queue": "default",
    "tries": jobs.TRIES,
    "backoff": jobs.BACKOFF,
    "timeout": jobs.TIMEOUT,
}


class _Mistake(Exception):
    """Its arguments are a line, a message and a suggestion."""


def manifest_of(source: str) -> str:
    """The JSON that a version stores in place of the file. Raises `InvalidProject`."""
    try:
        module = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError) as error:
        line, why = getattr(error, "lineno", None) or 1, getattr(error, "msg", str(error))
        raise InvalidProject([Problem(JOBS_FILE, line, "this is not valid Python", why)]) from None
    spellings = _spellings(module)
    declared: dict[str, DeclaredJob] = {}
    taken: set[str] = set()
    problems = []
    for node in ast.walk(module):
        if not isinstance(node, _Function) or (options := _options(node, spellings)) is None:
            continue
        try:
            if node not in module.body:
                what = f"the job `{node.name}` is not at the top level"
                raise _Mistake(node.lineno, what, "move it out of its class, function or block")
            if node.name in declared:
                raise _Mistake(node.lineno, f"`{node.name}` is defined twice", "rename one")
            job = declared[node.name] = _declared(node, options)
            if both := taken & (names := {node.name, *job.renamed_from}):
                what = f"two jobs answer to `{min(both)}`"
                raise _Mistake(node.lineno, what, "remove the old job, or the `renamed_from`")
            taken |= names
        except _Mistake as mistake:
            problems.append(Problem(JOBS_FILE, *mistake.args))
    if problems:
        raise InvalidProject(problems)
    return MANIFEST.dump_json(declared).decode()


def _spellings(module: ast.Module) -> set[str]:
    """What the decorator is called in this file."""
    bound: dict[str, str] = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import | ast.ImportFrom):
            origin = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            bound |= {alias.asname or alias.name: origin + alias.name for alias in node.names}
    whole = "recado.jobs.job"
    found = {
        name + whole.removeprefix(meant)
        for name, meant in bound.items()
        if f"{whole}.".startswith(f"{meant}.")
    }
    return found or {"job"}


def _options(function: _Function, spellings: set[str]) -> list[ast.keyword] | None:
    for decorator in function.decorator_list:
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        if ast.unparse(call.func) in spellings:
            return call.keywords
    return None


def _declared(function: _Function, keywords: list[ast.keyword]) -> DeclaredJob:
    signature = function.args
    if signature.posonlyargs or signature.vararg:
        what = f"`{function.name}` has parameters that can't be given by name"
        raise _Mistake(function.lineno, what, "remove `/` and `*args`")
    needed = len(signature.args) - len(signature.defaults)
    required = [index < needed for index in range(len(signature.args))]
    required += [default is None for default in signature.kw_defaults]
    parameters = {
        each.arg: Parameter(type=each.annotation and ast.unparse(each.annotation), required=must)
        for each, must in zip([*signature.args, *signature.kwonlyargs], required, strict=True)
    }
    options = {name: _CHECKS[name](value) for name, value in _DEFAULTS.items()}
    options |= {each.arg or "": _option(each) for each in keywords if each.arg != "failed"}
    return DeclaredJob(
        parameters=parameters,
        takes_any=signature.kwarg is not None,
        has_failed_hook=any(k.arg == "failed" and ast.unparse(k.value) != "None" for k in keywords),
        **options,
    )


def _option(keyword: ast.keyword) -> Any:
    name = keyword.arg or "**"
    if name not in _CHECKS:
        advice = did_you_mean(name, [*_CHECKS, "failed"])
        raise _Mistake(keyword.lineno, f"a job has no option `{name}`", advice)
    try:
        value = ast.literal_eval(keyword.value)
    except (ValueError, TypeError):
        if example := {"queue": "low", "renamed_from": "old_name"}.get(name):
            what = f"`{name}` is read without running the file"
            advice = f'write it out: {name}="{example}"'
            raise _Mistake(keyword.lineno, what, advice) from None
        return None
    try:
        return _CHECKS[name](value)
    except BadInput as error:
        raise _Mistake(keyword.lineno, f"`{name}` is not valid", str(error)) from None
