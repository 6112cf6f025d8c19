event: limit.inbox
to: "{{ data.followers }}"
inbox:
  title: "Hola, {{ recipient.name }}"
