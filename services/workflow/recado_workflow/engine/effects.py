"""The steps that reach beyond the run. In test and shadow mode, they only pretend."""

from datetime import timedelta
from typing import Any

from pydantic_core import to_json

from recado.definitions.recipients import roles_in
from recado.messages.events import AS_OF, NOTIFY, read_event
from recado.messages.topics import EVENTS, EVENTS_HIGH, PRIORITY
from recado.rules import flow_requests, jobs, outbox
from recado.rules.secrets import copied_attribute
from recado.rules.tasks import PRIORITIES
from recado_workflow.engine.cancels import cancel_on
from recado_workflow.engine.masking import copied_secrets
from recado_workflow.engine.shared_data import MOST_COPIED
from recado_workflow.engine.starting import child_run, handed_down
from recado_workflow.engine.state import Reply
from recado_workflow.engine.turn import Exit, StepError, Visit


def emit(visit: Visit) -> Exit:
    step, scope = visit.node.step.emit, visit.scope
    assert step is not None
    data = step.data.value(scope) if step.data else {}
    subject = step.subject.text(scope) if step.subject else None
    return publish(visit, step.type.text(scope), subject, data)


def notify(visit: Visit) -> Exit:
    step, scope = visit.node.step.notify, visit.scope
    assert step is not None
    asked = {"data": step.data.value(scope) if step.data else visit.turn.run.trigger["data"]}
    if step.to:
        asked["to"] = step.to.value(scope)
    if roles := roles_in(step.to):
        asked["roles"] = roles
    turn = visit.turn
    is_one_of_many = "item" in scope.names or turn.run.state.passed_on > MOST_COPIED
    if is_one_of_many and not step.data and turn.shared_data.is_large:
        return _notify_sharing(visit, step.name, asked)
    return publish(visit, NOTIFY, step.name, asked)


def _notify_sharing(visit: Visit, name: str, asked: dict[str, Any]) -> Exit:
    turn, run, shared = visit.turn, visit.turn.run, visit.turn.shared_data
    size = len(shared.encoded)
    heading = _event(visit, NOTIFY, name, asked | {"data": f"[left out: {size:,} bytes]"})
    asked = {field: value for field, value in heading.pop("data").items() if field != "data"}
    if held := shared.copies_of(run.state.secrets):
        heading |= copied_attribute(sorted(held.union(copied_secrets(turn, visit.input))))
    if shared.parcel is None:
        dated = {field: heading[field] for field in ("type", "time", AS_OF)}
        shared.parcel = {"event": dated | {"data": shared.data}}
        turn.size += size
        run.state.passed_on += size
    if run.simulated:
        return Exit({"id": visit.id}, status="simulated")
    turn.tasks.append(
        {
            "id": visit.id,
            "kind": "notification",
            "lane": flow_requests.LANE,
            "priority": PRIORITIES["high" if run.trigger.get(PRIORITY) == "high" else "normal"],
            "payload": {flow_requests.HEADING: heading, "asked": asked, "place": len(turn.tasks)},
            "shared": shared.parcel,
            # So that they are claimed in the order of their steps.
            "due_at": turn.now + timedelta(microseconds=len(turn.tasks)),
            "event_id": visit.id,
            "source": heading["source"],
            "about": {"notification": name},
        }
    )
    return Exit({"id": visit.id})


def publish(visit: Visit, event_type: str, subject: str | None, data: Any) -> Exit:
    """The event commits with the run, so the step needn't wait for Kafka."""
    turn, run = visit.turn, visit.turn.run
    event = _event(visit, event_type, subject, data)
    if run.simulated:
        return Exit({"id": event["id"]}, status="simulated")
    topic = EVENTS_HIGH if run.trigger.get(PRIORITY) == "high" else EVENTS
    turn.tasks.append(outbox.message(event["id"], topic, event, key=run.id))
    return Exit({"id": event["id"]})


def _event(visit: Visit, event_type: str, subject: str | None, data: Any) -> dict[str, Any]:
    turn, run = visit.turn, visit.turn.run
    visit.input = {"type": event_type, **({"subject": subject} if subject else {}), "data": data}
    event = {
        "specversion": "1.0",
        "id": visit.id,
        "source": f"recado/flows/{run.flow}",
        "time": turn.now.isoformat(),
        "causationid": run.event_id,
        **run.lineage,
        **handed_down(run),
        **copied_attribute(copied_secrets(turn, [subject, data])),
        **visit.input,
    }
    if event_type == NOTIFY and isinstance(data, dict):
        ways = [on.model_dump(mode="json", exclude_defaults=True) for on in cancel_on(run)]
        event["data"] = data | {"cancel_on": [ways]}
    read_event(to_json(event), {}, turn.now)  # Fail here, rather than in every consumer.
    return event


def begin_http(visit: Visit) -> Exit | None:
    http = visit.node.step.http
    assert http is not None
    visit.input = http.request(visit.scope)
    pretended = {"status": 200, "headers": {}, "body": {}}
    return call_out(visit, f"http:{http.connection}", {"request": visit.input}, pretended)


def begin_job(visit: Visit) -> Exit | None:
    step, turn = visit.node.step, visit.turn
    assert step.job is not None
    args = step.job.args.value(visit.scope) if step.job.args else {}
    queue = step.job.queue_among(turn.project.jobs)
    visit.input = {"name": step.job.name, "args": args, "queue": queue}
    jobs.checked_args(args)
    if pretended := call_out(visit, jobs.LANE, visit.input, {}):
        return pretended
    task = turn.tasks[-1]
    task["priority"] = jobs.PRIORITY[queue]
    task["about"]["job"] = step.job.name
    # What the step leaves unsaid is the job's to say.
    for option in (
        {"tries", "backoff", "timeout"} - step.model_fields_set - step.retry.model_fields_set
    ):
        del task["payload"][option]
    return None


def call_out(visit: Visit, lane: str, payload: dict[str, Any], pretended: Any) -> Exit | None:
    """Block the strand on a task, whose lane will report to the run."""
    run, step, name = visit.turn.run, visit.node.step, visit.node.name
    if run.simulated:
        return pretend(visit, pretended)
    if secrets := copied_secrets(visit.turn, payload):
        payload = payload | {"secrets": secrets}
    visit.turn.tasks.append(
        {
            "id": visit.id,
            "kind": "step",
            "lane": lane,
            "version": run.version,
            "payload": {
                **payload,
                "step": {"run": run.id, "visit": visit.strand.visit},
                "tries": step.retry.tries,
                "backoff": [pause.total_seconds() for pause in step.retry.backoff],
                "timeout": step.timeout.total_seconds(),
            },
            "event_id": run.event_id,
            "source": run.source,
            "about": {"flow": run.flow, "run": run.id, "step": name},
        }
    )
    return None


def pretend(visit: Visit, pretended: Any) -> Exit:
    """A simulated effect's result, which the run's stub for the step may change."""
    stub = visit.turn.run.state.stubs.get(visit.node.name, pretended)
    if isinstance(stub, dict) and "error" in stub:
        raise StepError(str(stub["error"]), stub)
    both_maps = isinstance(stub, dict) and isinstance(pretended, dict)
    return Exit(pretended | stub if both_maps else stub, status="simulated")


def begin_subflow(visit: Visit) -> None:
    step, turn = visit.node.step.subflow, visit.turn
    assert step is not None
    data = step.data.value(visit.scope) if step.data else turn.run.trigger["data"]
    child = child_run(visit.id, turn.project.flows[step.flow], turn.run, visit.strand.visit, data)
    visit.input = {"flow": step.flow, "run": child.id, "data": data}
    turn.children.append(child)


def end_effect(visit: Visit, reply: Reply) -> Exit:
    if reply.kind == "error":
        raise StepError(reply.value["error"], reply.value)
    return Exit(reply.value)
