{{- $values := .Values }}
{{- if and (include "detector.delivers" .) (not (or $values.alertmanager.urls $values.webhooks $values.shadow)) }}
{{- fail "Alerts would go nowhere. Set alertmanager.urls or webhooks; or shadow=true for a trial that sends nothing." }}
{{- end }}
{{- if include "detector.usesKafka" . }}
{{- if and $values.watcher.enabled (not $values.cluster) }}
{{- fail "Set cluster: on Kafka, each cluster needs a name of its own." }}
{{- end }}
{{- if not (or $values.watcher.enabled $values.consumer.enabled) }}
{{- fail "With watcher.enabled and consumer.enabled both false, there is nothing to install." }}
{{- end }}
{{- if and $values.kafka.bootstrapServers $values.strimzi.enabled }}
{{- fail "Set either kafka.bootstrapServers or strimzi.enabled." }}
{{- end }}
{{- if and $values.webhooks (not $values.consumer.enabled) }}
{{- fail "A release with no consumer sends no alerts: set webhooks where the consumer runs." }}
{{- end }}
{{- else if not (and $values.watcher.enabled $values.consumer.enabled) }}
{{- fail "A watcher or a consumer alone needs kafka.bootstrapServers." }}
{{- end }}
{{- if and $values.kafka.sasl.mechanism (not $values.kafka.sasl.passwordSecret) }}
{{- fail "kafka.sasl.passwordSecret is needed with a mechanism." }}
{{- end }}
{{- if and $values.alertmanager.basicAuth.username (not $values.alertmanager.basicAuth.passwordSecret) }}
{{- fail "alertmanager.basicAuth.passwordSecret is needed with a username." }}
{{- end }}
{{- if and $values.alertmanager.tls.caSecret $values.alertmanager.tls.caConfigMap }}
{{- fail "Set either alertmanager.tls.caSecret or caConfigMap." }}
{{- end }}
{{- if or (dig "kafka" "sasl" "password" "" $values.config) (dig "alertmanager" "basicAuth" "password" "" $values.config) }}
{{- fail "A password under config would be stored in a ConfigMap: use passwordSecret." }}
{{- end }}
