{{- if .Values.serviceAccount.create }}
{{- $accounts := list }}
{{- range $component, $_ := include "detector.components" . | fromYaml }}
{{- $accounts = append $accounts (include "detector.account" (list $ $component)) }}
{{- end }}
{{- range uniq $accounts }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ quote . }}
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "detector.labels" $ | nindent 4 }}
  {{- with $.Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}
