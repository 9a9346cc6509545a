# One notification for each incident, and no page for a learned signal.
# Check your own copy with `amtool check-config`.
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

# A receiver with only a name notifies no one. Its alerts still show in Alertmanager.
receivers:
  - name: default
  - name: no-page
  - name: dead-mans-switch
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/
