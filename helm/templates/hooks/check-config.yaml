{{- /* It guards pods that work. Where none does, a pod of its own might never start, and would only hold up the cure. */}}
{{- $working := false }}
{{- if and .Release.IsUpgrade .Values.checkBeforeUpgrade .Values.config }}
{{- range list "" "-watcher" "-consumer" }}
{{- $deployment := lookup "apps/v1" "Deployment" $.Release.Namespace (print (include "detector.name" $) .) }}
{{- $working = or $working (dig "status" "readyReplicas" 0 $deployment) }}
{{- end }}
{{- end }}
{{- if $working }}
{{- $components := include "detector.components" . | fromYaml }}
{{- $metadata := include "detector.metadata" (list . "-check-config" (dict "app.kubernetes.io/component" "check-config")) }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-weight: "-1"
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
data:
  {{- range $component, $_ := $components }}
  {{ $component }}.yaml: |
    {{- include "detector.config" (list $ $component) | nindent 4 }}
  {{- end }}
---
apiVersion: v1
kind: Pod
metadata:
  {{- $metadata | nindent 2 }}
  annotations:
    helm.sh/hook: pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
    {{- include "detector.noSidecar" . | nindent 4 }}
spec:
  {{- include "detector.pod" (list . dict) | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    {{- range $component, $_ := $components }}
    - name: {{ $component }}
      image: {{ include "detector.image" $ | quote }}
      imagePullPolicy: {{ $.Values.image.pullPolicy }}
      args: [config, check, --config, /etc/detector/{{ $component }}.yaml]
      env: {{ toJson $.Values.extraEnv }}
      {{- include "detector.smallResources" $ | nindent 6 }}
      {{- include "detector.containerSecurity" $ | nindent 6 }}
      volumeMounts:
        - {name: config, mountPath: /etc/detector, readOnly: true}
    {{- end }}
  volumes:
    - {name: config, configMap: {name: {{ include "detector.name" . }}-check-config}}
{{- end }}
