apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-cluster
  labels: &labels {app.kubernetes.io/name: headroom, app.kubernetes.io/component: cluster}
spec:
  # A second replica would report the same series.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: headroom-cluster
      nodeSelector: {kubernetes.io/os: linux}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10464
        runAsGroup: 10464
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: collector
          image: otelcol-headroom:dev
          args: [--config=builtin:kubernetes, --config=/etc/otelcol-headroom/config.yaml]
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://headroom-gateway:4318"}
            - {name: HEADROOM_BIND_HOST, value: localhost}
            - {name: HEADROOM_MEMORY_LIMIT_MIB, value: "400"}
            - {name: HEADROOM_CLUSTER, valueFrom: {configMapKeyRef: {name: headroom-site, key: cluster, optional: true}}}
            - {name: PARTITION_LABELS, valueFrom: {configMapKeyRef: {name: headroom-pools, key: labels, optional: true}}}
          ports:
            - {name: health, containerPort: 13133}
          startupProbe: {httpGet: {port: health}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {port: health}, timeoutSeconds: 10}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol-headroom, readOnly: true}
      volumes:
        - {name: config, configMap: {name: headroom-cluster}}
