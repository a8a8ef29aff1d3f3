# Sees every eviction attempt, records it, and answers 429 while the eviction must wait for another pod.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: understudy-eviction
  annotations: { admissions.enforcer/disabled: 'true' } # AKS then leaves the namespaceSelector alone
webhooks:
  - name: eviction.understudy.internal
    rules:
      - { operations: [CREATE], apiGroups: [''], apiVersions: [v1], resources: [pods/eviction] }
    clientConfig:
      service: { namespace: understudy, name: understudy }
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 5
---
# Sets spec.replicas in the write that carries the decorator's request. No other write reaches it.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: understudy-replicas
  annotations: { admissions.enforcer/disabled: 'true' } # AKS then leaves the namespaceSelector alone
webhooks:
  - name: replicas.understudy.internal
    rules:
      - { operations: [UPDATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments, statefulsets] }
    matchConditions:
      - name: carries-an-order
        expression: has(object.metadata.annotations) && 'understudy.internal/write-through' in object.metadata.annotations
    clientConfig:
      service: { namespace: understudy, name: understudy }
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    failurePolicy: Ignore
    timeoutSeconds: 2
