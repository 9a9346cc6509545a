{{- /*
`helm upgrade --reuse-values` takes the old chart's defaults in place of this one's, so values that were added since are
missing. This looks for the newest. Helm renders the deepest file first, so no other template trips over one before.
*/}}
{{- range list "view" "alertmanager" "strimzi" "existingSecret" }}
{{- if not (hasKey ($.Values.login | default dict) .) }}
{{- fail (printf "The value login.%s is missing, as after --reuse-values, which leaves out this chart's new defaults. Nothing has changed. Upgrade with --reset-then-reuse-values (Helm 3.14 or later), or with your own --values files. First read the upgrade steps in CHANGELOG.md: if the chart's Alertmanager has no volume, its silences are lost unless you export them." .) }}
{{- end }}
{{- end }}
