apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom-cluster
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-cluster
rules:
  - apiGroups: [""]
    resources: [nodes, pods, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [kueue.x-k8s.io]
    resources: [clusterqueues, localqueues, workloads]
    verbs: [list, watch]
  # kube-scheduler's, once SCHEDULER_ENDPOINT is set.
  - nonResourceURLs: [/metrics]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-cluster
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom-cluster}
subjects:
  - {kind: ServiceAccount, name: headroom-cluster}
