# Values for the kube-prometheus-stack chart, not for the detector's: its default inhibit rules, made to leave the
# detector's alerts alone. Helm replaces a list whole, so add any rules of your own. See docs/routing.md.
alertmanager:
  config:
    inhibit_rules:
      - source_matchers: [severity="critical", source!="event-detector"]
        target_matchers: [severity=~"warning|info", source!="event-detector"]
        equal: [namespace, alertname]
      - source_matchers: [severity="warning", source!="event-detector"]
        target_matchers: [severity="info", source!="event-detector"]
        equal: [namespace, alertname]
      - source_matchers: [alertname="InfoInhibitor"]
        target_matchers: [severity="info", source!="event-detector"]
        equal: [namespace]
      - target_matchers: [alertname="InfoInhibitor"]
