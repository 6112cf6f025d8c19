event: limit.digest
to: "{{ data.followers }}"
digest: 1s
inbox:
  title: "Hola, {{ recipient.name }}"
