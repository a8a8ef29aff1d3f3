# A decorator's sync that changes nothing costs no API request. The periodic ones make up for events that were
# missed in an outage. They are rare where a decorator covers objects that have not opted in. Metacontroller also syncs
# every object at its own --cache-flush-interval.

# Carries a ReplicaSurge over to the workload that it names, and puts the baseline back when it goes.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-replicas
spec:
  resources:
    - { apiVersion: apps/v1, resource: deployments }
    - { apiVersion: apps/v1, resource: statefulsets }
  hooks:
    customize:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/replicas/customize' }
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/replicas/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# The same hooks with a frequent resync, for the few workloads that are raised.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-raised
spec:
  resyncPeriodSeconds: 30
  resources:
    - apiVersion: apps/v1
      resource: deployments
      ignoreStatusChanges: true
      labelSelector:
        matchExpressions: [{ key: understudy.internal/baseline-replicas, operator: Exists }]
    - apiVersion: apps/v1
      resource: statefulsets
      ignoreStatusChanges: true
      labelSelector:
        matchExpressions: [{ key: understudy.internal/baseline-replicas, operator: Exists }]
  hooks:
    customize:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/replicas/customize' }
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/replicas/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# Evicts or hands over the stand-ins that an EvictionAutoScaler's status has let go, and wakes an overdue one.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-release
spec:
  resyncPeriodSeconds: 14400
  resources:
    - { apiVersion: eviction-autoscaler.azure.com/v1, resource: evictionautoscalers }
  hooks:
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/release/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# Takes our marks off a stand-in that is handed over, so that its ReplicaSet adopts it.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-hand-over
spec:
  resyncPeriodSeconds: 30
  resources:
    - apiVersion: v1
      resource: pods
      labelSelector:
        matchExpressions: [{ key: understudy.internal/stand-in-for, operator: Exists }]
  hooks:
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/hand-over/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# Gives each PodDisruptionBudget that has opted in an EvictionAutoScaler.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-opt-in
spec:
  resyncPeriodSeconds: 3600
  resources:
    - { apiVersion: policy/v1, resource: poddisruptionbudgets, ignoreStatusChanges: true }
  attachments:
    # Never updated, so recorded evictions and people's edits stay.
    - apiVersion: eviction-autoscaler.azure.com/v1
      resource: evictionautoscalers
      updateStrategy: { method: OnDelete }
  hooks:
    customize:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/opt-in/customize' }
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/opt-in/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# Gives each workload that has a floor an EvictionAutoScaler.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-floor
spec:
  resyncPeriodSeconds: 3600
  resources:
    - { apiVersion: apps/v1, resource: deployments, ignoreStatusChanges: true }
    - { apiVersion: apps/v1, resource: statefulsets, ignoreStatusChanges: true }
    # Those that no Deployment made.
    - apiVersion: apps/v1
      resource: replicasets
      ignoreStatusChanges: true
      labelSelector:
        matchExpressions: [{ key: pod-template-hash, operator: DoesNotExist }]
  attachments:
    - apiVersion: eviction-autoscaler.azure.com/v1
      resource: evictionautoscalers
      updateStrategy: { method: OnDelete }
  hooks:
    customize:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/floor/customize' }
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/floor/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# Labels a node that is cordoned or has a drain taint, and records its pods ahead of their evictions.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-nodes
spec:
  resyncPeriodSeconds: 300
  resources:
    - { apiVersion: v1, resource: nodes }
  hooks:
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/nodes/sync', timeout: 30s }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
---
# Changes nothing. Its calls tell `understudy check` and an alert that Metacontroller reaches the hooks.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: DecoratorController
metadata:
  name: understudy-heartbeat
spec:
  resyncPeriodSeconds: 3
  resources:
    - apiVersion: v1
      resource: namespaces
      labelSelector:
        matchLabels: { kubernetes.io/metadata.name: kube-system }
  hooks:
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/heartbeat/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
