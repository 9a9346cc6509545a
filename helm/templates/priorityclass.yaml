{{- if include "detector.createsPriorityClass" . }}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: {{ include "detector.clusterWideName" . }}
  labels:
    {{- include "detector.labels" . | nindent 4 }}
description: Keeps the event detector running when nodes are short of resources.
value: {{ int .Values.priorityClass.value }}
preemptionPolicy: Never
{{- end }}
