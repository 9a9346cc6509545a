{{- range $component, $command := include "detector.components" . | fromYaml }}
{{- $values := get $.Values $component }}
{{- $suffix := include "detector.suffix" $component }}
{{- $name := printf "%s%s" (include "detector.name" $) $suffix }}
{{- $label := dict "app.kubernetes.io/component" $component }}
{{- $selector := merge (include "detector.selector" $ | fromYaml) $label | toJson }}
{{- $config := include "detector.config" (list $ $component) }}
{{- $credentials := include "detector.credentials" (list $ $component) }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "detector.metadata" (list $ $suffix $label) | nindent 2 }}
data:
  config.yaml: |
    {{- $config | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "detector.metadata" (list $ $suffix $label) | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "detector.metadata" (list $ (printf "-%s" $component | trimSuffix "-single") $label) | nindent 2 }}
spec:
  {{- if eq $component "single" }}
  replicas: 1
  strategy: {type: Recreate}
  {{- else }}
  replicas: {{ int $values.replicas }}
  {{- end }}
  selector:
    matchLabels: {{ $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $label (include "detector.labels" $ | fromYaml) $.Values.podLabels | toJson }}
      annotations: {{ merge (dict "checksum/config" (sha256sum $config)) $.Values.podAnnotations | toJson }}
    spec:
      {{- include "detector.pod" $ | nindent 6 }}
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: {{ or (ne $component "consumer") $.Values.alertmanager.serviceAccountToken }}
      {{- if ne $component "single" }}
      topologySpreadConstraints:
        {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
        - {topologyKey: {{ . }}, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway, labelSelector: {matchLabels: {{ $selector }}}}
        {{- end }}
      {{- end }}
      containers:
        - name: detector
          image: {{ include "detector.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args: [{{ $command }}]
          env:
            - {name: DETECTOR_CONFIG, value: /etc/detector/config.yaml}
          ports:
            - {name: http, containerPort: 9747}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 90
          # Patient, because a detector matters most when everything around it is slow.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            periodSeconds: 20
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 5
          resources: {{ toJson $values.resources }}
          {{- include "detector.containerSecurity" $ | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/detector, readOnly: true}
            {{- if $credentials }}
            - {name: credentials, mountPath: /etc/credentials, readOnly: true}
            {{- end }}
            {{- if eq $component "single" }}
            - {name: state, mountPath: /var/lib/detector}
            {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ $name }}}
        {{- with $credentials }}
        - name: credentials
          projected:
            sources:
              {{- trim . | nindent 14 }}
        {{- end }}
        {{- if eq $component "single" }}
        - name: state
          {{- if $values.persistence.enabled }}
          persistentVolumeClaim: {claimName: {{ $values.persistence.existingClaim | default $name }}}
          {{- else }}
          emptyDir: {}
          {{- end }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "detector.metadata" (list $ $suffix $label) | nindent 2 }}
spec:
  selector: {{ $selector }}
  ports:
    - {name: http, port: 9747, targetPort: http}
{{- if eq $component "consumer" }}
---
# Lets any consumer show the incidents of all.
apiVersion: v1
kind: Service
metadata:
  {{- include "detector.metadata" (list $ "-peers" dict) | nindent 2 }}
spec:
  clusterIP: None
  selector: {{ $selector }}
  ports:
    - {name: peers, port: 9747, targetPort: http}
{{- end }}
{{- if eq $component "single" }}
{{- with $values.persistence }}
{{- if and .enabled (not .existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "detector.metadata" (list $ "" $label) | nindent 2 }}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .size }}}
{{- end }}
{{- end }}
{{- else if gt (int $values.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "detector.metadata" (list $ (printf "-%s" $component) $label) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{ $selector }}
{{- end }}
{{- end }}
{{- if and .Values.priorityClass.create (not .Values.priorityClass.name) }}
---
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
