apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - crds.yaml
  - rbac.yaml
  - webhooks.yaml
