apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - certificates.yaml
patches:
  - target: { group: admissionregistration.k8s.io }
    patch: |-
      apiVersion: admissionregistration.k8s.io/v1
      kind: AnyWebhookConfiguration
      metadata:
        name: any
        annotations:
          cert-manager.io/inject-ca-from: understudy/understudy-tls
