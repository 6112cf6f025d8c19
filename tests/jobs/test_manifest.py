import pytest

from recado.definitions import InvalidProject, build, read_folder

HEAD = "from recado.jobs import job\n"
REPORT = f"{HEAD}@job(queue='low', tries=5)\ndef report(day: str, copies: int = 1): ...\n"


@pytest.fixture
def project(tmp_path):
    def load(jobs, step=None):
        (tmp_path / "recado.yaml").write_text("name: Test\n")
        (tmp_path / "jobs.py").write_bytes(jobs.encode())
        if step:
            (tmp_path / "flows").mkdir()
            (tmp_path / "flows/main.yaml").write_text(f"steps:\n  work:\n    job: {step}\n")
        return build(read_folder(tmp_path))

    return load


def test_the_code_is_neither_run_nor_kept(project):
    built = project(f"raise SystemExit('hunter2')\n{REPORT}")
    assert "hunter2" not in str(built.files)
    job = built.jobs["report"]
    assert (job.queue, job.tries, job.timeout) == ("low", 5, 90)
    assert {name: p.required for name, p in job.parameters.items()} == {
        "day": True,
        "copies": False,
    }


@pytest.mark.parametrize(("failed", "has_one"), [("alarm", True), ("None", False)])
def test_a_job_has_a_hook_only_if_it_names_one(project, failed, has_one):
    built = project(f"{HEAD}@job(failed={failed})\ndef a(): ...\n")
    assert built.jobs["a"].has_failed_hook is has_one


@pytest.mark.parametrize(
    "head",
    [
        "\ufefffrom recado.jobs import job\r\n@job\r\n",
        "from recado.jobs import job as task\n@task(timeout=LIMIT)\n",
        "from recado import jobs\n@jobs.job()\n",
        "import recado.jobs\n@recado.jobs.job\n",
    ],
)
def test_the_decorator_is_found_however_it_is_imported(project, head):
    assert list(project(f"{head}async def a(): ...\ndef b(): ...\n").jobs) == ["a"]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("def a(:", "jobs.py:2: this is not valid Python"),
        ("@job(trys=2)\ndef a(): ...", "did you mean `tries`?"),
        ("@job(tries=0)\ndef a(): ...", "from 1 to 100"),
        ("@job(timeout=0)\ndef a(): ...", "more than zero"),
        ("@job(queue='mail')\ndef a(): ...", "high, default, low"),
        ("@job\ndef a(*args): ...", "can't be given by name"),
        ("@job\ndef a(): ...\n@job\ndef a(): ...", "jobs.py:5: `a` is defined twice"),
        ("class A:\n  @job\n  def a(): ...", "not at the top level"),
    ],
)
def test_a_mistake_in_jobs_py_is_named(project, source, said):
    with pytest.raises(InvalidProject) as raised:
        project(HEAD + source)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("step", "said"),
    [
        ("{name: reprot}", "did you mean `report`?"),
        ("{name: report}", "needs the argument `day`"),
        ("{name: report, args: {day: x, copys: 2}}", "did you mean `copies`?"),
    ],
)
def test_a_flow_is_checked_against_the_jobs(project, step, said):
    with pytest.raises(InvalidProject, match=r"flows/main\.yaml:3") as raised:
        project(REPORT, step)
    assert said in str(raised.value)
