{{- if include "detector.bundlesAlertmanager" . }}
{{- $bundled := .Values.alertmanager.bundled }}
{{- $label := dict "app.kubernetes.io/component" "alertmanager" }}
{{- $selector := merge (include "detector.selector" . | fromYaml) $label | toJson }}
{{- $hasLogin := include "detector.alertmanagerHasLogin" . }}
{{- $claim := include "detector.alertmanagerClaim" . }}

{{- $config := include "detector.receivers" (list . "/etc/subscribers") | fromYaml }}
{{- $_ := set $config "route" (include "detector.route" (list . $bundled.groupWait $bundled.groupInterval) | fromYaml) }}
{{- $_ = set $config "templates" (list "notifications.tmpl") }}
{{- $files := dict "alertmanager.yaml" (toYaml $config | b64enc) "notifications.tmpl" (.Files.Get "files/notifications.tmpl" | b64enc) }}

{{- $secrets := list }}
{{- range (include "detector.subscribers" . | fromJson).all }}
{{- with .secret }}
{{- $item := dict "key" .key "path" (printf "%s/%s" .name .key) }}
{{- $secrets = append $secrets (dict "secret" (dict "name" .name "items" (list $item))) | uniq }}
{{- end }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "detector.metadata" (list . "-alertmanager" $label) | nindent 2 }}
data:
  {{- toYaml $files | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "detector.metadata" (list . "-alertmanager" $label) | nindent 2 }}
spec:
  replicas: 1
  # The old pod goes first: it saves its silences and its log of notifications as it stops, and frees the volume.
  # Not Recreate, to which server-side apply cannot change the first release's Deployment.
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 1}}
  selector:
    matchLabels: {{ $selector }}
  template:
    metadata:
      labels: {{ merge (dict) $label (include "detector.labels" . | fromYaml) .Values.podLabels | toJson }}
      annotations: {{ merge (dict "checksum/config" (toYaml $files | sha256sum)) .Values.podAnnotations | toJson }}
    spec:
      {{- include "detector.pod" (list . dict) | nindent 6 }}
      {{- include "detector.priority" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: alertmanager
          image: {{ quote $bundled.image }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --config.file=/etc/alertmanager/alertmanager.yaml
            - --storage.path=/alertmanager
            - --cluster.listen-address=
            # How much a pod that is killed can forget. The default is 15m.
            - --data.maintenance-interval=1m
            - {{ .Values.links.alertmanager | default "http://localhost:9093" | printf "--web.external-url=%s" | quote }}
            - --web.route-prefix=/
            {{- if $hasLogin }}
            - --web.config.file=/etc/login/web.yaml
            {{- end }}
          ports:
            - {name: web, containerPort: 9093}
          # The login covers /-/healthy and /-/ready too, and a probe cannot take a password from a Secret.
          livenessProbe:
            tcpSocket: {port: web}
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            tcpSocket: {port: web}
            periodSeconds: 5
          resources: {{ toJson $bundled.resources }}
          {{- include "detector.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: config, mountPath: /etc/alertmanager, readOnly: true}
            - {name: data, mountPath: /alertmanager}
            {{- if $hasLogin }}
            - {name: login, mountPath: /etc/login, readOnly: true}
            {{- end }}
            {{- if $secrets }}
            - {name: subscribers, mountPath: /etc/subscribers, readOnly: true}
            {{- end }}
      volumes:
        - {name: config, secret: {secretName: {{ include "detector.name" . }}-alertmanager}}
        {{- if $claim }}
        - {name: data, persistentVolumeClaim: {claimName: {{ quote $claim }}}}
        {{- else }}
        - {name: data, emptyDir: {}}
        {{- end }}
        {{- if $hasLogin }}
        - name: login
          secret:
            secretName: {{ include "detector.loginSecret" . | quote }}
            items: [{key: alertmanager-web.yaml, path: web.yaml}]
        {{- end }}
        {{- with $secrets }}
        - {name: subscribers, projected: {sources: {{ toJson . }}}}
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
{{- with $bundled.persistence }}
{{- if and $claim (not .existingClaim) }}
---
{{ include "detector.claim" (list $ "-alertmanager" $label .size (.storageClass | default $.Values.single.persistence.storageClass) dict) }}
{{- end }}
{{- end }}
{{- end }}
