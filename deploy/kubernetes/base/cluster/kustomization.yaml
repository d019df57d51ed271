apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [access.yaml, deployment.yaml]
configMapGenerator:
  - name: headroom-cluster
    files: [config.yaml]
