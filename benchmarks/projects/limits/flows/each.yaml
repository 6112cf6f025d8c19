trigger: {event: limit.for_each}
steps:
  all:
    for_each:
      in: "{{ trigger.data.followers }}"
      concurrency: 100
      steps:
        tell:
          notify: {name: item, to: "{{ item }}"}
