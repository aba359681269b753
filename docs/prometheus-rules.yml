groups:
  - name: caseward
    rules:
      - alert: CasewardRunsHaveStopped
        expr: max by (process) (caseward_runs_overdue) == 1
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.process }} has missed a run, so its predictions are growing old"}
      - alert: CasewardEventsAreStale
        expr: time() - max by (process) (caseward_latest_event_timestamp_seconds) > 4 * 86400
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.process }} has counted no event for four days"}
      - alert: CasewardIncident
        expr: max by (process, target, severity) (caseward_open_incidents{severity!="info"}) > 0
        annotations: {summary: "{{ $labels.process }} has an open incident"}
      - alert: CasewardSkillHasFallen
        expr: >-
          max by (process, target, metric) (caseward_accuracy{kind="measured", metric!="mae"})
          < 0.8 * max by (process, target, metric) (caseward_model_score)
        for: 1d
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.process }} scores a fifth below its model's held-out score"}
      - alert: CasewardAlertsAreNotSent
        expr: max by (process) (caseward_unsent_alerts) > 0
        for: 1h
        labels: {severity: critical}
        annotations: {summary: "The alerts of {{ $labels.process }} reach nobody"}
      - alert: CasewardServiceIsSlow
        expr: >-
          histogram_quantile(0.99, sum by (le) (rate(caseward_request_duration_seconds_bucket{route!="metrics"}[10m])))
          > 0.25
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "One request in a hundred takes over 250 ms"}
      - alert: CasewardServiceIsDown
        expr: up{job="caseward"} == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The scoring service or its database does not answer"}
