apiVersion: tls.example.com/v1
kind: Certificate
metadata:
  name: notifications
spec:
  host: notify.example.com
  secretName: notifications-tls
