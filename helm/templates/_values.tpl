{{/*
`helm upgrade --reuse-values` takes the values of the release in place of this chart's values.yaml, so those that were
added since are missing. This fills them in, and every template calls it first.
*/}}
{{- define "detector.completeValues" -}}
{{- include "detector.fillIn" (list .Values (.Files.Get "files/generated.yaml" | fromYaml).addedValues) }}
{{- end }}

{{/* Takes (list VALUES DEFAULTS). Helm's own `merge` would take a false for a missing value. */}}
{{- define "detector.fillIn" -}}
{{- $values := first . }}
{{- range $key, $default := last . }}
{{- if not (hasKey $values $key) }}
{{- $_ := set $values $key $default }}
{{- else if and (kindIs "map" $default) (kindIs "map" (get $values $key)) }}
{{- include "detector.fillIn" (list (get $values $key) $default) }}
{{- end }}
{{- end }}
{{- end }}

{{/* A setting that is a list, as JSON. Under `config`, one item may stand for a list of one. */}}
{{- define "detector.asList" -}}
{{ kindIs "slice" . | ternary . (list .) | compact | toJson }}
{{- end }}
