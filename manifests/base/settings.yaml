# The service's environment. docs/reference.md lists every setting.
apiVersion: v1
kind: ConfigMap
metadata:
  name: understudy
  namespace: understudy
data:
  ENABLED_BY_DEFAULT: 'false'
  ACTIONED_NAMESPACES: ''
  PROBE_IMAGE: understudy
