"""What the state means, in plain words, and what to do about it. Pure."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from babel.dates import format_timedelta

from recado.messages.topics import JOB_QUEUES
from recado.rules import jobs
from recado.rules.queues import (
    META_SENDING,
    META_WEBHOOKS,
    READERS,
    TOPIC_QUEUES,
    lane_of,
    topic_queue,
)
from recado.rules.stalls import ACTIONS, Cause, Stall
from recado_api.ops.overview.model import Finding, Level, Queue, State

BEHIND = 60
FAR_BEHIND = 300
_TICKING = timedelta(seconds=15)

_WITHOUT: dict[str, tuple[Level, str]] = {
    "notifier": ("trouble", "no inbox item is written and no mail is sent"),
    "workflow": ("trouble", "no flow or job runs"),
    "scheduler": ("trouble", "no schedule, expiry or deadline fires"),
    "whatsapp": ("warning", "nothing can go to a phone"),
    "api": ("warning", "the inbox and the webhooks get no answer"),
}


def findings(state: State) -> list[Finding]:
    if state.read_only:  # The replicas can't report, so they would all seem dead.
        says = "Postgres is read-only, so nothing is processed and no replica can report."
        return [Finding("trouble", "stalls", says, ACTIONS["read_only"])]
    found = [
        *_stalls(state),
        *_services(state),
        *_replicas(state),
        *_queues(state),
        *_failures(state),
    ]
    return sorted(found, key=lambda finding: finding.level != "trouble")


def _stalls(state: State) -> Iterator[Finding]:
    """One finding for each service and cause, however many loops and replicas it holds up."""
    grouped: dict[tuple[str, Cause, str], list[Stall]] = {}
    for replica in state.replicas:
        for stall in replica.stalls if replica.alive else ():
            alone = stall.loop if stall.cause in ("failing", "put_off", "throttled") else ""
            grouped.setdefault((replica.service, stall.cause, alone), []).append(stall)
    for (service, cause, _), stalls in grouped.items():
        longest = max(stalls, key=lambda stall: stall.seconds)
        loops = ", ".join(sorted({stall.loop for stall in stalls}))
        level: Level = "warning" if cause == "throttled" else "trouble"
        how = "been slowed" if cause == "throttled" else "made no progress"
        says = (
            f"The {service} service has {how} for {span(longest.seconds)} ({loops}): "
            f"{longest.reason.rstrip('.')}."
        )
        yield Finding(level, "stalls", says, ACTIONS[cause])
    if state.locked:
        says = f"Lanes and failures can't be counted while {', '.join(state.locked)} is locked."
        yield Finding("warning", "stalls", says, "If that lasts, look for the holder in pg_locks.")


def _services(state: State) -> Iterator[Finding]:
    alive = {replica.service for replica in state.replicas if replica.alive}
    for service, (level, loss) in _WITHOUT.items():
        if service not in alive:
            seen = [replica.seen_at for replica in state.replicas if replica.service == service]
            since = f" (last heard from at {clock(max(seen))})" if seen else ""
            says = f"No {service} replica is alive{since}, so {loss}."
            action = f"Start `recado run {service}`, or read the log of the one that stopped."
            yield Finding(level, "heartbeats", says, action)
    runs = topic_queue("workflow-runs", *READERS["workflow-runs"])
    if state.ticked_at and state.at - state.ticked_at < _TICKING:
        if not any(replica.alive and runs in replica.serves for replica in state.replicas):
            says = "The scheduler is ticking and no worker is consuming its ticks."
            action = "Start `recado run workflow`, without --only-jobs. Overdue waits then fire."
            yield Finding("trouble", "heartbeats", says, action)
    elif "scheduler" in alive:
        says = "The scheduler is alive and isn't ticking."
        yield Finding("trouble", "heartbeats", says, "Read its log, and restart it.")


def _replicas(state: State) -> Iterator[Finding]:
    alive = [replica for replica in state.replicas if replica.alive]
    for replica in alive:
        if replica.stuck:
            says = f"The {replica.service} on {replica.host} is stuck: {', '.join(replica.stuck)}."
            action = "Look for a held lock in pg_stat_activity, then restart the replica."
            yield Finding("trouble", "heartbeats", says, action)
    # An api of another version may not report what it serves.
    sending = {replica.version for replica in alive if META_SENDING in replica.serves}
    apis = [each for each in alive if each.service == "api" and each.version in sending]
    if any(META_WEBHOOKS not in api.serves for api in apis):
        says = "Messages go through Meta, and the api can't take their replies, STOPs or statuses."
        action = "Set RECADO_META_APP_SECRET on every api replica."
        yield Finding("trouble", "heartbeats", says, action)
    if len(versions := sorted({replica.version for replica in alive})) > 1:
        says = f"Versions {' and '.join(versions)} are running side by side."
        yield Finding("warning", "heartbeats", says, "Let the rollout finish, or roll it back.")


def _queues(state: State) -> Iterator[Finding]:
    for pause in state.paused:
        says = f"{pause.lane} is paused since {clock(pause.paused_at)}: {pause.reason}"
        action = "Mend the destination or its credentials. The lane resumes by itself."
        yield Finding("trouble", "paused lanes", says, action)
    if any(queue.waiting is None for queue in state.queues):
        says = "The topics' lag is unknown: no scheduler or api has had it from Kafka lately."
        yield Finding("warning", "lag", says, "Run `recado doctor`, which asks Kafka itself.")
    paused = {pause.lane for pause in state.paused}
    for queue in state.queues:
        if queue.waiting and not queue.replicas:
            yield _unserved(queue)
        elif (age := queue.oldest_age or 0) >= BEHIND and lane_of(queue.name) not in paused:
            says = f"{queue.name} is {span(age)} behind, with {queue.waiting:,} waiting."
            action = "If that isn't shrinking, read its service's log, then add replicas."
            yield Finding("trouble" if age >= FAR_BEHIND else "warning", "lag", says, action)


def _unserved(queue: Queue) -> Finding:
    size = f"{queue.waiting:,}, the oldest for {span(queue.oldest_age or 0)}"
    group, topic = TOPIC_QUEUES.get(queue.name, ("", ""))
    name = topic or queue.name.partition(":")[2]
    if topic in JOB_QUEUES or lane_of(queue.name) == jobs.LANE:
        says = f"Jobs are waiting on queue {name} and no replica serves it ({size})."
        action = f"Start `recado run workflow --queues {name}`."
    elif topic:
        says = f"Records are waiting on {topic} and no {group} consumer is alive ({size})."
        action = f"Start `recado run {group.partition('-')[0]}` before Kafka deletes them."
    else:
        says = f"Tasks are due in the lane {queue.name} and no replica serves it ({size})."
        action = "Start the service that sends them, before they expire."
    return Finding("trouble", "lag", says, action)


def _failures(state: State) -> Iterator[Finding]:
    for each in state.failures:
        look = f"`recado failed list --cause {each.cause}`"
        if each.cause == "skipped_offsets":
            says = "Kafka deleted records before they were read."
            action = f"See which with {look}, send them again, and forget the entries."
            yield Finding("trouble", "failures", says, action)
        elif each.last_hour:
            says = f"{each.last_hour:,} failed in the last hour with the cause {each.cause}."
            yield Finding("warning", "failures", says, f"Read {look}, then retry or forget them.")


def clock(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"


def span(seconds: float) -> str:
    return format_timedelta(timedelta(seconds=seconds), threshold=2, locale="en")
