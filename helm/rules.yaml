# The detector's own health. The chart fills in NAMESPACE and RELEASE, and keeps the groups that the release needs.
groups:
  - name: kube-event-detector.delivering
    rules:
      - alert: DetectorDown
        expr: absent(up{namespace="NAMESPACE", job="RELEASE"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No detector is running, so no alert comes from events. Those that were firing expire within 15 minutes.
      - alert: DetectorCannotDeliver
        expr: max by (namespace, peer) (detector_alertmanager_up{namespace="NAMESPACE", job="RELEASE"}) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Alertmanager peer {{ $labels.peer }} does not accept the detector's alerts. The detector's log says why.
      - alert: DetectorLagging
        expr: max by (namespace, cluster) (detector_lag_seconds{namespace="NAMESPACE", job="RELEASE"}) > 120
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The detector is over two minutes behind cluster {{ $labels.cluster }}.
      - alert: DetectorPartitionStopped
        expr: sum by (namespace) (detector_stopped_partitions{namespace="NAMESPACE", job="RELEASE"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A checkpoint cannot be restored, so its clusters are not judged. The detector's log names the way out.
      - alert: DetectorCheckpointsFailing
        expr: sum by (namespace) (rate(detector_checkpoints_total{namespace="NAMESPACE", job="RELEASE", outcome="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The detector cannot save its state.
      - alert: DetectorSkippingRecords
        expr: sum by (namespace) (increase(detector_malformed_records_total{namespace="NAMESPACE", job="RELEASE"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: The detector has skipped records. Is a watcher newer than the consumer?
      - alert: DetectorRuleFailing
        expr: sum by (namespace, rule) (increase(detector_rule_errors_total{namespace="NAMESPACE", job="RELEASE"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Rule {{ $labels.rule }} fails on some object. The detector's log has the traceback.
      - alert: DetectorClusterNameClash
        expr: sum by (namespace, cluster) (rate(detector_ignored_records_total{namespace="NAMESPACE", job="RELEASE", cause="other_cluster"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Two clusters call themselves {{ $labels.cluster }}, and the second is ignored.
  - name: kube-event-detector.watching
    rules:
      - alert: DetectorKindOutOfSight
        expr: max by (namespace, kind) (detector_watch_in_sight{namespace="NAMESPACE", job=~"RELEASE(-watcher)?"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The watcher cannot follow {{ $labels.kind }} objects.
  - name: kube-event-detector.kafka-watcher
    rules:
      - alert: DetectorWatcherDown
        expr: absent(detector_watch_leader{namespace="NAMESPACE", job="RELEASE-watcher"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No watcher is sending this cluster's events to Kafka.
