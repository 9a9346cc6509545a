{{/*
The volumes, and the move from the single process to Kafka. `lookup` asks the cluster, and finds nothing under
`helm template` or Argo CD.
*/}}

{{/* Takes (list ROOT NAME-SUFFIX LABELS SIZE STORAGE-CLASS ANNOTATIONS). */}}
{{- define "detector.claim" -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "detector.metadata" (slice . 0 3) | nindent 2 }}
  annotations: {{ index . 5 | toJson }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with index . 4 }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ index . 3 | quote }}}
{{- end }}

{{/* The name of the claim that holds the single process's state. */}}
{{- define "detector.stateClaim" -}}
{{ .Values.single.persistence.existingClaim | default (include "detector.name" .) }}
{{- end }}

{{/* The component whose pod carries that state over to Kafka before it starts, or nothing. */}}
{{- define "detector.importer" -}}
{{- if and (include "detector.usesKafka" .) .Values.watcher.enabled .Values.single.persistence.enabled }}
{{- $importer := ternary "consumer" "watcher" .Values.consumer.enabled }}
{{- if ne (toString .Values.kafka.importState) "auto" }}
{{- if .Values.kafka.importState }}{{ $importer }}{{ end }}
{{- else if .Release.IsUpgrade }}
{{- $name := include "detector.name" . }}
{{- $single := lookup "apps/v1" "Deployment" .Release.Namespace $name }}
{{- /* An earlier upgrade may have begun the move and got no further, say with a wrong address for Kafka. */}}
{{- $begun := lookup "apps/v1" "Deployment" .Release.Namespace (printf "%s-%s" $name $importer) }}
{{- $unfinished := and (dig "spec" "template" "spec" "initContainers" list $begun) (not (dig "status" "readyReplicas" 0 $begun)) }}
{{- if or $single $unfinished }}{{ $importer }}{{ end }}
{{- end }}
{{- end }}
{{- end }}

{{/* The name of the bundled Alertmanager's claim, or nothing if it has none. */}}
{{- define "detector.alertmanagerClaim" -}}
{{- $persistence := .Values.alertmanager.bundled.persistence }}
{{- $claim := $persistence.existingClaim | default (printf "%s-alertmanager" (include "detector.name" .)) }}
{{- if ne (toString $persistence.enabled) "auto" }}
{{- if $persistence.enabled }}{{ $claim }}{{ end }}
{{- else if or $persistence.existingClaim $persistence.storageClass }}
{{- $claim }}
{{- else if lookup "v1" "PersistentVolumeClaim" .Release.Namespace $claim }}
{{- $claim }}
{{- else if .Values.single.persistence.enabled }}
{{- /* A claim that is never bound would leave Alertmanager Pending, and everyone unnotified. */}}
{{- if or .Values.single.persistence.storageClass (not (include "detector.lacksDefaultStorageClass" .)) }}{{ $claim }}{{ end }}
{{- end }}
{{- end }}

{{/* "true" only if that is certain. An installer who makes no ClusterRole may not be allowed to look. */}}
{{- define "detector.lacksDefaultStorageClass" -}}
{{- if and .Values.rbac.create (not .Values.namespaces) }}
{{- with lookup "storage.k8s.io/v1" "StorageClass" "" "" }}
{{- $lacks := "true" }}
{{- range .items }}
{{- if eq (dig "metadata" "annotations" "storageclass.kubernetes.io/is-default-class" "" .) "true" }}
{{- $lacks = "" }}
{{- end }}
{{- end }}
{{- $lacks }}
{{- end }}
{{- end }}
{{- end }}
