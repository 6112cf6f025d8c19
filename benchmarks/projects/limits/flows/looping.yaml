trigger: {event: limit.steps}
steps:
  count:
    set: {taken: "{{ vars.taken | default(0) + 2 }}"}
  again:
    branch: [{if: vars.taken < trigger.data.steps, next: count}]
