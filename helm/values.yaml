# The least that installs: an image, and one of alertmanager.urls, slack, pagerduty, webhooks or shadow.

image:
  # No image is published: build and push your own, as docs/deployment.md says.
  repository: kube-event-detector
  # Default: the chart's appVersion.
  tag: ""
  # sha256:..., to pin the image's content. It takes the place of the tag.
  digest: ""
  pullPolicy: IfNotPresent
  pullSecrets: []

# The cluster's name, on every alert. Needed with Kafka. Choose it now: what is learned is stored under it.
cluster: ""

# Record and show alerts, but send none. For a trial that pages no one.
shadow: false

# Subscribers: slack, pagerduty and webhooks. Each gets one notification for each incident that its matchers select.
# With alertmanager.urls they become an AlertmanagerConfig; without, a small Alertmanager is installed for them.
# Slack and PagerDuty hear warning and critical alerts, unless a matcher names `severity`. See docs/routing.md.
# They hear once of an image, chart or release that breaks several clusters. `groupByFleetCause: false` on a subscriber
# turns that off, and `true` turns it on for a webhook.
#   - urlSecret: {name: slack, key: url}  # the URL of an incoming webhook
#     channel: "#shop"  # only for a webhook that may choose its channel
#     matchers: ['namespace="shop"']
slack: []

#   - routingKeySecret: {name: pagerduty, key: key}  # the key of an Events API v2 integration
#     url: https://events.eu.pagerduty.com/v2/enqueue  # only for an account outside the US region
#     matchers: ['root_scope!="workload"']
pagerduty: []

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
  # Make the subscribers an AlertmanagerConfig. If false, the install notes print them for you to add by hand.
  createConfig: true
  # Its namespace, which must also hold the subscribers' Secrets. Default: the release's.
  configNamespace: ""
  # Labels by which the Prometheus operator selects it.
  configLabels: {}
  # The Alertmanager that is installed for subscribers when there are no urls.
  bundled:
    image: quay.io/prometheus/alertmanager:v0.28.1
    # How long to gather an incident's alerts before the first notification, and between later ones.
    groupWait: 10s
    groupInterval: 1m
    resources:
      requests: {cpu: 10m, memory: 48Mi}
      limits: {memory: 256Mi}
    persistence:
      # Without a volume, a new pod has forgotten its silences, and notifies anew of what is firing.
      # auto: one is claimed, unless single.persistence is off or Helm can see that the cluster would give none.
      enabled: auto
      size: 1Gi
      # Default: that of single.persistence.
      storageClass: ""
      existingClaim: ""

# Base URLs, as people's browsers reach them. Alerts link to these.
links:
  # Default: the ingress, if there is one.
  incidents: ""
  # For links to a ready-made silence. The bundled Alertmanager's default is http://localhost:9093, a port-forward.
  alertmanager: ""
  dashboard: ""
  # Default: the incident view serves them.
  runbooks: ""

# Watch only these namespaces, with a Role in each. Nothing cluster-wide is installed or read, so a tenant can do it.
# Nodes and the control plane are then out of sight. By default the whole cluster is watched.
namespaces: []

# By default the role reads what Kubernetes' own `view` role may, and policy objects such as RBAC's. Secrets, Routes
# and logs are not read until you ask. docs/watching.md says what leaves the watcher.
read:
  # The kinds that are followed only so that an edit can be named as a cause: ConfigMaps, ServiceAccounts, RBAC,
  # NetworkPolicies, admission policies, CRDs and the like.
  changes: true
  # ConfigMaps alone; auto is as `changes`. Of their data only key names, keyed digests, hosts and ports leave the watcher.
  configMaps: auto
  # Secrets' metadata, to name a rotation as a cause. Only that is asked for, but the right to it covers their data.
  secretMetadata: false
  # OpenShift's Routes, to find one whose Service is missing. A Route can hold its private key.
  routes: false
  # The last lines of a crashed container's log, with credentials masked. A log can hold anything.
  podLogs: false
  # What a container wrote as it ended. It needs no further right, but may be the end of its log.
  terminationMessages: false

# Custom resources to judge. A switch grants list and watch on what files/custom-resources.yaml names, and does no harm
# where its operator is not installed. The detector passes on only their status, but the right covers whole objects.
customResources:
  clusterAPI: true
  karpenter: true
  argoCD: false  # an Application holds its Helm values and parameters
  argoRollouts: false  # a Rollout holds a pod template, with its variables' values
  certManager: false  # a Certificate can hold a keystore's password
  cloudNativePG: false  # a Cluster can hold SQL, variables and connection parameters
  externalSecrets: false  # a template can hold literal values, as does a store with the fake provider
  flux: false  # a HelmRelease holds its values
  gatewayAPI: false  # a route can hold the values of headers
  kubeVirt: false  # a VirtualMachine holds its cloud-init data
  olm: false  # a Subscription holds variables, and a ClusterServiceVersion whole Deployments
  openshiftMachines: false  # a Machine's providerSpec is free-form
  strimzi: false  # a connector's config often holds a password
  # Any others. Wildcards and Secrets are refused.
  #   - {group: example.com, resources: [widgets]}
  extra: []

# Any other setting of the detector, such as rules, ignore or copyLabels. See docs/configuration.md.
config: {}

# Before a running release is upgraded, have a pod of the new image check `config`. The chart itself finds wrong keys
# and types; this also finds unknown alerts, durations out of range, and settings that do not go together.
checkBeforeUpgrade: true

# With brokers, a watcher and a consumer take the place of the single process.
kafka:
  bootstrapServers: []
  topic: kube-observations
  stateTopic: kube-detector-state
  group: kube-event-detector
  # Fixed once the topics exist.
  partitions: 12
  # Carry the single process's state over from its volume. See docs/operations.md.
  # auto: when Helm can see that this upgrade replaces the single process. With Argo CD, say true for that one sync.
  importState: auto
  tls:
    enabled: false
    # {name, key}
    caSecret: {}
    # The name of a kubernetes.io/tls Secret with a client certificate.
    clientSecret: ""
  sasl:
    # PLAIN, SCRAM-SHA-256, SCRAM-SHA-512 or OAUTHBEARER. The last takes config.kafka.sasl.oauth: see docs/reference/settings.md.
    mechanism: ""
    username: ""
    # {name, key}
    passwordSecret: {}

# A Kafka of its own, for people who have none. Needs the Strimzi operator. It outlives `helm uninstall`.
strimzi:
  enabled: false
  apiVersion: kafka.strimzi.io/v1
  replicas: 3
  size: 20Gi
  storageClass: ""

# Resources suit clusters of up to about 20,000 pods. See docs/operations.md for larger ones.
single:
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}
  persistence:
    # Without a volume, a new pod has forgotten what was learned, and pages anew for what is firing.
    # The claim outlives `helm uninstall`.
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

rbac:
  # If false, grant what `helm template --show-only templates/rbac.yaml` prints by other means.
  create: true
  # The Roles RELEASE-read and RELEASE-ack, which you bind to those who may use the commands. See docs/watching.md.
  userRoles: true

serviceAccount:
  create: true
  # One account for all the detector's pods. By default the watcher and the consumer each have their own.
  name: ""
  # For a cloud identity, such as the IAM role that Amazon MSK takes.
  annotations: {}

# Passwords that keep other pods out, whether or not the network enforces policies. See docs/watching.md.
login:
  # For the incident view, and the metrics that name objects. A port-forward needs none.
  view: true
  # For the Alertmanager that the chart installs.
  alertmanager: true
  # For the Kafka that Strimzi runs.
  strimzi: true
  # A Secret of your own with the first two. Give one with Argo CD or `helm template`, where the chart cannot see the
  # passwords that it made before, and so makes new ones each time.
  existingSecret: ""

# For the incident view. Browsers are asked for the password of login.view.
ingress:
  enabled: false
  host: ""
  className: ""
  annotations: {}
  # The name of a kubernetes.io/tls Secret for the host.
  tlsSecret: ""

priorityClass:
  # An existing one. By default the chart makes its own, which goes ahead of ordinary pods but preempts none.
  # With `namespaces` it makes none.
  name: ""
  create: true
  value: 1000000

# Seconds on a dead node before a pod is replaced. Kubernetes' own default is 300.
evictAfterSeconds: 20
nodeSelector: {}
tolerations: []
# A podAntiAffinity here takes the place of the chart's own, which prefers a zone for each replica.
affinity: {}
podAnnotations: {}
podLabels: {}
# On every resource and pod.
commonLabels: {}

# Added to the detector's pods, as in a pod's spec.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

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
  # Who, besides the release's own pods, may reach port 9747, for metrics and incidents. A list of NetworkPolicyPeers.
  from: []
  # Egress rules. With none, egress is left open: the API server's address differs from cluster to cluster.
  egress: []
