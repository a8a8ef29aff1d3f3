# Lists the looping pods that it would evict, in every namespace. Remove dryRun to evict them.
apiVersion: understudy.internal/v1alpha1
kind: CrashLoopPolicy
metadata:
  name: default
spec:
  dryRun: true
  failureThreshold: 5
  selector:
    matchExpressions:
      - { key: app.kubernetes.io/component, operator: NotIn, values: [database] }
  maxRemovals: 10
  windowSeconds: 600
