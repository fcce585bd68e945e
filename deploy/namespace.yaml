apiVersion: v1
kind: Namespace
metadata:
  name: reconsole
  labels:
    pod-security.kubernetes.io/enforce: restricted
