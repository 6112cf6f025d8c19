trigger: {event: limit.waiting}
steps:
  opening:
    wait:
      event: limit.opened
      match: {data.sale: "{{ trigger.data.sale }}"}
      timeout: 1h
