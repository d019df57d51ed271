apiVersion: apps/v1
kind: Deployment
metadata:
  name: headroom-gateway
  labels: &labels {app.kubernetes.io/name: headroom, app.kubernetes.io/component: gateway}
spec:
  # Each replica's status page and /metrics would show only a part of the cluster.
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      nodeSelector: {kubernetes.io/os: linux}
      automountServiceAccountToken: false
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
            - {name: HEADROOM_BIND_HOST, value: 0.0.0.0}
            - {name: HEADROOM_MEMORY_LIMIT_MIB, value: "1600"}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: metrics, containerPort: 9464}
            - {name: status, containerPort: 9465}
            - {name: health, containerPort: 13133}
          startupProbe: {httpGet: {port: health}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {port: health}, timeoutSeconds: 10}
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/otelcol-headroom, readOnly: true}
      volumes:
        - {name: config, configMap: {name: headroom-gateway}}
---
apiVersion: v1
kind: Service
metadata:
  name: headroom-gateway
  labels: &labels {app.kubernetes.io/name: headroom, app.kubernetes.io/component: gateway}
spec:
  selector: *labels
  ports:
    - {name: otlp-grpc, port: 4317, targetPort: otlp-grpc, appProtocol: grpc}
    - {name: otlp-http, port: 4318, targetPort: otlp-http}
    - {name: metrics, port: 9464, targetPort: metrics}
    - {name: status, port: 9465, targetPort: status}
