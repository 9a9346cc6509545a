{{- with .Values.single.persistence }}
{{- if and .enabled (not .existingClaim) }}
{{- $keep := dict "helm.sh/resource-policy" "keep" }}
{{- $wanted := or (not (include "detector.usesKafka" $)) (include "detector.importer" $) }}
{{- /* The first release's claim is not marked to be kept, and Helm would delete it if it were left out. */}}
{{- $present := lookup "v1" "PersistentVolumeClaim" $.Release.Namespace (include "detector.stateClaim" $) }}
{{- $unmarked := and $present (not (dig "metadata" "annotations" "helm.sh/resource-policy" "" $present)) }}
{{- if or $wanted $unmarked }}
{{ include "detector.claim" (list $ "" (dict "app.kubernetes.io/component" "single") .size .storageClass $keep) }}
{{- end }}
{{- end }}
{{- end }}
