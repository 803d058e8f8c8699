groups:
  - name: portchecks
    rules:
      - alert: PortchecksLaneUnhealthy
        expr: portchecks_lane_healthy == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.lane }} is unhealthy. `portchecks lanes` says why."

      - alert: PortchecksUnreachable
        expr: absent(portchecks_lane_healthy)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The web server or its database does not answer.

      - alert: PortchecksSlotsMissed
        expr: portchecks_lane_missed_slots > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.lane }} missed {{ $value }} slots in five minutes."

      - alert: PortchecksProbesLate
        expr: portchecks_lane_lateness_p99_seconds{lane="portchecks-minutely"} > 1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Frequent checks start more than a second late. The lane is near its ceiling.

      - alert: PortchecksTasksKilled
        expr: portchecks_lane_failures{cause=~"oom|hard_limit"} > 0
        labels: { severity: warning }
        annotations:
          summary: "Tasks on {{ $labels.lane }} were killed in the last hour: {{ $labels.cause }}."
