{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $own := dict "podSelector" (dict "matchLabels" (include "detector.selector" $ | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "detector.metadata" (list $ "" dict) | nindent 2 }}
spec:
  podSelector: {{ toJson $own.podSelector }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - from: [{{ toJson $own }}]
    {{- with .from }}
    - from: {{ toJson . }}
      ports: [{port: 9747}]
    {{- end }}
  {{- with .egress }}
  egress: {{ append . (dict "to" (list $own)) | toJson }}
  {{- end }}
{{- end }}
{{- end }}
