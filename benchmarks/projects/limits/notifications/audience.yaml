event: limit.audience
audience: todos
inbox:
  title: "Hola, {{ recipient.name }}"
