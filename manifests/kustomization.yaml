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
replacements:
  # The disk probe is the same image.
  - source: { kind: Deployment, name: understudy, fieldPath: spec.template.spec.containers.0.image }
    targets:
      - select: { kind: ConfigMap, name: understudy }
        fieldPaths: [data.PROBE_IMAGE]
        options: { create: true }
