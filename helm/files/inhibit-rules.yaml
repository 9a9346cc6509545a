# The two inhibit rules that kube-prometheus-stack and OpenShift have by default, made to leave the detector's alerts
# alone. They compare only `namespace` and `alertname`, so unchanged they let one cluster's dead node mute another's,
# and one workload's outage mute its neighbour's. Put these in their place: a rule cannot be undone by adding another.
inhibit_rules:
  - source_matchers: [severity="critical", source!="event-detector"]
    target_matchers: [severity=~"warning|info", source!="event-detector"]
    equal: [namespace, alertname]
  - source_matchers: [severity="warning", source!="event-detector"]
    target_matchers: [severity="info", source!="event-detector"]
    equal: [namespace, alertname]
