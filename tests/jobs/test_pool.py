"""Real job processes, without the servers."""

import asyncio
from datetime import timedelta
from uuid import uuid4

import pytest

from recado.rules.outcomes import Done, Failed, Later, Retry
from recado_workflow.jobs.calls import Call
from recado_workflow.jobs.pool import Pool
from tests.support.jobs import is_alive, marks
from tests.support.waiting import wait_until


@pytest.fixture
async def pools(jobs_file):
    made = []

    def make(size=2, lifetime=timedelta(hours=1)):
        made.append(Pool(jobs_file, size, lifetime, asyncio.Event()))
        return made[-1]

    yield make
    for pool in made:
        await pool.close()


def call(pool, name, **args):
    outcome = asyncio.get_running_loop().create_future()
    pool.submit(Call(str(uuid4()), {"args": args, "step": {}}, name, outcome))
    return asyncio.ensure_future(asyncio.wait_for(outcome, 60))


def believe_quick(pool):
    for _ in range(60):
        pool.learn("note", 0)


async def test_arguments_are_typed_and_results_are_capped_json(pools):
    pool = pools()
    assert await call(pool, "weekday", day="2026-12-05") == Done(result={"weekday": 6})
    bad = await call(pool, "weekday", day="ayer", extra=1)
    assert isinstance(bad, Failed)
    assert bad.cause == "bad_arguments"
    assert "`day`" in bad.reason
    assert "`extra`" in bad.reason
    assert "over the limit of 256,000" in (await call(pool, "large")).reason


async def test_a_crash_in_a_batch_costs_only_the_running_job(pools, tmp_path):
    pool = pools(size=1)
    believe_quick(pool)
    outcomes = await asyncio.gather(
        *(call(pool, "note", tag="t", text=str(n), then="crash" * (n == 20)) for n in range(50))
    )
    assert outcomes.pop(20) == Retry("its process exited with status 3")
    assert all(isinstance(outcome, Done) for outcome in outcomes)
    assert marks(tmp_path, "t") == [str(n) for n in range(50)]


async def test_quick_jobs_leave_a_batch_that_a_slow_one_holds_up(pools, tmp_path):
    pool = pools()
    believe_quick(pool)
    slow = call(pool, "note", tag="slow", then="wait")
    await asyncio.gather(*(call(pool, "note", tag="quick", text=str(n)) for n in range(30)))
    assert not slow.done()
    (tmp_path / "slow.go").touch()
    await slow
    assert sorted(map(int, marks(tmp_path, "quick"))) == list(range(30))


async def test_jobs_are_given_back_while_every_process_is_held_up(pools):
    pool = pools(size=1)
    believe_quick(pool)
    slow = call(pool, "note", tag="slow", then="wait")
    assert (await call(pool, "note", tag="quick")).reason == "every job process was busy"
    assert pool.appetite == 1
    slow.cancel()


async def test_a_timeout_kills_a_blocking_job_and_what_it_started(pools, tmp_path):
    outcome = await call(pools(), "stuck", tag="pids")
    assert outcome == Retry("it was stopped at its timeout of 0.5 s")
    job, child = marks(tmp_path, "pids")
    wait_until(lambda: not is_alive(job) and not is_alive(child), timeout=10)


async def test_a_process_is_kept_until_its_lifetime_is_over(pools):
    for lifetime, processes in ((timedelta(hours=1), 1), (timedelta(0), 2)):
        pool = pools(size=1, lifetime=lifetime)
        assert len({(await call(pool, "note", tag="t")).result for _ in range(2)}) == processes


async def test_a_job_waits_until_jobs_py_has_it_and_can_be_loaded(pools, jobs_file):
    pool, source = pools(), jobs_file.read_text()

    async def reason():
        outcome = await call(pool, "added")
        assert isinstance(outcome, Later)
        return outcome.reason

    assert await reason() == "this replica's jobs.py has no job `added` yet"
    jobs_file.unlink()
    assert "RECADO_JOBS_FILE" in await reason()
    jobs_file.write_text("import no_such_module\n")
    assert "No module named 'no_such_module' (at jobs.py:1 in <module>)" in await reason()
    jobs_file.write_text(f"{source}\n@job\ndef added():\n    return 7\n")
    assert await call(pool, "added") == Done(result=7)


async def test_what_a_job_and_its_subprocesses_print_is_masked(tmp_path, capfd):
    (file := tmp_path / "talkative.py").write_text("""
import logging, subprocess
from recado.jobs import job

@job
def talk(who: str, password: str, curp: str):
    print("Hola,", who, password)
    logging.warning("sent %s to %s", curp, "https://example.com/?token=abc")
    subprocess.run(["echo", "child", password])
    print("api_key:", "sk-123", end="")
""")
    pool = Pool(file, 1, timedelta(hours=1), asyncio.Event(), lambda: ["curp"])
    await call(pool, "talk", who="João", password="hunter22", curp="GOMC900101")
    await pool.close()
    printed = capfd.readouterr()
    assert printed.out == "Hola, João [masked]\nchild [masked]\napi_key: [masked]"
    assert "WARNING:root:sent [masked] to [masked]\n" in printed.err
