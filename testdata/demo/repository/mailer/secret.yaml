apiVersion: v1
kind: Secret
metadata:
  name: mailer-smtp
stringData:
  SMTP_PASSWORD: only-for-the-demo
