{{/*
What the watcher may read, as a role's rules. With `namespaces` it is only what a Role can grant, and what whoever
administers a namespace may pass on.
*/}}
{{- define "detector.rules" -}}
{{- $wholeCluster := not .Values.namespaces }}
{{- $read := include "detector.read" . | fromYaml }}
{{- $groups := dict }}
{{- range (.Files.Get "files/generated.yaml" | fromYaml).kinds }}
{{- if .names }}
{{- if $wholeCluster }}
- {verbs: [list, watch], apiGroups: [{{ quote .group }}], resources: [{{ .resource }}], resourceNames: {{ toJson .names }}}
{{- end }}
{{- else if and (or $wholeCluster .namespaced) (or (not .switch) (get $read .switch)) }}
{{- $_ := set $groups .group (append (get $groups .group | default list) .resource) }}
{{- end }}
{{- end }}
{{- include "detector.listAndWatch" $groups }}

{{- range $switch, $grants := .Files.Get "files/custom-resources.yaml" | fromYaml }}
{{- if get $.Values.customResources $switch }}
{{- include "detector.listAndWatch" $grants.tenant }}
{{- if $wholeCluster }}
{{- include "detector.listAndWatch" $grants.platform }}
{{- end }}
{{- end }}
{{- end }}
{{- range .Values.customResources.extra }}
{{- include "detector.listAndWatch" (dict .group .resources) }}
{{- end }}

{{- if .Values.read.podLogs }}
- {verbs: [get], apiGroups: [""], resources: [pods/log]}
{{- end }}
{{- if $wholeCluster }}
# Its UID tells one cluster from another of the same name.
- {verbs: [get], apiGroups: [""], resources: [namespaces], resourceNames: [kube-system]}
- {verbs: [get], nonResourceURLs: [/readyz]}
{{- end }}
{{- end }}

{{/* The switches under `read`, each as true or false. What `config` turns off is not granted either. */}}
{{- define "detector.read" -}}
{{- $read := deepCopy .Values.read }}
{{- $settings := (.Values.config | default dict).kubernetes | default dict }}
{{- range $switch := list "changes" "configMaps" }}
{{- $on := get $read $switch }}
{{- if eq (toString $on) "auto" }}
{{- $on = $read.changes }}
{{- end }}
{{- $turnedOff := has (get $settings $switch | toString | lower) (list "false" "0") }}
{{- $_ := set $read $switch (and (not (empty $on)) (not $turnedOff)) }}
{{- end }}
{{- toYaml $read }}
{{- end }}

{{/* Takes resources by their API group. */}}
{{- define "detector.listAndWatch" -}}
{{- range $group, $resources := . }}
- {verbs: [list, watch], apiGroups: [{{ quote $group }}], resources: {{ sortAlpha $resources | toJson }}}
{{- end }}
{{- end }}
