{{/* Every subscriber, under `all`, with its `type`, its `name` as a receiver, its `matchers`, `secret` and `byFleet`. */}}
{{- define "detector.subscribers" -}}
{{- $all := list }}
{{- range $type, $subscribers := dict "webhook" .Values.webhooks "slack" .Values.slack "pagerduty" .Values.pagerduty }}
{{- range $index, $subscriber := $subscribers }}
{{- $matchers := .matchers | default list }}
{{- /* People are not to be woken by a learned signal or by the heartbeat. */}}
{{- if and (ne $type "webhook") (not (regexMatch `(?m)^\s*severity\b` (join "\n" $matchers))) }}
{{- $matchers = append $matchers `severity=~"warning|critical"` }}
{{- end }}
{{- $own := dict "type" $type "name" (printf "%s-%d" $type $index) "matchers" $matchers }}
{{- $_ := set $own "secret" (.urlSecret | default .routingKeySecret) }}
{{- /* A program may count on one cluster and one incident in each notification, so a webhook has to ask. */}}
{{- $_ := set $own "byFleet" (dig "groupByFleetCause" (ne $type "webhook") $subscriber) }}
{{- $all = append $all (merge $own (pick $subscriber "url" "channel")) }}
{{- end }}
{{- end }}
{{- dict "all" $all | toJson }}
{{- end }}

{{/* The subscribers' route, as Alertmanager's own configuration has it. Takes (list ROOT GROUP-WAIT GROUP-INTERVAL). */}}
{{- define "detector.route" -}}
receiver: no-subscriber
group_by: [cluster, incident]
group_wait: {{ index . 1 }}
group_interval: {{ index . 2 }}
routes:
  {{- range (include "detector.subscribers" (first .) | fromJson).all }}
  - receiver: {{ .name }}
    matchers: {{ toJson .matchers }}
    continue: true
    {{- if .byFleet }}
    routes:
      - matchers: ['fleet_cause=~".+"']
        group_by: [fleet_cause]
    {{- end }}
  {{- end }}
{{- end }}

{{/* Their receivers, likewise. Takes (list ROOT FOLDER), where a Secret's key is the file FOLDER/NAME/KEY. */}}
{{- define "detector.receivers" -}}
{{- $root := first . }}
{{- $receivers := list (dict "name" "no-subscriber") }}
{{- range $subscriber := (include "detector.subscribers" $root | fromJson).all }}
{{- $key := printf "%s_configs" .type }}
{{- $config := get ($root.Files.Get "files/receivers.yaml" | fromYaml) $key | default (list dict) | first }}
{{- $config = merge $config (pick $subscriber "url" "channel") }}
{{- with .secret }}
{{- $setting := get (dict "webhook" "url_file" "slack" "api_url_file" "pagerduty" "routing_key_file") $subscriber.type }}
{{- $_ := set $config $setting (printf "%s/%s/%s" (last $) .name .key) }}
{{- end }}
{{- $receivers = append $receivers (dict "name" .name $key (list $config)) }}
{{- end }}
{{- toYaml (dict "receivers" $receivers) }}
{{- end }}
