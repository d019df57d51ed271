# The base, with a second DaemonSet in place of the first on nodes that have GPUs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: headroom
resources: [../base, node]
patches:
  - target: {kind: DaemonSet, labelSelector: app.kubernetes.io/component=node}
    patch: |
      - op: add
        path: /spec/template/spec/affinity
        value:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms:
                - matchExpressions: [{key: nvidia.com/gpu.present, operator: NotIn, values: ["true"]}]
