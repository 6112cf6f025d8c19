event: limit.text
to: "{{ data.followers }}"
inbox:
  title: "Hola, {{ recipient.name }}"
  body: "{{ data.padding }}"
