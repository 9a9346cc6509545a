{{/* Subscribers as the Prometheus operator's AlertmanagerConfig wants them. */}}

{{/* Takes `name="value"`. */}}
{{- define "detector.operator.matcher" -}}
{{- $pattern := `^\s*(\w+)\s*(=~|!~|!=|=)\s*(.*?)\s*$` }}
{{- $value := regexReplaceAll $pattern . "${3}" }}
{{- if hasPrefix `"` $value }}
{{- $value = $value | trimPrefix `"` | trimSuffix `"` | replace `\"` `"` | replace `\\` `\` }}
{{- end }}
{{- dict "name" (regexReplaceAll $pattern . "${1}") "matchType" (regexReplaceAll $pattern . "${2}") "value" $value | toJson }}
{{- end }}

{{/*
An AlertmanagerConfig cannot bring a file of templates along, so a field carries the definitions that it calls.
Takes (list ROOT FIELD), and gives a quoted string.
*/}}
{{- define "detector.operator.field" -}}
{{- $field := last . }}
{{- /* A definition calls only those above it in the file, so one pass from the end finds them all. */}}
{{- range regexFindAll `(?ms)^\{\{ define .*?^\{\{- end \}\}` ((first .).Files.Get "files/notifications.tmpl") -1 | reverse }}
{{- if contains (printf "template %s" (regexFind `"[^"]+"` .)) $field }}
{{- $field = print . $field }}
{{- end }}
{{- end }}
{{- toJson $field }}
{{- end }}

{{/*
One receiver's configs. Takes (list ROOT SUBSCRIBER). Fields that hold only a URL are left out, because some releases
of the operator refuse a template there. The links are in the text too.
*/}}
{{- define "detector.operator.configs" -}}
{{- $root := first . }}
{{- $subscriber := last . }}
{{- $templates := $root.Files.Get "files/receivers.yaml" | fromYaml }}
{{- if eq $subscriber.type "webhook" -}}
webhookConfigs:
  - sendResolved: true
    {{- with $subscriber.secret }}
    urlSecret: {{ toJson . }}
    {{- end }}
{{- else if eq $subscriber.type "slack" }}
{{- $slack := first $templates.slack_configs -}}
slackConfigs:
  - sendResolved: true
    apiURL: {{ toJson $subscriber.secret }}
    mrkdwnIn: {{ toJson $slack.mrkdwn_in }}
    linkNames: {{ $slack.link_names }}
    {{- range list "color" "title" "fallback" "text" }}
    {{ . }}: {{ include "detector.operator.field" (list $root (get $slack .)) }}
    {{- end }}
    fields:
      {{- range $slack.fields }}
      - title: {{ include "detector.operator.field" (list $root .title) }}
        value: {{ include "detector.operator.field" (list $root .value) }}
      {{- end }}
{{- else }}
{{- $pagerduty := first $templates.pagerduty_configs -}}
pagerdutyConfigs:
  - sendResolved: true
    routingKey: {{ toJson $subscriber.secret }}
    {{- range list "description" "severity" "source" }}
    {{ . }}: {{ include "detector.operator.field" (list $root (get $pagerduty .)) }}
    {{- end }}
    details:
      {{- range $key, $value := $pagerduty.details }}
      - key: {{ $key }}
        value: {{ include "detector.operator.field" (list $root $value) }}
      {{- end }}
{{- end }}
    {{- range $key, $value := pick $subscriber "url" "channel" }}
    {{ $key }}: {{ quote $value }}
    {{- end }}
{{- end }}
