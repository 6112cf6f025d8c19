"""A scenario file, checked against its project and turned into inputs in order of time."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from recado.definitions import InvalidProject, Project
from recado.definitions.choices import choices_in
from recado.definitions.documents import locate, read_document
from recado.definitions.folder import read_file
from recado.definitions.kinds import YAML_SUFFIXES
from recado.definitions.models import Source, flaws_in
from recado.definitions.problems import Flaw, KeyPath
from recado.messages.events import event_from_json
from recado.messages.recipients import SUBSCRIBED, UPDATED, read_update
from recado.messages.text import BadInput, load_json
from recado.messages.whatsapp import ConsentChanged, MessageReceived, Party
from recado.render.errors import did_you_mean
from recado.rules.expiries import overlaid
from recado.rules.phones import phone_of
from recado_cli.simulate.scenario import GivenEvent, Person, Read, Reply, Scenario
from recado_cli.simulate.stage import Happening
from recado_cli.simulate.world import World

FOLDER = "scenarios"
MOST_HAPPENINGS = 100_000

Input = dict[str, Any] | MessageReceived | ConsentChanged | Read


@dataclass(slots=True)
class Script:
    name: str
    file: str
    document: Any
    scenario: Scenario
    inputs: list[tuple[datetime, Input]] = field(default_factory=list)


def scenario_files(folder: Path) -> dict[str, Path]:
    """By name. Hidden files are editors' own."""
    paths = sorted((folder / FOLDER).rglob("[!.#]*"))
    return {
        path.relative_to(folder / FOLDER).with_suffix("").as_posix(): path
        for path in paths
        if path.suffix.lower() in YAML_SUFFIXES
    }


def load(project: Project, folder: Path, name: str, path: Path) -> Script:
    """Raises `InvalidProject` with the file's mistakes."""
    file = path.relative_to(folder).as_posix()
    document, problems = read_document(file, read_file(path, file))
    try:
        scenario = Scenario.model_validate(document, context=Source(file, {}, {}))
    except ValidationError as error:
        flaws = list(flaws_in(error))
    else:
        script = Script(name, file, document, scenario)
        flaws = [*_unknown_names(project, scenario), *_untimely(scenario)]
        flaws += _add_inputs(script, project, folder)
    if problems or flaws:
        raise InvalidProject([*problems, *(locate(flaw, file, document) for flaw in flaws)])
    return script


def play(project: Project, script: Script) -> list[Happening]:
    scenario, happened = script.scenario, list[Happening]()

    def keep(happening: Happening) -> None:
        if len(happened) >= MOST_HAPPENINGS:
            raise BadInput(f"{script.file}: over {MOST_HAPPENINGS:,} things happen: shorten it")
        happened.append(happening)

    stubs = {
        step: [stub.model_dump(exclude_unset=True) for stub in turns]
        for step, turns in scenario.stubs.items()
    }
    world = World(project, scenario.start, keep, stubs)
    for time, given in script.inputs:
        world.move_to(time)
        if isinstance(given, MessageReceived | ConsentChanged):
            try:
                world.phones.play(given)
            except BadInput as error:
                raise BadInput(f"{script.file}: {error}") from None
        elif isinstance(given, Read):
            world.deliveries.read(given.recipient, given.notification)
        else:
            world.send(given)
    world.move_to(scenario.end)
    return happened


def _add_inputs(script: Script, project: Project, folder: Path) -> Iterator[Flaw]:
    scenario = script.scenario
    for key in ("recipients", "events", "replies", "reads"):
        for number, entry in enumerate(getattr(scenario, key)):
            id_ = f"{script.name}/{key}/{number + 1}"
            time = scenario.start if isinstance(entry, Person) else scenario.time_of(entry.at)
            try:
                inputs = _inputs(entry, id_, time, project, folder)
            except BadInput as error:
                message, _, advice = str(error).partition("\n")
                yield Flaw(message, advice or "correct this entry", (key, number))
            else:
                script.inputs += [(time, each) for each in inputs]
    script.inputs.sort(key=lambda timed: timed[0])


def _inputs(entry: object, id_: str, time: datetime, project: Project, folder: Path) -> list[Input]:
    match entry:
        case Person():
            return list(_introductions(entry, id_, project))
        case GivenEvent():
            own = {"id": id_, "time": time.isoformat()}
            own |= entry.model_dump(exclude={"at", "sample"}, exclude_none=True)
            sample = _sample(folder, entry.sample) if entry.sample else {"source": "scenario"}
            return [event_from_json(overlaid(sample, own)).as_json()]
        case Reply():
            phone = phone_of({"phone": entry.sender}, project.app)
            if entry.marketing:
                person, wanted = Party(phone=phone), entry.marketing == "resume"
                return [ConsentChanged(channel="whatsapp", person=person, at=time, wanted=wanted)]
            message = MessageReceived(
                id=id_,
                channel=entry.channel,
                sender=Party(phone=phone, name=entry.name),
                at=time,
                type="button" if entry.button else entry.type,
                text=entry.text or entry.button,
                button_id=entry.button,
            )
            return [message]
    assert isinstance(entry, Read)
    return [entry]


def _introductions(person: Person, id_: str, project: Project) -> Iterator[dict[str, Any]]:
    data = person.model_dump(mode="json", exclude={"audiences"}, exclude_none=True)
    choices_in(read_update(data), project)
    yield {"id": id_, "source": "scenario", "type": UPDATED, "data": data}
    for audience in person.audiences:
        data = {"audience": audience, "recipients": [person.id]}
        yield {"id": f"{id_}/{audience}", "source": "scenario", "type": SUBSCRIBED, "data": data}


def _sample(folder: Path, name: str) -> Any:
    samples = {path.stem: path for path in (folder / "samples").glob("*.json")}
    stem = name.removeprefix("samples/").removesuffix(".json")
    if stem not in samples:
        advice = did_you_mean(stem, samples, "add it, or give the event's `type` and `data`")
        raise BadInput(f"there is no samples/{stem}.json\n{advice}")
    try:
        return event_from_json({"time": "2000-01-01T00:00Z"} | _object(samples[stem])).as_json()
    except (BadInput, OSError) as error:
        raise BadInput(f"samples/{stem}.json: {error}") from None


def _object(path: Path) -> dict[str, Any]:
    if not isinstance(fields := load_json(path.read_bytes()), dict):
        raise BadInput("it must hold one event")
    return fields


def _unknown_names(project: Project, scenario: Scenario) -> Iterator[Flaw]:
    def check(noun: str, name: str | None, known: Collection[str], path: KeyPath) -> list[Flaw]:
        if name is None or name in known:
            return []
        return [Flaw(f"there is no {noun} `{name}`", did_you_mean(name, known), path)]

    for key in ("expect", "reads"):
        for number, entry in enumerate(getattr(scenario, key)):
            for noun, known in (("notification", project.notifications), ("flow", project.flows)):
                yield from check(noun, getattr(entry, noun, None), known, (key, number, noun))
    steps = [
        spelling
        for flow in project.flows.values()
        for node in flow.walk()
        if node.step.http or node.step.job
        for spelling in (node.name, f"{flow.name}.{node.name}")
    ]
    for name in scenario.stubs:
        yield from check("`http` or `job` step", name, steps, ("stubs", name))


def _untimely(scenario: Scenario) -> Iterator[Flaw]:
    end = scenario.end
    for path, time in scenario.moments.items():
        if time < scenario.start:
            yield Flaw("this is before the start", "move it, or `start`", path)
        elif time > end:
            yield Flaw("this is after the end", "raise `run_for`, or remove it", path)
