{{- define "detector.priority" -}}
{{- if .Values.priorityClass.name -}}
priorityClassName: {{ .Values.priorityClass.name }}
{{- else if include "detector.createsPriorityClass" . -}}
priorityClassName: {{ include "detector.clusterWideName" . }}
{{- end }}
{{- end }}

{{/* What every pod has in common. Takes (list ROOT DEFAULT-AFFINITY). */}}
{{- define "detector.pod" -}}
{{- $affinity := deepCopy (last .) }}
{{- with first . -}}
enableServiceLinks: false
{{- with .Values.image.pullSecrets }}
imagePullSecrets: {{ toJson . }}
{{- end }}
securityContext:
  runAsNonRoot: true
  seccompProfile: {type: RuntimeDefault}
  {{- if not (include "detector.onOpenShift" .) }}
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  {{- end }}
{{- with .Values.nodeSelector }}
nodeSelector: {{ toJson . }}
{{- end }}
{{- range $kind, $rules := .Values.affinity }}
{{- $_ := set $affinity $kind $rules }}
{{- end }}
{{- with $affinity }}
affinity: {{ toJson . }}
{{- end }}
tolerations:
  {{- $seconds := int .Values.evictAfterSeconds }}
  {{- range list "not-ready" "unreachable" }}
  - {key: node.kubernetes.io/{{ . }}, operator: Exists, effect: NoExecute, tolerationSeconds: {{ $seconds }}}
  {{- end }}
  {{- range .Values.tolerations }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "detector.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/* For a container that does little, once. */}}
{{- define "detector.smallResources" -}}
resources:
  requests: {cpu: 10m, memory: 32Mi}
  limits: {memory: 256Mi}
{{- end }}

{{/* What the containers of a component share. It ends in the list of mounts, to be added to. Takes (list ROOT COMPONENT). */}}
{{- define "detector.container" -}}
{{- $root := first . -}}
image: {{ include "detector.image" $root | quote }}
imagePullPolicy: {{ $root.Values.image.pullPolicy }}
env:
  - {name: DETECTOR_CONFIG, value: /etc/detector/config.yaml}
  {{- range $root.Values.extraEnv }}
  - {{ toJson . }}
  {{- end }}
resources: {{ toJson (get $root.Values (last .)).resources }}
{{ include "detector.containerSecurity" $root }}
volumeMounts:
  - {name: config, mountPath: /etc/detector, readOnly: true}
  {{- if include "detector.credentials" . }}
  - {name: credentials, mountPath: /etc/credentials, readOnly: true}
  {{- end }}
  {{- range $root.Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{/* Takes (list ROOT SELECTOR). */}}
{{- define "detector.apartByNode" -}}
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector: {matchLabels: {{ last . | toJson }}}
    {{- if semverCompare ">=1.27.0-0" (first .).Capabilities.KubeVersion.Version }}
    # In a rollout, the pods that are about to go must not count.
    matchLabelKeys: [pod-template-hash]
    {{- end }}
{{- end }}

{{/*
Takes a selector. This is not a second spread constraint, because the scheduler applies none of a pod's constraints to
a node that lacks the label of one, and many nodes have no zone.
*/}}
{{- define "detector.apartByZone" -}}
podAntiAffinity:
  preferredDuringSchedulingIgnoredDuringExecution:
    - weight: 100
      podAffinityTerm: {topologyKey: topology.kubernetes.io/zone, labelSelector: {matchLabels: {{ toJson . }}}}
{{- end }}

{{/* Annotations for a pod that must end, which a service mesh's sidecar would prevent. */}}
{{- define "detector.noSidecar" -}}
sidecar.istio.io/inject: "false"
linkerd.io/inject: disabled
{{- end }}
