apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: headroom-node
  labels: &labels {app.kubernetes.io/name: headroom, app.kubernetes.io/component: node}
spec:
  selector: {matchLabels: *labels}
  updateStrategy: {rollingUpdate: {maxUnavailable: 10%}}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: headroom-node
      nodeSelector: {kubernetes.io/os: linux}
      tolerations: [{operator: Exists}]
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10464
        runAsGroup: 10464
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otelcol-headroom:dev
          args: [--config=builtin:default, --config=/etc/otelcol-headroom/config.yaml]
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: NODE_IP, valueFrom: {fieldRef: {fieldPath: status.hostIP}}}
            - {name: KUBELET_ENDPOINT, value: "https://$(NODE_IP):10250"}
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://headroom-gateway:4318"}
            - {name: HEADROOM_PARTITION, value: default}
            - {name: HEADROOM_BIND_HOST, value: localhost}
            - {name: HEADROOM_MEMORY_LIMIT_MIB, value: "200"}
            - {name: HEADROOM_CLUSTER, valueFrom: {configMapKeyRef: {name: headroom-site, key: cluster, optional: true}}}
            - {name: SUMS_ONLY, valueFrom: {configMapKeyRef: {name: headroom-site, key: sums_only, optional: true}}}
            - {name: PARTITION_LABELS, valueFrom: {configMapKeyRef: {name: headroom-pools, key: labels, optional: true}}}
          ports:
            - {name: health, containerPort: 13133}
          startupProbe: {httpGet: {port: health}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {port: health}, timeoutSeconds: 10}
          resources:
            requests: {cpu: 20m, memory: 64Mi}
            limits: {memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol-headroom, readOnly: true}
            - {name: proc, mountPath: /hostfs/proc, readOnly: true, recursiveReadOnly: IfPossible}
            - {name: cgroups, mountPath: /hostfs/sys/fs/cgroup, readOnly: true, recursiveReadOnly: IfPossible}
            # The CPUs, the GPUs and their drivers. Links lead from one of these folders to another.
            - {name: sys-devices, mountPath: /hostfs/sys/devices, readOnly: true}
            - {name: sys-bus, mountPath: /hostfs/sys/bus, readOnly: true}
            - {name: sys-class, mountPath: /hostfs/sys/class, readOnly: true}
            - {name: sys-module, mountPath: /hostfs/sys/module, readOnly: true}
            # Links whose names identify containers. The logs they point to are not mounted.
            - {name: log-links, mountPath: /hostfs/var/log/containers, readOnly: true}
      volumes:
        - {name: config, configMap: {name: headroom-node}}
        - {name: proc, hostPath: {path: /proc, type: Directory}}
        - {name: cgroups, hostPath: {path: /sys/fs/cgroup, type: Directory}}
        - {name: sys-devices, hostPath: {path: /sys/devices, type: Directory}}
        - {name: sys-bus, hostPath: {path: /sys/bus, type: Directory}}
        - {name: sys-class, hostPath: {path: /sys/class, type: Directory}}
        - {name: sys-module, hostPath: {path: /sys/module, type: Directory}}
        - {name: log-links, hostPath: {path: /var/log/containers, type: DirectoryOrCreate}}
