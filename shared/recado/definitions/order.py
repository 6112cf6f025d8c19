"""Steps that read the result of a step which can't have run before them."""

from collections import defaultdict
from collections.abc import Iterator

from recado.definitions.flows import Flow, Node
from recado.definitions.models import parts_in
from recado.definitions.problems import Flaw, KeyPath
from recado.definitions.steps import Step
from recado.definitions.trials import ALLOWS_FOR_ABSENCE
from recado.render.errors import did_you_mean
from recado.render.expressions import Condition, Template


def order_flaws(flow: Flow) -> Iterator[Flaw]:
    """For a flow whose graph is sound."""
    leads_to: dict[str, set[str]] = defaultdict(set)
    for node in flow.walk():
        for _, target in node.exits():
            leads_to[target].add(node.name)
    for node in flow.walk():
        yield from _node_flaws(node, flow, leads_to)


def _node_flaws(node: Node, flow: Flow, leads_to: dict[str, set[str]]) -> Iterator[Flaw]:
    step = node.step
    wanted: list[tuple[KeyPath, str, str]] = []
    for path, part in parts_in(step, node.path, without=(Step,)):
        if isinstance(part, Template | Condition) and not ALLOWS_FOR_ABSENCE.search(part.source):
            wanted += [
                (path, read.path[0], read.path[1]) for read in part.reads if len(read.path) > 1
            ]
    if step.wait and step.wait.since and step.wait.since != node.name:
        wanted.append(((*node.path, "wait", "since"), "steps", step.wait.since))
    wanted = [each for each in wanted if each[1] in ("steps", "vars")]
    if not wanted or (step.condition and ALLOWS_FOR_ABSENCE.search(step.condition.source)):
        return
    earlier = _earlier(node, flow, leads_to)
    sets = [each.step.set.source for each in earlier.values() if each.step.set]
    known = {key for each in sets if isinstance(each, dict) for key in each}
    for path, name, key in wanted:
        if name == "steps" and key not in earlier:
            yield Flaw(f"step `{key}` can't have run by then", "put it before this step", path)
        elif name == "vars" and key not in known and all(isinstance(s, dict) for s in sets):
            advice = did_you_mean(key, known, "give it a value in an earlier `set` step")
            yield Flaw(f"no step before this one sets `vars.{key}`", advice, path)


def _earlier(node: Node, flow: Flow, leads_to: dict[str, set[str]]) -> dict[str, Node]:
    """The steps that may have run. Inside `parallel` and `for_each`, any may come first."""
    outermost = str(node.path[1])
    found = set() if outermost == node.name else {outermost}
    ahead = [outermost]
    while ahead:
        new = leads_to[ahead.pop()] - found
        found |= new
        ahead += new
    return {name: each for name, each in flow.nodes.items() if each.path[1] in found}
