# Copies the admission token into the path of every webhook: /admit/TOKEN/NAME.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - secret.yaml
replacements:
  - source: { kind: Secret, name: understudy-tokens, fieldPath: stringData.ADMISSION_TOKEN }
    targets:
      - select: { group: admissionregistration.k8s.io }
        fieldPaths: [webhooks.*.clientConfig.service.path]
        options: { delimiter: /, index: 2 }
