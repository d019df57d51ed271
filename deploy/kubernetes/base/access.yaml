apiVersion: v1
kind: Namespace
metadata:
  name: headroom
  labels:
    # Only this level admits hostPath volumes.
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: headroom-node
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: headroom-node
rules:
  # The kubelet's list of pods. Before Kubernetes 1.33 it takes nodes/proxy,
  # which also allows running commands in any pod, and so is not granted.
  - apiGroups: [""]
    resources: [nodes/pods]
    verbs: [get]
  # Its own node's labels, which name its pool. RBAC cannot say "its own".
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: headroom-node
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: headroom-node}
subjects:
  - {kind: ServiceAccount, name: headroom-node}
