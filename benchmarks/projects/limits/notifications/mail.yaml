event: limit.mail
to: "{{ data.followers }}"
mail:
  subject: "Hola, {{ recipient.name }}"
  body: Hay una vacante nueva.
  attachments: "{{ data.files | default(none) }}"
