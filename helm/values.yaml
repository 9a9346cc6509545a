# The least that installs: an image, and one of alertmanager.urls, webhooks or shadow.

image:
  # No image is published: build and push your own, as the README says.
  repository: kube-event-detector
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The cluster's name, on every alert. Needed with Kafka.
cluster: ""

# Record and show alerts, but send none. For a trial that pages no one.
shadow: false

# Subscribers. Each gets one notification for each incident. With alertmanager.urls they become an AlertmanagerConfig;
# without, a small Alertmanager is installed for them.
#   - url: https://hooks.example.com/sre
#     matchers: ['severity=~"warning|critical"']
#   - urlSecret: {name: chat, key: url}  # for a URL that holds a token
#     matchers: ['namespace="shop"']
webhooks: []

alertmanager:
  # Every peer, never a load balancer.
  urls: []
  # Post to every address that a URL's host resolves to. For a headless Service.
  discoverPeers: false
  # Send DetectorHeartbeat all the time, for a dead man's switch.
  heartbeat: false
  tls:
    # The authority, as {name, key} of a Secret or of a ConfigMap.
    caSecret: {}
    caConfigMap: {}
    # The name of a kubernetes.io/tls Secret with a client certificate.
    clientSecret: ""
    serverName: ""
  basicAuth:
    username: ""
    # {name, key}
    passwordSecret: {}
  # {name, key}
  bearerTokenSecret: {}
  # Authenticate with the detector's own service account.
  serviceAccountToken: false
  # A Role to bind that account to, as {name, namespace}.
  role: {}
  # Labels by which the Prometheus operator selects the AlertmanagerConfig.
  configLabels: {}
  bundled:
    image: prom/alertmanager:v0.28.1
    # How long to gather an incident's alerts before the first notification, and between later ones.
    groupWait: 10s
    groupInterval: 1m
    resources:
      requests: {cpu: 10m, memory: 48Mi}
      limits: {memory: 256Mi}

# Base URLs, as people's browsers reach them. Alerts link to these.
links:
  incidents: ""
  dashboard: ""
  # Default: the incident view serves them.
  runbooks: ""

# Any other setting of the detector, such as rules, ignore or copyLabels. See docs/configuration.md.
config: {}

# With brokers, a watcher and a consumer take the place of the single process.
kafka:
  bootstrapServers: []
  topic: kube-observations
  stateTopic: kube-detector-state
  group: kube-event-detector
  # Fixed once the topics exist.
  partitions: 12
  tls:
    enabled: false
    # {name, key}
    caSecret: {}
    # The name of a kubernetes.io/tls Secret with a client certificate.
    clientSecret: ""
  sasl:
    # PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
    mechanism: ""
    username: ""
    # {name, key}
    passwordSecret: {}

# A Kafka of its own, for people who have none. Needs the Strimzi operator.
strimzi:
  enabled: false
  apiVersion: kafka.strimzi.io/v1
  replicas: 3
  size: 20Gi
  storageClass: ""

# Resources suit clusters of up to about 20,000 pods. See docs/performance.md for larger ones.
single:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  persistence:
    # Without a volume, a new pod has forgotten what was learned, and pages anew for what is firing.
    enabled: true
    size: 2Gi
    storageClass: ""
    existingClaim: ""

watcher:
  # Turn off for a central consumer that watches no cluster of its own.
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}

consumer:
  # Turn off to feed a central consumer in another cluster.
  enabled: true
  replicas: 2
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

# Leaves user and group to OpenShift. It is also detected, wherever Helm can ask the cluster.
openshift: false

priorityClass:
  # An existing one. By default the chart makes its own, which goes ahead of ordinary pods but preempts none.
  name: ""
  create: true
  value: 1000000

# Seconds on a dead node before a pod is replaced. Kubernetes' own default is 300.
evictAfterSeconds: 20
nodeSelector: {}
tolerations: []
podAnnotations: {}
podLabels: {}

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

# Alerts on the detector's own health.
prometheusRule:
  enabled: false
  labels: {}

# ConfigMaps for Grafana's sidecar. The same JSON is in dashboards/.
dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}

networkPolicy:
  enabled: false
  # Who, besides the release's own pods, may read metrics and incidents. A list of NetworkPolicyPeers.
  from: []
  # Egress rules. With none, egress is left open: the API server's address differs from cluster to cluster.
  egress: []
