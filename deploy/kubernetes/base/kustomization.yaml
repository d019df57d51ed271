# A collector on every node, one for the cluster as a whole, and a gateway that they send to.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: headroom
resources: [access.yaml, gateway.yaml, node, cluster]
configMapGenerator:
  - name: headroom-gateway
    files: [config.yaml=gateway-config.yaml]
