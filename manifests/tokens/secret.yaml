# Replace each value with its own `openssl rand -hex 32`. The service refuses to start with these.
apiVersion: v1
kind: Secret
metadata:
  name: understudy-tokens
  namespace: understudy
stringData:
  HOOK_TOKEN: replace-hook-token
  ADMISSION_TOKEN: replace-admission-token
