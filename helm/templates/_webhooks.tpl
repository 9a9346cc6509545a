{{/* The subscribers as Alertmanager's own configuration. Takes (list ROOT GROUP-WAIT GROUP-INTERVAL). */}}
{{- define "detector.routing" -}}
{{- $root := first . -}}
route:
  receiver: no-subscriber
  matchers: ['source="event-detector"']
  group_by: [cluster, incident]
  group_wait: {{ index . 1 }}
  group_interval: {{ index . 2 }}
  routes:
    {{- range $index, $hook := $root.Values.webhooks }}
    - receiver: webhook-{{ $index }}
      matchers: {{ $hook.matchers | default list | toJson }}
      continue: true
    {{- end }}
receivers:
  - name: no-subscriber
  {{- range $index, $hook := $root.Values.webhooks }}
  - name: webhook-{{ $index }}
    webhook_configs:
      {{- if $hook.url }}
      - url: {{ quote $hook.url }}
      {{- else }}
      - url_file: /etc/webhooks/{{ $index }}
      {{- end }}
  {{- end }}
{{- end }}

{{/* `name="value"` as the Prometheus operator wants it. */}}
{{- define "detector.matcher" -}}
{{- $pattern := `^\s*(\w+)\s*(=~|!~|!=|=)\s*(.*?)\s*$` }}
{{- $value := regexReplaceAll $pattern . "${3}" }}
{{- if hasPrefix `"` $value }}
{{- $value = $value | trimPrefix `"` | trimSuffix `"` | replace `\"` `"` | replace `\\` `\` }}
{{- end }}
{{- dict "name" (regexReplaceAll $pattern . "${1}") "matchType" (regexReplaceAll $pattern . "${2}") "value" $value | toJson }}
{{- end }}
