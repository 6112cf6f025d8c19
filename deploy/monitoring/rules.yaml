# For `rule_files`. docs/runbook.md has a row for each alert.
groups:
  - name: recado
    rules:
      - alert: RecadoNotReporting
        expr: absent(recado_reachable)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No scheduler or api is being scraped, so the other alerts are blind."
      - alert: RecadoServerUnreachable
        expr: max by (namespace, server) (recado_reachable) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "Recado can't reach {{ $labels.server }}. Work is waiting."
      - alert: RecadoQueueBehind
        expr: max by (namespace, queue) (recado_oldest_age_seconds) > 300
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The oldest item of {{ $labels.queue }} has waited {{ $value | humanizeDuration }}."
      - alert: RecadoSlowProcessing
        expr: histogram_quantile(0.95, sum by (namespace, queue, le) (rate(recado_wait_seconds_bucket[10m]))) > 60
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Work on {{ $labels.queue }} waits over a minute to be processed."
      - alert: RecadoLagGrowing
        expr: max by (namespace, group, topic) (recado_consumer_lag > 10000 and deriv(recado_consumer_lag[10m]) > 0)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.group }} reads {{ $labels.topic }} more slowly than it is written."
      - alert: RecadoLanePaused
        expr: max by (namespace, lane) (recado_lane_paused) == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The lane {{ $labels.lane }} is paused. `recado doctor` gives the reason."
      - alert: RecadoNotTicking
        expr: sum by (namespace) (rate(recado_ticks_total[2m])) == 0 or absent(recado_ticks_total)
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "No scheduler is ticking, so no schedule or deadline fires."
      - alert: RecadoDeadlinesLate
        expr: histogram_quantile(0.5, sum by (namespace, group, le) (rate(recado_watermark_delay_seconds_bucket[5m]))) > 60
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "Deadlines are waiting for {{ $labels.group }} to catch up."
      - alert: RecadoLoopStuck
        expr: recado_stuck_loops > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "A loop of {{ $labels.instance }} has stopped turning."
      - alert: RecadoStalled
        expr: max by (namespace, loop, cause) (recado_stalled_seconds{cause!="throttled"}) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.loop }} makes no progress ({{ $labels.cause }}). `recado doctor` gives the reason."
      - alert: RecadoSkippedOffsets
        expr: max by (namespace) (recado_failures{cause="skipped_offsets"}) > 0
        for: 0m
        labels:
          severity: critical
        annotations:
          summary: "Kafka deleted records before they were read."
      - alert: RecadoFailures
        expr: max by (namespace, cause) (recado_recent_failures) > 10
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} failed in the last hour with the cause {{ $labels.cause }}."
      - alert: RecadoApiErrors
        expr: sum by (namespace) (rate(recado_api_requests_total{status=~"5.."}[5m])) / sum by (namespace) (rate(recado_api_requests_total[5m])) > 0.05
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $value | humanizePercentage }} of the api's replies are errors."
