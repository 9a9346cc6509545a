{{- if and (include "detector.usesKafka" .) .Values.watcher.enabled }}
# The watchers make their Lease themselves, so it is no part of the release. To run this hook Helm deletes what has
# the same name, and afterwards the hook: that removes the Lease, with no pod and no further rights.
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata:
  {{- include "detector.metadata" (list . "" dict) | nindent 2 }}
  annotations:
    helm.sh/hook: post-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
{{- end }}
