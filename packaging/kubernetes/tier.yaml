# Rowstash as a tier, which apps reach at rowstash:3307. The server must have a binary log. It needs a secret:
#   kubectl create secret generic rowstash --from-file=password=FILE
apiVersion: v1
kind: ConfigMap
metadata: {name: rowstash-tier}
data:
  rowstash.toml: |
    mysql_password_file = "/run/secrets/rowstash/password"
    http = "0.0.0.0:9307"
    threads = 2
    # It goes on serving until the Service has stopped sending it clients.
    drain_delay = "10s"
    [cache]
    # A write may go through one pod, and the next read through another.
    strict = true
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: rowstash}
spec:
  replicas: 3
  selector: {matchLabels: {app: rowstash}}
  template:
    metadata: {labels: {app: rowstash}}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: rowstash
          image: rowstash:0.3.0
          env:
            - {name: ROWSTASH_CONFIG, value: /etc/rowstash/rowstash.toml}
            - {name: ROWSTASH_MYSQL, value: "mysql://rowstash@mysql:3306"}
            - {name: ROWSTASH_LISTEN, value: "0.0.0.0:3307"}
          ports:
            - {name: http, containerPort: 9307}
            - {name: mysql, containerPort: 3307}
          # /healthz does not depend on the server, so an outage of the server restarts nothing.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 1, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 6}
          readinessProbe: {httpGet: {path: /readyz, port: http}, periodSeconds: 2, timeoutSeconds: 3}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 1Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: rowstash-config, mountPath: /etc/rowstash, readOnly: true}
            - {name: rowstash-password, mountPath: /run/secrets/rowstash, readOnly: true}
      volumes:
        - {name: rowstash-config, configMap: {name: rowstash-tier}}
        - {name: rowstash-password, secret: {secretName: rowstash}}
---
apiVersion: v1
kind: Service
metadata: {name: rowstash}
spec:
  selector: {app: rowstash}
  ports:
    - {name: mysql, port: 3307, targetPort: mysql}
