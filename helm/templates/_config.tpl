{{/* The detector's configuration. Takes (list ROOT COMPONENT). */}}
{{- define "detector.config" -}}
{{- $root := first . }}
{{- $own := include "detector.ownConfig" . | fromYaml }}
{{- mergeOverwrite $own (deepCopy $root.Values.config) | toYaml }}
{{- end }}

{{- define "detector.ownConfig" -}}
{{- $root := first . }}
{{- $component := last . }}
{{- $name := include "detector.name" $root }}
{{- $values := $root.Values }}
listen: ":9747"
{{- with $values.cluster }}
cluster: {{ quote . }}
{{- end }}

{{- if eq $component "single" }}
stateDir: /var/lib/detector
{{- else }}
{{- with $values.kafka }}
kafka:
  {{- $servers := .bootstrapServers | default (printf "%s-kafka-bootstrap:9092" $name) }}
  bootstrapServers: {{ join "," $servers | nospace | splitList "," | toJson }}
  topic: {{ quote .topic }}
  stateTopic: {{ quote .stateTopic }}
  group: {{ quote .group }}
  partitions: {{ int .partitions }}
  {{- if $values.strimzi.enabled }}
  {{- /* Left alone, it would follow the number of brokers that are up when the topics are made. */}}
  replicationFactor: {{ include "detector.strimziCopies" $root }}
  {{- end }}
  {{- if or .tls.enabled .tls.caSecret .tls.clientSecret }}
  tls:
    enabled: true
    {{- if .tls.caSecret }}
    caFile: /etc/credentials/kafka-ca
    {{- end }}
    {{- if .tls.clientSecret }}
    certFile: /etc/credentials/kafka-cert
    keyFile: /etc/credentials/kafka-key
    {{- end }}
  {{- end }}
  {{- if include "detector.strimziHasLogin" $root }}
  sasl:
    mechanism: SCRAM-SHA-512
    username: {{ include "detector.kafkaUser" $root }}
    passwordFile: /etc/credentials/kafka-password
  {{- else if .sasl.mechanism }}
  sasl:
    mechanism: {{ .sasl.mechanism }}
    {{- with .sasl.username }}
    username: {{ quote . }}
    {{- end }}
    {{- if .sasl.passwordSecret }}
    passwordFile: /etc/credentials/kafka-password
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{- if ne $component "consumer" }}
{{- with include "detector.watchConfig" . | trim }}
kubernetes:
  {{- nindent 2 . }}
{{- end }}
{{- end }}

{{- if ne $component "watcher" }}
shadow: {{ $values.shadow }}
{{- if eq $component "consumer" }}
peers: {{ $name }}-peers:9747
{{- end }}
view:
  {{- if include "detector.viewHasLogin" $root }}
  passwordFile: /etc/credentials/view-password
  {{- end }}
  ackPasswordFile: /etc/credentials/ack
{{- with include "detector.links" $root | fromYaml }}
links: {{ toJson . }}
{{- end }}
{{- with $values.alertmanager }}
alertmanager:
  {{- if include "detector.bundlesAlertmanager" $root }}
  urls: [http://{{ $name }}-alertmanager:9093]
  {{- else }}
  urls: {{ toJson .urls }}
  {{- end }}
  discoverPeers: {{ .discoverPeers }}
  heartbeat: {{ .heartbeat }}
  {{- if or .tls.caSecret .tls.caConfigMap .tls.clientSecret .tls.serverName }}
  tls:
    {{- if or .tls.caSecret .tls.caConfigMap }}
    caFile: /etc/credentials/alertmanager-ca
    {{- end }}
    {{- if .tls.clientSecret }}
    certFile: /etc/credentials/alertmanager-cert
    keyFile: /etc/credentials/alertmanager-key
    {{- end }}
    {{- with .tls.serverName }}
    serverName: {{ quote . }}
    {{- end }}
  {{- end }}
  {{- if include "detector.postsWithLogin" $root }}
  basicAuth: {username: detector, passwordFile: /etc/credentials/alertmanager-password}
  {{- else }}
  {{- with .basicAuth.username }}
  basicAuth: {username: {{ quote . }}, passwordFile: /etc/credentials/alertmanager-password}
  {{- end }}
  {{- if .serviceAccountToken }}
  bearerTokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
  {{- else if .bearerTokenSecret }}
  bearerTokenFile: /etc/credentials/alertmanager-token
  {{- end }}
  {{- end }}
{{- end }}
{{- end }}
{{- end }}

{{/* What goes under `kubernetes`. Takes (list ROOT COMPONENT). */}}
{{- define "detector.watchConfig" -}}
{{- $root := first . }}
{{- if eq (last .) "watcher" }}
lease: {enabled: true, name: {{ include "detector.name" $root }}, namespace: {{ quote $root.Release.Namespace }}}
{{- end }}
{{- with $root.Values.namespaces }}
namespaces: {only: {{ toJson . }}}
{{- end }}
{{- range $switch, $on := include "detector.read" $root | fromYaml }}
{{ eq $switch "podLogs" | ternary "logTails" $switch }}: {{ $on }}
{{- end }}
{{- end }}

{{/* The sources of /etc/credentials. The kubelet keeps them current. Takes (list ROOT COMPONENT). */}}
{{- define "detector.credentials" -}}
{{- $root := first . }}
{{- $values := $root.Values }}
{{- $login := include "detector.loginSecret" $root }}
{{- $secrets := dict }}
{{- $pairs := dict }}
{{- if ne (last .) "single" }}
{{- $secrets = dict "kafka-ca" $values.kafka.tls.caSecret "kafka-password" $values.kafka.sasl.passwordSecret }}
{{- $_ := set $pairs "kafka" $values.kafka.tls.clientSecret }}
{{- if include "detector.strimziHasLogin" $root }}
{{- $_ := set $secrets "kafka-password" (dict "name" (include "detector.kafkaUser" $root) "key" "password") }}
{{- end }}
{{- end }}
{{- if ne (last .) "watcher" }}
{{- with $values.alertmanager }}
{{- $_ := set $secrets "alertmanager-ca" .tls.caSecret }}
{{- $_ = set $secrets "alertmanager-password" .basicAuth.passwordSecret }}
{{- $_ = set $secrets "alertmanager-token" .bearerTokenSecret }}
{{- $_ = set $pairs "alertmanager" .tls.clientSecret }}
{{- with .tls.caConfigMap }}
- configMap: {name: {{ quote .name }}, items: [{key: {{ quote .key }}, path: alertmanager-ca}]}
{{- end }}
{{- end }}
{{- if include "detector.postsWithLogin" $root }}
{{- $_ := set $secrets "alertmanager-password" (dict "name" $login "key" "alertmanager-password") }}
{{- end }}
{{- if include "detector.viewHasLogin" $root }}
{{- $_ := set $secrets "view-password" (dict "name" $login "key" "view-password") }}
{{- end }}
{{- /* Where the chart makes no passwords, nobody can acknowledge until someone has made this Secret. */}}
- secret: {name: {{ include "detector.name" $root }}-ack, optional: true, items: [{key: password, path: ack}]}
{{- end }}
{{- range $path, $secret := $secrets }}
{{- with $secret }}
- secret: {name: {{ quote .name }}, items: [{key: {{ quote .key }}, path: {{ $path }}}]}
{{- end }}
{{- end }}
{{- range $use, $name := $pairs }}
{{- with $name }}
- secret: {name: {{ quote . }}, items: [{key: tls.crt, path: {{ $use }}-cert}, {key: tls.key, path: {{ $use }}-key}]}
{{- end }}
{{- end }}
{{- end }}
