apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base/node]
nameSuffix: -gpu
labels:
  - {pairs: {app.kubernetes.io/component: gpu-node}, includeSelectors: true}
patches:
  - path: daemonset.yaml
