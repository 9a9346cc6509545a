{{- $name := include "detector.name" . }}
{{- $links := include "detector.links" . | fromYaml }}
{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "detector.metadata" (list . "" .Values.serviceMonitor.labels) | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "detector.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: {{ .Values.serviceMonitor.interval }}
      {{- if include "detector.viewHasLogin" . }}
      # For the metrics that name incidents and objects.
      basicAuth:
        username: {name: {{ include "detector.loginSecret" . | quote }}, key: username}
        password: {name: {{ include "detector.loginSecret" . | quote }}, key: view-password}
      {{- end }}
{{- end }}
{{- if .Values.prometheusRule.enabled }}
{{- $view := $links.incidents | default (printf "http://%s.%s.svc:9747" $name .Release.Namespace) }}
{{- $runbooks := $links.runbooks | default (printf "%s/runbooks" $view) }}
{{- $rules := .Files.Get "rules.yaml" | replace "NAMESPACE" .Release.Namespace | replace "RELEASE" $name | replace "RUNBOOKS" $runbooks | fromYaml }}
{{- $wanted := dict "watching" (include "detector.watches" .) "delivering" (include "detector.delivers" .) }}
{{- $_ := set $wanted "kafka-watcher" (and (include "detector.usesKafka" .) .Values.watcher.enabled) }}
{{- $groups := list }}
{{- range $rules.groups }}
{{- if get $wanted (trimPrefix "kube-event-detector." .name) }}
{{- $groups = append $groups . }}
{{- end }}
{{- end }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "detector.metadata" (list . "" .Values.prometheusRule.labels) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
{{- if .Values.dashboards.enabled }}
{{- $portForward := "http://localhost:9747" }}
{{- range $path, $_ := .Files.Glob "dashboards/*.json" }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "detector.metadata" (list $ (printf "-%s" (base $path | trimSuffix ".json")) $.Values.dashboards.labels) | nindent 2 }}
  annotations: {{ toJson $.Values.dashboards.annotations }}
data:
  kube-event-detector-{{ base $path }}: {{ $.Files.Get $path | replace $portForward ($links.incidents | default $portForward) | toJson }}
{{- end }}
{{- end }}
