{{- $name := include "detector.name" . }}
{{- if include "detector.watches" . }}
{{- $account := printf "%s%s" $name (ternary "-watcher" "" (not (empty (include "detector.usesKafka" .)))) }}
{{- $subjects := list (dict "kind" "ServiceAccount" "name" $account "namespace" .Release.Namespace) | toJson }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "detector.clusterWideName" . }}
  labels:
    {{- include "detector.labels" . | nindent 4 }}
rules:
  - {verbs: [list, watch], apiGroups: [""], resources: [events, namespaces, nodes, pods]}
  - {verbs: [list, watch], apiGroups: [apps], resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets]}
  - {verbs: [list, watch], apiGroups: [batch], resources: [jobs]}
  - {verbs: [list, watch], apiGroups: [policy], resources: [poddisruptionbudgets]}
  - {verbs: [list, watch], apiGroups: [config.openshift.io], resources: [clusteroperators, clusterversions]}
  - {verbs: [list, watch], apiGroups: [machineconfiguration.openshift.io], resources: [machineconfigpools]}
  # Its UID tells one cluster from another of the same name.
  - {verbs: [get], apiGroups: [""], resources: [namespaces], resourceNames: [kube-system]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ include "detector.clusterWideName" . }}
  labels:
    {{- include "detector.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {{ include "detector.clusterWideName" . }}}
subjects: {{ $subjects }}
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
{{- if and .Values.alertmanager.role (include "detector.delivers" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "detector.clusterWideName" . }}
  namespace: {{ .Values.alertmanager.role.namespace | quote }}
  labels:
    {{- include "detector.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Values.alertmanager.role.name | quote }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
