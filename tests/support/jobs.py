"""A jobs.py whose jobs leave their marks in files beside it."""

import json
from pathlib import Path
from uuid import uuid4

from tests.support.waiting import wait_until

JOBS = """
import asyncio, os, re, subprocess, sys, time
from datetime import date
from pathlib import Path

from recado import client
from recado.jobs import job

HERE = Path(__file__).parent

def mark(name, text):
    with (HERE / f"{name}.marks").open("a") as file:
        file.write(f"{text}\\n")

def hook(failure):
    mark(failure.id, f"{failure.tries} {failure.error}")
    client.notify("alarm", {"job": failure.name}, to={"email": "admin@example.com"})

def broken_hook(failure):
    raise KeyError("no admin")

@job
def note(tag: str, text: str = "ran", then: str = ""):
    mark(tag, text)
    if then == "work":
        time.sleep(0.11)
    if then == "crash":
        os._exit(3)
    while then == "wait" and not (HERE / f"{tag}.go").exists():
        time.sleep(0.01)
    return os.getpid()

@job(queue="low")
async def weekday(day: date):
    print("[not, the, protocol]", sys.stdin.read())
    await asyncio.sleep(0)
    return {"weekday": day.isoweekday()}

@job(tries=2, backoff=0, failed=hook)
def flaky(tag: str, password: str = ""):
    mark(tag, "tried")
    if not (HERE / f"{tag}.go").exists():
        raise ValueError(f"refused {password}")

@job(tries=1, timeout=0.5, failed=hook)
def stuck(tag: str):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    mark(tag, f"{os.getpid()}\\n{child.pid}")
    re.fullmatch("(a+)+b", "a" * 32)

@job(tries=1, failed=broken_hook)
def doomed():
    sys.exit(2)

@job
def scanned():
    return {"text": "a" + chr(0) + "b"}

@job
def large():
    return "x" * 300_000
"""


def marks(folder, tag):
    file = folder / f"{tag}.marks"
    return file.read_text().splitlines() if file.exists() else []


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def dispatch(system, name, queue="default", job_id=None, **args):
    job_id = job_id or str(uuid4())
    system.produce(queue, json.dumps({"id": job_id, "name": name, "args": args}))
    return job_id


def ended(system, job_id, status="done"):
    sql = "SELECT * FROM jobs WHERE id = %s AND status = %s"
    return wait_until(lambda: system.query(sql, job_id, status))[0]
