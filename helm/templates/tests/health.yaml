apiVersion: v1
kind: Pod
metadata:
  {{- include "detector.metadata" (list . "-test" (dict "app.kubernetes.io/component" "test")) | nindent 2 }}
  annotations:
    helm.sh/hook: test
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  {{- include "detector.pod" . | nindent 2 }}
  restartPolicy: Never
  automountServiceAccountToken: false
  containers:
    - name: test
      image: {{ include "detector.image" . | quote }}
      imagePullPolicy: {{ .Values.image.pullPolicy }}
      resources:
        requests: {cpu: 10m, memory: 32Mi}
        limits: {memory: 128Mi}
      {{- include "detector.containerSecurity" . | nindent 6 }}
      command:
        - python
        - -c
        - |
          import re, sys, urllib.request
          for service in sys.argv[1:]:
              urllib.request.urlopen(f"http://{service}:9747/readyz", timeout=20)
              metrics = urllib.request.urlopen(f"http://{service}:9747/metrics", timeout=20).read().decode()
              bad = r"(?:detector_alertmanager_up|detector_watch_in_sight)\{.*\} 0\.0|detector_(?:blind\{.*\}|stopped_partitions) [1-9].*"
              if found := re.findall(rf"^(?:{bad})$", metrics, re.MULTILINE):
                  sys.exit("\n".join([f"{service} is not well:", *found]))
              print(service, "is well")
        {{- range $component, $_ := include "detector.components" . | fromYaml }}
        - {{ include "detector.name" $ }}{{ include "detector.suffix" $component }}
        {{- end }}
