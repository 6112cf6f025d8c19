"""Many runs wait on one key for a large answer, and one then notifies each of a list."""

from chaos.cases import Case, Load
from chaos.checker import Expected
from chaos.outside import OUTCOME

RUNS = GUESTS = 100

WAITING = f"""
trigger: {{event: chaos.queued}}
steps:
  opening:
    wait:
      event: chaos.opened
      match:
        data.mark: "{{{{ trigger.data.mark }}}}"
      timeout: 1h
  done:
    emit:
      type: {OUTCOME}
      data:
        mark: "{{{{ trigger.data.mark }}}}:run{{{{ trigger.data.number }}}}"
"""

INVITING = """
trigger: {event: chaos.opened}
steps:
  everyone:
    for_each:
      in: "{{ trigger.data.guests }}"
      steps:
        tell:
          notify: {name: invited, to: "{{ item }}"}
"""

INVITED = 'inbox: {title: "{{ data.mark }}:{{ recipient.id }}"}'


def play(case: Case) -> None:
    guests = [f"g{number}" for number in range(GUESTS)]
    case.expected += [Expected("topic", f"{case.mark}:run{number}") for number in range(RUNS)]
    case.expected += [Expected("inbox", f"{case.mark}:{guest}") for guest in guests]
    queued = [case.event("chaos.queued", f"run{number}", number=number) for number in range(RUNS)]
    case.send(*queued, case.event("chaos.opened", guests=guests, text="palabra " * 60_000))


FILES = {
    "flows/queue.yaml": WAITING,
    "flows/invite.yaml": INVITING,
    "notifications/invited.yaml": INVITED,
}
LOAD = Load("sales", 1 / 15, FILES, play)
