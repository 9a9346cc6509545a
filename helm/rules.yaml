# The detector's own health. The chart fills in NAMESPACE, RELEASE and RUNBOOKS, and keeps the groups that the release
# needs. These alerts carry the labels that routes select the detector's own by, and each is an incident of its own.
groups:
  - name: kube-event-detector.delivering
    rules:
      - alert: DetectorDown
        expr: absent(up{namespace="NAMESPACE", job="RELEASE"} == 1)
        for: 5m
        labels: {severity: critical, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorDown}
        annotations:
          summary: No detector is running, so no alert comes from events. Those that were firing expire within 15 minutes.
          next_step: kubectl -n NAMESPACE get pods
          runbook_url: RUNBOOKS/DetectorDown.md
      - alert: DetectorCannotDeliver
        expr: max by (namespace, peer) (detector_alertmanager_up{namespace="NAMESPACE", job="RELEASE"}) == 0
        for: 5m
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorCannotDeliver}
        annotations:
          summary: Alertmanager peer {{ $labels.peer }} does not accept the detector's alerts. The detector's log says why.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorCannotDeliver.md
      - alert: DetectorLagging
        expr: max by (namespace, cluster) (detector_lag_seconds{namespace="NAMESPACE", job="RELEASE"}) > 120
        for: 10m
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorLagging}
        annotations:
          summary: The detector is over two minutes behind cluster {{ $labels.cluster }}.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorLagging.md
      - alert: DetectorPartitionStopped
        expr: sum by (namespace) (detector_stopped_partitions{namespace="NAMESPACE", job="RELEASE"}) > 0
        for: 1m
        labels: {severity: critical, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorPartitionStopped}
        annotations:
          summary: A checkpoint cannot be restored, so its clusters are not judged. The detector's log names the way out.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorPartitionStopped.md
      - alert: DetectorCheckpointsFailing
        expr: sum by (namespace) (rate(detector_checkpoints_total{namespace="NAMESPACE", job="RELEASE", outcome="failed"}[5m])) > 0
        for: 10m
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorCheckpointsFailing}
        annotations:
          summary: The detector cannot save its state.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorCheckpointsFailing.md
      - alert: DetectorSkippingRecords
        # Only of pods that still run: in an upgrade, an old consumer may meet a new watcher's records before it goes.
        expr: >-
          sum by (namespace) (increase(detector_malformed_records_total{namespace="NAMESPACE", job="RELEASE"}[15m])
          and detector_malformed_records_total{namespace="NAMESPACE", job="RELEASE"}) > 0
        for: 5m
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorSkippingRecords}
        annotations:
          summary: The detector has skipped records. Is a watcher newer than the consumer?
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorSkippingRecords.md
      - alert: DetectorRuleFailing
        expr: sum by (namespace, rule) (increase(detector_rule_errors_total{namespace="NAMESPACE", job="RELEASE"}[15m])) > 0
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorRuleFailing}
        annotations:
          summary: Rule {{ $labels.rule }} fails on some object. The detector's log has the traceback.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorRuleFailing.md
      - alert: DetectorClusterNameClash
        expr: sum by (namespace, cluster) (rate(detector_ignored_records_total{namespace="NAMESPACE", job="RELEASE", cause="other_cluster"}[5m])) > 0
        for: 10m
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorClusterNameClash}
        annotations:
          summary: Two clusters call themselves {{ $labels.cluster }}, and the second is ignored.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorClusterNameClash.md
  - name: kube-event-detector.watching
    rules:
      - alert: DetectorKindOutOfSight
        expr: max by (namespace, kind) (detector_watch_in_sight{namespace="NAMESPACE", job=~"RELEASE(-watcher)?"}) == 0
        for: 15m
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorKindOutOfSight}
        annotations:
          summary: The watcher cannot follow {{ $labels.kind }} objects.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorKindOutOfSight.md
  - name: kube-event-detector.kafka-watcher
    rules:
      - alert: DetectorWatcherDown
        expr: absent(detector_watch_leader{namespace="NAMESPACE", job="RELEASE-watcher"} == 1)
        for: 5m
        labels: {severity: critical, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorWatcherDown}
        annotations:
          summary: No watcher is sending this cluster's events to Kafka.
          next_step: kubectl -n NAMESPACE get pods
          runbook_url: RUNBOOKS/DetectorWatcherDown.md
      - alert: DetectorDroppingRecords
        expr: sum by (namespace) (increase(detector_gaps_total{namespace="NAMESPACE", job="RELEASE-watcher", cause="too_large"}[15m])) > 0
        labels: {severity: warning, source: event-detector, root_scope: platform, namespace: "NAMESPACE", incident: DetectorDroppingRecords}
        annotations:
          summary: The watcher has dropped a record that is too large for Kafka.
          next_step: kubectl -n NAMESPACE logs --tail 30 --prefix -l app.kubernetes.io/name=kube-event-detector
          runbook_url: RUNBOOKS/DetectorDroppingRecords.md
