# Tells kustomize about the fields that must follow an overlay's namespace, image or generated Secret.
namespace:
  - { group: metacontroller.k8s.io, path: spec/endpointConfigs/caBundle/secretRef/namespace }
  - { group: metacontroller.k8s.io, path: spec/endpointConfigs/authorization/secretRef/namespace }
varReference:
  - { group: metacontroller.k8s.io, path: spec/hooks/customize/webhook/url }
  - { group: metacontroller.k8s.io, path: spec/hooks/sync/webhook/url }
  - { group: metacontroller.k8s.io, path: spec/endpointConfigs/host }
  - { group: admissionregistration.k8s.io, path: webhooks/namespaceSelector/matchExpressions/values }
  - { group: cert-manager.io, path: spec/dnsNames }
nameReference:
  - kind: Secret
    fieldSpecs:
      - { group: metacontroller.k8s.io, path: spec/endpointConfigs/authorization/secretRef/name }
images:
  - { kind: ConfigMap, path: data/PROBE_IMAGE }
