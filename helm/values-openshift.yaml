# For OpenShift's own Alertmanager. The monitor and the rules need user-workload monitoring to be enabled.
openshift: true
alertmanager:
  # Each pod's own port. The alertmanager-main Service would give each post to only one of them.
  urls: [https://alertmanager-operated.openshift-monitoring.svc:9095]
  discoverPeers: true
  tls:
    serverName: alertmanager-main.openshift-monitoring.svc
    # OpenShift puts this ConfigMap in every namespace.
    caConfigMap: {name: openshift-service-ca.crt, key: service-ca.crt}
  serviceAccountToken: true
  role: {name: monitoring-alertmanager-edit, namespace: openshift-monitoring}
serviceMonitor:
  enabled: true
prometheusRule:
  enabled: true
