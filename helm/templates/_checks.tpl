{{/* What the schema cannot say about `config`. */}}
{{- define "detector.checkConfig" -}}
{{- $values := .Values }}
{{- $generated := .Files.Get "files/generated.yaml" | fromYaml }}
{{- include "detector.checkDurations" (list "config" $values.config $generated.durationLimits) }}

{{- if or (dig "kafka" "sasl" "password" "" $values.config) (dig "alertmanager" "basicAuth" "password" "" $values.config) }}
{{- fail "A password under config would be stored in a ConfigMap: use passwordSecret." }}
{{- end }}

{{- /* The schema cannot know the names of the user's own rules. */}}
{{- $known := $generated.alerts }}
{{- $taken := $generated.reservedNames }}
{{- range include "detector.asList" $values.config.customRules | fromJsonArray }}
{{- if has .name $taken }}
{{- fail (printf "config.customRules: there is already an alert named %s." .name) }}
{{- end }}
{{- $known = append $known .name }}
{{- $taken = append $taken .name }}
{{- end }}
{{- $named := keys ($values.config.rules | default dict) }}
{{- range include "detector.asList" $values.config.overrides | fromJsonArray }}
{{- $named = concat $named (keys (.rules | default dict)) }}
{{- end }}
{{- range include "detector.asList" $values.config.ignore | fromJsonArray }}
{{- $named = concat $named (include "detector.asList" .rules | fromJsonArray) }}
{{- end }}
{{- range $named }}
{{- if not (has . $known) }}
{{- fail (printf "config names an alert that does not exist: %s. docs/alerts.md lists them." .) }}
{{- end }}
{{- end }}
{{- end }}

{{/* Walks the settings beside the tree of their limits, in which * is any key. Takes (list PATH SETTING LIMITS). */}}
{{- define "detector.checkDurations" -}}
{{- $path := first . }}
{{- $setting := index . 1 }}
{{- $limits := last . }}
{{- if kindIs "slice" $setting }}
{{- range $index, $item := $setting }}
{{- include "detector.checkDurations" (list (printf "%s[%d]" $path $index) $item $limits) }}
{{- end }}
{{- else if kindIs "map" $setting }}
{{- range $key, $item := $setting }}
{{- with get $limits $key | default (get $limits "*") }}
{{- include "detector.checkDurations" (list (printf "%s.%s" $path $key) $item .) }}
{{- end }}
{{- end }}
{{- else if not (kindIs "invalid" $setting) }}
{{- $units := dict "ms" 1 "s" 1000 "m" 60000 "h" 3600000 "d" 86400000 "w" 604800000 }}
{{- $total := 0.0 }}
{{- range regexFindAll `[\d.]+[a-z]+` (toString $setting) -1 }}
{{- $total = addf $total (mulf (regexFind `[\d.]+` .) (get $units (regexFind `[a-z]+` .))) }}
{{- end }}
{{- if or (lt $total (float64 $limits.least)) (gt $total (float64 $limits.most)) }}
{{- fail (printf "%s: %s." $path $limits.problem) }}
{{- end }}
{{- end }}
{{- end }}
