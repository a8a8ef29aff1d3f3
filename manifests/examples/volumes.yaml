# Grows the database's claim by a fifth whenever it is 80% full. The default StorageClass must allow expansion.
apiVersion: autoscaler.allthatjazzleo/v1alpha1
kind: PodDiskInspector
metadata:
  name: disks
spec:
  pvcScaling:
    usedSpacePercentage: 80
    increaseQuantity: 20%
    cooldown: 6h
    maxSize: 1Ti
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: database
spec:
  serviceName: database
  selector:
    matchLabels: { app: database }
  template:
    metadata:
      labels: { app: database }
      annotations:
        pvc-autoscaler-operator.kubernetes.io/enabled: 'true'
        pvc-autoscaler-operator.kubernetes.io/operator-name: disks
    spec:
      containers:
        - name: redis
          image: redis:7
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata:
        name: data
        annotations:
          # A claim's annotations beat the pod's, which beat the inspector's settings.
          pvc-autoscaler-operator.kubernetes.io/max-size: 100Gi
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
