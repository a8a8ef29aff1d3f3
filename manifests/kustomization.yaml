# For `kubectl apply -k`, with cert-manager. Put your own tokens in tokens/secret.yaml first: see docs/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - core
  - eviction
components:
  # - volumes
  # - resources
  # - crashloop
  # These two edit the webhooks of everything above, so they come last.
  - cert-manager
  - tokens
images:
  - name: understudy
    newName: understudy
    newTag: 0.1.0
