"""Applying a change loses nothing: removals are refused, and renames carry everything over."""

import json
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from recado.definitions import InvalidProject, build
from tests.api.callers import client, signed_in
from tests.support.shop import end_timers, event, failures, inbox, person, set_up, settle
from tests.support.waiting import wait_until
from tests.support.web import web

MAIL = "mail: {subject: Oferta, body: Mira}\n"
INBOX = "inbox: {title: Oferta}\n"
KEPT = {"notifications/kept.yaml": f"event: kept\nto: 1\n{INBOX}"}


@pytest.fixture(scope="module")
def running(module_system, module_smtp):
    set_up(module_system, module_smtp)
    module_system.smtp, module_system.api = module_smtp, module_system.start("api")
    module_system.jobs_file = module_system.dir / "jobs.py"
    module_system.start("scheduler", wait=False)
    module_system.start("workflow", wait=False, RECADO_JOBS_FILE=str(module_system.jobs_file))
    module_system.start("notifier", RECADO_PUBLIC_URL=module_system.api.url)
    return module_system


@pytest.fixture
def names(running):
    """Three that no other test uses. The first is also the type of the test's events."""
    running.apply(KEPT)
    return [f"{letter}{uuid4().hex[:8]}" for letter in "abc"]


def apply(system, files, *options):
    return system.cli("apply", system.write_project(KEPT | files), *options, check=False)


def applied(system, files, *options):
    result = apply(system, files, *options)
    assert result.returncode == 0, result.stderr
    return result.stdout


def refused(system, files):
    version = system.scalar("SELECT max(id) FROM versions")
    result = apply(system, files)
    assert (result.returncode, system.scalar("SELECT max(id) FROM versions")) == (1, version)
    assert "renamed_from" in result.stderr
    return result.stderr


def notification(name, kind, more):
    return {f"notifications/{name}.yaml": f'event: {kind}\nto: "{{{{ data.to }}}}"\n{more}'}


def deliver(system, *events):
    system.send(*events)
    system.wait_consumed("notifier")
    wait_until(lambda: not system.scalar("SELECT count(*) FROM tasks WHERE lane = 'mail'"))


def mails(system, who):
    return system.smtp.mails_to(who["email"])


def unsubscribe(mail):
    assert web.post(mail["List-Unsubscribe"].strip("<>")).status_code == 200


def listed(system, *command):
    return json.loads(system.cli(*command, "--json").stdout)


def test_apply_prints_its_plan_and_a_dry_run_does_no_more(running, names):
    a, b, _ = names
    running.apply(KEPT | notification(a, a, INBOX) | notification(b, b, INBOX))
    edited = notification(a, a, INBOX + MAIL) | {"flows/nuevo.yaml": "steps: {x: {sleep: 1s}}"}
    plan = [f"changed  notification {a}: mail", f"removed  notification {b}", "added    flow nuevo"]
    assert applied(running, edited, "--dry-run").splitlines() == [*plan, "Nothing was applied."]
    assert applied(running, edited).splitlines()[:-1] == plan
    assert applied(running, edited).startswith("Nothing changed")


def test_a_folder_with_nothing_in_it_needs_force(running, names):
    empty = running.write_project({})
    for options in (["--dry-run"], [], ["--json"]):
        result = running.cli("apply", empty, *options, check=False)
        assert result.returncode == 1
        assert "every definition is removed" in result.stdout + result.stderr
    assert "is live" in running.cli("apply", empty, "--force").stdout
    assert running.scalar("SELECT detail FROM audit ORDER BY id DESC LIMIT 1")["lost"]


def test_choices_and_links_outlast_two_renames_the_key_and_going_back(running, names):
    a, b, c = names
    running.apply(KEPT | notification(a, a, MAIL))
    stays, *leavers = people = [person() for _ in range(6)]
    deliver(running, event(a, to=people))
    unsubscribe(mails(running, leavers[0])[0])
    assert "the choices of 1 person" in refused(running, notification(b, a, MAIL))

    steps = [(b, f"renamed_from: {a}"), (b, ""), (c, f"renamed_from: {b}"), (a, "")]
    for rounds, (name, key) in enumerate(steps, 1):
        applied(running, notification(name, a, MAIL + key))
        unsubscribe(mails(running, leavers[rounds])[0])
        deliver(running, event(a, to=people))
        assert len(mails(running, leavers[rounds])) == rounds
        [choice] = listed(running, "recipient", "show", leavers[0]["id"])["preferences"]
        assert choice["notification"] == name
    assert (len(mails(running, leavers[0])), len(mails(running, stays))) == (1, 5)


def test_the_api_shows_the_new_name_and_takes_either(running, names):
    a, b, c = names
    running.apply(KEPT | notification(a, a, INBOX + f"category: {c}"))
    categories = {"recado.yaml": f"name: T\ncategories: {{avisos: {{renamed_from: {c}}}}}"}
    applied(
        running, categories | notification(b, a, INBOX + f"category: avisos\nrenamed_from: {a}")
    )
    for about, shown in [
        ({"notification": a}, {"notification": b}),
        ({"notification": b}, {"notification": b}),
        ({"category": c}, {"notification": "*", "category": "avisos"}),
        ({"category": "avisos"}, {"notification": "*", "category": "avisos"}),
    ]:
        ana, off = person(), {"channel": "inbox", "enabled": False}
        with client(running.api) as api:
            body, token = {"preferences": [about | off]}, signed_in(running, ana["id"])
            saved = api.put("/me/preferences", json=body, headers=token).json()["data"]
        assert saved["preferences"] == [shown | off]
        assert [each["name"] for each in saved["categories"]] == ["avisos"]
        deliver(running, event(a, to=ana))
        assert inbox(running, ana) == []


def test_leaving_or_removing_a_category_is_refused_and_renaming_it_is_not(running, names):
    a, old, new = names
    other = notification("other", "other", MAIL + f"category: {old}")
    running.apply(KEPT | other | notification(a, a, MAIL + f"category: {old}"))
    deliver(running, event(a, to=(ana := person())))
    unsubscribe(mails(running, ana)[0])
    moved = notification(a, a, MAIL + f"category: {new}")
    assert f"leaves the category {old}: the choices of 1" in refused(running, other | moved)
    assert f"category {old} is removed: the choices of 1" in refused(running, moved)
    categories = f"name: T\ncategories: {{{new}: {{renamed_from: {old}}}}}"
    applied(running, moved | {"recado.yaml": categories})
    deliver(running, event(a, to=ana))
    assert len(mails(running, ana)) == 1


def test_the_key_can_be_added_after_a_forced_rename(running, names):
    a, b, _ = names
    ana, beto = people = [person(), person()]
    running.apply(KEPT | notification(a, a, MAIL))
    deliver(running, event(a, to=ana))
    unsubscribe(mails(running, ana)[0])
    applied(running, notification(b, a, MAIL), "--force")
    deliver(running, event(a, to=beto))
    unsubscribe(mails(running, beto)[0])
    applied(running, notification(b, a, MAIL + f"renamed_from: {a}"))
    deliver(running, event(a, to=people))
    assert [len(mails(running, each)) for each in people] == [1, 1]


def test_an_old_name_is_not_given_to_another(running, names):
    a, b, _ = names
    with pytest.raises(InvalidProject, match="both are defined"):
        renamed = notification(b, a, INBOX + f"renamed_from: {a}")
        build({"recado.yaml": "name: T"} | notification(a, a, INBOX) | renamed)
    running.apply(KEPT | renamed)
    result = apply(running, notification(b, a, INBOX) | notification(a, a, INBOX), "--force")
    assert (result.returncode, "both are defined" in result.stderr) == (1, True)


def test_delays_digests_throttles_and_failures_carry_over(running, names):
    a, _, _ = names
    kinds = {
        "digest": 'digest: 1h\ninbox: {title: "{{ digest.count }} juntos"}\n',
        "throttle": "throttle: 1h\ninbox: {title: Uno}\n",
        "failure": 'inbox: {title: "{{ data.missing }}"}\n',
        "delay": "delay: 1h\ninbox: {title: Luego}\n",
    }

    def project(prefix, key=False):
        files = {}
        for kind, text in kinds.items():
            more = f"renamed_from: {a}-{kind}" if key else ""
            files |= notification(f"{prefix}-{kind}", f"{a}.{kind}", text + more)
        return files

    running.apply(KEPT | project(a))
    ana = person()
    deliver(running, *(first := [event(f"{a}.{kind}", to=ana) for kind in kinds]))
    said = refused(running, project("new"))
    assert "digest is removed: 1 delay, digest or fan-out" in said
    assert "failure is removed: 1 failure" in said
    by_mail = notification(f"{a}-digest", f"{a}.digest", "digest: 1h\n" + MAIL)
    assert "digest loses inbox: 1 delay" in refused(running, project(a) | by_mail)

    kinds["failure"] = "inbox: {title: Arreglado}\n"
    applied(running, project(f"{a}-new", key=True))
    deliver(running, event(f"{a}.digest", to=ana), event(f"{a}.throttle", to=ana))
    running.cli("failed", "retry", failures(running, first[2])[0]["id"])
    end_timers(running)
    settle(running)
    titles = sorted(item["title"] for item in inbox(running, ana))
    assert titles == ["2 juntos", "Arreglado", "Luego", "Uno"]


def test_a_flow_keeps_its_keys_and_settings_and_its_runs_still_notify(running, names):
    a, b, _ = names

    def project(name, key=""):
        flow = f"""{key}
trigger: {{event: {a}}}
unique: {{key: "{{{{ trigger.data.to.id }}}}"}}
steps:
  first: {{wait: {{event: {a}.go, timeout: 1h}}}}
  tell: {{notify: {{name: {name}}}}}
"""
        return {f"flows/{name}.yaml": flow} | notification(name, "unused", INBOX + key)

    def send(sent):
        running.send(sent)
        running.wait_consumed("workflow")

    running.apply(KEPT | project(a))
    send(event(a, to=(ana := person())))
    running.cli("flow", "pause", a)
    running.cli("flow", "retention", a, "3d")
    said = refused(running, project(b))
    assert "1 run that may send it" in said
    assert "its pause; its retention; the unique keys of 1 active run" in said

    applied(running, project(b, f"renamed_from: {a}"))
    send(event(a, to=person()))
    [flow] = listed(running, "flow", "list")
    assert (flow["name"], flow["paused"], flow["retention_days"]) == (b, True, 3)
    running.cli("flow", "resume", b)
    send(event(a, to=ana))
    assert len(listed(running, "flow", "runs", b)["runs"]) == 1
    send(event(f"{a}.go"))
    wait_until(lambda: inbox(running, ana))


def test_schedules_and_expiries_carry_over(running, names):
    a, b, _ = names

    def project(name, key=""):
        expiry = 'key: "{{ data.id }}", expires_at: "{{ data.at }}"'
        return {
            "schedules.yaml": f"{name}: {{every: 1s, emit: {a}.tick, {key}}}",
            "expiries.yaml": f"{name}: {{{expiry}, starts_on: {a}, emit: {a}.over, {key}}}",
        }

    def track(seconds):
        at = datetime.now(UTC) + timedelta(seconds=seconds)
        running.send(event(a, id="7", at=at.isoformat(), to=ana))
        running.wait_consumed("scheduler")

    ana, told = person(), notification("over", f"{a}.over", INBOX)
    running.apply(KEPT | told | project(a))
    track(3600)
    wait_until(lambda: listed(running, "schedule", "history", a))
    running.cli("schedule", "pause", a)
    said = refused(running, told | project(b))
    assert f"schedule {a} is removed: its pause" in said
    assert f"expiry {a} is removed: 1 tracked item" in said

    applied(running, told | project(b, f"renamed_from: {a}"))
    assert listed(running, "expiry", "show", b, "7")["state"] == "pending"
    track(1)
    wait_until(lambda: inbox(running, ana))
    assert [each["pending"] for each in listed(running, "expiry", "list")] == [0]
    history = [each["outcome"] for each in listed(running, "schedule", "history", b)]
    assert (history[0], history[-1]) == ("skipped", "emitted")
    running.cli("schedule", "resume", b)
    wait_until(lambda: listed(running, "schedule", "history", b)[0]["outcome"] == "emitted")


def test_mending_a_renamed_connection_reaches_the_runs_that_wait_on_it(running, names):
    a, b, _ = names

    def project(name, url, key=""):
        wait = f"first: {{wait: {{event: {a}.go, timeout: 1h}}}}"
        call = f"call: {{http: {{connection: {name}, method: GET, path: /healthz}}}}"
        return {
            "recado.yaml": f'name: T\nconnections: {{{name}: {{url: "{url}", {key}}}}}',
            f"flows/{a}.yaml": f"trigger: {{event: {a}}}\nsteps:\n  {wait}\n  {call}",
        }

    running.apply(KEPT | project(a, f"{running.api.url}/wrong"))
    running.send(event(a))
    running.wait_consumed("workflow")
    applied(running, project(b, running.api.url, f"renamed_from: {a}"))
    running.send(event(f"{a}.go"))
    ended = "SELECT status FROM runs WHERE flow = %s AND finished_at IS NOT NULL"
    assert wait_until(lambda: running.scalar(ended, a)) == "completed"


def test_a_queued_job_runs_under_its_new_name(running, names):
    a, b, _ = names

    def project(name, options=""):
        return {"jobs.py": f"from recado.jobs import job\n@job({options})\ndef {name}(): ...\n"}

    running.apply(KEPT | project(a))
    job_id = listed(running, "job", "dispatch", a, "--delay", "1h", "--key", "k")["id"]
    wait_until(lambda: running.scalar("SELECT count(*) FROM tasks WHERE id = %s", job_id))
    assert f"job {a} is removed: 1 queued job" in refused(running, project(b))
    renamed = project(b, f'renamed_from="{a}"')
    running.jobs_file.write_text(renamed["jobs.py"])
    assert f"renamed  job {a} to {b}" in applied(running, renamed)
    assert f"job {a} is removed: 1 queued job" in refused(running, project(b))
    running.query("UPDATE tasks SET due_at = now() WHERE id = %s RETURNING 1", job_id)
    wait_until(lambda: listed(running, "job", "show", job_id)["status"] == "done")
    assert listed(running, "job", "dispatch", b, "--key", "k")["id"] == job_id
