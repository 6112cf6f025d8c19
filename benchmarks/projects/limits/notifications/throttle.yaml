event: limit.throttle
to: "{{ data.followers }}"
throttle: {limit: 1000, per: 1h}
inbox:
  title: "Hola, {{ recipient.name }}"
