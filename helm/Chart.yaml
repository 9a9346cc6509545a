apiVersion: v2
name: kube-event-detector
description: Finds trouble in Kubernetes and OpenShift events, groups it by cause and tells Alertmanager
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.25.0-0"
keywords: [events, alerting, alertmanager, openshift]
