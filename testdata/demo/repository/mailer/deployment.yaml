apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  replicas: 1
  selector:
    matchLabels:
      app: mailer
  template:
    metadata:
      labels:
        app: mailer
    spec:
      containers:
        - name: app
          image: registry.example.com/mailer:2.4.0
          envFrom:
            - secretRef:
                name: mailer-smtp
