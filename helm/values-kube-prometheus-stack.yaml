# For kube-prometheus-stack installed as release "kube-prometheus-stack" in namespace "monitoring".
# If yours differs, change the URL and the `release` label.
alertmanager:
  # The operator's headless Service, which resolves to every peer.
  urls: [http://alertmanager-operated.monitoring.svc:9093]
  discoverPeers: true
  configLabels: &release
    release: kube-prometheus-stack
serviceMonitor:
  enabled: true
  labels: *release
prometheusRule:
  enabled: true
  labels: *release
dashboards:
  enabled: true
