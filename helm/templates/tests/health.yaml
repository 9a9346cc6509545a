apiVersion: v1
kind: Pod
metadata:
  {{- include "detector.metadata" (list . "-test" (dict "app.kubernetes.io/component" "test")) | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
    helm.sh/hook-output-log-policy: hook-failed
spec:
  {{- include "detector.pod" (list . dict) | nindent 2 }}
  {{- include "detector.priority" . | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: test
      image: {{ include "detector.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      {{- include "detector.smallResources" . | nindent 6 }}
      {{- include "detector.containerSecurity" . | nindent 6 }}
      command:
        - python
        - -c
        - |
          {{- .Files.Get "files/check_health.py" | nindent 10 }}
      args:
        - "60"
        {{- range $component, $_ := include "detector.components" . | fromYaml }}
        - {{ include "detector.name" $ }}{{ include "detector.suffix" $component }}:9747
        {{- end }}
