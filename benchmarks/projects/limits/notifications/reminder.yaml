event: limit.reminder
to: "{{ data.followers }}"
delay: 30d
inbox:
  title: "Hola, {{ recipient.name }}"
