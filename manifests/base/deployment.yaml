apiVersion: apps/v1
kind: Deployment
metadata:
  name: understudy
  namespace: understudy
spec:
  replicas: 2
  selector:
    matchLabels: { app.kubernetes.io/name: understudy }
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app.kubernetes.io/name: understudy }
    spec:
      serviceAccountName: understudy
      enableServiceLinks: false
      # The image names its user. A user here would be refused by OpenShift, which assigns one.
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      # Preferences, not rules: a cluster with one free node must still be able to drain the other.
      affinity:
        # Not a second spread constraint, since the scheduler would ignore both on nodes that have no zone.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: { app.kubernetes.io/name: understudy }
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: understudy }
      containers:
        - name: understudy
          image: understudy
          args: [serve]
          envFrom:
            - configMapRef: { name: understudy }
            # For a setting that holds a password.
            - secretRef: { name: understudy-settings, optional: true }
            - secretRef: { name: understudy-tokens }
          env:
            - { name: HOST, value: '::' }
            - { name: ADMISSION_PORT, value: '9443' }
            - { name: TLS_DIR, value: /etc/understudy/tls }
            - { name: SHUTDOWN_DELAY_SECONDS, value: '5' }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: hooks, containerPort: 8443 }
            - { name: admission, containerPort: 9443 }
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # From the figures in docs/performance.md. The limit leaves room for a sync request of 5,000 pods.
          resources:
            requests: { cpu: 100m, memory: 224Mi }
            limits: { memory: 768Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tls, mountPath: /etc/understudy/tls, readOnly: true }
      volumes:
        - name: tls
          secret: { secretName: understudy-tls }
---
# One replica may always go, and a broken one never holds up a drain.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: understudy
  namespace: understudy
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: { app.kubernetes.io/name: understudy }
