{{- $importer := include "detector.importer" . }}
{{- range $component, $command := include "detector.components" . | fromYaml }}
{{- $values := get $.Values $component }}
{{- $suffix := include "detector.suffix" $component }}
{{- $name := printf "%s%s" (include "detector.name" $) $suffix }}
{{- $label := dict "app.kubernetes.io/component" $component }}
{{- $selector := merge (include "detector.selector" $ | fromYaml) $label }}
{{- $config := include "detector.config" (list $ $component) }}
{{- $credentials := include "detector.credentials" (list $ $component) }}
{{- $single := eq $component "single" }}
{{- $imports := eq $component $importer }}
{{- /* The state's volume can be on one node only. */}}
{{- $replicas := or $single $imports | ternary 1 (int $values.replicas) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "detector.metadata" (list $ $suffix $label) | nindent 2 }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "detector.metadata" (list $ (printf "-%s" $component | trimSuffix "-single") $label) | nindent 2 }}
spec:
  replicas: {{ $replicas }}
  {{- if $single }}
  strategy: {type: Recreate}
  {{- else if $imports }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  {{- end }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $label (include "detector.labels" $ | fromYaml) $.Values.podLabels | toJson }}
      annotations: {{ merge (dict "checksum/config" (sha256sum $config)) $.Values.podAnnotations | toJson }}
    spec:
      {{- if $single }}
      {{- include "detector.pod" (list $ dict) | nindent 6 }}
      {{- else }}
      {{- include "detector.pod" (list $ (include "detector.apartByZone" $selector | fromYaml)) | nindent 6 }}
      {{- include "detector.apartByNode" (list $ $selector) | nindent 6 }}
      {{- end }}
      {{- include "detector.priority" $ | nindent 6 }}
      serviceAccountName: {{ include "detector.account" (list $ $component) }}
      automountServiceAccountToken: {{ or (ne $component "consumer") $.Values.alertmanager.serviceAccountToken }}
      {{- if $imports }}
      # The export is refused until the single process has stopped, and the import until Kafka answers. The kubelet
      # tries each again. Once Kafka has the cluster's state, the import changes nothing.
      initContainers:
        - name: export-state
          args: [state, export, /handover/state, --state-dir, /var/lib/detector, --cluster, {{ quote $.Values.cluster }}, --if-present, --force]
          {{- include "detector.container" (list $ $component) | nindent 10 }}
            - {name: state, mountPath: /var/lib/detector}
            - {name: handover, mountPath: /handover}
        - name: import-state
          args: [state, import, /handover/state, --if-absent]
          {{- include "detector.container" (list $ $component) | nindent 10 }}
            - {name: handover, mountPath: /handover}
      {{- end }}
      containers:
        - name: detector
          args: [{{ $command }}]
          ports:
            - {name: http, containerPort: 9747}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          # Patient, because a detector matters most when everything around it is slow.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            periodSeconds: 20
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          {{- include "detector.container" (list $ $component) | nindent 10 }}
            {{- if $single }}
            - {name: state, mountPath: /var/lib/detector}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- with $credentials }}
        - name: credentials
          projected:
            sources:
              {{- trim . | nindent 14 }}
        {{- end }}
        {{- if or $single $imports }}
        - name: state
          {{- if $.Values.single.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ include "detector.stateClaim" $ }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
        {{- if $imports }}
        - {name: handover, emptyDir: {}}
        {{- end }}
        {{- range $.Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "detector.metadata" (list $ $suffix $label) | nindent 2 }}
spec:
  selector: {{ toJson $selector }}
  # A detector that is not ready says why on its page and in its metrics.
  publishNotReadyAddresses: true
  ports:
    - {name: http, port: 9747, targetPort: http}
{{- if eq $component "consumer" }}
---
# Lets any consumer show the incidents of all.
apiVersion: v1
kind: Service
metadata:
  {{- include "detector.metadata" (list $ "-peers" dict) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{ toJson $selector }}
  publishNotReadyAddresses: true
  ports:
    - {name: peers, port: 9747, targetPort: http}
{{- end }}
{{- if gt $replicas 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "detector.metadata" (list $ (printf "-%s" $component) $label) | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27.0-0" $.Capabilities.KubeVersion.Version }}
  # No replica is ready while Kafka is away, and that must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
{{- end }}
