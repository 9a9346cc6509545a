{{- $needed := or (include "detector.viewHasLogin" .) (include "detector.alertmanagerHasLogin" .) }}
{{- if and $needed (not .Values.login.existingSecret) }}
{{- /* An upgrade keeps the passwords. There are two, so that whoever may read incidents cannot also silence them. */}}
{{- $data := (lookup "v1" "Secret" .Release.Namespace (include "detector.loginSecret" .)).data | default dict }}
{{- $_ := set $data "username" (b64enc "detector") }}
{{- if not (get $data "view-password") }}
{{- $_ := set $data "view-password" (randAlphaNum 32 | b64enc) }}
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
  {{- pick $data "username" "view-password" "alertmanager-password" "alertmanager-web.yaml" | toYaml | nindent 2 }}
{{- end }}
