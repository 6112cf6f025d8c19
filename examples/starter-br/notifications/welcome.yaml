# A channel is used when its section is here. To see both: recado preview welcome
event: user.registered
to: "{{ data.user }}"
inbox:
  title: Boas-vindas a {{ app.name }}
  body: Sua conta está pronta.
  link: /inicio
mail:
  subject: Boas-vindas a {{ app.name }}
  template: welcome.md
