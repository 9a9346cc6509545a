# Written by scripts/chart.py. Do not edit.
addedValues:
  affinity: {}
  alertmanager:
    bundled:
      persistence: {enabled: auto, existingClaim: '', size: 1Gi, storageClass: ''}
      restoreFrom: ''
    configNamespace: ''
    createConfig: true
  checkBeforeUpgrade: true
  commonLabels: {}
  customResources:
    argoCD: false
    argoRollouts: false
    certManager: false
    cloudNativePG: false
    clusterAPI: true
    externalSecrets: false
    extra: []
    flux: false
    gatewayAPI: false
    karpenter: true
    kubeVirt: false
    olm: false
    openshiftMachines: false
    strimzi: false
  extraEnv: []
  extraVolumeMounts: []
  extraVolumes: []
  image: {digest: ''}
  ingress:
    annotations: {}
    className: ''
    enabled: false
    host: ''
    tlsSecret: ''
  kafka: {importState: auto}
  links: {alertmanager: ''}
  login: {alertmanager: true, existingSecret: '', strimzi: true, view: true}
  namespaces: []
  pagerduty: []
  rbac: {create: true}
  read: {configMaps: false, podLogs: false, routes: false, terminationMessages: false}
  serviceAccount:
    annotations: {}
    create: true
    name: ''
  slack: []
alerts: [APIServerUnhealthy, APIServiceUnavailable, AdmissionWebhookUnavailable, AutoscalerAtLimit, AutoscalerFailing, ClaimPending,
  ClusterOperatorDegraded, ClusterOperatorFlapping, ClusterOperatorUnavailable, ClusterOperatorsUnstable, ClusterVersionStalled,
  ContainerOOMKilled, ContainerStartFailing, ControlPlaneLeaderMissing, CriticalPodEvicted, CronJobMissed, DependencyMissing,
  DetectorBlind, EventRateAnomaly, EventsStopped, EvictionStorm, ImageGCFailing, ImagePullFailing, IngressBackendMissing,
  JobFailed, JobOverrunning, LoadBalancerPending, MachineConfigPoolDegraded, NamespaceStuckTerminating, NodeCertificatePending,
  NodeDrainStuck, NodeFlapping, NodeNotReady, NodeUnderPressure, NodesRemoved, NovelEventPattern, ObjectsPilingUp, PodCrashLooping,
  PodCreationFailing, PodKilledRepeatedly, PodLifecycleSlow, PodRejected, PodSandboxFailing, PodStuckStarting, PodStuckTerminating,
  PodUnschedulable, PreemptionStorm, ProbeFailing, QuotaExhausted, ResourceNotReady, ResourceStuckTerminating, RolloutStalled,
  ServicePortMismatch, ServiceWithoutEndpoints, StaticPodChurning, UnexpectedRollout, VolumeFailed, VolumeMountFailing, WarningEventRepeating,
  WorkloadUnavailable, WorkloadsRemoved]
durationLimits:
  customRules:
    window: {least: 1, most: 86400000, problem: must be above zero and at most 24h}
  hold: {least: 0, most: 300000, problem: must be at most 5m}
  kafka:
    retention: {least: 3600000, most: 31536000000, problem: must be at least 1h}
    sessionTimeout: {least: 2000, most: 31536000000, problem: must be at least 2s}
  kubernetes:
    heartbeat: {least: 100, most: 20000, problem: must be between 100ms and 20s}
    relist: {least: 5000, most: 31536000000, problem: must be at least 5s}
  overrides:
    rules:
      '*':
        window: {least: 1, most: 86400000, problem: must be above zero and at most 24h}
  rules:
    '*':
      window: {least: 1, most: 86400000, problem: must be above zero and at most 24h}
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
- {group: '', namespaced: true, optIn: true, resource: configmaps}
- {group: '', namespaced: true, optIn: false, resource: events}
reservedNames: [ClusterOperatorDegraded, ClusterOperatorFlapping, ClusterOperatorUnavailable, ClusterOperatorsUnstable, ClusterVersionStalled,
  ContainerOOMKilled, ContainerStartFailing, CriticalPodEvicted, DetectorBlind, EventRateAnomaly, EvictionStorm, ImageGCFailing,
  ImagePullFailing, JobFailed, MachineConfigPoolDegraded, NodeDrainStuck, NodeFlapping, NodeNotReady, NodeUnderPressure, NovelEventPattern,
  PodCrashLooping, PodCreationFailing, PodKilledRepeatedly, PodLifecycleSlow, PodSandboxFailing, PodStuckStarting, PodStuckTerminating,
  PodUnschedulable, ProbeFailing, RolloutStalled, StaticPodChurning, UnexpectedRollout, VolumeMountFailing, WarningEventRepeating,
  WorkloadUnavailable]
