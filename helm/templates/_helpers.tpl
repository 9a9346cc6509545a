{{- define "detector.name" -}}
{{- ternary .Release.Name (printf "%s-detector" .Release.Name) (contains "detector" .Release.Name) | trunc 45 | trimSuffix "-" -}}
{{- end }}

{{/* For what has no namespace, so that two releases of one name do not collide. */}}
{{- define "detector.clusterWideName" -}}
{{ include "detector.name" . }}-{{ .Release.Namespace }}
{{- end }}

{{- define "detector.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "detector.labels" -}}
{{ include "detector.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes (list ROOT NAME-SUFFIX MORE-LABELS). */}}
{{- define "detector.metadata" -}}
{{- $root := first . -}}
name: {{ include "detector.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge (deepCopy (index . 2)) (include "detector.labels" $root | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{/* The following give "true" or nothing. */}}
{{- define "detector.usesKafka" -}}
{{ if or .Values.kafka.bootstrapServers .Values.strimzi.enabled }}true{{ end }}
{{- end }}

{{- define "detector.watches" -}}
{{ if or (not (include "detector.usesKafka" .)) .Values.watcher.enabled }}true{{ end }}
{{- end }}

{{- define "detector.delivers" -}}
{{ if or (not (include "detector.usesKafka" .)) .Values.consumer.enabled }}true{{ end }}
{{- end }}

{{- define "detector.bundlesAlertmanager" -}}
{{ if and (include "detector.delivers" .) .Values.webhooks (not .Values.alertmanager.urls) }}true{{ end }}
{{- end }}

{{- define "detector.onOpenShift" -}}
{{ if or .Values.openshift (.Capabilities.APIVersions.Has "security.openshift.io/v1") }}true{{ end }}
{{- end }}

{{/* Each process to run, with its command. */}}
{{- define "detector.components" -}}
{{- if not (include "detector.usesKafka" .) }}
single: run
{{- else }}
{{- if .Values.watcher.enabled }}
watcher: watch
{{- end }}
{{- if .Values.consumer.enabled }}
consumer: detect
{{- end }}
{{- end }}
{{- end }}

{{/* What a component's resources add to the release's name. The one with the incident view adds nothing. */}}
{{- define "detector.suffix" -}}
{{ if eq . "watcher" }}-watcher{{ end }}
{{- end }}

{{- define "detector.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- end }}

{{/* What every pod has in common. */}}
{{- define "detector.pod" -}}
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
{{- if .Values.priorityClass.name }}
priorityClassName: {{ .Values.priorityClass.name }}
{{- else if .Values.priorityClass.create }}
priorityClassName: {{ include "detector.clusterWideName" . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if not (include "detector.onOpenShift" .) }}
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  {{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
tolerations:
  {{- range list "not-ready" "unreachable" }}
  - {key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: {{ int $.Values.evictAfterSeconds }}}
  {{- end }}
  {{- range .Values.tolerations }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "detector.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}
