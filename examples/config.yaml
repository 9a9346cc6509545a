# Every key is optional. `detector config check --config examples/config.yaml` prints them all, with their values.
cluster: production

alertmanager:
  urls: [http://localhost:9093]

# Copied onto alerts from the object, its owner or its namespace, for routing.
copyLabels: [team]

# No ready replica in one of these is critical.
criticalNamespaces: [payments]

rules:
  PodStuckTerminating: {after: 5m}
  WarningEventRepeating: {shadow: true}

overrides:
  - namespaces: [batch-*]
    rules:
      PodUnschedulable: {after: 30m, severity: info}

ignore:
  - namespaces: [ci-*]
  - selector: tier=experiment
    rules: [PodCrashLooping]

customRules:
  - name: CertificateNotIssued
    match: {kind: Certificate, reason: Failed}
    count: 3
    window: 30m
