apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - crds.yaml
  - rbac.yaml
  - controller.yaml
  - decorators.yaml
  - webhooks.yaml
