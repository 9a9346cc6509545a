# Written by scripts/chart.py. Do not edit.
kinds:
- {group: '', namespaced: false, optIn: false, resource: namespaces}
- {group: '', namespaced: false, optIn: false, resource: nodes}
- {group: apps, namespaced: true, optIn: false, resource: deployments}
- {group: apps, namespaced: true, optIn: false, resource: replicasets}
- {group: apps, namespaced: true, optIn: false, resource: statefulsets}
- {group: apps, namespaced: true, optIn: false, resource: daemonsets}
- {group: apps, namespaced: true, optIn: false, resource: controllerrevisions}
- {group: batch, namespaced: true, optIn: false, resource: jobs}
- {group: policy, namespaced: true, optIn: false, resource: poddisruptionbudgets}
- {group: '', namespaced: true, optIn: false, resource: pods}
- {group: config.openshift.io, namespaced: false, optIn: false, resource: clusteroperators}
- {group: config.openshift.io, namespaced: false, optIn: false, resource: clusterversions}
- {group: machineconfiguration.openshift.io, namespaced: false, optIn: false, resource: machineconfigpools}
- {group: '', namespaced: true, optIn: false, resource: services}
- {group: discovery.k8s.io, namespaced: true, optIn: false, resource: endpointslices}
- {group: networking.k8s.io, namespaced: true, optIn: false, resource: ingresses}
- {group: route.openshift.io, namespaced: true, optIn: true, resource: routes}
- {group: '', namespaced: true, optIn: false, resource: persistentvolumeclaims}
- {group: '', namespaced: false, optIn: false, resource: persistentvolumes}
- {group: storage.k8s.io, namespaced: false, optIn: false, resource: storageclasses}
- {group: storage.k8s.io, namespaced: false, optIn: false, resource: volumeattachments}
- {group: batch, namespaced: true, optIn: false, resource: cronjobs}
- {group: autoscaling, namespaced: true, optIn: false, resource: horizontalpodautoscalers}
- {group: apiregistration.k8s.io, namespaced: false, optIn: false, resource: apiservices}
- {group: admissionregistration.k8s.io, namespaced: false, optIn: false, resource: validatingwebhookconfigurations}
- {group: admissionregistration.k8s.io, namespaced: false, optIn: false, resource: mutatingwebhookconfigurations}
- {group: certificates.k8s.io, namespaced: false, optIn: false, resource: certificatesigningrequests}
- {group: '', namespaced: true, optIn: false, resource: resourcequotas}
- group: coordination.k8s.io
  names: [kube-controller-manager, kube-scheduler]
  namespaced: true
  optIn: false
  resource: leases
- {group: '', namespaced: true, optIn: false, resource: configmaps}
- {group: '', namespaced: true, optIn: true, resource: secrets}
- {group: '', namespaced: true, optIn: false, resource: serviceaccounts}
- {group: rbac.authorization.k8s.io, namespaced: true, optIn: false, resource: rolebindings}
- {group: rbac.authorization.k8s.io, namespaced: false, optIn: false, resource: clusterrolebindings}
- {group: rbac.authorization.k8s.io, namespaced: true, optIn: false, resource: roles}
- {group: rbac.authorization.k8s.io, namespaced: false, optIn: false, resource: clusterroles}
- {group: networking.k8s.io, namespaced: true, optIn: false, resource: networkpolicies}
- {group: '', namespaced: true, optIn: false, resource: limitranges}
- {group: scheduling.k8s.io, namespaced: false, optIn: false, resource: priorityclasses}
- {group: node.k8s.io, namespaced: false, optIn: false, resource: runtimeclasses}
- {group: networking.k8s.io, namespaced: false, optIn: false, resource: ingressclasses}
- {group: storage.k8s.io, namespaced: false, optIn: false, resource: csidrivers}
- {group: admissionregistration.k8s.io, namespaced: false, optIn: false, resource: validatingadmissionpolicies}
- {group: admissionregistration.k8s.io, namespaced: false, optIn: false, resource: validatingadmissionpolicybindings}
- {group: admissionregistration.k8s.io, namespaced: false, optIn: false, resource: mutatingadmissionpolicies}
- {group: admissionregistration.k8s.io, namespaced: false, optIn: false, resource: mutatingadmissionpolicybindings}
- {group: apiextensions.k8s.io, namespaced: false, optIn: false, resource: customresourcedefinitions}
- {group: '', namespaced: true, optIn: false, resource: events}
