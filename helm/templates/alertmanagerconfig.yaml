{{- if include "detector.createsAlertmanagerConfig" . }}
{{- $subscribers := (include "detector.subscribers" . | fromJson).all }}
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  {{- with .Values.alertmanager.configNamespace }}
  name: {{ include "detector.clusterWideName" $ }}
  namespace: {{ quote . }}
  {{- else }}
  name: {{ include "detector.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  {{- end }}
  labels: {{ merge (dict) .Values.alertmanager.configLabels (include "detector.labels" . | fromYaml) | toJson }}
spec:
  route:
    receiver: no-subscriber
    matchers:
      - {name: source, matchType: "=", value: event-detector}
    groupBy: [cluster, incident]
    routes:
      {{- range $subscribers }}
      - receiver: {{ .name }}
        continue: true
        {{- if .byFleet }}
        routes:
          - receiver: {{ .name }}
            matchers:
              - {name: fleet_cause, matchType: "=~", value: ".+"}
            groupBy: [fleet_cause]
        {{- end }}
        {{- with .matchers }}
        matchers:
          {{- range . }}
          - {{ include "detector.operator.matcher" . }}
          {{- end }}
        {{- end }}
      {{- end }}
  receivers:
    - name: no-subscriber
    {{- range $subscribers }}
    - name: {{ .name }}
      {{- include "detector.operator.configs" (list $ .) | nindent 6 }}
    {{- end }}
{{- end }}
