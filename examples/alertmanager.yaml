# One notification for each incident, the platform's incidents to the platform, and no page for a learned signal.
# docs/routing.md explains it. Check your own copy with `amtool check-config`.
route:
  receiver: default
  routes:
    - matchers: [source="event-detector"]
      receiver: pager
      # A dead node and the forty workloads that it took down share one `incident`.
      group_by: [cluster, incident]
      group_wait: 30s
      group_interval: 5m
      repeat_interval: 4h
      routes:
        # It always fires. Send it to a service that pages when it stops coming.
        - matchers: [alertname=~".*DetectorHeartbeat"]
          receiver: dead-mans-switch
          group_wait: 0s
          group_interval: 1m
          repeat_interval: 1m
        - matchers: [severity="info"]
          receiver: no-page
        # A dead node or control plane, and the detector's own troubles. It stands above the teams' routes, which would
        # otherwise take the victims' alerts, and goes on so that those teams hear too.
        - matchers: [root_scope!="workload"]
          receiver: platform
          continue: true
          # One bad image, chart or release is one notification, however many clusters it breaks. See docs/routing.md.
          routes: &by-fleet-cause
            - matchers: [fleet_cause=~".+"]
              group_by: [fleet_cause]
        - matchers: [namespace=~"shop|shop-.*"]
          receiver: shop
          routes: *by-fleet-cause
        # The workloads of everyone else.
        - matchers: [root_scope="workload"]
          receiver: pager
          routes: *by-fleet-cause

# The usual two rules, made to leave the detector's alerts alone: it groups those by cause itself.
inhibit_rules:
  - source_matchers: [severity="critical", source!="event-detector"]
    target_matchers: [severity=~"warning|info", source!="event-detector"]
    equal: [namespace, alertname]
  - source_matchers: [severity="warning", source!="event-detector"]
    target_matchers: [severity="info", source!="event-detector"]
    equal: [namespace, alertname]

# A receiver with only a name notifies no one. Its alerts still show in Alertmanager.
receivers:
  - name: default
  - name: no-page
  - name: dead-mans-switch
  - name: platform
    webhook_configs:
      - url: http://127.0.0.1:5001/platform
  - name: shop
    webhook_configs:
      - url: http://127.0.0.1:5001/shop
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/
