trigger:
  event: [interview.scheduled, interview.rescheduled]
unique:  # A reschedule replaces the run that waits for the old time.
  key: "{{ trigger.data.interview.id }}"
  keep: latest
cancel_on:
  event: interview.cancelled
  match:
    data.interview.id: "{{ trigger.data.interview.id }}"
steps:
  day_before:
    sleep:
      until: "{{ trigger.data.interview.starts_at }}"
      before: 24h
    on_past: hour_before
  first_reminder: &remind
    notify:
      name: interview-reminder
  hour_before:
    sleep:
      until: "{{ trigger.data.interview.starts_at }}"
      before: 1h
    on_past: end
  last_reminder: *remind
