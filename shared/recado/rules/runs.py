"""What any service may ask of a run."""

from typing import Any, Literal, NotRequired, TypedDict

from recado.rules.tasks import NewTask

ORDERS_LANE = "flows"
"""Starts by hand or by schedule, and retries from the failed list."""

Mode = Literal["production", "manual", "test", "shadow"]
Status = Literal["pending", "waiting", "completed", "failed", "cancelled"]
ACTIVE = ("pending", "waiting")


class Signal(TypedDict):
    """News for a run.

    `look`: an event may answer it. `deadline`: a visit's time is up. `result` and `error`: a
    visit's effect has ended. `cancel`: stop, for the reason in `value`. With a `visit`, it comes
    from that visit's subflow, and goes on up to the run's own parent.
    """

    run_id: str
    kind: Literal["look", "deadline", "result", "error", "cancel"]
    visit: NotRequired[int]
    value: NotRequired[Any]


def start_order(
    run_id: str, flow: str, mode: Mode, trigger: dict[str, Any], stubs: dict[str, Any] | None = None
) -> NewTask:
    """A task that starts one run of the live version, whatever the flow's own trigger says.

    `trigger` is an event in its structured form. `stubs` gives a test run's steps their results.
    """
    order = {"do": "start", "flow": flow, "mode": mode, "trigger": trigger, "stubs": stubs or {}}
    return {
        "id": run_id,
        "kind": "run",
        "lane": ORDERS_LANE,
        "payload": order,
        "event_id": trigger["id"],
        "source": trigger["source"],
        "about": {"flow": flow, "run": run_id},
    }
