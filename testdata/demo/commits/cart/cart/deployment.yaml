apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 2
  selector:
    matchLabels:
      app: cart
  template:
    metadata:
      labels:
        app: cart
    spec:
      containers:
        - name: app
          image: registry.example.com/cart:3.0.7
          ports:
            - name: http
              containerPort: 8080
          resources:
            requests:
              cpu: 150m
              memory: 128Mi
            limits:
              memory: 256Mi
