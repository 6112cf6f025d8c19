"""One large event to many followers, with a digest: each gets one item."""

from chaos.cases import Case, Load
from chaos.checker import Expected

FOLLOWERS = 1200

DIGEST = """
event: chaos.posted
to: "{{ data.followers }}"
digest: {window: 2s, key: "{{ data.mark }}"}
inbox: {title: "{{ data.mark }}:{{ recipient.id }}"}
"""


def play(case: Case) -> None:
    followers = [f"f{number}" for number in range(FOLLOWERS)]
    case.expected += [Expected("inbox", f"{case.mark}:{each}") for each in followers]
    case.send(case.event("chaos.posted", followers=followers, text="palabra " * 25_000))


LOAD = Load("crowds", 1 / 15, {"notifications/post.yaml": DIGEST}, play)
