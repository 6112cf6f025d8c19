"""What is wrong with a flow's graph, and with what it names in other files."""

from collections.abc import Collection, Iterator

from recado.definitions.flows import Flow, Node
from recado.definitions.models import reads_in
from recado.definitions.order import order_flaws
from recado.definitions.problems import Flaw
from recado.definitions.project import Project
from recado.definitions.steps import END, Step
from recado.render.errors import did_you_mean


def flow_flaws(flow: Flow, project: Project) -> Iterator[Flaw]:
    flaws = list(_graph_flaws(flow))
    yield from flaws or order_flaws(flow)
    for node in flow.walk():
        yield from _unknown_definitions(node, project)
        yield from _sent_to_nobody(node, flow)


def _graph_flaws(flow: Flow) -> Iterator[Flaw]:
    yield from _read_too_early(flow)
    seen = set()
    for node in flow.walk():
        if node.name in seen:
            yield Flaw(f"another step is called `{node.name}`", "rename one of them", node.path)
        seen.add(node.name)
        yield from _unknown_steps(node, flow)
        yield from _unknown_names(node, flow)
    if len(seen) == sum(1 for _ in flow.walk()):
        yield from _unreachable_steps(flow)


def _read_too_early(flow: Flow) -> Iterator[Flaw]:
    for key in ("trigger", "unique", "cancel_on"):
        for path, (name, *_) in reads_in(getattr(flow, key), (key,)):
            if name in ("steps", "vars", "item", "index", "outer"):
                yield Flaw(f"`{key}` is read before there is any `{name}`", "use `trigger`", path)


def _unknown_steps(node: Node, flow: Flow) -> Iterator[Flaw]:
    for keys, target in node.exits():
        if target in node.block or target == END:
            continue
        if target in flow.nodes:
            advice = "a step leads only to another of its own list, or to `end`"
            yield Flaw(f"step `{target}` is in another list", advice, (*node.path, *keys))
        else:
            advice = did_you_mean(target, [*node.block, END])
            yield Flaw(f"there is no step `{target}`", advice, (*node.path, *keys))
    if wait := node.step.wait:
        if wait.since and wait.since not in flow.nodes:
            advice = did_you_mean(wait.since, flow.nodes)
            yield Flaw(f"there is no step `{wait.since}`", advice, (*node.path, "wait", "since"))
        if node.step.on_timeout and not wait.timeout:
            advice = "add `timeout: 2h` under `wait`"
            yield Flaw("this wait never times out", advice, (*node.path, "on_timeout"))


def _unreachable_steps(flow: Flow) -> Iterator[Flaw]:
    # A misspelt target is reported as such, and not again as the step that it missed.
    if any(to not in (*n.block, END) for n in flow.walk() for _, to in n.exits()):
        return
    reached: set[str] = set()
    ahead = [node.name for node in flow.walk() if node.name == next(iter(node.block))]
    while ahead:
        if (name := ahead.pop()) not in reached and name != END:
            reached.add(name)
            ahead += [target for _, target in flow.nodes[name].exits()]
    for node in flow.walk():
        if node.name not in reached:
            advice = "lead to it with `next`, or remove it"
            yield Flaw(f"no path leads to step `{node.name}`", advice, node.path)


def _unknown_names(node: Node, flow: Flow) -> Iterator[Flaw]:
    for path, (name, *keys) in reads_in(node.step, node.path, without=(Step,)):
        if name == "steps" and keys and keys[0] not in flow.nodes:
            yield Flaw(f"there is no step `{keys[0]}`", did_you_mean(keys[0], flow.nodes), path)
        elif name in ("item", "index", "outer") and "for_each" not in node.path:
            yield Flaw(f"`{name}` exists only inside `for_each`", "use `trigger` or `vars`", path)


def _sent_to_nobody(node: Node, flow: Flow) -> Iterator[Flaw]:
    step = node.step
    section = step.whatsapp or step.sms or step.ask or step.conversation
    if section and not section.to and flow.trigger and not flow.trigger.event:
        message = "a schedule's run has no conversation, so this step needs `to`"
        yield Flaw(message, "add `to:` with a phone or a recipient", (*node.path, step.kind))


def _unknown_definitions(node: Node, project: Project) -> Iterator[Flaw]:
    step = node.step

    def unknown(what: str, name: str, known: Collection[str], *keys: str) -> Iterator[Flaw]:
        if name not in known:
            advice = did_you_mean(name, known, f"define the {what} first")
            yield Flaw(f"there is no {what} `{name}`", advice, (*node.path, *keys))

    if step.http:
        connections = project.app.connections
        yield from unknown("connection", step.http.connection, connections, "http", "connection")
    for flaw in project.flaws_of(step.job) if step.job else ():
        yield Flaw(flaw.message, flaw.suggestion, (*node.path, "job", *flaw.path))
    if step.subflow:
        yield from unknown("flow", step.subflow.flow, project.names_in("flows/"), "subflow", "flow")
    if notify := step.notify:
        known = project.names_in("notifications/")
        yield from unknown("notification", notify.name, known, "notify", "name")
        notification = project.notifications.get(notify.name)
        if notification and not (notify.to or notification.to or notification.audience):
            advice = "add `to:` here, or to the notification"
            yield Flaw("nothing says who is told", advice, (*node.path, "notify"))
