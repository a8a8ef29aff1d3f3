apiVersion: v1
kind: Namespace
metadata:
  name: understudy
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: understudy
  namespace: understudy
