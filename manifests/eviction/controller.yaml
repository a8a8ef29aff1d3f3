# Decides each surge. Its children are stand-in pods, or one ReplicaSurge.
apiVersion: metacontroller.k8s.io/v1alpha1
kind: CompositeController
metadata:
  name: understudy-eviction
spec:
  # Each periodic sync costs an API request, so they are rare.
  resyncPeriodSeconds: 14400
  generateSelector: true
  parentResource:
    apiVersion: eviction-autoscaler.azure.com/v1
    resource: evictionautoscalers
    # Every sync costs an API request, and the status that we have just written is no news.
    ignoreStatusChanges: true
  childResources:
    # Never updated. An InPlace merge keys ports by number and variables by name, so it mangles a pod that repeats one,
    # such as port 53 over TCP and UDP, and the API server then refuses every update.
    - apiVersion: v1
      resource: pods
      updateStrategy: { method: OnDelete }
    - apiVersion: understudy.internal/v1alpha1
      resource: replicasurges
      updateStrategy: { method: InPlace }
  hooks:
    customize:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/customize' }
    sync:
      version: v2
      webhook: { url: 'https://understudy.$(NAMESPACE).svc:8443/eviction/sync' }
  endpointConfigs:
    - host: understudy.$(NAMESPACE).svc:8443
      caBundle:
        secretRef: { namespace: understudy, name: understudy-tls, key: ca.crt }
      authorization:
        secretRef: { namespace: understudy, name: understudy-tokens, key: HOOK_TOKEN }
