{{- if include "detector.bundlesAlertmanager" . }}
{{- $bundled := .Values.alertmanager.bundled }}
{{- $label := dict "app.kubernetes.io/component" "alertmanager" }}
{{- $selector := merge (include "detector.selector" . | fromYaml) $label | toJson }}
{{- $routing := include "detector.routing" (list . $bundled.groupWait $bundled.groupInterval) | fromYaml }}
{{- /* A root route takes no matchers. */}}
{{- $_ := unset $routing.route "matchers" }}
{{- $secrets := list }}
{{- range $index, $hook := .Values.webhooks }}
{{- with $hook.urlSecret }}
{{- $secrets = append $secrets (dict "secret" (dict "name" .name "items" (list (dict "key" .key "path" (toString $index))))) }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "detector.metadata" (list . "-alertmanager" $label) | nindent 2 }}
data:
  alertmanager.yaml: {{ toYaml $routing | b64enc }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "detector.metadata" (list . "-alertmanager" $label) | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels: {{ $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $label (include "detector.labels" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ merge (dict "checksum/config" (toYaml $routing | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "detector.pod" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: alertmanager
          image: {{ quote $bundled.image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--config.file=/etc/alertmanager/alertmanager.yaml, --storage.path=/alertmanager, --cluster.listen-address=]
          ports:
            - {name: web, containerPort: 9093}
          livenessProbe:
            httpGet: {path: /-/healthy, port: web}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /-/ready, port: web}
            periodSeconds: 5
          resources: {{ toJson $bundled.resources }}
          {{- include "detector.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/alertmanager, readOnly: true}
            - {name: data, mountPath: /alertmanager}
            {{- if $secrets }}
            - {name: webhooks, mountPath: /etc/webhooks, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, secret: {secretName: {{ include "detector.name" . }}-alertmanager}}
        - {name: data, emptyDir: {}}
        {{- with $secrets }}
        - {name: webhooks, projected: {sources: {{ toJson . }}}}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "detector.metadata" (list . "-alertmanager" $label) | nindent 2 }}
spec:
  selector: {{ $selector }}
  ports:
    - {name: web, port: 9093, targetPort: web}
{{- else if .Values.webhooks }}
apiVersion: monitoring.coreos.com/v1alpha1
kind: AlertmanagerConfig
metadata:
  {{- include "detector.metadata" (list . "" .Values.alertmanager.configLabels) | nindent 2 }}
spec:
  route:
    receiver: no-subscriber
    matchers:
      - {name: source, matchType: "=", value: event-detector}
    groupBy: [cluster, incident]
    routes:
      {{- range $index, $hook := .Values.webhooks }}
      - receiver: webhook-{{ $index }}
        continue: true
        {{- with $hook.matchers }}
        matchers:
          {{- range . }}
          - {{ include "detector.matcher" . }}
          {{- end }}
        {{- end }}
      {{- end }}
  receivers:
    - name: no-subscriber
    {{- range $index, $hook := .Values.webhooks }}
    - name: webhook-{{ $index }}
      webhookConfigs:
        - {{ merge (dict "sendResolved" true) (pick $hook "url" "urlSecret") | toJson }}
    {{- end }}
{{- end }}
