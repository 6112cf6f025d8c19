event: limit.reset
to: "{{ data.user }}"
critical: true
priority: high
mail:
  subject: Restablece tu contraseña
  body: Tu enlace vence en una hora.
