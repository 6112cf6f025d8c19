"""An event on `events-high`, and sometimes on `events` too: one mail."""

import json

from chaos.cases import Case, Load

RESET = """
event: chaos.reset
to: "{{ data.user }}"
priority: high
mail: {subject: "{{ data.mark }}", body: Restablece tu contraseña.}
"""


def play(case: Case) -> None:
    case.expect("mail")
    event = case.event("chaos.reset", user=case.person())
    for topic in case.dice.choice([["events-high"], ["events-high", "events"]]):
        case.produce(topic, json.dumps(event).encode())


LOAD = Load("urgent", 0.5, {"notifications/reset.yaml": RESET}, play)
