# `base` for an overlay without the transformer `namespace`. Only `vars` lets a base see its overlay's namespace.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base
vars:
  - name: NAMESPACE
    objref: { apiVersion: v1, kind: Service, name: understudy }
    fieldref: { fieldPath: metadata.namespace }
