{{/* The passwords that keep other pods out. docs/watching.md describes them. Each condition gives "true" or nothing. */}}

{{- define "detector.viewHasLogin" -}}
{{ if and .Values.login.view (include "detector.delivers" .) }}true{{ end }}
{{- end }}

{{- define "detector.alertmanagerHasLogin" -}}
{{ if and .Values.login.alertmanager (include "detector.bundlesAlertmanager" .) }}true{{ end }}
{{- end }}

{{- define "detector.strimziHasLogin" -}}
{{ if and .Values.login.strimzi .Values.strimzi.enabled }}true{{ end }}
{{- end }}

{{/* Whether the detector posts with that Alertmanager's password. `config` can send the alerts elsewhere instead. */}}
{{- define "detector.postsWithLogin" -}}
{{- if include "detector.alertmanagerHasLogin" . }}
{{- $urls := (.Values.config.alertmanager | default dict).urls }}
{{- if or (not $urls) (contains (printf "//%s-alertmanager" (include "detector.name" .)) (toJson $urls)) }}true{{ end }}
{{- end }}
{{- end }}

{{- define "detector.loginSecret" -}}
{{ .Values.login.existingSecret | default (printf "%s-login" (include "detector.name" .)) }}
{{- end }}

{{/* The name of the KafkaUser, and of the Secret in which Strimzi puts its password. */}}
{{- define "detector.kafkaUser" -}}
{{ include "detector.name" . }}-kafka-login
{{- end }}

{{/* The command that prints a password. Takes (list ROOT KEY). */}}
{{- define "detector.printPassword" -}}
{{- $root := first . -}}
kubectl -n {{ $root.Release.Namespace }} get secret {{ include "detector.loginSecret" $root }} -o jsonpath='{.data.{{ last . }}}' | base64 -d
{{- end }}
