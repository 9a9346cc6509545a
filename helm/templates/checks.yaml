{{- /* Refuses what could not work, and that the schema cannot express. */}}
{{- $values := .Values }}
{{- $subscribers := include "detector.hasSubscribers" . }}

{{- if and (include "detector.delivers" .) (not (or $values.alertmanager.urls $subscribers $values.shadow)) }}
{{- fail "Alerts would go nowhere. Set alertmanager.urls, slack, pagerduty or webhooks; or shadow=true for a trial that sends nothing." }}
{{- end }}
{{- if include "detector.createsAlertmanagerConfig" . }}
{{- if regexMatch `\.openshift-(user-workload-)?monitoring\b` (join " " $values.alertmanager.urls) }}
{{- fail "OpenShift's Alertmanager would deliver nothing to webhooks, slack or pagerduty: it ignores an AlertmanagerConfig, or confines it to one namespace. Set alertmanager.createConfig=false and add the route that the install notes then print, or leave alertmanager.urls empty for an Alertmanager of the chart's own." }}
{{- end }}
{{- end }}
{{- if and $values.alertmanager.basicAuth.username (not $values.alertmanager.basicAuth.passwordSecret) }}
{{- fail "alertmanager.basicAuth.passwordSecret is needed with a username." }}
{{- end }}
{{- if include "detector.postsWithLogin" . }}
{{- $own := $values.config.alertmanager | default dict }}
{{- $inConfig := or $own.bearerTokenFile ($own.basicAuth | default dict).username }}
{{- $inValues := or $values.alertmanager.basicAuth.username $values.alertmanager.bearerTokenSecret $values.alertmanager.serviceAccountToken }}
{{- if or $inConfig (and $own.urls $inValues) }}
{{- fail "The detector has one login for all its Alertmanagers, and the chart's own asks for another than yours. Remove yours, or set login.alertmanager=false." }}
{{- end }}
{{- end }}
{{- if and $values.alertmanager.tls.caSecret $values.alertmanager.tls.caConfigMap }}
{{- fail "Set either alertmanager.tls.caSecret or caConfigMap." }}
{{- end }}

{{- if include "detector.usesKafka" . }}
{{- if and $values.watcher.enabled (not $values.cluster) }}
{{- fail "Set cluster: on Kafka, each cluster needs a name of its own. A single process that had none was called default." }}
{{- end }}
{{- if not (or $values.watcher.enabled $values.consumer.enabled) }}
{{- fail "With watcher.enabled and consumer.enabled both false, there is nothing to install." }}
{{- end }}
{{- if and $values.kafka.bootstrapServers $values.strimzi.enabled }}
{{- fail "Set either kafka.bootstrapServers or strimzi.enabled." }}
{{- end }}
{{- if and $subscribers (not $values.consumer.enabled) }}
{{- fail "A release with no consumer sends no alerts: set webhooks, slack and pagerduty where the consumer runs." }}
{{- end }}
{{- else if not (and $values.watcher.enabled $values.consumer.enabled) }}
{{- fail "A watcher or a consumer alone needs kafka.bootstrapServers." }}
{{- end }}

{{- with $values.kafka.sasl }}
{{- $oauth := dig "kafka" "sasl" "oauth" dict $values.config }}
{{- if and (eq .mechanism "OAUTHBEARER") (not $oauth) }}
{{- fail "OAUTHBEARER needs config.kafka.sasl.oauth, with a tokenFile, a tokenUrl or an awsRegion." }}
{{- end }}
{{- if and .mechanism (or (not $oauth) $oauth.tokenUrl) }}
{{- if not .passwordSecret }}
{{- fail "kafka.sasl.passwordSecret is needed with a mechanism." }}
{{- end }}
{{- if not .username }}
{{- fail "kafka.sasl.username is needed with a mechanism." }}
{{- end }}
{{- end }}
{{- end }}

{{- if include "detector.importer" . }}
{{- with lookup "v1" "ConfigMap" .Release.Namespace (include "detector.name" .) }}
{{- $before := get .data "config.yaml" | fromYaml }}
{{- $stored := $before.cluster | default "default" }}
{{- if and $before.stateDir (ne $stored $values.cluster) }}
{{- fail (printf "The single process has its state under the name %s. Set cluster=%s to carry it over, or kafka.importState=false to start afresh and be notified again of what is firing." $stored $stored) }}
{{- end }}
{{- end }}
{{- end }}

{{- if $values.ingress.enabled }}
{{- if not $values.ingress.host }}
{{- fail "ingress.host is needed." }}
{{- end }}
{{- if not (include "detector.delivers" .) }}
{{- fail "A release with no consumer has no incident view: set ingress where the consumer runs." }}
{{- end }}
{{- end }}
{{- if and (not $values.serviceAccount.create) (not $values.serviceAccount.name) }}
{{- fail "serviceAccount.name is needed when serviceAccount.create is false." }}
{{- end }}

{{- range $values.customResources.extra }}
{{- /* The groups that Kubernetes itself serves with no dot in their name hold Secrets, or are granted already. */}}
{{- if not (regexMatch `^[a-z0-9-]+(\.[a-z0-9-]+)+$` .group) }}
{{- fail (printf "customResources.extra: %q is not the API group of a custom resource, such as example.com. Wildcards and Secrets are never granted." .group) }}
{{- end }}
{{- range .resources }}
{{- if or (eq . "secrets") (not (regexMatch `^[a-z0-9-]+$` .)) }}
{{- fail (printf "customResources.extra: %q cannot be granted. Name each resource by its plural, such as widgets. Wildcards and Secrets are never granted." .) }}
{{- end }}
{{- end }}
{{- end }}

{{- if or (dig "kafka" "sasl" "password" "" $values.config) (dig "alertmanager" "basicAuth" "password" "" $values.config) }}
{{- fail "A password under config would be stored in a ConfigMap: use passwordSecret." }}
{{- end }}
