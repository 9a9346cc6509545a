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
{{- $own := include "detector.selector" . | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .Chart.AppVersion }}
{{- $_ = set $own "app.kubernetes.io/managed-by" .Release.Service }}
{{- merge $own .Values.commonLabels | toYaml }}
{{- end }}

{{/* Takes (list ROOT NAME-SUFFIX MORE-LABELS). */}}
{{- define "detector.metadata" -}}
{{- $root := first . -}}
name: {{ include "detector.name" $root }}{{ index . 1 }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- merge (deepCopy (index . 2)) (include "detector.labels" $root | fromYaml) | toYaml | nindent 2 }}
{{- end }}

{{/* What a component's resources add to the release's name. The one with the incident view adds nothing. */}}
{{- define "detector.suffix" -}}
{{ if eq . "watcher" }}-watcher{{ end }}
{{- end }}

{{- define "detector.image" -}}
{{- with .Values.image }}
{{- if .digest }}{{ .repository }}@{{ .digest }}{{ else }}{{ .repository }}:{{ .tag | default $.Chart.AppVersion }}{{ end }}
{{- end }}
{{- end }}

{{/* A component's service account. Takes (list ROOT COMPONENT). */}}
{{- define "detector.account" -}}
{{- $root := first . }}
{{- $root.Values.serviceAccount.name | default (print (include "detector.name" $root) (include "detector.suffix" (last .))) }}
{{- end }}

{{/* The links, as YAML, with those that follow from other values and without the empty ones. */}}
{{- define "detector.links" -}}
{{- $links := dict }}
{{- with .Values.ingress }}
{{- if .enabled }}
{{- $_ := set $links "incidents" (printf "%s://%s" (.tlsSecret | empty | ternary "http" "https") .host) }}
{{- end }}
{{- end }}
{{- range $key, $url := .Values.links }}
{{- if $url }}
{{- $_ := set $links $key (trimSuffix "/" $url) }}
{{- end }}
{{- end }}
{{- toYaml $links }}
{{- end }}
