{{- $needed := or (include "detector.viewHasLogin" .) (include "detector.alertmanagerHasLogin" .) }}
{{- if and $needed (not .Values.login.existingSecret) }}
{{- /* An upgrade keeps the passwords. Each has one use, so that whoever may read incidents cannot also silence them. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "detector.loginSecret" .)).data | default dict }}
{{- $_ := set $data "username" (b64enc "detector") }}
{{- range $key := list "view-password" "ack-password" }}
{{- if not (get $data $key) }}
{{- $_ := set $data $key (randAlphaNum 32 | b64enc) }}
{{- end }}
{{- end }}
{{- if and (include "detector.alertmanagerHasLogin" .) (not (get $data "alertmanager-password")) }}
{{- $password := randAlphaNum 32 }}
{{- $hash := htpasswd "detector" $password | trimPrefix "detector:" }}
{{- $_ := set $data "alertmanager-password" (b64enc $password) }}
{{- $_ = set $data "alertmanager-web.yaml" (dict "basic_auth_users" (dict "detector" $hash) | toYaml | b64enc) }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "detector.metadata" (list . "-login" dict) | nindent 2 }}
data:
  {{- pick $data "username" "view-password" "ack-password" "alertmanager-password" "alertmanager-web.yaml" | toYaml | nindent 2 }}
{{- /* RBAC grants a Secret whole, so each password that a Role gives out has a copy by itself. */}}
{{- range $suffix, $key := dict "-read" "view-password" "-ack" "ack-password" }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "detector.metadata" (list $ $suffix dict) | nindent 2 }}
data:
  password: {{ get $data $key | quote }}
{{- end }}
{{- end }}
