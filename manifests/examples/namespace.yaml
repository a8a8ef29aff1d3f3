# Every PodDisruptionBudget in this namespace gets an EvictionAutoScaler that uses stand-ins.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
  annotations:
    eviction-autoscaler.azure.com/enable: 'true'
