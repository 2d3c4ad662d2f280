# An embedded ledger that watches the cluster that it runs in. See docs/sources.md.
apiVersion: v1
kind: Namespace
metadata:
  name: vmledger
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: vmledger
  namespace: vmledger
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: vmledger
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: vmledger }
subjects:
  - { kind: ServiceAccount, name: vmledger, namespace: vmledger }
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: vmledger
  namespace: vmledger
data:
  vmledger.toml: |
    data_dir = "/var/lib/vmledger"

    [[source]]
    type    = "kubernetes"
    cluster = "prod"  # your name for this cluster

    # Add a source for its provider here.

    [[token]]
    name   = "admin"
    scopes = ["admin"]
    env    = "VMLEDGER_TOKEN"
---
apiVersion: v1
kind: Service
metadata:
  name: vmledger
  namespace: vmledger
spec:
  selector: { app.kubernetes.io/name: vmledger }
  ports:
    - { name: http, port: 8470, targetPort: http }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: vmledger
  namespace: vmledger
spec:
  serviceName: vmledger
  replicas: 1
  selector:
    matchLabels: { app.kubernetes.io/name: vmledger }
  template:
    metadata:
      labels: { app.kubernetes.io/name: vmledger }
    spec:
      serviceAccountName: vmledger
      # Kubernetes would set variables that begin with VMLEDGER_ for the Service.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001  # leave it out on OpenShift, which chooses one
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: vmledger
          image: vmledger:0.2.0  # build deploy/Dockerfile, and name your own copy
          args: [serve, --listen, "0.0.0.0:8470", --config, /etc/vmledger/vmledger.toml]
          env:
            - name: VMLEDGER_TOKEN
              valueFrom:
                secretKeyRef: { name: vmledger, key: token }
          ports:
            - { name: http, containerPort: 8470 }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: configuration, mountPath: /etc/vmledger, readOnly: true }
            - { name: data, mountPath: /var/lib/vmledger }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - { name: configuration, configMap: { name: vmledger } }
        - { name: scratch, emptyDir: {} }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
