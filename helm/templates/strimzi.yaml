{{- with .Values.strimzi }}
{{- if .enabled }}
{{- $name := include "detector.name" $ }}
{{- $copies := include "detector.strimziCopies" $ }}
{{- $inSync := max 1 (sub $copies 1) }}
{{- /*
A broker's pod is named KAFKA-POOL-ID, in at most 63 characters, and no two pools of a namespace may share a name.
A pool that is renamed loses its data, so the long form stays wherever it fits.
*/}}
{{- $pool := printf "%s-brokers" $name }}
{{- if gt (len $name) 26 }}
{{- $pool = printf "brokers-%s" (sha256sum $name | trunc 5) }}
{{- end }}
# Kafka's cluster id is in the status of these two resources, and a volume is of no use under another. So they outlive
# the release, for a reinstall to take up, and the volumes go when they do.
apiVersion: {{ .apiVersion }}
kind: KafkaNodePool
metadata:
  name: {{ $pool }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    strimzi.io/cluster: {{ $name }}
    {{- include "detector.labels" $ | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  replicas: {{ int .replicas }}
  roles: [controller, broker]
  storage:
    type: persistent-claim
    size: {{ quote .size }}
    deleteClaim: true
    {{- with .storageClass }}
    class: {{ quote . }}
    {{- end }}
---
apiVersion: {{ .apiVersion }}
kind: Kafka
metadata:
  {{- include "detector.metadata" (list $ "" dict) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
    strimzi.io/node-pools: enabled
    strimzi.io/kraft: enabled
spec:
  kafka:
    listeners:
      - name: plain
        port: 9092
        type: internal
        tls: false
        {{- if include "detector.strimziHasLogin" $ }}
        authentication: {type: scram-sha-512}
        {{- end }}
        networkPolicyPeers:
          - podSelector:
              matchLabels:
                {{- include "detector.selector" $ | nindent 16 }}
    config:
      default.replication.factor: {{ $copies }}
      min.insync.replicas: {{ $inSync }}
      offsets.topic.replication.factor: {{ $copies }}
      transaction.state.log.replication.factor: {{ $copies }}
      transaction.state.log.min.isr: {{ $inSync }}
{{- if include "detector.strimziHasLogin" $ }}
  entityOperator:
    userOperator: {}
---
# The topics hold every incident, and whoever writes to them decides what fires.
apiVersion: {{ .apiVersion }}
kind: KafkaUser
metadata:
  name: {{ include "detector.kafkaUser" $ }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    strimzi.io/cluster: {{ $name }}
    {{- include "detector.labels" $ | nindent 4 }}
spec:
  authentication: {type: scram-sha-512}
{{- end }}
{{- end }}
{{- end }}
