"""Pausing a lane whose destination is down, for all replicas, behind one probe.

Where a status paused the lane, the destination accepts what it then refuses. So `proof` is
'needed', and 'awaited' once a probe is accepted: the lane resumes on that probe's status, or when
none has come by `probe_at`.
"""

from datetime import timedelta
from typing import Literal

from sqlalchemy import text

from recado.store.sql import Tx

# The longer the outage has lasted, the rarer the probes.
_NEXT_PROBE = "now() + least(interval '15 s', (now() - lanes.paused_at) / 4)"
_PAUSE = text(f"""
    INSERT INTO lanes (name, reason, probe_at, proof) VALUES (:lane, :reason, now() + :wait, :proof)
    ON CONFLICT (name) DO UPDATE
    SET reason = excluded.reason,
        probe_at = greatest(excluded.probe_at, CASE
            WHEN lanes.proof = 'awaited' THEN {_NEXT_PROBE}
            WHEN excluded.proof IS NOT NULL THEN greatest(lanes.probe_at, {_NEXT_PROBE})
            ELSE lanes.probe_at END),
        proof = CASE WHEN lanes.proof IS NULL THEN excluded.proof ELSE 'needed' END
""")
_RESUME = text("DELETE FROM lanes WHERE name = :lane AND (proof IS NULL OR :proven) RETURNING true")
_PROBE_AGAIN = text("""
    UPDATE lanes SET probe_at = CASE WHEN proof = 'needed' THEN now() ELSE probe_at END
    WHERE name = :lane
""")
_AWAIT_STATUS = text("""
    UPDATE lanes SET proof = 'awaited', probe_at = now() + :wait
    WHERE name = :lane AND proof IS NOT NULL RETURNING true
""")
_PROBE_IS_DUE = text("SELECT probe_at <= now() FROM lanes WHERE name = :lane")
_STOP_WAITING = text("""
    DELETE FROM lanes WHERE name = :lane AND proof = 'awaited' AND probe_at <= now() RETURNING true
""")
_TAKE_PROBE = text(f"""
    UPDATE lanes SET probe_at = {_NEXT_PROBE}
    WHERE name = :lane AND probe_at <= now() RETURNING true
""")


async def pause(
    tx: Tx, lane: str, reason: str, wait: timedelta | None, *, by_status: bool = False
) -> None:
    wait, proof = wait or timedelta(seconds=1), "needed" if by_status else None
    await tx.execute(_PAUSE, {"lane": lane, "reason": reason, "wait": wait, "proof": proof})


async def resume(tx: Tx, lane: str, *, by_status: bool = False) -> bool:
    """Whether it was resumed. One that needs a status stays paused, with its next probe due."""
    if await tx.scalar(_RESUME, {"lane": lane, "proven": by_status}):
        return True
    await tx.execute(_PROBE_AGAIN, {"lane": lane})
    return False


async def await_status(tx: Tx, lane: str, wait: timedelta) -> bool:
    """Send no other probe while this one's status may come. False if the lane needs none."""
    return bool(await tx.scalar(_AWAIT_STATUS, {"lane": lane, "wait": wait}))


async def admit(tx: Tx, lane: str) -> Literal["open", "probe", "paused"]:
    """What the caller may do now. Only one replica at a time is told to probe."""
    due = await tx.scalar(_PROBE_IS_DUE, {"lane": lane})
    if due is None or (due and await tx.scalar(_STOP_WAITING, {"lane": lane})):
        return "open"
    return "probe" if due and await tx.scalar(_TAKE_PROBE, {"lane": lane}) else "paused"
