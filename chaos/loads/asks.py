"""A question on WhatsApp, which the customer answers as soon as it arrives, or never."""

from chaos.cases import Case, Load
from chaos.outside import OUTCOME

ASK = """
trigger: {event: chaos.asked}
steps:
  question:
    ask:
      to: "{{ trigger.data.phone }}"
      template: pregunta
      params: ["{{ trigger.data.mark }}"]
      timeout: "{{ trigger.data.timeout }}"
    on_timeout: done
  done:
    emit:
      type: OUTCOME
      data:
        mark: "{{ trigger.data.mark }} {{ steps.question.text or 'silence' }}"
""".replace("OUTCOME", OUTCOME)


def play(case: Case) -> None:
    phone, answer = f"+52552000{case.number:04}", case.dice.choice(["Sí", "No", None])
    case.expect("topic", answer or "silence", needs_sending=True)
    case.send(case.event("chaos.asked", phone=phone, timeout="1h" if answer else "2s"))
    turned_away = False
    try:
        if answer:
            case.answer(phone, answer)
        else:
            turned_away = case.await_message(phone, lambda _: True).error_code is not None
    finally:
        # A question that times out before its refusal is reported isn't asked again.
        case.expect("whatsapp", needs_sending=True, optional=turned_away)


LOAD = Load("asks", 1, {"flows/ask.yaml": ASK}, play)
