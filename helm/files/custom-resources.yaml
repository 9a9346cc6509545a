# What each switch under `customResources` grants: list and watch on these resources of these API groups.
# Those under `platform` have no namespace or describe the cluster's machines, so an install for some namespaces only
# gets just those under `tenant`.
argoCD:
  tenant:
    argoproj.io: [applications, applicationsets]
argoRollouts:
  tenant:
    argoproj.io: [rollouts]
certManager:
  tenant:
    cert-manager.io: [certificates, issuers]
  platform:
    cert-manager.io: [clusterissuers]
cloudNativePG:
  tenant:
    postgresql.cnpg.io: [backups, clusters]
clusterAPI:
  platform:
    cluster.x-k8s.io: [machinedeployments, machines]
externalSecrets:
  tenant:
    external-secrets.io: [externalsecrets, secretstores]
  platform:
    external-secrets.io: [clustersecretstores]
flux:
  tenant:
    helm.toolkit.fluxcd.io: [helmreleases]
    kustomize.toolkit.fluxcd.io: [kustomizations]
    source.toolkit.fluxcd.io: [buckets, gitrepositories, helmcharts, helmrepositories, ocirepositories]
gatewayAPI:
  tenant:
    gateway.networking.k8s.io: [gateways, grpcroutes, httproutes]
karpenter:
  platform:
    karpenter.sh: [nodeclaims, nodepools]
kubeVirt:
  tenant:
    kubevirt.io: [virtualmachineinstances, virtualmachines]
olm:
  tenant:
    operators.coreos.com: [clusterserviceversions, subscriptions]
openshiftMachines:
  platform:
    machine.openshift.io: [machines]
strimzi:
  tenant:
    kafka.strimzi.io: [kafkaconnectors, kafkaconnects, kafkas, kafkatopics, kafkausers]
