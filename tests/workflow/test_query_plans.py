"""With many runs waiting, matching and advancing a batch reads no table whole."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from sqlalchemy import create_engine, text

from recado_workflow.history import waits
from recado_workflow.runs import store

MANY = """
    CREATE TEMP TABLE ids AS SELECT gen_random_uuid() AS id FROM generate_series(1, 20000);
    INSERT INTO runs (id, flow, version, mode, status, event_id, source, trigger, state, since)
    SELECT id, 'f', 1, 'production', 'waiting', id, 's', '{}', '{}', now() FROM ids;
    INSERT INTO waits SELECT id, 1, key, now(), now() + interval '1h'
    FROM ids, unnest(ARRAY[id, NULL]) AS key;
    INSERT INTO events (key, type, time, body) SELECT id, 't', now(), '{}' FROM ids;
    INSERT INTO event_keys SELECT id, now(), id FROM ids;
    INSERT INTO signals (run_id, kind) SELECT id, 'look' FROM ids;
"""
IDS = [str(uuid4()) for _ in range(500)]
BATCH = {
    "ids": "{" + ",".join(IDS) + "}",
    "rows": json.dumps([{"id": id_, "run_id": id_, "visit": 1} for id_ in IDS]),
    "used": json.dumps({id_: [] for id_ in IDS}),
    "watermark": datetime.now(UTC),
    "after": timedelta(hours=1),
    "most": 500,
}
OWN = {"listening": {"after": None}}
STATEMENTS = {
    "answers": waits._ANSWERS,
    "listening": waits._LISTENING,
    "close": waits._CLOSE,
    "deadlines": waits._TAKE_DEADLINES,
    "lock": store._LOCK,
    "save": store._SAVE,
    "signals": store._TAKE_SIGNALS,
    "overdue": store._OVERDUE,
}


@pytest.fixture(scope="module")
def db(module_system):
    module_system.migrate()
    module_system.query(MANY)
    engine = create_engine(module_system.database_url.replace("://", "+psycopg://", 1))
    with engine.connect() as connection:
        yield connection
    engine.dispose()


@pytest.mark.parametrize("statistics", ["missing", "fresh"])
def test_a_batch_goes_through_indexes(db, statistics):
    if statistics == "fresh":
        db.execute(text("ANALYZE"))
    plans = {
        name: "\n".join(db.scalars(text(f"EXPLAIN {statement.text}"), BATCH | OWN.get(name, {})))
        for name, statement in STATEMENTS.items()
    }
    assert not {name: plan for name, plan in plans.items() if "Seq Scan" in plan}
    assert "waits_by_key" in plans["listening"]
    assert "event_keys_pkey" in plans["answers"]
