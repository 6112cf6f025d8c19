event: limit.delay
to: "{{ data.followers }}"
delay: 1s
inbox:
  title: "Hola, {{ recipient.name }}"
