# List this folder under an overlay's `transformers`, which run after its `namespace`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
