{{- if .Values.rbac.create }}
{{- $name := include "detector.name" . }}
{{- $wideName := include "detector.clusterWideName" . }}
{{- $labels := include "detector.labels" . | fromYaml | toJson }}
{{- if include "detector.watches" . }}
{{- $account := include "detector.account" (list . (include "detector.usesKafka" . | empty | ternary "single" "watcher")) }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $account "namespace" .Release.Namespace) | toJson }}
{{- range $namespace := .Values.namespaces | default (list "") }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $wideName }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{ $labels }}
rules:
  {{- include "detector.rules" $ | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  name: {{ $wideName }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
  labels: {{ $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $wideName }}}
subjects: {{ $subjects }}
{{- end }}
{{- if include "detector.usesKafka" . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "detector.metadata" (list . "-lease" dict) | nindent 2 }}
rules:
  - {verbs: [create], apiGroups: [coordination.k8s.io], resources: [leases]}
  - {verbs: [get, update], apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "detector.metadata" (list . "-lease" dict) | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}-lease}
subjects: {{ $subjects }}
{{- end }}
{{- end }}
{{- /* After --reuse-values from an earlier chart the value is missing, which stands for its default. */}}
{{- if and (ne (toString .Values.rbac.userRoles) "false") (include "detector.delivers" .) }}
{{- /* For people, and bound to no one: what the commands need to reach the detector. See docs/watching.md. */}}
{{- range $suffix := list "-read" "-ack" }}
{{- $writes := eq $suffix "-ack" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "detector.metadata" (list $ $suffix dict) | nindent 2 }}
rules:
  - {verbs: [list], apiGroups: [""], resources: [services]}
  - {verbs: [get{{ if $writes }}, create, delete{{ end }}], apiGroups: [""], resources: [services/proxy], resourceNames: ["{{ $name }}:http"]}
  - {verbs: [get], apiGroups: [""], resources: [secrets], resourceNames: [{{ $name }}-read{{ if $writes }}, {{ $name }}-ack{{ end }}]}
{{- end }}
{{- end }}
{{- if and .Values.alertmanager.role (include "detector.delivers" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $wideName }}{{ if has .Values.alertmanager.role.namespace .Values.namespaces }}-alertmanager{{ end }}
  namespace: {{ .Values.alertmanager.role.namespace | quote }}
  labels: {{ $labels }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Values.alertmanager.role.name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ include "detector.account" (list . "consumer") | quote }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- end }}
