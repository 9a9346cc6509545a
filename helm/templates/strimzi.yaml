{{- with .Values.strimzi }}
{{- if .enabled }}
{{- $copies := min 3 (int .replicas) }}
{{- $inSync := max 1 (sub $copies 1) }}
apiVersion: {{ .apiVersion }}
kind: KafkaNodePool
metadata:
  {{- include "detector.metadata" (list $ "-brokers" (dict "strimzi.io/cluster" (include "detector.name" $))) | nindent 2 }}
spec:
  replicas: {{ int .replicas }}
  roles: [controller, broker]
  storage:
    type: persistent-claim
    size: {{ quote .size }}
    {{- with .storageClass }}
    class: {{ quote . }}
    {{- end }}
---
apiVersion: {{ .apiVersion }}
kind: Kafka
metadata:
  {{- include "detector.metadata" (list $ "" dict) | nindent 2 }}
  annotations:
    strimzi.io/node-pools: enabled
    strimzi.io/kraft: enabled
spec:
  kafka:
    listeners:
      - name: plain
        port: 9092
        type: internal
        tls: false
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
{{- end }}
{{- end }}
