"""Jobs as the other files know them: by name, parameters and options, and never by their code."""

from collections.abc import Collection, Iterator, Mapping

from pydantic import BaseModel, Field, TypeAdapter

from recado.definitions import fields
from recado.definitions.models import Model
from recado.definitions.problems import Flaw
from recado.messages.jobs import Queue
from recado.render.errors import did_you_mean


class Parameter(BaseModel, frozen=True):
    type: str | None
    required: bool


class DeclaredJob(BaseModel, frozen=True):
    """An option is None where jobs.py computes it. Durations are in seconds."""

    parameters: Mapping[str, Parameter]
    takes_any: bool
    queue: str
    tries: int | None
    backoff: list[float] | None
    timeout: float | None
    has_failed_hook: bool
    renamed_from: tuple[str, ...] = Field(default=(), exclude_if=lambda names: not names)


MANIFEST = TypeAdapter(dict[str, DeclaredJob])


class JobCall(Model, frozen=True):
    name: fields.Word
    args: fields.DataMap | None = None
    queue: Queue | None = None
    """In place of the job's own."""

    def queue_among(self, jobs: Mapping[str, DeclaredJob]) -> str:
        return self.queue or (jobs[self.name].queue if self.name in jobs else "default")

    def flaws(self, jobs: Mapping[str, DeclaredJob]) -> Iterator[Flaw]:
        """Paths start inside the call."""
        given = self.args.source if self.args else {}
        return call_flaws(self.name, given if isinstance(given, dict) else None, jobs)


def call_flaws(
    name: str, given: Collection[str] | None, jobs: Mapping[str, DeclaredJob]
) -> Iterator[Flaw]:
    """`given` names the arguments, or is None where only a run can tell."""
    if name not in jobs:
        advice = did_you_mean(name, jobs, "define it in jobs.py, under `@job`")
        yield Flaw(f"there is no job `{name}`", advice, ("name",))
    elif given is not None:
        known = jobs[name].parameters
        takes = f"it takes: {', '.join(known) or 'nothing'}"
        for key in given:
            if key not in known and not jobs[name].takes_any:
                advice = did_you_mean(key, known, takes)
                yield Flaw(f"the job `{name}` has no argument `{key}`", advice, ("args", key))
        for key, parameter in known.items():
            if parameter.required and key not in given:
                yield Flaw(f"the job `{name}` needs the argument `{key}`", takes, ("name",))
