# How Alertmanager's receivers call notifications.tmpl. Add your own api_url_file or routing_key_file.
slack_configs:
  - send_resolved: true
    color: '{{ template "detector.slack.color" . }}'
    title: '{{ template "detector.slack.title" . }}'
    title_link: '{{ template "detector.incident_url" . }}'
    fallback: '{{ template "detector.slack.title" . }}'
    text: '{{ template "detector.slack.text" . }}'
    fields:
      - title: '{{ template "detector.slack.heading" . }}'
        value: '{{ template "detector.slack.actions" . }}'
    # These two keep a cluster's text from being read as markup, or as @channel.
    mrkdwn_in: [fields]
    link_names: false
pagerduty_configs:
  - send_resolved: true
    description: '{{ template "detector.title" . }}'
    severity: '{{ template "detector.severity" . }}'
    source: '{{ template "detector.source" . }}'
    details:
      about: '{{ template "detector.pagerduty.incident" . }}'
      firing: '{{ template "detector.pagerduty.alerts" .Alerts.Firing }}'
      resolved: '{{ template "detector.pagerduty.alerts" .Alerts.Resolved }}'
    links:
      - {text: Incident, href: '{{ template "detector.incident_url" . }}'}
      - {text: Runbook, href: '{{ template "detector.runbook_url" . }}'}
      - {text: Silence, href: '{{ template "detector.silence_url" . }}'}
