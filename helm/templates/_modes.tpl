{{/* What the values ask for. Unless it says otherwise, each gives "true" or nothing. */}}

{{- define "detector.usesKafka" -}}
{{ if or .Values.kafka.bootstrapServers .Values.strimzi.enabled }}true{{ end }}
{{- end }}

{{- define "detector.watches" -}}
{{ if or (not (include "detector.usesKafka" .)) .Values.watcher.enabled }}true{{ end }}
{{- end }}

{{- define "detector.delivers" -}}
{{ if or (not (include "detector.usesKafka" .)) .Values.consumer.enabled }}true{{ end }}
{{- end }}

{{- define "detector.hasSubscribers" -}}
{{ if or .Values.webhooks .Values.slack .Values.pagerduty }}true{{ end }}
{{- end }}

{{- define "detector.bundlesAlertmanager" -}}
{{ if and (include "detector.delivers" .) (include "detector.hasSubscribers" .) (not .Values.alertmanager.urls) }}true{{ end }}
{{- end }}

{{- define "detector.createsAlertmanagerConfig" -}}
{{ if and (include "detector.hasSubscribers" .) .Values.alertmanager.urls .Values.alertmanager.createConfig }}true{{ end }}
{{- end }}

{{- define "detector.createsPriorityClass" -}}
{{ if and .Values.priorityClass.create (not .Values.priorityClass.name) (not .Values.namespaces) }}true{{ end }}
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

{{/* How many copies Strimzi's Kafka keeps of each record. */}}
{{- define "detector.strimziCopies" -}}
{{ min 3 (int .Values.strimzi.replicas) }}
{{- end }}
