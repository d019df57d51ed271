apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [daemonset.yaml]
configMapGenerator:
  - name: headroom-node
    files: [config.yaml]
