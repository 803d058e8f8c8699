rule_files: [../../deploy/prometheus/rules.yml]
tests:
  - interval: 1m
    input_series:
      - series: portchecks_lane_healthy{lane="portchecks"}
        values: 1 1 0 0 0
    alert_rule_test:
      - { eval_time: 1m, alertname: PortchecksLaneUnhealthy }
      - eval_time: 4m
        alertname: PortchecksLaneUnhealthy
        exp_alerts:
          - exp_labels: { lane: portchecks, severity: critical }
            exp_annotations: { summary: "portchecks is unhealthy. `portchecks lanes` says why." }
