# Rowstash beside an app, which connects to 127.0.0.1:3307. It needs Kubernetes 1.29 or later, and a secret:
#   kubectl create secret generic rowstash --from-file=password=FILE
apiVersion: v1
kind: ConfigMap
metadata: {name: rowstash-sidecar}
data:
  rowstash.toml: |
    mysql_password_file = "/run/secrets/rowstash/password"
    http = "0.0.0.0:9307"
    threads = 1
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  replicas: 1
  selector: {matchLabels: {app: app}}
  template:
    metadata: {labels: {app: app}}
    spec:
      # A sidecar starts before the app and stops after it.
      initContainers:
        - name: rowstash
          image: rowstash:0.3.0
          restartPolicy: Always
          env:
            - {name: ROWSTASH_CONFIG, value: /etc/rowstash/rowstash.toml}
            - {name: ROWSTASH_MYSQL, value: "mysql://rowstash@mysql:3306"}
            - {name: ROWSTASH_LISTEN, value: "127.0.0.1:3307"}
          ports:
            - {name: http, containerPort: 9307}
          # /healthz does not depend on the server, so an outage of the server restarts nothing.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          resources:
            requests: {cpu: 250m, memory: 768Mi}
            limits: {memory: 768Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rowstash-config, mountPath: /etc/rowstash, readOnly: true}
            - {name: rowstash-password, mountPath: /run/secrets/rowstash, readOnly: true}
      containers:
        - name: app
          image: your-app
      volumes:
        - {name: rowstash-config, configMap: {name: rowstash-sidecar}}
        - {name: rowstash-password, secret: {secretName: rowstash}}
