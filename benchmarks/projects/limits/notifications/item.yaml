inbox:
  title: "Hola, {{ recipient.name }}"
